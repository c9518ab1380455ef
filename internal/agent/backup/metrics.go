package backup

import (
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/gauges"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func metrics(m *member, setup record.Setup, status record.Status, now time.Time) []byte {
	waitingSince := status.LastSuccess
	if waitingSince.IsZero() {
		waitingSince = setup.Since
	}
	page := gauges.For(m.Marker.Roster.Name, m.Name())
	page.Time("etcd_backup_last_success_timestamp_seconds", "When any member took the latest backup, or 0.",
		status.LastSuccess)
	page.Time("etcd_backup_last_failure_timestamp_seconds", "When an attempt on this host last failed, or 0.",
		status.FailedAt)
	page.Flag("etcd_backup_failing", "1 while backups fail on this host.",
		status.Failure != "")
	page.Flag("etcd_backup_stale", "1 if the latest backup is more than two periods old.",
		now.Sub(waitingSince) > 2*setup.Schedule.Every)
	page.Add("etcd_backup_period_seconds", "The time between backups.", setup.Schedule.Every.Seconds())
	page.Add("etcd_backup_last_size_bytes", "The size of the latest backup that this host took, or 0.",
		float64(status.LastOwn.Bytes))
	page.Add("etcd_backup_last_duration_seconds", "How long the latest backup that this host took lasted, or 0.",
		status.LastOwn.Duration.Seconds())
	return page.Bytes()
}
