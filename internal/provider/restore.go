package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const (
	// defaultBump is more writes than a busy cluster takes in a week.
	defaultBump = 1_000_000_000
	maxBump     = 1 << 50
)

type restoreModel struct {
	ID           types.String `tfsdk:"id"`
	From         types.String `tfsdk:"from"`
	BumpRevision types.Int64  `tfsdk:"bump_revision"`
	Member       types.String `tfsdk:"member"`
}

func restoreBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Replaces the cluster's data, once for each `id`; a new cluster starts from it. The data that it replaces is set aside on the hosts. " +
			"The block may stay in the configuration afterwards.",
		Validators: []validator.Object{objectvalidator.AlsoRequires(path.MatchRelative().AtName("id"), path.MatchRelative().AtName("from"))},
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Optional: true, Validators: checkedBy(notBlank),
				MarkdownDescription: "Any text that this cluster has not restored under before, such as a date. Required.",
			},
			"from": schema.StringAttribute{
				Optional: true, Validators: checkedBy(checkRestoreSource),
				MarkdownDescription: "One snapshot, from this provider or from `etcdctl snapshot save`; a folder or `s3://bucket/prefix`, for the latest there; " +
					"or `survivor`, for the most advanced member that is left after quorum was lost. Paths are on the machine that runs Terraform. Required.",
			},
			"member": schema.StringAttribute{
				Optional: true, Validators: checkedBy(cluster.CheckName),
				MarkdownDescription: "With `from = \"survivor\"`, the member whose data to keep. It is needed where members hold different histories.",
			},
			"bump_revision": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(0, maxBump)},
				MarkdownDescription: "Added to the revision, with all earlier history marked as compacted, so that watchers such as Kubernetes list afresh. " +
					"Defaults to 1,000,000,000. Zero keeps revision and history as they are in the snapshot.",
			},
		},
	}
}

func checkRestoreSource(text string) error {
	if text == cluster.FromSurvivor || text == cluster.FromHosts {
		return nil
	}
	if folded := strings.ToLower(strings.TrimSpace(text)); folded == cluster.FromSurvivor || folded == cluster.FromSurvivor+"s" {
		return fmt.Errorf("write %q exactly, or ./%s for a file of that name", cluster.FromSurvivor, text)
	}
	_, err := snapshot.ParseLocation(text)
	return err
}

// restoreRequest is nil without a block, with one that is not yet known, or with the id that state records as applied.
// So a block that was left in place restores nothing, even on hosts that have forgotten it.
func restoreRequest(ctx context.Context, planned, applied types.Object, diags *diag.Diagnostics) *cluster.Restore {
	block := objectAs[restoreModel](ctx, planned, diags)
	if planned.IsNull() || !known(ctx, planned) || block.ID.Equal(objectAs[restoreModel](ctx, applied, diags).ID) {
		return nil
	}
	request := &cluster.Restore{ID: block.ID.ValueString(), From: block.From.ValueString(), Bump: defaultBump, Member: block.Member.ValueString()}
	if !block.BumpRevision.IsNull() {
		request.Bump = block.BumpRevision.ValueInt64()
	}
	return request
}

// mayRestore reports whether the apply may give the cluster other data, and with it another ID.
func mayRestore(ctx context.Context, planned, applied types.Object, diags *diag.Diagnostics) bool {
	return !known(ctx, planned) || restoreRequest(ctx, planned, applied, diags) != nil
}

// warnOfRestore says what an existing cluster is about to lose, or why it will lose nothing.
func warnOfRestore(ctx context.Context, plan, state clusterModel, forecast bool, observed cluster.Observed, diags *diag.Diagnostics) {
	at, block := path.Root("restore"), objectAs[restoreModel](ctx, plan.Restore, diags)
	begun := observed.Roster.Restoring
	switch done := slices.Contains(observed.Roster.Restored, block.ID.ValueString()); {
	case diags.HasError():
	case begun != nil && slices.ContainsFunc(observed.Sites, func(site cluster.Site) bool { return site.Seeded == begun.Seed.ClusterID }):
		diags.AddWarning("THIS APPLY FINISHES A RESTORE of "+plan.describe(), "The data from "+begun.Seed.Source+" is installed already, and changing the restore block "+
			"does not undo that. To go back, restore the snapshot that was taken before it, under a new id.")
	case plan.Restore.IsNull() || plan.Restore.Equal(state.Restore):
	case done || !mayRestore(ctx, plan.Restore, state.Restore, diags):
		diags.AddAttributeWarning(at, "Nothing will be restored", fmt.Sprintf("The restore with id %s has been done. To restore again, give a new id.", block.ID))
	case block.From.ValueString() != cluster.FromSurvivor:
		diags.AddAttributeWarning(at, "THIS APPLY REPLACES ALL DATA of "+plan.describe(), fmt.Sprintf(
			"Every member is stopped, and the cluster starts again from %s. Every write since that snapshot is lost to clients. "+
				"A snapshot of the present is taken first if a member can give one, and the members' data is set aside on their hosts.", block.From))
	case forecast || !observed.Roster.Exists():
		diags.AddAttributeWarning(at, "THIS APPLY REBUILDS "+plan.describe()+" from a survivor",
			"Every member is stopped, and the cluster starts again from the most advanced one. Writes that only the lost members had are gone for good.")
	default:
		diags.AddAttributeWarning(at, "A rebuild should not be needed",
			"The cluster has quorum, or gets it back when its stopped members start. The apply rebuilds it from a survivor only if that fails; either way this id is then used up.")
	}
}
