package members_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestForecastOfAVersionChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ from, to, refusal string }{
		{"3.5.31", "3.6.18", "apply version 3.5.32 or a later 3.5 first"},
		{"3.6.10", "3.7.5", "apply version 3.6.11 or a later 3.6 first"},
		{"3.5.20", "3.7.5", "apply version 3.5.32 or a later 3.5 first"},
		{"3.5.37", "3.7.5", "apply version 3.6.11 or a later 3.6 first"},
		{"3.7.5", "3.5.37", "apply the latest 3.6 first"},
		{"3.5.32", "3.6.18", ""},
		{"3.6.11", "3.7.5", ""},
		{"3.5.20", "3.5.32", ""},
		{"3.6.18", "3.6.10", ""},
		{"3.6.10", "3.5.37", ""},
	} {
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			t.Parallel()
			from, to := threeMembersAt(t, c.from), threeMembersAt(t, c.to)
			to.Applied = []string{"a", "b", "c"}
			outlook := forecast.Of(to, forecast.Assume(from))
			if c.refusal != "" {
				if outlook.Refusal == nil || !strings.Contains(outlook.Refusal.Message, c.refusal) ||
					len(outlook.Steps) > 0 {
					t.Fatalf("want no steps and a refusal with %q; got %q and %v", c.refusal, outlook.Steps,
						outlook.Refusal)
				}
				return
			}
			steps := strings.Join(outlook.Steps, "\n")
			if outlook.Refusal != nil || strings.Count(steps, "with etcd "+c.to) != 3 ||
				strings.Count(steps, "move leadership") > 1 {
				t.Fatalf("want three restarts and at most one move of leadership; got %v after\n%s", outlook.Refusal, steps)
			}
			changesMinor := from.Settings.Version.Minor != to.Settings.Version.Minor
			if strings.Contains(steps, "take a snapshot") != changesMinor {
				t.Fatalf("a snapshot belongs to a change of minor version, and to no other:\n%s", steps)
			}
		})
	}
}

func threeMembersAt(t *testing.T, release string) cluster.Wanted {
	t.Helper()
	version, err := cluster.ParseVersion(release)
	if err != nil {
		t.Fatal(err)
	}
	wanted := cluster.Wanted{
		UID: "uid", Name: "main", Token: "token",
		Settings: cluster.Settings{
			Version: version, Replacement: cluster.CreateBeforeDestroy, CertificateValidity: time.Hour,
		},
		Trust: certs.Trust{PKI: "pki", Signer: "ca", CAs: []certs.Fingerprint{"ca"}},
	}
	for i, name := range []string{"a", "b", "c"} {
		host := cluster.Host{
			ID: name, Address: fmt.Sprintf("192.0.2.%d", i+1), ClientPort: 2379, PeerPort: 2380, DataDir: "/data",
		}
		wanted.Members = append(wanted.Members, cluster.MemberSpec{Name: name, Host: host})
	}
	return wanted
}

func TestSnapshotBeforeAnUpgradeOutlastsTheOldMachines(t *testing.T) {
	for what, c := range map[string]struct {
		have, want string
		s3Fails    bool
		takenOn    []string
	}{
		"no backups":               {"a b c", "a' b' c'", false, []string{"a2"}},
		"a folder":                 {"a b c backup=/backups", "a' b' c'", false, []string{"a2"}},
		"a folder, one host stays": {"a b c backup=/backups", "a' b' c", false, []string{"c"}},
		"S3":                       {"a b c backup=s3://backups", "a' b' c'", false, []string{"b"}},
		"S3 fails":                 {"a b c backup=s3://backups", "a' b' c'", true, []string{"b", "a2"}},
		"S3 fails, one host stays": {"a b c backup=s3://backups", "a b' c'", true, []string{"a"}},
	} {
		s := scenario.Parse(t, "have "+c.have+"\nwant "+c.want+" version=3.7.5")
		p := step.Predict(s.Observed)
		for _, spec := range s.Wanted.Members {
			if p.StatusOf(spec.Host) == nil {
				p.AddBlankHost(spec.Host, "")
			}
		}
		var takenOn []string
		for range forecast.MaxSteps {
			next := plan.Next(s.Wanted, p.Observed).Step
			if next == nil || scenario.Is[step.Remove](next) {
				break
			}
			if p.Apply(next, s.Wanted.Trust); scenario.Is[step.Snapshot](next) {
				takenOn = append(takenOn, next.On()[0].Host.ID)
				p.ThisRun.SnapshotOnLeavingHost = p.ThisRun.SnapshotOnLeavingHost ||
					c.s3Fails && next.(step.Snapshot).HostLeaves
			}
		}
		if !slices.Equal(takenOn, c.takenOn) {
			t.Errorf("%s: before any member left, snapshots were taken on %q, want %q", what, takenOn, c.takenOn)
		}
	}
}
