package plan_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/cockroachdb/datadriven"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// TestAdoptionScenarios runs testdata_adoption/*.txt, with the commands of TestScenarios. The input is:
//
//	old 3.5.21 a b c        another tool's cluster, in /data on these hosts; "a" leads
//	with max-wals=9         a flag of theirs
//	but b down              what is the matter with one (see oldMishaps)
//	want a b' flag=x        as in TestScenarios; b' is a new host
//	adopt retire max-wals   the adopt block: retire, "none", or what to drop
//	until take-over         an apply that is killed after the first step of a kind, or with "done" succeeds
func TestAdoptionScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata_adoption", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s := parseAdoption(t, d.Input)
			decide := s.next
			switch d.Cmd {
			case "assess":
				return showReport(report.Of(s.wanted, s.observed))
			case "destroy":
				decide = func(o cluster.Observed) plan.Decision { return plan.Destroy(s.wanted, o) }
			case "release":
				var name string
				d.ScanArgs(t, "host", &name)
				decide = func(o cluster.Observed) plan.Decision { return plan.ReleaseHost(hostOf(name), o) }
			}
			if d.Cmd != "destroy" {
				s.checkQuorum(t, decide)
			}
			s.checkOldMembers(t, decide, d.Cmd == "forecast")
			if d.Cmd == "forecast" {
				return showOutlook(forecast.Of(s.wanted, s.observed))
			}
			return s.show(decide)
		})
	})
}

// checkOldMembers holds whatever the expected output says: none leaves unasked, and no apply clears a host that has one's data.
func (s *scenario) checkOldMembers(t *testing.T, decide func(cluster.Observed) plan.Decision, applying bool) {
	_ = s.walk(decide, func(next step.Step, before cluster.Observed) {
		for _, target := range next.On() {
			status := before.StatusOf(target.Host)
			wasOld := target.Member >= firstOldID || status != nil && status.OtherToolsData
			if is[step.Found](next) || is[step.Remove](next) && wasOld && (status != nil || !s.wanted.Adopt.Retire) || is[step.Clear](next) && wasOld && applying {
				t.Errorf("%q harms the adopted cluster", next)
			}
		}
	})
}

func TestFormerHostsOfOldMembersAreNotReplacedUnlessTheyRetire(t *testing.T) {
	for input, refused := range map[string]bool{"want a b c": false, "want a b c'": true, "want a b c'\nadopt retire": false} {
		s := parseAdoption(t, "old 3.6.18 a b c\n"+input)
		if refusal := safety.CheckFormerHosts(s.wanted, s.observed, []cluster.Host{hostOf("c"), hostOf("unrelated")}); (refusal != nil) != refused {
			t.Errorf("%s: got %v", input, refusal)
		}
	}
}

const firstOldID cluster.ID = 0xa1

func parseAdoption(t *testing.T, input string) *scenario {
	s := parseScenario(t, "")
	s.wanted.Adopt = &cluster.Adopt{}
	s.wanted.Settings.Flags = cluster.Flags{cluster.RetentionFlag: "0"}
	o := &s.observed
	var oldHosts []cluster.HostStatus
	for line := range strings.Lines(input) {
		switch words := strings.Fields(line); words[0] {
		case "old":
			s.haveOld(cluster.ReportedVersion(words[1]), words[2:])
			oldHosts = slices.Clone(o.Hosts)
		case "with":
			name, value, _ := strings.Cut(words[1], "=")
			for _, status := range o.Hosts {
				status.Predecessor.Flags[name] = strings.ReplaceAll(value, "ADDRESS", status.Host.Address)
			}
		case "but":
			i := slices.IndexFunc(o.Members, func(m cluster.Member) bool { return m.PeerURL == hostOf(words[1]).PeerURL() })
			oldMishaps[words[2]](o, o.StatusOf(hostOf(words[1])), &o.Members[i])
		case "want":
			s.want(t, words[1:])
			s.lookAtWantedHosts(oldHosts)
		case "adopt":
			if s.wanted.Adopt = (&cluster.Adopt{Retire: slices.Contains(words, "retire"), Drop: words[1:]}); slices.Contains(words, "none") {
				s.wanted.Adopt = nil
			}
		case "until":
			s.applyUntil(t, words[1])
		default:
			t.Fatalf("cannot read %q", line)
		}
	}
	return s
}

func (s *scenario) haveOld(version cluster.Version, names []string) {
	o := &s.observed
	o.ClusterID, o.Leader, o.ClusterVersion = 0xc1, firstOldID, version.Minor
	s.wanted.Settings.Version = cluster.Version{Minor: max(5, version.Minor), Patch: 37}
	for i, name := range names {
		h, id := hostOf(name), firstOldID+cluster.ID(i)
		o.Members = append(o.Members, cluster.Member{ID: id, Name: "old-" + name, PeerURL: h.PeerURL(), ClientURL: h.ClientURL(), Serving: true, Version: version})
		o.AdoptionProbe.Endpoints = append(o.AdoptionProbe.Endpoints, cluster.Contact{Address: h.ClientAddress(), ClusterID: o.ClusterID})
		o.Hosts = append(o.Hosts, cluster.HostStatus{Host: h, Inspection: cluster.Inspection{
			Machine: name, Folder: h.DataDir, OtherToolsData: true, Obstacle: "it holds another tool's data", BusyPorts: h.Ports(),
			Predecessor: &cluster.Predecessor{ClusterID: o.ClusterID, MemberID: id, Running: true, Unit: "etcd.service", Flags: cluster.Flags{"trusted-ca-file": "/ca.pem"}},
		}})
	}
}

// lookAtWantedHosts leaves the hosts that a survey would visit.
func (s *scenario) lookAtWantedHosts(oldHosts []cluster.HostStatus) {
	p := step.Predict(s.observed)
	p.Hosts = slices.DeleteFunc(p.Hosts, func(status cluster.HostStatus) bool {
		return status.Marker == nil && !slices.ContainsFunc(s.wanted.Members, func(spec cluster.MemberSpec) bool { return status.Is(spec.Host) })
	})
	for _, spec := range s.wanted.Members {
		if old := (cluster.Observed{Hosts: oldHosts}).StatusOf(spec.Host); p.StatusOf(spec.Host) == nil && old != nil {
			p.Hosts = append(p.Hosts, *old)
		} else if p.StatusOf(spec.Host) == nil {
			p.AddBlankHost(spec.Host, "")
		}
	}
	s.observed = p.Observed
}

func (s *scenario) applyUntil(t *testing.T, last string) {
	p := step.Predict(s.observed)
	for range forecast.MaxSteps {
		decision := plan.Next(s.wanted, p.Observed)
		if decision.Done() && last == "done" {
			s.wanted.MayFound, p.AdoptionProbe = false, cluster.AdoptionProbe{}
			break
		}
		if decision.Step == nil {
			t.Fatalf("there was no step %q: %v", last, decision.Refusal)
		}
		if p.Apply(decision.Step, s.wanted.Trust); strings.EqualFold(reflect.TypeOf(decision.Step).Name(), strings.ReplaceAll(last, "-", "")) {
			break
		}
	}
	s.observed, s.observed.ThisRun = p.Observed, cluster.RunMemory{}
}

func oldDown(_ *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
	m.Serving, m.Version, m.Problem = false, cluster.Version{}, "no answer"
	if status != nil {
		status.Predecessor = &cluster.Predecessor{ClusterID: status.Predecessor.ClusterID, MemberID: m.ID}
	}
}

func barrier(kind cluster.Barrier, peer bool) func(*cluster.Observed, *cluster.HostStatus, *cluster.Member) {
	return func(o *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) {
		contact := cluster.Contact{Address: strings.TrimPrefix(m.ClientURL, "https://"), From: "a2.test", Barrier: kind, Problem: "says so"}
		if peer {
			contact.Address = strings.TrimPrefix(m.PeerURL, "https://")
			o.AdoptionProbe.Peers = append(o.AdoptionProbe.Peers, contact)
		} else {
			o.AdoptionProbe.Endpoints[m.ID-firstOldID] = contact
		}
	}
}

var oldMishaps = map[string]func(*cluster.Observed, *cluster.HostStatus, *cluster.Member){
	"down": oldDown,
	"evicted": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		oldDown(o, status, m)
		status.OtherToolsData, status.Handover, status.Obstacle, status.Predecessor, status.Data, status.BusyPorts = false, true, "", nil, cluster.WholeData, nil
		if o.Tally().Tolerated() < 0 {
			o.Members = nil
		}
	},
	"stopped-for-it": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		oldDown(o, status, m)
		status.Handover, status.BusyPorts = true, nil
	},
	"cuts-off-all": func(o *cluster.Observed, _ *cluster.HostStatus, _ *cluster.Member) {
		for i := range o.Members {
			oldDown(o, nil, &o.Members[i])
		}
	},
	"removed-by-hand": func(o *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) {
		id := m.ID
		o.Members = slices.DeleteFunc(o.Members, func(other cluster.Member) bool { return other.ID == id })
	},
	"log-apart": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Predecessor.Flags["wal-dir"], status.Predecessor.ClusterID, status.Predecessor.MemberID = "/fast", 0, 0
	},
	"other-cluster": func(o *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) {
		o.AdoptionProbe.Endpoints[m.ID-firstOldID].ClusterID++
	},
	"other-data": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Predecessor.ClusterID++
	},
	"copy": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Predecessor.Running = false
	},
	"container": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Predecessor.Hindrance = "it has no unit"
	},
	"learner": func(_ *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) { m.Learner = true },
	"alarmed": func(_ *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) {
		m.Alarms = []string{cluster.NoSpaceAlarm}
	},
	"large": func(_ *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) { m.Space.Size = 3 << 30 },
	"other-name": func(_ *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) {
		m.PeerURL = "https://10.0.0.1:7001"
	},
	"plain-peer":  func(_ *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) { m.PeerURL = "http://a.test:2380" },
	"wrong-ca":    barrier(cluster.UnknownCA, false),
	"silent":      barrier(cluster.NoAnswer, false),
	"behind-nat":  barrier(cluster.WrongSource, true),
	"own-peer-ca": barrier(cluster.UnknownCA, true),
	"demands-name": func(o *cluster.Observed, _ *cluster.HostStatus, _ *cluster.Member) {
		o.AdoptionProbe.PeerDemand = cluster.PeerDemand{PeerName: "peers", OldPeerNames: []string{"peers"}}
	},
	"laden": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		old := status.Predecessor
		old.ServerNames, old.OtherCAs = []string{"b.test", "etcd.example.com", "localhost"}, []string{"CN=partners"}
		old.Dependents = []cluster.Dependent{{Name: "backup.timer", BacksUp: true}, {Name: "defrag.timer", Defragments: true}, {Name: "watchdog.timer"}}
	},
}
