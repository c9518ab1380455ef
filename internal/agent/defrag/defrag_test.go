package defrag

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func TestWhenADefragmentationIsDue(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	night := cluster.Window{From: time.Hour, Until: 3 * time.Hour}
	for name, c := range map[string]struct {
		ago          time.Duration
		failure      string
		window       cluster.Window
		noSpace, due bool
	}{
		"too soon":                    {ago: 11 * time.Hour},
		"after the period":            {ago: 12 * time.Hour, due: true},
		"dated by a wrong clock":      {ago: -1000 * time.Hour, due: true},
		"at once under NOSPACE":       {ago: time.Minute, noSpace: true, due: true},
		"not at once after a failure": {ago: time.Minute, failure: "I/O error", noSpace: true},
		"but within the period":       {ago: time.Hour, failure: "I/O error", due: true},
		"never outside the window":    {ago: 100 * time.Hour, window: night, noSpace: true},
	} {
		r := run{status: cluster.DefragStatus{LastAttempt: now.Add(-c.ago), Failure: c.failure}}
		r.setup.Schedule = cluster.Defrag{Every: 12 * time.Hour, Window: c.window}
		var own cluster.Probe
		if c.noSpace {
			own.Alarms = []string{cluster.NoSpaceAlarm}
		}
		if got := r.due(own, now); got != c.due {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

// The soak found plans that warned of a failed defragmentation after a restore.
func TestALookAtAHostWithNoMemberRecordsNoFailure(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, record.DefragFolder), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := local.Write(dir, record.DefragSchedule, record.DefragSetup{Schedule: cluster.Defrag{Every: time.Hour}}); err != nil {
		t.Fatal(err)
	}
	if err := Scheduled(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "reading the member's") {
		t.Errorf("the journal would get %v", err)
	}
	if status, _ := record.DefragStatus.Read(dir); status.Failure != "" {
		t.Errorf("plans would warn: %s", status.Failure)
	}
}
