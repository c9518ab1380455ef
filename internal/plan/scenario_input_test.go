package plan_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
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
	s := &scenario{observed: cluster.Observed{CloudTerms: terms}, wanted: cluster.Wanted{
		UID: "uid", Name: "main", Token: "token", MayFound: true,
		Settings: cluster.Settings{Version: cluster.Version{Minor: 6, Patch: 18}, Replacement: cluster.CreateBeforeDestroy, CertificateValidity: 90 * day},
		Trust:    certs.Trust{PKI: "pki", Signer: "1", CAs: []certs.Fingerprint{"1"}},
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
	p := step.Predict(forecast.Assume(s.wanted))
	p.Leader, s.wanted.MayFound = p.Members[0].ID, false
	for _, word := range words {
		if apart(word) {
			member := *s
			member.want(t, []string{word})
			p.AddBlankHost(member.wanted.Members[0].Host, "")
			forecast.From(p, member.wanted)
		}
	}
	s.observed, s.observed.CloudTerms = p.Observed, terms
	for _, spec := range s.wanted.Members {
		s.wanted.Applied = append(s.wanted.Applied, spec.Host.ID)
	}
}

func (s *scenario) want(t *testing.T, words []string) {
	w := &s.wanted
	w.Members = nil
	host := func(name string) *cluster.Host {
		return &w.Members[slices.IndexFunc(w.Members, func(spec cluster.MemberSpec) bool { return spec.Name == name })].Host
	}
	for _, word := range words {
		switch key, value, isSetting := strings.Cut(word, "="); {
		case !isSetting:
			name, role, apart := strings.Cut(word, ":")
			w.Members = append(w.Members, cluster.MemberSpec{Name: strings.TrimSuffix(name, "'"), Host: s.equip(hostOf(name)), Learner: role == "learner"})
			if apart {
				w.Owner = cluster.Owner(w.Members[0].Name)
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
				w.Trust.Signer = certs.Fingerprint(ca)
				w.Trust.CAs = append(w.Trust.CAs, w.Trust.Signer)
			}
		case key == "revoked":
			w.Trust.Revoked = []certs.Serial{certs.Serial(value)}
		case key == "chain":
			w.Trust.Chain = certs.Retyped[certs.Serial](strings.Fields(value))
		case key == "validity_days": // 0 is as long as the CA
			days, _ := strconv.Atoi(value)
			w.Settings.CertificateValidity = time.Duration(days) * day
		case key == "peer_ca":
			w.Trust.PeerSigner = certs.Fingerprint(value)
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
			for i := range w.Members {
				w.Members[i].Host.Group.Version, _ = strconv.ParseInt(value, 10, 64)
			}
		case key == "size":
			host(value).Volume.GiB = 20
		case key == "new_volume":
			host(value).Volume.CloudID = "vol-new"
		case hostEdits[key] != nil:
			for name := range strings.SplitSeq(value, ",") {
				hostEdits[key](host(name))
			}
		case key == "targets":
			w.Settings.TargetGroups = strings.Fields(strings.ReplaceAll(value, ",", " "))
		case key == "rename":
			w.Members[0].Name = value
		default:
			t.Fatalf("cannot read %q", word)
		}
	}
}

// suffer applies mishaps to the members that a list such as "b,c" names.
func (s *scenario) suffer(t *testing.T, names string, words []string) {
	o := &s.observed
	for name := range strings.SplitSeq(names, ",") {
		status := s.hostNamed(name)
		if status == nil {
			o.Members = append(o.Members, cluster.Member{ID: 0xff, Name: name, PeerURL: hostOf(name).PeerURL(), Serving: true, Version: s.wanted.Settings.Version})
			status = &cluster.HostStatus{Inspection: cluster.Inspection{Marker: &cluster.Marker{MemberID: 0xff}}}
		}
		m := o.Member(status.Marker.MemberID)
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
			mishap(o, status, m)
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
	if !slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool { return status.Marker != nil || status.ClientPortBlocked }) {
		o.Roster, o.Members = cluster.Roster{}, nil // only the hosts of a roster are probed
	}
}

// unasked is the problem of a member that serves, out of the provider's sight.
const unasked = "its client port is closed"

func silence(status *cluster.HostStatus, m *cluster.Member, problem string) {
	status.AnswersAs, m.Serving, m.Version, m.Problem = 0, false, cluster.Version{}, problem
}

func stop(_ *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
	silence(status, m, "it is stopped")
	status.Running = false
}

func cutOff(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
	*status = cluster.HostStatus{Host: status.Host, Unreachable: "ssh: no route to host", Cloud: status.Cloud}
}

var mishaps = map[string]func(*cluster.Observed, *cluster.HostStatus, *cluster.Member){
	"stranger": func(*cluster.Observed, *cluster.HostStatus, *cluster.Member) {},
	"stopped":  stop,
	"no-ssh":   cutOff,
	"dead": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "no answer")
		cutOff(o, status, m)
	},
	"firewalled": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, unasked)
		cutOff(o, status, m)
	},
	"walled-off": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, unasked)
		cutOff(o, status, m)
		status.Unreachable, status.ClientPortBlocked = cluster.ErrClientPortBlocked.Error(), true
	},
	"gone": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) { status.Gone = true },
	"hung": func(_ *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "no answer")
	},
	"wiped": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		stop(o, status, m)
		status.Data = cluster.NoData
	},
	"wiped-live": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) { status.Data = cluster.NoData },
	"reused": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "it answers for another cluster")
		status.Marker = &cluster.Marker{HostID: "theirs", ClusterID: o.ClusterID + 1, Roster: cluster.Roster{UID: "other", Name: "other", Phase: cluster.Running}}
	},
	"newer-marker": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Marker, status.Obstacle = nil, "its marker is of a newer release"
	},
	"no-mount": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "it is stopped")
		cutOff(o, status, m)
		status.MissingMount, status.Unreachable = "/data", "the mount /data is not mounted"
	},
	"unmarked": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) { status.Marker = nil },
	"blank": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		stop(o, status, m)
		status.Inspection = cluster.Inspection{Machine: status.Machine, Folder: status.Folder}
	},
	"removed": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		stop(o, status, m)
		id := m.ID
		o.Members = slices.DeleteFunc(o.Members, func(other cluster.Member) bool { return other.ID == id })
	},
	"unstarted": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "it has never started")
		status.Running, status.Enabled, status.Process, status.Data, m.Name, m.Learner = false, false, nil, cluster.NoData, "", true
	},
	"unpromoted": func(_ *cluster.Observed, _ *cluster.HostStatus, m *cluster.Member) { m.Learner = true },
	"backup-fails": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Backup.Failure, status.Backup.FailedAt = "access denied", o.At.Add(time.Minute)
	},
	"timer-off": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Backup.Broken, o.At = true, o.At.Add(day)
	},
	"edited": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) { status.Edited = true },

	"expiring": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Certificates.NotAfter = o.At.Add(day)
	},
	"expired": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "the certificate has expired")
		status.Certificates.NotAfter = o.At
	},
}
