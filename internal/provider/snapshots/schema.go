package snapshots

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// OrderModel holds the arguments that the resource and the action etcd_snapshot share.
type OrderModel struct {
	Destination types.String `tfsdk:"destination"`
	Recipients  types.List   `tfsdk:"recipients"`
	KMSKeyID    types.String `tfsdk:"kms_key_id"`
	Verify      types.Bool   `tfsdk:"verify"`
}

type snapshotModel struct {
	OrderModel
	Cluster         types.Object   `tfsdk:"cluster"`
	Triggers        types.Map      `tfsdk:"triggers"`
	DeleteOnDestroy types.Bool     `tfsdk:"delete_on_destroy"`
	Timeouts        timeouts.Value `tfsdk:"timeouts"`
	snapshotFacts
}

// snapshotFacts are null where a snapshot has no manifest to give them.
type snapshotFacts struct {
	URL         types.String `tfsdk:"url"`
	Revision    types.Int64  `tfsdk:"revision"`
	SHA256      types.String `tfsdk:"sha256"`
	Size        types.Int64  `tfsdk:"size"`
	EtcdVersion types.String `tfsdk:"etcd_version"`
	TakenAt     types.String `tfsdk:"taken_at"`
}

const (
	snapshotURLDescription      = "Where the snapshot is stored. Pass this as `from` in a `restore` block."
	snapshotRevisionDescription = "The revision that the snapshot holds, as read from the file."
	snapshotSHA256Description   = "The SHA-256 of the stored object."
	snapshotSizeDescription     = "The size of the stored object, in bytes."
	snapshotVersionDescription  = "The etcd version of the member from which the snapshot was taken."
	snapshotTimeDescription     = "When the snapshot was taken, in RFC 3339 form."
)

func factsOf(s snapshot.Snapshot) snapshotFacts {
	facts := snapshotFacts{
		URL:      types.StringValue(s.URL),
		Size:     types.Int64Value(s.Size),
		TakenAt:  tfkit.TimeValue(s.Time),
		Revision: tfkit.Int64OrNull(s.Contents().Revision),
	}
	if m := s.Manifest; m != nil {
		facts.SHA256, facts.EtcdVersion = types.StringValue(m.SHA256), types.StringValue(m.EtcdVersion)
	}
	return facts
}

func (*snapshotResource) Schema(ctx context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Takes one snapshot from a follower that serves, checks its integrity and stores it. An " +
			"unencrypted snapshot is a plain file that `etcdutl` can restore.\n\n" +
			"Changing `triggers`, `destination` or the encryption takes a new snapshot. Replacing or restarting " +
			"members does not.",
		Attributes: map[string]schema.Attribute{
			"cluster": handles.RefInputAttribute(),
			"destination": schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(snapshot.ParseLocation),
				MarkdownDescription: "Where to store the snapshot: `s3://bucket/prefix`, or a folder on the machine " +
					"that runs Terraform. For S3 or for encryption, that machine needs room for one copy in its " +
					"temporary folder.",
			},
			"recipients": RecipientsAttribute,
			"kms_key_id": KmsKeyAttribute,
			"triggers": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Any values. Changing them takes a new snapshot.",
			},
			"verify": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Tests the snapshot with a trial restore. The provider reads the stored " +
					"snapshot back, and starts a temporary etcd from it on a follower's host. It then compares the " +
					"hash of the keys with the cluster's. Defaults to `false`. That host needs free disk space of " +
					"twice the snapshot's size. Turning this on takes a new snapshot.",
			},
			"delete_on_destroy": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Deletes the snapshot when this resource is destroyed or replaced. Defaults to " +
					"`false`, which keeps the file.",
			},

			"url":          tfkit.ComputedString(snapshotURLDescription),
			"revision":     tfkit.ComputedInt64(snapshotRevisionDescription),
			"sha256":       tfkit.ComputedString(snapshotSHA256Description),
			"size":         tfkit.ComputedInt64(snapshotSizeDescription),
			"etcd_version": tfkit.ComputedString(snapshotVersionDescription),
			"taken_at":     tfkit.ComputedString(snapshotTimeDescription),
		},
		Blocks: map[string]schema.Block{"timeouts": tfkit.WithDurations(timeouts.Block(ctx, timeouts.Opts{
			Create: true, CreateDescription: "How long to wait for the snapshot. Defaults to `60m`.",
		}))},
	}
}

// The attributes that encrypt a snapshot, for the resource and the action.
var (
	RecipientsAttribute = schema.ListAttribute{
		Optional: true, ElementType: types.StringType,
		Validators: []validator.List{
			listvalidator.SizeAtLeast(1), listvalidator.NoNullValues(),
			listvalidator.ValueStringsAre(tfkit.RecipientValidators...),
		},
		MarkdownDescription: "The public keys to which the provider encrypts the snapshot with " +
			"[age](https://age-encryption.org). Each is an `age1...` key or an SSH key. By default the provider does " +
			"not encrypt.",
	}
	KmsKeyAttribute = schema.StringAttribute{
		Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
		MarkdownDescription: "The KMS key with which S3 encrypts the snapshot.",
	}
)
