package status

import (
	"cmp"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/gauges"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Log is what this host knows of the continuous backup.
type Log struct {
	// Shipping is set on the one host that ships. Only that knows the lag and the windows.
	Shipping bool `json:"shipping"`
	// ShippedUntil is the last moment up to which this host has seen every write stored.
	ShippedUntil time.Time `json:"shipped_until,omitzero"`
	record.Windows
	Failure string `json:"failure,omitempty"`
	since   time.Time
}

// Rehearsal is what this host knows of the rehearsals of a restore.
type Rehearsal struct {
	EverySeconds int64     `json:"every_seconds"`
	Last         time.Time `json:"last,omitzero"`
	Failure      string    `json:"failure,omitempty"`
	own          record.Rehearsal
	since        time.Time
}

const (
	// shipperSilence is how old the record of a shipper may be before it counts as dead.
	shipperSilence = time.Minute
	// gapNotice is for how long a gap counts as a problem. Nothing closes it, so that has to end.
	gapNotice = 24 * time.Hour
)

func (r *Report) addContinuous(dir string, setup record.Setup, now time.Time) {
	if setup.Schedule.Continuous {
		status, _ := record.LogStatusFile.Read(dir) // there is none before the first run
		log := &Log{ShippedUntil: status.ShippedUntil, Failure: status.Failure, since: setup.Since}
		if log.Shipping = status.Shipping && now.Sub(status.ShippedUntil) < shipperSilence; log.Shipping {
			log.Windows = status.Windows
		}
		if r.Backups.Log = log; log.Failure != "" {
			r.note("The continuous backup fails on this host: "+log.Failure+".", agentTriesAgain)
		}
		if now.Sub(log.LastGapEnd) < gapNotice {
			r.note("The continuous backup has a gap, which ended at "+words.Timestamp(log.LastGapEnd)+".",
				"Moments within it cannot be restored. To see it, run: etcd-agent backups")
		}
	}
	if every := setup.Schedule.VerifyEvery; every != 0 {
		status, _ := record.RehearsalStatusFile.Read(dir) // as above
		r.Backups.Rehearsal = &Rehearsal{
			EverySeconds: int64(every / time.Second), Last: status.LastSuccess, Failure: status.Failure,
			own: status.LastOwn, since: setup.Since,
		}
		if status.Failure != "" {
			r.note("The rehearsal of a restore has failed on this host: "+status.Failure+".", agentTriesAgain)
		}
	}
}

// facts are the lines for a person. The backups may be nil.
func (b *Backups) facts(now time.Time) (rows [][]string) {
	switch {
	case b == nil || b.Log == nil:
	case b.Log.Shipping:
		rows = append(rows, []string{"Log:", "this host ships it, and has stored all writes up to " + words.Timestamp(b.Log.ShippedUntil)})
	default:
		rows = append(rows, []string{"Log:", "this host stands by. To see how far it is stored, run: etcd-agent backups"})
	}
	switch {
	case b == nil || b.Rehearsal == nil:
	case b.Rehearsal.Last.IsZero():
		rows = append(rows, []string{"Last rehearsal:", "none yet"})
	default:
		rows = append(rows, []string{"Last rehearsal:", withAge(b.Rehearsal.Last, now)})
	}
	return rows
}

func (l *Log) addGauges(page *gauges.Page, now time.Time) {
	page.Flag("etcd_backup_log_shipping", "1 on the host that ships the log.", l.Shipping)
	page.Flag("etcd_backup_log_failing", "1 while this host fails to ship or keep up the log.", l.Failure != "")
	page.Time("etcd_backup_log_shipped_timestamp_seconds",
		"Up to when this host has seen every write stored, or else when it was set up.", cmp.Or(l.ShippedUntil, l.since))
	if !l.Shipping {
		return
	}
	page.Add("etcd_backup_log_lag_seconds", "How long ago that was. The shipper records it every 5 seconds.",
		max(0, now.Sub(l.ShippedUntil).Seconds()))
	page.Time("etcd_backup_log_oldest_timestamp_seconds", "The oldest moment that can be restored, or 0.", l.Oldest)
	page.Time("etcd_backup_log_unbroken_since_timestamp_seconds", "Since when every moment can be restored, or 0.", l.UnbrokenSince)
	page.Add("etcd_backup_log_gaps", "How many gaps the stored log has.", float64(l.Gaps))
	page.Time("etcd_backup_log_last_gap_timestamp_seconds", "When the latest gap ended, or 0.", l.LastGapEnd)
}

func (r *Rehearsal) addGauges(page *gauges.Page) {
	page.Time("etcd_backup_rehearsal_last_success_timestamp_seconds",
		"When a restore was last rehearsed on any host, or else when that was set up.", cmp.Or(r.Last, r.since))
	page.Add("etcd_backup_rehearsal_period_seconds", "The time between rehearsals.", float64(r.EverySeconds))
	page.Flag("etcd_backup_rehearsal_failing", "1 if a rehearsal on this host has failed since the last success.", r.Failure != "")
	page.Flag("etcd_backup_rehearsal_hash_compared", "1 if this host's last rehearsal could compare the hashes.", r.own.HashCompared)
	page.Add("etcd_backup_rehearsal_duration_seconds", "How long this host's last rehearsal took, or 0.", r.own.Duration.Seconds())
}
