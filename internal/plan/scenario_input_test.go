package plan

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const day = 24 * time.Hour

type scenario struct {
	wanted   cluster.Wanted
	observed cluster.Observed
	// equipment is what every host has on AWS.
	equipment []string
}

// hostOf gives "a" the host a.test, and "a'" the host a2.test.
func hostOf(word string) cluster.Host {
	id := strings.ReplaceAll(word, "'", "2")
	return cluster.Host{ID: id, Address: id + ".test", MachineID: "i-" + id, ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}
}

func parseScenario(t *testing.T, input string) *scenario {
	s := &scenario{wanted: cluster.Wanted{
		UID: "uid", Name: "main", Token: "token", MayFound: true,
		Settings: cluster.Settings{Version: cluster.Version{Minor: 6, Patch: 18}, Replacement: cluster.CreateBeforeDestroy, CertificateValidity: 90 * day},
		Trust:    cluster.Trust{PKI: "pki", Signer: "1", CAs: []cluster.Fingerprint{"1"}},
	}}
	for line := range strings.Lines(input) {
		switch words := strings.Fields(line); words[0] {
		case "on":
			s.equipment = words[1:]
		case "have":
			s.have(t, words[1:])
		case "want":
			s.want(t, words[1:])
		case "but":
			s.suffer(t, words[1], words[2:])
		case "logs":
			s.readLogs(words[1:])
		case "state":
			s.observed.LastSeen = s.observed.LastSeen.Including(s.observed)
			s.observed.LastSeen.Position = cluster.Position{Term: 1, Committed: 9, Revision: 9}
		default:
			t.Fatalf("cannot read %q", line)
		}
	}
	return s
}

func (s *scenario) have(t *testing.T, words []string) {
	apart := func(word string) bool {
		return strings.HasSuffix(word, ":voter") || strings.HasSuffix(word, ":learner")
	}
	s.want(t, slices.DeleteFunc(slices.Clone(words), apart))
	p := newPrediction(Assume(s.wanted))
	p.Leader, s.wanted.MayFound = p.Members[0].ID, false
	for _, word := range words {
		if apart(word) {
			member := *s
			member.want(t, []string{word})
			p.addBlank(member.wanted.Seats[0].Host, "")
			p.run(member.wanted, &Outlook{})
		}
	}
	s.observed = p.Observed
	for _, seat := range s.wanted.Seats {
		s.wanted.Applied = append(s.wanted.Applied, seat.Host.ID)
	}
}

func (s *scenario) want(t *testing.T, words []string) {
	w := &s.wanted
	w.Seats = nil
	host := func(name string) *cluster.Host {
		return &w.Seats[slices.IndexFunc(w.Seats, func(seat cluster.Seat) bool { return seat.Name == name })].Host
	}
	for _, word := range words {
		switch key, value, isSetting := strings.Cut(word, "="); {
		case !isSetting:
			name, role, apart := strings.Cut(word, ":")
			w.Seats = append(w.Seats, cluster.Seat{Name: strings.TrimSuffix(name, "'"), Host: s.equip(hostOf(name)), Learner: role == "learner"})
			if apart {
				w.Owner = cluster.Owner(w.Seats[0].Name)
			}
		case key == "version":
			w.Settings.Version = cluster.ReportedVersion(value)
		case key == "flag":
			w.Settings.Flags = cluster.Flags{value: "true"}
		case key == "san":
			w.Settings.ExtraSANs = []string{value}
		case key == "stable_endpoint":
			w.Settings.StableEndpoint = value
		case key == "host_replacement":
			w.Settings.Replacement = cluster.Replacement(value)
		case key == "pki":
			w.Trust.PKI = value
		case key == "state" && value == "lost":
			w.MayFound, w.Applied = true, nil
		case key == "token":
			w.Token = value
		case key == "cas": // one digit each; the last one signs
			w.Trust.CAs = nil
			for _, ca := range value {
				w.Trust.Signer = cluster.Fingerprint(ca)
				w.Trust.CAs = append(w.Trust.CAs, w.Trust.Signer)
			}
		case key == "revoked":
			w.Trust.Revoked = []cluster.Serial{cluster.Serial(value)}
		case key == "chain":
			w.Trust.Chain = cluster.Retyped[cluster.Serial](strings.Fields(value))
		case key == "validity_days": // 0 is as long as the CA
			days, _ := strconv.Atoi(value)
			w.Settings.CertificateValidity = time.Duration(days) * day
		case key == "peer_ca":
			w.Trust.PeerSigner = cluster.Fingerprint(value)
		case key == "maintenance":
			host(value).Maintenance = true
		case key == "peer_port":
			host(value).PeerPort = 12380
		case key == "data_dir":
			host(value).DataDir = "/other"
		case key == "restore":
			w.Restore = &cluster.Restore{ID: "id", From: value}
		case key == "member":
			w.Restore.Member = value
		case key == "backup":
			if w.Settings.Backup = nil; value != "none" {
				w.Settings.Backup = &cluster.Backup{Destination: value, Every: time.Hour}
			}
		case key == "template":
			for i := range w.Seats {
				w.Seats[i].Host.Group.Version, _ = strconv.ParseInt(value, 10, 64)
			}
		case key == "size":
			host(value).Volume.GiB = 20
		case key == "new_volume":
			host(value).Volume.EBS = "vol-new"
		case hostEdits[key] != nil:
			for name := range strings.SplitSeq(value, ",") {
				hostEdits[key](host(name))
			}
		case key == "targets":
			w.Settings.TargetGroups = strings.Fields(strings.ReplaceAll(value, ",", " "))
		case key == "rename":
			w.Seats[0].Name = value
		default:
			t.Fatalf("cannot read %q", word)
		}
	}
}

// suffer applies mishaps to the members that a list such as "b,c" names.
func (s *scenario) suffer(t *testing.T, names string, words []string) {
	o := &s.observed
	for name := range strings.SplitSeq(names, ",") {
		site := s.siteNamed(name)
		if site == nil {
			o.Members = append(o.Members, cluster.Member{ID: 0xff, Name: name, PeerURL: hostOf(name).PeerURL(), Serving: true, Version: s.wanted.Settings.Version})
			site = &cluster.Site{Inspection: cluster.Inspection{Marker: &cluster.Marker{MemberID: 0xff}}}
		}
		m := o.Member(site.Marker.MemberID)
		for _, word := range words {
			mishap := mishaps[word]
			if mishap == nil {
				mishap = cloudMishaps[word]
			}
			if mishap == nil {
				mishap = trustMishaps[word]
			}
			if mishap == nil {
				mishap = historyMishaps[word]
			}
			if mishap == nil {
				t.Fatalf("cannot read %q", word)
			}
			mishap(o, site, m)
		}
	}
	alive := o.Tally()
	for _, m := range o.Members {
		if m.Problem == unasked {
			alive.Serving++
		}
	}
	if alive.Tolerated() < 0 {
		for i, m := range o.Members {
			if m.Serving {
				o.Members[i].Serving, o.Members[i].Problem = false, "no leader"
			}
		}
	}
	if !slices.ContainsFunc(o.Members, func(m cluster.Member) bool { return m.Version.Minor != 0 }) {
		o.Members = nil
	}
	if !slices.ContainsFunc(o.Sites, func(site cluster.Site) bool { return site.Marker != nil || site.NoWayIn }) {
		o.Roster, o.Members = cluster.Roster{}, nil // only the hosts of a roster are probed
	}
}

// unasked is the problem of a member that serves, out of the provider's sight.
const unasked = "its client port is closed"

func silence(site *cluster.Site, m *cluster.Member, problem string) {
	site.AnswersAs, m.Serving, m.Version, m.Problem = 0, false, cluster.Version{}, problem
}

func stop(_ *cluster.Observed, site *cluster.Site, m *cluster.Member) {
	silence(site, m, "it is stopped")
	site.Running = false
}

func cutOff(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
	*site = cluster.Site{Host: site.Host, Unreachable: "ssh: no route to host", Cloud: site.Cloud}
}

var mishaps = map[string]func(*cluster.Observed, *cluster.Site, *cluster.Member){
	"stranger": func(*cluster.Observed, *cluster.Site, *cluster.Member) {},
	"stopped":  stop,
	"no-ssh":   cutOff,
	"dead": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, "no answer")
		cutOff(o, site, m)
	},
	"firewalled": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, unasked)
		cutOff(o, site, m)
	},
	"walled-off": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, unasked)
		cutOff(o, site, m)
		site.Unreachable, site.NoWayIn = cluster.ErrNoWayIn.Error(), true
	},
	"gone": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.Gone = true },
	"hung": func(_ *cluster.Observed, site *cluster.Site, m *cluster.Member) { silence(site, m, "no answer") },
	"wiped": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		stop(o, site, m)
		site.Data = cluster.NoData
	},
	"wiped-live": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.Data = cluster.NoData },
	"reused": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, "it answers for another cluster")
		site.Marker = &cluster.Marker{HostID: "theirs", ClusterID: o.ClusterID + 1, Roster: cluster.Roster{UID: "other", Name: "other", Phase: cluster.Running}}
	},
	"newer-marker": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Marker, site.Obstacle = nil, "its marker is of a newer release"
	},
	"no-mount": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, "it is stopped")
		cutOff(o, site, m)
		site.MissingMount, site.Unreachable = "/data", "the mount /data is not mounted"
	},
	"unmarked": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.Marker = nil },
	"blank": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		stop(o, site, m)
		site.Inspection = cluster.Inspection{Machine: site.Machine, Folder: site.Folder}
	},
	"removed": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		stop(o, site, m)
		id := m.ID
		o.Members = slices.DeleteFunc(o.Members, func(other cluster.Member) bool { return other.ID == id })
	},
	"unstarted": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, "it has never started")
		site.Running, site.Enabled, site.Launch, site.Data, m.Name, m.Learner = false, false, nil, cluster.NoData, "", true
	},
	"unpromoted": func(_ *cluster.Observed, _ *cluster.Site, m *cluster.Member) { m.Learner = true },
	"backup-fails": func(o *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Backup.Failure, site.Backup.FailedAt = "access denied", o.At.Add(time.Minute)
	},
	"timer-off": func(o *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Backup.Broken, o.At = true, o.At.Add(day)
	},
	"edited": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.Edited = true },

	"expiring": func(o *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Certificates.NotAfter = o.At.Add(day)
	},
	"expired": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, "the certificate has expired")
		site.Certificates.NotAfter = o.At
	},
}
