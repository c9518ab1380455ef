package machines

import (
	"fmt"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// CheckEarlyFailures is CheckFailures for a run that has no stopped members to start first.
func CheckEarlyFailures(v *view.View) *cluster.Refusal {
	neverHadInstance := func(n *view.Node) bool { return n.Wanted && n.Host.InGroup() && n.Host.MachineID == "" }
	if v.Founding() || v.PendingRestore() != nil || v.Any(neverHadInstance) {
		return CheckFailures(v)
	}
	return nil
}

// CheckFailures ends a run in which a machine, a disk or the cloud failed,
// before it changes any member because of that.
func CheckFailures(v *view.View) *cluster.Refusal {
	if causes := lists.Map(v.ThisRun.DeferredFailures, cluster.DeferredFailure.String); len(causes) > 0 {
		return cluster.Refuse(cluster.Unsupported, "%s", strings.Join(causes, "\n\n"))
	}
	if troubles := CloudTroubles(v); len(troubles) > 0 {
		return cluster.Refuse(cluster.Unreachable,
			"cannot go on without %s:\n%s", v.CloudTerms.Cloud(), words.Bullets(troubles))
	}
	return nil
}

// CloudTroubles lists what the cloud could not be asked about.
func CloudTroubles(v *view.View) (troubles []string) {
	for _, n := range v.Where((*view.Node).OwnedAndWanted) {
		if group := v.Group(n.Host.Group.ID); group != nil && group.Trouble != "" {
			troubles = append(troubles, fmt.Sprintf("the group of %q: %s", n.Name, group.Trouble))
		} else if n.Cloud.Trouble != "" && n.Host.Instance.Protect {
			troubles = append(troubles, fmt.Sprintf("the instance of %q: %s", n.Name, n.Cloud.Trouble))
		}
	}
	for _, id := range v.Settings().TargetGroups {
		if group := v.TargetGroup(id); group != nil && group.Trouble != "" {
			troubles = append(troubles, fmt.Sprintf("the target group %s: %s", id, group.Trouble))
		}
	}
	return troubles
}
