package snapshots

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// encryptedKey records, in private data, what an imported snapshot's manifest says in the place of its recipients.
const encryptedKey = "encrypted"

func (r *snapshotResource) Import(
	ctx context.Context, id string, call *tfkit.Call[snapshotModel], diags *diag.Diagnostics,
) error {
	found, folder, err := r.describe(ctx, id)
	if err != nil {
		diags.AddError("Cannot import the snapshot",
			tfkit.Sentence(err)+
				"\n\nThe ID is the path or s3:// URL of one snapshot. The etcd_snapshots data source lists them.")
		return nil
	}
	if found.Manifest.Kind == snapshot.Scheduled {
		diags.AddWarning("This snapshot is a scheduled backup",
			"The hosts still delete it when its time is up, and the apply after that takes a new one.")
	}
	state, _ := tfkit.LoadArguments[snapshotModel](ctx, nil, *call.State, diags)
	state.Cluster = handles.NewRef(found.Manifest.ClusterUID, handles.Access{Name: found.Manifest.ClusterName}).Object()
	state.Destination, state.snapshotFacts = types.StringValue(folder.String()), factsOf(found)
	tfkit.Store(ctx, call.Private, configured.ImportedKey, true, diags)
	tfkit.Store(ctx, call.Private, encryptedKey, found.Manifest.Encrypted, diags)
	call.Save(ctx, state)
	return nil
}

func (r *snapshotResource) describe(
	ctx context.Context, url string,
) (found snapshot.Snapshot, folder snapshot.Location, err error) {
	location, err := snapshot.ParseLocation(url)
	if err != nil {
		return found, folder, err
	}
	if location.IsS3() && r.provider.S3Unknown {
		return found, folder, errors.New("the provider's s3 settings are not known yet. " +
			"First apply or import what they depend on")
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotCheckTimeout)
	defer cancel()
	if found, err = r.provider.Ops.DescribeSnapshot(ctx, url); err == nil && found.Manifest == nil {
		err = errors.New(found.URL +
			" has no manifest to say which cluster it is from. A restore block takes it as it is")
	}
	folder, _ = location.Split()
	return found, folder, err
}

// planImported lists what an imported snapshot is known not to meet.
// The arguments that no manifest records are taken on trust.
func planImported(
	ctx context.Context, plan, state snapshotModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) (unmet path.Paths) {
	if !plan.Destination.Equal(state.Destination) {
		unmet.Append(path.Root("destination"))
	}
	if encrypted, _ := tfkit.Load[bool](ctx, private, encryptedKey); !encrypted && !plan.Recipients.IsNull() {
		unmet.Append(path.Root("recipients"))
	}
	if len(unmet) == 0 && len(plan.changesFrom(state)) > 0 {
		diags.AddWarning("The imported snapshot is kept",
			"Its manifest does not record triggers, recipients, kms_key_id or verify, so this apply only notes them, "+
				"and checks none. Later changes take a new snapshot. For one now, use -replace.")
	}
	return unmet
}
