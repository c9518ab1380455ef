package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// postponementPatience is two days, so that a daily window has come round at least twice.
const postponementPatience = 48 * time.Hour

// noteAlarms tells of alarms, and of space that runs short.
func (r *reporter) noteAlarms() {
	for _, alarm := range r.Alarms() {
		switch {
		case alarm == cluster.NoSpaceAlarm && r.Alarmed(alarm):
			r.noteSickness("has a NOSPACE alarm", noSpaceAdvice(r.View))
		case alarm == cluster.CorruptAlarm && r.Alarmed(alarm):
			r.noteSickness("has a CORRUPT alarm", corruptionAdvice(r.View))
		default:
			r.noteSickness("has an alarm",
				"etcd reports "+alarm+", and refuses writes until the cause is dealt with and the alarm is disarmed.")
		}
	}
	nearlyFull := lists.Filter(r.Members, func(m cluster.Member) bool { return r.Space(m).NearQuota() })
	if len(nearlyFull) > 0 && !slices.Contains(r.Alarms(), cluster.NoSpaceAlarm) {
		r.note("is running out of space",
			"At its quota, etcd refuses writes.\n"+r.DescribeSpace(nearlyFull)+"\n"+waysToRoom(r.View, nearlyFull))
	}
}

func noSpaceAdvice(v *view.View) string {
	const effect = "etcd refuses writes, but for deletes."
	switch full := v.ShortOfSpace(); {
	case len(full) == 0:
		return effect + " Every member has room again, so an apply disarms the alarm."
	case upkeep.DefragMakesRoom(v):
		return effect + "\n" + v.DescribeSpace(full) +
			"\nAn apply defragments them, one at a time, and disarms the alarm."
	default:
		return effect + "\n" + v.DescribeSpace(full) + "\n" + waysToRoom(v, full) +
			" Either way, the alarm is disarmed once every member has room."
	}
}

func waysToRoom(v *view.View, full []cluster.Member) string {
	const mebibyte = 1 << 20
	largest := slices.Max(lists.Map(full, func(m cluster.Member) int64 {
		return max(0, v.Space(m).Quota, m.Space.Size)
	}))
	return fmt.Sprintf(
		"Raise the quota and apply, for example with flags = { %s = \"%d\" }. "+
			"Or delete keys, then compact and defragment, as the etcd_defragment action does with compact = true.",
		cluster.QuotaFlag, (2*largest+mebibyte-1)/mebibyte*mebibyte)
}

func corruptionAdvice(v *view.View) string {
	const effect = "etcd refuses writes, and reads may give wrong data."
	verdict := safety.JudgeHashes(v)
	switch refusal := safety.CheckCorruptionIsSettled(v, verdict); {
	case refusal != nil:
		return effect + " An apply cannot end that as things stand: " + refusal.Message
	case len(verdict.Differing) == 0:
		return effect + " All voters now hold the same data, so an apply disarms the alarm."
	}
	return fmt.Sprintf(
		"%s\n%s\nAn apply rebuilds %s from the majority, sets the bad data aside, and disarms the alarm.",
		effect, v.DescribeHashes(), v.NamesOf(verdict.Differing))
}

// noteDefragmentation tells what the agents could not do. A broken agent is drift, which the plan's steps show.
func (r *reporter) noteDefragmentation() {
	var lines []string
	for _, n := range r.Where(func(n *view.Node) bool { return n.Marked && n.Defrag != nil }) {
		switch state := n.Defrag; {
		case state.Failure != "":
			lines = append(lines, fmt.Sprintf("%q failed at %s: %s", n.Name, words.Timestamp(state.FailedAt), state.Failure))
		case state.Postponed != "" && r.At.Sub(state.DueSince) > postponementPatience:
			lines = append(lines, fmt.Sprintf(
				"%q has been waiting since %s: %s", n.Name, words.Timestamp(state.DueSince), state.Postponed))
		}
	}
	r.noteList("is not being defragmented as scheduled", "The hosts report:", lines)
}

// OfAction tells of the members that a finished action left out, and of an alarm that remains.
func OfAction(action cluster.Action, wanted cluster.Wanted, observed cluster.Observed) (findings []cluster.Finding) {
	v := safety.ExamineAsItStands(observed)
	leftOut := func(asked bool, done []cluster.ID, summary, who string) {
		rest := lists.Filter(v.Members, func(m cluster.Member) bool { return !slices.Contains(done, m.ID) })
		if asked && len(rest) > 0 {
			detail := "The action leaves out " + who + ", and members that the provider does not run."
			findings = append(findings, cluster.Finding{Summary: summary + v.NamesOf(rest), Detail: detail})
		}
	}
	leftOut(action.Defragment, v.ThisRun.Action.Defragmented, "Not defragmented: ",
		"learners, for which etcd refuses it")
	leftOut(action.Restart, v.ThisRun.Action.Restarted, "Not restarted: ", "members that are stopped")
	if v.Alarmed(cluster.NoSpaceAlarm) {
		summary := fmt.Sprintf("Cluster %q still has a NOSPACE alarm", wanted.Name)
		findings = append(findings, cluster.Finding{Summary: summary, Detail: noSpaceAdvice(v)})
	}
	return findings
}
