package scenario

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// CheckOldMembers holds whatever the expected output says: none leaves unasked,
// and no apply clears a host that has one's data.
func (s *Scenario) CheckOldMembers(t *testing.T, decide func(cluster.Observed) plan.Decision, applying bool) {
	_ = s.Walk(decide, func(next step.Step, before cluster.Observed) {
		for _, target := range next.On() {
			status := before.StatusOf(target.Host)
			wasOld := target.Member >= firstOldID || status != nil && status.OtherToolsData
			removedUnasked := Is[step.Remove](next) && wasOld && (status != nil || !s.Wanted.Adopt.Retire)
			clearedByApply := Is[step.Clear](next) && wasOld && applying
			if Is[step.Found](next) || removedUnasked || clearedByApply {
				t.Errorf("%q harms the adopted cluster", next)
			}
		}
	})
}

const firstOldID cluster.ID = 0xa1

// ParseAdoption reads these lines:
//
//	old 3.5.21 a b c        another tool's cluster, in /data on these hosts; "a" leads
//	with max-wals=9         a flag of theirs
//	but b down              what is the matter with one (see oldMishaps)
//	want a b' flag=x        as in Parse; b' is a new host
//	adopt retire max-wals   the adopt block: retire, "none", or what to drop
//	until take-over         an apply that is killed after the first step of a kind, or with "done" succeeds
func ParseAdoption(t *testing.T, input string) *Scenario {
	s := Parse(t, "")
	s.Wanted.Adopt = &cluster.Adopt{}
	s.Wanted.Settings.Flags = cluster.Flags{cluster.RetentionFlag: "0"}
	o := &s.Observed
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
			i := slices.IndexFunc(o.Members, func(m cluster.Member) bool { return m.PeerURL == HostOf(words[1]).PeerURL() })
			oldMishaps[words[2]](o, o.StatusOf(HostOf(words[1])), &o.Members[i])
		case "want":
			s.Want(t, words[1:])
			s.lookAtWantedHosts(oldHosts)
		case "adopt":
			s.Wanted.Adopt = &cluster.Adopt{Retire: slices.Contains(words, "retire"), Drop: words[1:]}
			if slices.Contains(words, "none") {
				s.Wanted.Adopt = nil
			}
		case "until":
			s.applyUntil(t, words[1])
		default:
			t.Fatalf("cannot read %q", line)
		}
	}
	return s
}

func (s *Scenario) haveOld(version cluster.Version, names []string) {
	o := &s.Observed
	o.ClusterID, o.Leader, o.ClusterVersion = 0xc1, firstOldID, version.Minor
	s.Wanted.Settings.Version = cluster.Version{Minor: max(5, version.Minor), Patch: 37}
	for i, name := range names {
		h, id := HostOf(name), firstOldID+cluster.ID(i)
		o.Members = append(o.Members, cluster.Member{
			ID: id, Name: "old-" + name, PeerURL: h.PeerURL(), ClientURL: h.ClientURL(), Serving: true, Version: version,
		})
		o.AdoptionProbe.Endpoints = append(o.AdoptionProbe.Endpoints,
			cluster.Contact{Address: h.ClientAddress(), ClusterID: o.ClusterID})
		o.Hosts = append(o.Hosts, cluster.HostStatus{Host: h, Inspection: cluster.Inspection{
			Machine: name, Folder: h.DataDir, OtherToolsData: true, Obstacle: "it holds another tool's data",
			BusyPorts: h.Ports(),
			Predecessor: &cluster.Predecessor{
				ClusterID: o.ClusterID, MemberID: id, Running: true, Unit: "etcd.service",
				Flags: cluster.Flags{"trusted-ca-file": "/ca.pem"},
			},
		}})
	}
}

// lookAtWantedHosts leaves the hosts that a survey would visit.
func (s *Scenario) lookAtWantedHosts(oldHosts []cluster.HostStatus) {
	p := step.Predict(s.Observed)
	p.Hosts = slices.DeleteFunc(p.Hosts, func(status cluster.HostStatus) bool {
		return status.Marker == nil && !slices.ContainsFunc(s.Wanted.Members, func(spec cluster.MemberSpec) bool {
			return status.Is(spec.Host)
		})
	})
	for _, spec := range s.Wanted.Members {
		if old := (cluster.Observed{Hosts: oldHosts}).StatusOf(spec.Host); p.StatusOf(spec.Host) == nil && old != nil {
			p.Hosts = append(p.Hosts, *old)
		} else if p.StatusOf(spec.Host) == nil {
			p.AddBlankHost(spec.Host, "")
		}
	}
	s.Observed = p.Observed
}

func (s *Scenario) applyUntil(t *testing.T, last string) {
	p := step.Predict(s.Observed)
	for range forecast.MaxSteps {
		decision := plan.Next(s.Wanted, p.Observed)
		if decision.Done() && last == "done" {
			s.Wanted.MayFound, p.AdoptionProbe = false, cluster.AdoptionProbe{}
			break
		}
		if decision.Step == nil {
			t.Fatalf("there was no step %q: %v", last, decision.Refusal)
		}
		p.Apply(decision.Step, s.Wanted.Trust)
		if strings.EqualFold(reflect.TypeOf(decision.Step).Name(), strings.ReplaceAll(last, "-", "")) {
			break
		}
	}
	s.Observed, s.Observed.ThisRun = p.Observed, cluster.RunMemory{}
}

func oldDown(_ *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
	m.Serving, m.Version, m.Problem = false, cluster.Version{}, "no answer"
	if status != nil {
		status.Predecessor = &cluster.Predecessor{ClusterID: status.Predecessor.ClusterID, MemberID: m.ID}
	}
}

func barrier(kind cluster.Barrier, peer bool) mishap {
	return func(o *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) {
		contact := cluster.Contact{
			Address: strings.TrimPrefix(m.ClientURL, "https://"), From: "a2.test", Barrier: kind, Problem: "says so",
		}
		if peer {
			contact.Address = strings.TrimPrefix(m.PeerURL, "https://")
			o.AdoptionProbe.Peers = append(o.AdoptionProbe.Peers, contact)
		} else {
			o.AdoptionProbe.Endpoints[m.ID-firstOldID] = contact
		}
	}
}

var oldMishaps = map[string]mishap{
	"down": oldDown,
	"evicted": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		oldDown(o, status, m)
		status.OtherToolsData, status.Obstacle, status.Predecessor = false, "", nil
		status.Handover, status.Data, status.BusyPorts = true, cluster.WholeData, nil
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
		old.Dependents = []cluster.Dependent{
			{Name: "backup.timer", BacksUp: true}, {Name: "defrag.timer", Defragments: true}, {Name: "watchdog.timer"},
		}
	},
}
