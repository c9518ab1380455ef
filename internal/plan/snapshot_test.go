package plan

import (
	"slices"
	"testing"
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
		p := newPrediction(s.observed)
		for _, spec := range s.wanted.Members {
			if p.StatusOf(spec.Host) == nil {
				p.addBlank(spec.Host, "")
			}
		}
		var takenOn []string
		for range forecastLimit {
			step := Next(s.wanted, p.Observed).Step
			if step == nil || step.Kind == Remove {
				break
			}
			if p.apply(*step, s.wanted); step.Kind == Snapshot {
				takenOn = append(takenOn, step.Target().Host.ID)
				p.ThisRun.SnapshotOnLeavingHost = p.ThisRun.SnapshotOnLeavingHost || c.s3Fails && step.HostLeaves
			}
		}
		if !slices.Equal(takenOn, c.takenOn) {
			t.Errorf("%s: before any member left, snapshots were taken on %q, want %q", what, takenOn, c.takenOn)
		}
	}
}
