package agent

import (
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// metrics renders Prometheus' text format. Names of clusters and members hold nothing that %q would escape differently.
func metrics(m *member, setup record.Setup, status record.Status, now time.Time) []byte {
	var text []byte
	gauge := func(name, help string, value int64) {
		text = fmt.Appendf(text, "# HELP etcd_backup_%[1]s %[2]s\n# TYPE etcd_backup_%[1]s "+
			"gauge\netcd_backup_%[1]s{etcd_cluster=%[3]q,member=%[4]q} %[5]d\n",
			name, help, m.marker.Roster.Name, m.config.Name, value)
	}
	waitingSince := status.LastSuccess
	if waitingSince.IsZero() {
		waitingSince = setup.Since
	}
	gauge("last_success_timestamp_seconds", "When any member took the latest backup, or 0.",
		max(0, status.LastSuccess.Unix()))
	gauge("last_failure_timestamp_seconds", "When an attempt on this host last failed, or 0.",
		max(0, status.FailedAt.Unix()))
	gauge("failing", "1 if an attempt on this host has failed since the latest backup.", oneIf(status.Failure != ""))
	gauge("stale", "1 if the latest backup is more than two periods old.",
		oneIf(now.Sub(waitingSince) > 2*setup.Schedule.Every))
	gauge("period_seconds", "The time between backups.", int64(setup.Schedule.Every/time.Second))
	return text
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
