package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// postponementPatience is two days, so that a daily window has come round at least twice.
const postponementPatience = 48 * time.Hour

// noteUpkeep tells of alarms, of space that runs short, and of defragmentation that fails.
func (v *view) noteUpkeep(note func(summary, detail string)) {
	alarms := v.alarms()
	for _, alarm := range alarms {
		switch {
		case alarm == cluster.NoSpaceAlarm && v.Alarmed(alarm):
			note("has a NOSPACE alarm", v.noSpaceAdvice())
		case alarm == cluster.CorruptAlarm && v.Alarmed(alarm):
			note("has a CORRUPT alarm", v.corruptionAdvice())
		default:
			note("has an alarm", "etcd reports "+alarm+", and refuses writes until the cause is dealt with and the alarm is disarmed.")
		}
	}
	nearlyFull := slices.DeleteFunc(slices.Clone(v.Members), func(m cluster.Member) bool { return !v.space(m).NearQuota() })
	if len(nearlyFull) > 0 && !slices.Contains(alarms, cluster.NoSpaceAlarm) {
		note("is running out of space", "At its quota, etcd refuses writes.\n"+v.describeSpace(nearlyFull)+"\n"+v.waysToRoom(nearlyFull))
	}
	if trouble := v.defragTrouble(); trouble != "" {
		note("is not being defragmented as scheduled", "The hosts report:"+trouble)
	}
}

func (v *view) noSpaceAdvice() string {
	const effect = "etcd refuses writes, but for deletes."
	cramped := v.cramped()
	switch {
	case len(cramped) == 0:
		return effect + " Every member has room again, so an apply disarms the alarm."
	case v.defragCures():
		return effect + "\n" + v.describeSpace(cramped) + "\nAn apply defragments them, one at a time, and disarms the alarm."
	}
	return effect + "\n" + v.describeSpace(cramped) + "\n" + v.waysToRoom(cramped) + " Either way, the alarm is disarmed once every member has room."
}

func (v *view) describeSpace(members []cluster.Member) string {
	lines := make([]string, len(members))
	for i, m := range members {
		space, quota := v.space(m), "unknown"
		if space.Quota != 0 {
			quota = cluster.Mebibytes(space.Quota)
		}
		lines[i] = fmt.Sprintf("  - %q: its database is %s, of which %s is in use, and its quota is %s", v.nameOf(m), cluster.Mebibytes(space.Size), cluster.Mebibytes(space.InUse), quota)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func (v *view) waysToRoom(members []cluster.Member) string {
	var quota int64
	for _, m := range members {
		quota = max(quota, v.space(m).Quota, m.Space.Size)
	}
	const mebibyte = 1 << 20
	return fmt.Sprintf("Raise the quota and apply, for example with flags = { %s = \"%d\" }. Or delete keys, then compact and defragment, as the etcd_defragment action does with compact = true.",
		cluster.QuotaFlag, (2*quota+mebibyte-1)/mebibyte*mebibyte)
}

func (v *view) corruptionAdvice() string {
	advice, found := "etcd refuses writes, and reads may give wrong data.", v.verdict()
	if refusal := v.undecided(found); refusal != nil {
		return advice + " An apply cannot end that as things stand: " + refusal.Message
	}
	if len(found.differing) == 0 {
		return advice + " All voters now hold the same data, so an apply disarms the alarm."
	}
	return fmt.Sprintf("%s\n%s\nAn apply rebuilds %s from the majority, sets the bad data aside, and disarms the alarm.", advice, v.describeHashes(), quoted(v.namesOf(found.differing)))
}

// defragTrouble lists what the agents could not do. A broken timer is drift, which the plan's steps show.
func (v *view) defragTrouble() (lines string) {
	for _, p := range v.where(func(p *place) bool { return p.marked && p.Defrag != nil }) {
		switch state := p.Defrag; {
		case state.Failure != "":
			lines += fmt.Sprintf("\n  - %q failed at %s: %s", p.name, state.FailedAt.UTC().Format(time.RFC3339), state.Failure)
		case state.Postponed != "" && v.At.Sub(state.DueSince) > postponementPatience:
			lines += fmt.Sprintf("\n  - %q has been waiting since %s: %s", p.name, state.DueSince.UTC().Format(time.RFC3339), state.Postponed)
		}
	}
	return lines
}
