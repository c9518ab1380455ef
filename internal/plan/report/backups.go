package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// noteBackups tells whether backups are failing or stale, and why.
func (r *reporter) noteBackups() {
	schedule := r.Roster.Settings.Backup
	agents := r.Where(func(n *view.Node) bool { return n.Marked && n.Backup != nil })
	if schedule == nil || len(agents) == 0 {
		return
	}
	succeeded := slices.MaxFunc(lists.Map(agents, func(n *view.Node) time.Time {
		return n.Backup.LastSuccess
	}), time.Time.Compare)
	since := slices.MinFunc(lists.Map(agents, func(n *view.Node) time.Time {
		return n.Backup.Since
	}), time.Time.Compare)
	r.noteAgentFailures(agents, "has a failing continuous backup",
		"Writes since it began to fail can be restored only as far as the next snapshot has them.",
		func(state *cluster.BackupState) string { return state.LogFailure })
	r.noteAgentFailures(agents, "has failed to rehearse a restore", "The backups may not be restorable.",
		func(state *cluster.BackupState) string { return state.RehearsalFailure })
	var summary, reasons string
	for _, n := range agents {
		// With one destination for all, another host's later success makes up for a failure.
		stillMatters := schedule.OnHosts() || n.Backup.FailedAt.After(succeeded)
		switch {
		case n.Backup.Broken || n.Agent != nil && n.Agent.Broken:
			reasons += fmt.Sprintf("\n  - %q: its agent is missing, edited or off", n.Name)
		case n.Backup.Failure != "" && stillMatters:
			summary, reasons = "has failing backups", reasons+fmt.Sprintf("\n  - %q: %s", n.Name, n.Backup.Failure)
		}
	}
	// One period may pass between two backups, and the second may take a while.
	if overdue := r.At.Add(-2 * schedule.Every); succeeded.Before(overdue) && since.Before(overdue) {
		summary = "has stale backups"
		reasons = cmp.Or(reasons,
			"\nNo agent reports a failure: check the hosts' clocks, and the agents' logs.")
	}
	last := "The last good backup is from " + words.Timestamp(succeeded)
	if succeeded.IsZero() {
		last = "No backup has succeeded since they were scheduled, at " + words.Timestamp(since)
	}
	if summary != "" {
		r.noteFault(summary, fmt.Sprintf(
			"%s, and one is due every %s in %s.%s",
			last, schedule.Every, cmp.Or(schedule.Destination, "each host's data_dir"), reasons))
	}
}

func (r *reporter) noteAgentFailures(agents view.Nodes, summary, meaning string, failure func(*cluster.BackupState) string) {
	var reasons string
	for _, n := range agents.Where(func(n *view.Node) bool { return failure(n.Backup) != "" }) {
		reasons += fmt.Sprintf("\n  - %q: %s", n.Name, failure(n.Backup))
	}
	if reasons != "" {
		r.noteFault(summary, meaning+reasons)
	}
}
