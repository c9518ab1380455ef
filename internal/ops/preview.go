package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/report"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// Preview is what terraform plan says about one resource. It comes from state and configuration alone.
type Preview struct {
	Steps []string
	// Promised holds the IDs of the hosts whose members the steps start, restart or stop.
	Promised []string
	// Certified names the members that need new certificates, and Renewed those that get them ahead of need.
	Certified, Renewed []string
	// Work reports that an update is needed, even if the configuration has not changed.
	Work bool
	// Restores reports that the cluster's data is to be replaced.
	Restores bool
	// Unmended lists what is wrong with a cluster for which an apply can do nothing. Steps then say only that.
	Unmended []cluster.Finding
	Warnings []cluster.Finding
	// Refusal fails the plan.
	Refusal *cluster.Refusal
}

// Assess puts an observation into the user's terms.
func Assess(wanted cluster.Wanted, observed cluster.Observed) cluster.Report {
	return report.Of(wanted, observed)
}

// Assume gives the healthy cluster that a successful apply leaves.
func Assume(wanted cluster.Wanted) cluster.Observed { return forecast.Assume(wanted) }

// PreviewCreate forecasts a new cluster.
func PreviewCreate(wanted cluster.Wanted) Preview {
	if wanted.Adopt != nil {
		return Preview{Steps: forecast.OutlineAdoption(wanted), Work: true}
	}
	wanted.MayFound = true
	outlook := forecast.Of(wanted, cluster.Observed{})
	return Preview{Steps: outlook.Steps, Work: true, Refusal: outlook.Refusal}
}

// PreviewUpdate forecasts an update from the last refresh. Where that gives nothing to go on, fallback
// (if it has a roster) stands in: the apply looks for itself in any case.
//
// Only a change that the user asked for can fail the plan, and never for lack of quorum or of access,
// because terraform destroy makes an ordinary plan first.
func PreviewUpdate(wanted cluster.Wanted, changed bool, observed, fallback cluster.Observed) Preview {
	outlook := forecast.Of(wanted, observed)
	refusal, of := outlook.Refusal, titleEnd(wanted)
	preview := Preview{Promised: outlook.Promised}
	switch {
	case refusal == nil:
	case !changed && refusal.Reason == cluster.OutOfHistory:
		// An empty plan would pass for a sound cluster, and a failed one would block a destroy.
		// So it is the apply that fails.
		preview.warn("The apply will be refused"+of, refusal.Message)
		outlook.Work, outlook.Repairs = true, true
	case !changed && observed.HasQuorum():
		preview.warn("A repair cannot be finished as things stand"+of, refusal.Message)
	case !changed: // the refresh has said why
	case slices.Contains([]cluster.Reason{cluster.NoQuorum, cluster.Unreachable, cluster.Missing}, refusal.Reason):
		preview.warnOfRefusal(wanted, refusal)
		if outlook.Steps = nil; fallback.Roster.Exists() {
			outlook = forecast.Of(wanted, fallback)
			if outlook.Refusal != nil && !outlook.Refusal.MayPass() && !observed.Roster.Exists() {
				preview.Refusal = outlook.Refusal
			}
		}
	default:
		preview.Refusal = refusal
	}
	// Bookkeeping that leads only to a refusal would be a diff that can never be applied.
	preview.Steps, preview.Work = outlook.Steps, outlook.Work && (refusal == nil || outlook.Repairs)
	preview.Restores, preview.Certified, preview.Renewed = outlook.Restores, outlook.Certified, outlook.Renewed
	if !changed && !preview.Work {
		// An empty plan would pass for a sound cluster, and a failed plan or apply could block what repairs it.
		// So the plan has a change that does nothing.
		preview.Unmended = report.Of(wanted, observed).NeedingAttention()
		preview.Steps = lists.Map(preview.Unmended, func(finding cluster.Finding) string {
			return "needs attention, and an apply cannot repair it: " + strings.ReplaceAll(finding.Summary, `"`, "")
		})
		return preview
	}
	if outlook.Pauses && len(preview.Steps) > 0 {
		preview.warnOfPause(wanted.Name)
	}
	return preview
}

// AllowForRepair leaves to the apply a refusal that a repair by another resource could lift.
// Otherwise the refusal would fail the very plan that has the repair.
func (p *Preview) AllowForRepair(wanted cluster.Wanted) {
	if p.Refusal != nil && p.Refusal.MayPass() {
		p.warnOfRefusal(wanted, p.Refusal)
		p.Refusal, p.Steps = nil, append(p.Steps, "make the change once the etcd_cluster has repaired its members")
	}
}

func (p *Preview) warnOfRefusal(wanted cluster.Wanted, refusal *cluster.Refusal) {
	p.warn("The apply will be refused unless this clears up first"+titleEnd(wanted), refusal.Message)
}

// titleEnd says which cluster or member a warning is about.
func titleEnd(wanted cluster.Wanted) string { return " (" + wanted.Subject() + ")" }

func (p *Preview) warnOfPause(name string) {
	p.warn(fmt.Sprintf("Cluster %q will pause", name),
		"With one or two voters there is no quorum while a member restarts, so clients wait until it is back. "+
			"Three voters restart with no pause.")
}

func (p *Preview) warn(summary, detail string) {
	p.Warnings = append(p.Warnings, cluster.Finding{Summary: summary, Detail: detail})
}

// PreviewNewMember forecasts a new etcd_member. There has been no refresh, so nothing is known of the cluster's size.
func PreviewNewMember(name string, learner bool) Preview {
	return Preview{Steps: forecast.OutlineNewMember(name, learner)}
}

// PreviewAdoption says what a Create with an adopt block would do to the cluster as it is now,
// or why it would be refused.
// Only the members named in existing are looked at.
// Of several authorities, it goes by the first that is not turned down.
func (op *Operator) PreviewAdoption(
	ctx context.Context, wanted cluster.Wanted, existing []string, inState []cluster.Host, authorities []*pki.Authority,
) (preview Preview) {
	wanted.MayFound, wanted.Members = true, slices.Clone(wanted.Members)
	var specs []cluster.MemberSpec
	for i, spec := range wanted.Members {
		if slices.Contains(existing, spec.Name) {
			if spec.Host.ID == "" {
				wanted.Members[i].Host.ID = "planned-" + spec.Name
			}
			specs = append(specs, wanted.Members[i])
		}
	}
	for _, authority := range authorities {
		wanted.Trust = TrustOf(authority.Public())
		looked := wanted
		looked.Members = specs
		s := op.begin(ctx, authority)
		uid, observed := s.engine.ProbeAdoption(ctx, looked)
		s.Close()
		wanted.UID, looked.UID = uid, uid
		preview = describeAdoption(wanted, looked, observed)
		preview.Refusal = cmp.Or(preview.Refusal, safety.CheckFormerHosts(wanted, observed, inState))
		if observed.ClusterID != 0 {
			break
		}
	}
	return preview
}

func describeAdoption(wanted, looked cluster.Wanted, observed cluster.Observed) (preview Preview) {
	outlook := forecast.Of(wanted, observed)
	members := forecast.DescribeAdoption(looked, observed)
	switch refusal := outlook.Refusal; {
	case refusal != nil && !refusal.MayPass():
		preview.Refusal = refusal
	case refusal != nil:
		preview.warn("The adoption will be refused unless this clears up first", refusal.Message)
	case members != "":
		preview.warn(fmt.Sprintf("Cluster %q adopts a running cluster", wanted.Name),
			members+"\nAs things stand, the steps are:\n  "+strings.Join(words.Numbered(outlook.Steps), "\n  "))
		if outlook.Pauses {
			preview.warnOfPause(wanted.Name)
		}
	}
	return preview
}
