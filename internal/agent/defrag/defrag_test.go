package defrag

import (
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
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
