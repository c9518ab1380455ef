package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Assess puts an observation into the user's terms.
func Assess(wanted cluster.Wanted, observed cluster.Observed) cluster.Report {
	v := newView(wanted, observed)
	report := cluster.Report{Healthy: v.HasQuorum() && !v.founding()}
	var troubled []*place
	for _, spec := range v.wanted.Members {
		p := v.first(func(p *place) bool { return p.Is(spec.Host) })
		status := cluster.MemberReport{Spec: spec, Condition: v.condition(p), Learner: spec.Learner}
		if p.member != nil {
			status.MemberID, status.Learner, status.Version = p.member.ID, p.member.Learner, p.member.Version
		} else if p.entry != nil && !v.HasQuorum() {
			status.MemberID = p.entry.MemberID
		}
		report.Members = append(report.Members, status)
		if status.Condition != cluster.Serving {
			troubled = append(troubled, p)
		}
	}
	if v.ownsSettings() {
		troubled = append(troubled, v.where(func(p *place) bool { return !p.mine && p.member != nil && !p.serving() })...)
	}
	note := func(summary, detail string) {
		report.Findings = append(report.Findings, cluster.Finding{Summary: fmt.Sprintf("Cluster %q %s", wanted.Name, summary), Detail: detail})
	}
	switch refusal, disputed := checkCluster(v).Refusal, v.dispute(); {
	case refusal != nil && refusal.Reason == cluster.Unreachable:
		note("cannot be reached", refusal.Message)
	case refusal != nil && refusal.Reason == cluster.Occupied:
		report.Healthy = false
		note("has a marker that cannot be read", refusal.Message)
	case refusal != nil:
		note("was not found", refusal.Message)
	case disputed != nil:
		report.Healthy = false
		note(disputed.summary, disputed.evidence+"\n"+disputed.advice)
	case !v.HasQuorum() && v.first(v.revivable) != nil && v.repairMayBringQuorum():
		note("has stopped members and no quorum", v.describeAll(troubled)+"\nAn apply starts them on their data.")
	case !v.HasQuorum():
		note("has no quorum", v.noQuorum().Message)
	case len(troubled) > 0:
		report.Healthy = false
		note("is not healthy: "+v.summarise(troubled), fmt.Sprintf("%s\nIt has quorum and tolerates %s.", v.describeAll(troubled), count(max(0, v.Tally().Tolerated()), "more failure")))
	}
	if restoring := v.Roster.Restoring; restoring != nil && restoring.Switched {
		report.Healthy = false
		note("has a restore that is not finished", fmt.Sprintf("The restore %q has not yet shown that all members hold the same data. An apply goes on with it.", restoring.ID))
	}
	for _, finding := range v.cloudFindings() {
		note(finding.Summary, finding.Detail)
	}
	if excused := v.ThisRun.Backups.Excused; len(excused) > 0 {
		note("was changed, but its backups need attention", "The apply "+strings.Join(excused, "\nIt also "))
	}
	if !v.ownsSettings() {
		return report
	}
	for _, m := range v.strangers {
		report.Healthy = report.Healthy && m.Serving
		if v.Roster.Adoption == nil || !m.Started() {
			note(fmt.Sprintf("has a member that the provider did not add: %q", cmp.Or(m.Name, m.ID.String())), describeStranger(m))
		}
	}
	if len(v.oldMembers()) > 0 && !v.retiring() {
		note("still has old members", v.describeOld())
	}
	if back := v.stragglers(); len(back) > 0 {
		detail := "These hosts are back with the data that they had before the restore:"
		for _, p := range back {
			detail += fmt.Sprintf("\n  - %q at %s", p.name, p.Host.Address)
		}
		note("has a member from before its restore", detail+"\nThey cannot join or disturb the restored cluster, but a client that reaches one may read old data. "+
			"An apply stops them and sets that data aside.")
	}
	if summary, detail := v.backupTrouble(); summary != "" {
		note(summary, detail)
	}
	report.Healthy = report.Healthy && len(v.alarms()) == 0
	v.noteUpkeep(note)
	v.noteRevocations(note)
	return report
}

// summarise puts what is wrong into a title, since Terraform shows only the first of the warnings that share one.
func (v *view) summarise(troubled []*place) string {
	parts := make([]string, len(troubled))
	for i, p := range troubled {
		parts[i] = fmt.Sprintf("%q (%s)", p.name, strings.ReplaceAll(string(v.condition(p)), "_", " "))
	}
	return strings.Join(parts, ", ")
}

func describeStranger(m cluster.Member) string {
	role, state := "a voter, so it counts towards the quorum", "serving"
	if m.Learner {
		role = "a learner"
	}
	if !m.Serving {
		state = "not serving (" + m.Problem + ")"
	}
	return fmt.Sprintf("%q at %s is %s. It is %s. The provider never removes it. To do so, run: etcdctl member remove %s", cmp.Or(m.Name, m.ID.String()), m.PeerURL, role, state, m.ID)
}

func (v *view) alarms() []string {
	var alarms []string
	for _, m := range v.Members {
		alarms = append(alarms, m.Alarms...)
	}
	slices.Sort(alarms)
	return slices.Compact(alarms)
}

func (v *view) condition(p *place) cluster.Condition {
	switch {
	case !p.Reachable():
		return cluster.HostDown
	case p.Host.Maintenance && !p.Running:
		return cluster.InMaintenance
	case p.rolledBack:
		return cluster.DataLost
	case p.member == nil && (v.HasQuorum() || !v.founding() && p.entry != nil && p.entry.MemberID == 0 && p.Data == cluster.NoData):
		return cluster.NotJoined
	case p.lost() && !p.unreadable() || p.member == nil && p.Data != cluster.WholeData:
		return cluster.DataLost
	case !p.Running:
		return cluster.Stopped
	case !p.serving():
		return cluster.NotServing
	}
	return cluster.Serving
}

func (v *view) describe(p *place) string {
	switch v.condition(p) {
	case cluster.HostDown:
		if p.Volume.Unmounted || p.MissingMount != "" || p.Cloud.Terminated {
			return p.Unreachable
		}
		if p.serving() {
			return "serving, but its host cannot be reached: " + p.Unreachable
		}
		return "its host cannot be reached: " + p.Unreachable
	case cluster.InMaintenance:
		return "stopped, because maintenance is set on its host"
	case cluster.NotJoined:
		return "not a member"
	case cluster.DataLost:
		if p.rolledBack {
			return "its disk has gone back in time, so its data is to be set aside"
		}
		return "its data is missing or damaged"
	case cluster.Stopped:
		if v.damaged(v.dataOwner(p)) {
			return "it exits when started on its data"
		}
		return "stopped"
	case cluster.NotServing:
		if p.member != nil {
			return "running, but not serving: " + p.member.Problem
		}
		return "running, but not answering: " + p.Silence
	default:
		return "serving"
	}
}
