package plan_test

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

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
		s := parseScenario(t, "have "+c.have+"\nwant "+c.want+" version=3.7.5")
		p := step.Predict(s.observed)
		for _, spec := range s.wanted.Members {
			if p.StatusOf(spec.Host) == nil {
				p.AddBlankHost(spec.Host, "")
			}
		}
		var takenOn []string
		for range forecast.MaxSteps {
			next := plan.Next(s.wanted, p.Observed).Step
			if next == nil || is[step.Remove](next) {
				break
			}
			if p.Apply(next, s.wanted.Trust); is[step.Snapshot](next) {
				takenOn = append(takenOn, next.On()[0].Host.ID)
				p.ThisRun.SnapshotOnLeavingHost = p.ThisRun.SnapshotOnLeavingHost || c.s3Fails && next.(step.Snapshot).HostLeaves
			}
		}
		if !slices.Equal(takenOn, c.takenOn) {
			t.Errorf("%s: before any member left, snapshots were taken on %q, want %q", what, takenOn, c.takenOn)
		}
	}
}
