package clusters

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// recordObservation keeps an observation for the next plan, warns of what is wrong, and returns the report.
func recordObservation(
	ctx context.Context, wanted cluster.Wanted, observed cluster.Observed, private tfkit.PrivateData,
	diags *diag.Diagnostics,
) cluster.Report {
	tfkit.Store(ctx, private, tfkit.ObservedKey, observed, diags)
	report := ops.Assess(wanted, observed)
	tfkit.AddFindings(diags, report.Findings)
	return report
}

func lastHosts(ctx context.Context, private tfkit.PrivateData) []cluster.Host {
	observed := configured.LastObserved(ctx, private)
	hosts := observed.Roster.Hosts()
	for _, status := range observed.Hosts {
		// A refresh that found nothing must not lose the hosts that it knew,
		// nor any refresh the key of an instance that healed.
		if !observed.Roster.Exists() || status.Host.InGroup() && !status.Gone {
			hosts = append(hosts, status.Host)
		}
	}
	return hosts
}

// lastSeen also makes the most of an observation from a release that kept no such record.
func lastSeen(ctx context.Context, private tfkit.PrivateData) cluster.LastSeen {
	observed := configured.LastObserved(ctx, private)
	return observed.LastSeen.Including(observed)
}

const stepsDescription = "The steps of the planned change, or else of the last one, each with the number of failures that the cluster tolerates meanwhile. " +
	"`4.2` is the second step of the fourth change. It is a forecast: the apply observes before every step, and logs what it really does under `TF_LOG_PROVIDER=INFO`."

// numberSteps counts changes, because Terraform hides the elements of a list that equal the previous ones.
func numberSteps(previous types.List, steps []string) types.List {
	if len(steps) == 0 && !previous.IsNull() {
		return previous
	}
	change := 0
	if earlier := tfkit.StringsOf(previous.Elements()); len(earlier) > 0 {
		_, _ = fmt.Sscanf(earlier[0], "%d.", &change)
	}
	numbered := make([]string, len(steps))
	for i, step := range steps {
		numbered[i] = fmt.Sprintf("%d.%d %s", change+1, i+1, step)
	}
	return tfkit.StringList(numbered)
}

// plannedSteps reports a preview and returns its steps, which must come out the same when Terraform
// plans again during the apply.
func plannedSteps(
	previous types.List, preview ops.Preview, uncertain bool, what string, diags *diag.Diagnostics,
) types.List {
	tfkit.AddFindings(diags, preview.Warnings)
	if preview.Refusal != nil {
		diags.AddError("Refusing to change "+what, tfkit.Sentence(preview.Refusal))
	}
	if uncertain {
		return types.ListUnknown(types.StringType)
	}
	return numberSteps(previous, preview.Steps)
}
