package backups_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

func TestOnlyARepairExcusesTroubleWithBackups(t *testing.T) {
	const have = "have a b c backup=s3://backups\n"
	for text, want := range map[string]bool{
		"want a b c'":                             false,
		"but c dead\nwant a b c'":                 true,
		"but c stopped\nwant a b c":               true,
		"want a b c restore=/backups":             true,
		"but c dead\nwant a b c' backup=/backups": false,
	} {
		if s := scenario.Parse(t, have+text); backups.IsARepair(safety.Examine(s.Wanted, s.Observed)) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
	// An apply that failed to prove a new destination has recorded it all the same.
	s := scenario.Parse(t, have+"but c dead\nwant a b c' backup=/backups")
	s.Observed.Roster.Settings = s.Wanted.Settings
	if backups.IsARepair(safety.Examine(s.Wanted, s.Observed)) {
		t.Error("a schedule that works would give way to one that was never proved")
	}
}
