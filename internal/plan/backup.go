package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// scheduleBackups sets up, repairs or removes the agent. It comes last, so that trouble with it holds up no repair.
func scheduleBackups(v *view) Decision {
	wanted := v.settings().Backup
	differing := v.where(func(p *place) bool {
		if !v.tends(p) || !p.wanted || !p.holds || p.Host.IsLocal() {
			return false
		}
		if p.Backup == nil {
			return wanted != nil
		}
		return p.Backup.Broken || p.Backup.Outdated || !wanted.Equal(&p.Backup.Schedule)
	})
	if len(differing) == 0 {
		return Decision{}
	}
	step := Step{Kind: Schedule, Backup: wanted, Targets: targets(differing, nil)}
	if wanted != nil && slices.ContainsFunc(differing, func(p *place) bool { return p.Backup != nil && p.Backup.Outdated }) {
		step.Why = withThisAgent
	}
	return take(step)
}

const withThisAgent = "with this release's agent"

// backupTrouble says whether backups are failing or stale, and why.
func (v *view) backupTrouble() (summary, detail string) {
	schedule := v.Roster.Settings.Backup
	agents := v.where(func(p *place) bool { return p.marked && p.Backup != nil })
	if schedule == nil || len(agents) == 0 {
		return "", ""
	}
	var succeeded time.Time
	since := agents[0].Backup.Since
	for _, p := range agents {
		if p.Backup.LastSuccess.After(succeeded) {
			succeeded = p.Backup.LastSuccess
		}
		if p.Backup.Since.Before(since) {
			since = p.Backup.Since
		}
	}
	last := "No backup has succeeded since they were scheduled, at " + since.UTC().Format(time.RFC3339)
	if !succeeded.IsZero() {
		last = "The last good backup is from " + succeeded.UTC().Format(time.RFC3339)
	}
	reasons := ""
	for _, p := range agents {
		switch {
		case p.Backup.Broken:
			reasons += fmt.Sprintf("\n  - %q: its agent or timer is missing, edited or off", p.name)
		case p.Backup.Failure != "" && (schedule.OnHosts() || p.Backup.FailedAt.After(succeeded)):
			summary = "has failing backups"
			reasons += fmt.Sprintf("\n  - %q: %s", p.name, p.Backup.Failure)
		}
	}
	// One period may pass between two backups, and the second may take a while.
	if overdue := v.At.Add(-2 * schedule.Every); succeeded.Before(overdue) && since.Before(overdue) {
		summary = "has stale backups"
		if reasons == "" {
			reasons = "\nNo agent reports a failure: check the hosts' clocks, and the agents' timers and logs."
		}
	}
	return summary, fmt.Sprintf("%s, and one is due every %s in %s.%s", last, schedule.Every, cmp.Or(schedule.Destination, "each host's data_dir"), reasons)
}
