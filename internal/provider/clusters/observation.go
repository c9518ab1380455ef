package clusters

import (
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/words"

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

const stepsDescription = "The numbered steps of the planned change. Each step ends with the number of failures that " +
	"the cluster tolerates meanwhile. The list is a forecast: the apply looks at the cluster again before every " +
	"step. The provider's `progress_log` shows what the apply really does. The next refresh empties the list, so " +
	"that each plan shows only its own change."

// noSteps is what a refresh leaves. Terraform would otherwise show the last change's steps as removed lines,
// and hide those that the next change repeats.
var noSteps = tfkit.StringList(nil)

// noProblems is planned for a sound cluster. An unknown value would make a check block warn in every plan with a change.
var noProblems = tfkit.StringList(nil)

// warnOfUnmended ends an apply that had nothing to do for a sick cluster, so that its success misleads nobody.
func warnOfUnmended(preview ops.Preview, diags *diag.Diagnostics) {
	for _, finding := range preview.Unmended {
		diags.AddWarning("The apply did not repair this: "+finding.Summary,
			"Plans will show a change for as long as it lasts. Their warnings say what to do.")
	}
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
	if len(preview.Steps) == 0 && !previous.IsNull() {
		return previous // without a refresh, emptying the list would be a change
	}
	return tfkit.StringList(words.Numbered(preview.Steps))
}
