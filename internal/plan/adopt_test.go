package plan

import (
	"slices"
	"strings"
	"testing"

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
				return showReport(Assess(s.wanted, s.observed))
			case "destroy":
				decide = func(o cluster.Observed) Decision {
					if leaving := Withdraw(s.wanted, o); !leaving.Done() {
						return leaving
					}
					return Destroy(s.wanted, o)
				}
			case "release":
				var name string
				d.ScanArgs(t, "host", &name)
				decide = func(o cluster.Observed) Decision { return Abandon(hostOf(name), o) }
			}
			if d.Cmd != "destroy" {
				s.checkQuorum(t, decide)
			}
			s.checkOldMembers(t, decide, d.Cmd == "forecast")
			if d.Cmd == "forecast" {
				return showOutlook(Forecast(s.wanted, s.observed))
			}
			return s.show(decide)
		})
	})
}

// checkOldMembers holds whatever the expected output says: none leaves unasked, and no apply clears a host that has one's data.
func (s *scenario) checkOldMembers(t *testing.T, decide func(cluster.Observed) Decision, applying bool) {
	_ = s.walk(decide, func(step Step, before cluster.Observed) {
		for _, target := range step.Targets {
			site := before.Site(target.Host)
			wasOld := target.Member >= firstOldID || site != nil && site.Foreign
			if step.Kind == Found || step.Kind == Remove && wasOld && (site != nil || !s.wanted.Adopt.Retire) || step.Kind == Clear && wasOld && applying {
				t.Errorf("%q harms the adopted cluster", step)
			}
		}
	})
}

func TestFormerHostsOfOldMembersAreNotReplacedUnlessTheyRetire(t *testing.T) {
	for input, refused := range map[string]bool{"want a b c": false, "want a b c'": true, "want a b c'\nadopt retire": false} {
		s := parseAdoption(t, "old 3.6.18 a b c\n"+input)
		if refusal := CheckFormerHosts(s.wanted, s.observed, []cluster.Host{hostOf("c"), hostOf("unrelated")}); (refusal != nil) != refused {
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
	var oldSites []cluster.Site
	for line := range strings.Lines(input) {
		switch words := strings.Fields(line); words[0] {
		case "old":
			s.haveOld(cluster.ReportedVersion(words[1]), words[2:])
			oldSites = slices.Clone(o.Sites)
		case "with":
			name, value, _ := strings.Cut(words[1], "=")
			for _, site := range o.Sites {
				site.Predecessor.Flags[name] = strings.ReplaceAll(value, "ADDRESS", site.Host.Address)
			}
		case "but":
			i := slices.IndexFunc(o.Members, func(m cluster.Member) bool { return m.PeerURL == hostOf(words[1]).PeerURL() })
			oldMishaps[words[2]](o, o.Site(hostOf(words[1])), &o.Members[i])
		case "want":
			s.want(t, words[1:])
			s.lookAtSeats(oldSites)
		case "adopt":
			if s.wanted.Adopt = (&cluster.Adopt{Retire: slices.Contains(words, "retire"), Drop: words[1:]}); slices.Contains(words, "none") {
				s.wanted.Adopt = nil
			}
		case "until":
			s.applyUntil(t, Kind(words[1]))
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
		o.Approach.Endpoints = append(o.Approach.Endpoints, cluster.Contact{Address: h.ClientAddress(), ClusterID: o.ClusterID})
		o.Sites = append(o.Sites, cluster.Site{Host: h, Inspection: cluster.Inspection{
			Machine: name, Folder: h.DataDir, Foreign: true, Obstacle: "it holds another tool's data", BusyPorts: h.Ports(),
			Predecessor: &cluster.Predecessor{ClusterID: o.ClusterID, MemberID: id, Running: true, Unit: "etcd.service", Flags: cluster.Flags{trustFlag: "/ca.pem"}},
		}})
	}
}

// lookAtSeats leaves the sites that a survey would visit.
func (s *scenario) lookAtSeats(oldSites []cluster.Site) {
	p := newPrediction(s.observed)
	p.Sites = slices.DeleteFunc(p.Sites, func(site cluster.Site) bool {
		return site.Marker == nil && !slices.ContainsFunc(s.wanted.Seats, func(seat cluster.Seat) bool { return site.Is(seat.Host) })
	})
	for _, seat := range s.wanted.Seats {
		if old := (cluster.Observed{Sites: oldSites}).Site(seat.Host); p.Site(seat.Host) == nil && old != nil {
			p.Sites = append(p.Sites, *old)
		} else if p.Site(seat.Host) == nil {
			p.addBlank(seat.Host, "")
		}
	}
	s.observed = p.Observed
}

func (s *scenario) applyUntil(t *testing.T, last Kind) {
	p := newPrediction(s.observed)
	for range forecastLimit {
		decision := Next(s.wanted, p.Observed)
		if decision.Done() && last == "done" {
			s.wanted.MayFound, p.Approach = false, cluster.Approach{}
			break
		}
		if decision.Step == nil {
			t.Fatalf("there was no step %q: %v", last, decision.Refusal)
		}
		if p.apply(*decision.Step, s.wanted); decision.Step.Kind == last {
			break
		}
	}
	s.observed, s.observed.Learned = p.Observed, cluster.Learned{}
}

func oldDown(_ *cluster.Observed, site *cluster.Site, m *cluster.Member) {
	m.Serving, m.Version, m.Problem = false, cluster.Version{}, "no answer"
	if site != nil {
		site.Predecessor = &cluster.Predecessor{ClusterID: site.Predecessor.ClusterID, MemberID: m.ID}
	}
}

func barrier(kind cluster.Barrier, peer bool) func(*cluster.Observed, *cluster.Site, *cluster.Member) {
	return func(o *cluster.Observed, _ *cluster.Site, m *cluster.Member) {
		contact := cluster.Contact{Address: strings.TrimPrefix(m.ClientURL, "https://"), From: "a2.test", Barrier: kind, Problem: "says so"}
		if peer {
			contact.Address = strings.TrimPrefix(m.PeerURL, "https://")
			o.Approach.Peers = append(o.Approach.Peers, contact)
		} else {
			o.Approach.Endpoints[m.ID-firstOldID] = contact
		}
	}
}

var oldMishaps = map[string]func(*cluster.Observed, *cluster.Site, *cluster.Member){
	"down": oldDown,
	"evicted": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		oldDown(o, site, m)
		site.Foreign, site.Handover, site.Obstacle, site.Predecessor, site.Data, site.BusyPorts = false, true, "", nil, cluster.WholeData, nil
		if o.Tally().Tolerated() < 0 {
			o.Members = nil
		}
	},
	"stopped-for-it": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		oldDown(o, site, m)
		site.Handover, site.BusyPorts = true, nil
	},
	"cuts-off-all": func(o *cluster.Observed, _ *cluster.Site, _ *cluster.Member) {
		for i := range o.Members {
			oldDown(o, nil, &o.Members[i])
		}
	},
	"removed-by-hand": func(o *cluster.Observed, _ *cluster.Site, m *cluster.Member) {
		id := m.ID
		o.Members = slices.DeleteFunc(o.Members, func(other cluster.Member) bool { return other.ID == id })
	},
	"log-apart": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Predecessor.Flags["wal-dir"], site.Predecessor.ClusterID, site.Predecessor.MemberID = "/fast", 0, 0
	},
	"other-cluster": func(o *cluster.Observed, _ *cluster.Site, m *cluster.Member) {
		o.Approach.Endpoints[m.ID-firstOldID].ClusterID++
	},
	"other-data": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.Predecessor.ClusterID++ },
	"copy":       func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.Predecessor.Running = false },
	"container": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Predecessor.Hindrance = "it has no unit"
	},
	"learner": func(_ *cluster.Observed, _ *cluster.Site, m *cluster.Member) { m.Learner = true },
	"alarmed": func(_ *cluster.Observed, _ *cluster.Site, m *cluster.Member) {
		m.Alarms = []string{cluster.NoSpaceAlarm}
	},
	"large":       func(_ *cluster.Observed, _ *cluster.Site, m *cluster.Member) { m.Space.Size = 3 << 30 },
	"other-name":  func(_ *cluster.Observed, _ *cluster.Site, m *cluster.Member) { m.PeerURL = "https://10.0.0.1:7001" },
	"plain-peer":  func(_ *cluster.Observed, _ *cluster.Site, m *cluster.Member) { m.PeerURL = "http://a.test:2380" },
	"wrong-ca":    barrier(cluster.UnknownCA, false),
	"silent":      barrier(cluster.NoAnswer, false),
	"behind-nat":  barrier(cluster.WrongSource, true),
	"own-peer-ca": barrier(cluster.UnknownCA, true),
	"demands-name": func(o *cluster.Observed, _ *cluster.Site, _ *cluster.Member) {
		o.Approach.PeerDemand = cluster.PeerDemand{PeerName: "peers", OldPeerNames: []string{"peers"}}
	},
	"laden": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		old := site.Predecessor
		old.ServerNames, old.OtherCAs = []string{"b.test", "etcd.example.com", "localhost"}, []string{"CN=partners"}
		old.Dependents = []cluster.Dependent{{Name: "backup.timer", BacksUp: true}, {Name: "defrag.timer", Defragments: true}, {Name: "watchdog.timer"}}
	},
}
