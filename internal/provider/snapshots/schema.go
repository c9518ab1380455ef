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
	snapshotURLDescription      = "Where it is. A `restore` block takes this as `from`."
	snapshotRevisionDescription = "The revision that it holds, as read from the file."
	snapshotSHA256Description   = "The SHA-256 of the stored object."
	snapshotSizeDescription     = "The size of the stored object, in bytes."
	snapshotVersionDescription  = "The version of the member that gave it."
	snapshotTimeDescription     = "When it was taken, in RFC 3339 form."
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
		MarkdownDescription: "One verified snapshot, streamed from a serving follower. Unencrypted, it is a plain file that `etcdutl` restores. " +
			"Replacing or restarting members does not take another; a change of `triggers`, `destination` or encryption does.",
		Attributes: map[string]schema.Attribute{
			"cluster": handles.RefInputAttribute(),
			"destination": schema.StringAttribute{
				Required: true, Validators: tfkit.ParsedBy(snapshot.ParseLocation),
				MarkdownDescription: "`s3://bucket/prefix`, or a folder on the machine that runs Terraform. For S3 or encryption, that machine needs room for one copy in its temporary folder.",
			},
			"recipients": RecipientsAttribute,
			"kms_key_id": KmsKeyAttribute,
			"triggers": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Any change to this map takes a new snapshot.",
			},
			"verify": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Rehearses a restore: reads the stored object back, starts a scratch etcd on it on a follower's host, and compares the hash of its keys with the cluster's. " +
					"That host needs twice the snapshot's size free. Turning it on takes a new snapshot.",
			},
			"delete_on_destroy": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Deletes the file when this resource is destroyed or replaced. By default it is kept.",
			},

			"url":          tfkit.ComputedString(snapshotURLDescription),
			"revision":     tfkit.ComputedInt64(snapshotRevisionDescription),
			"sha256":       tfkit.ComputedString(snapshotSHA256Description),
			"size":         tfkit.ComputedInt64(snapshotSizeDescription),
			"etcd_version": tfkit.ComputedString(snapshotVersionDescription),
			"taken_at":     tfkit.ComputedString(snapshotTimeDescription),
		},
		Blocks: map[string]schema.Block{"timeouts": tfkit.WithDurations(timeouts.Block(ctx, timeouts.Opts{Create: true, CreateDescription: "Defaults to `60m`."}))},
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
		MarkdownDescription: "Encrypts it with [age](https://age-encryption.org) to these public keys: `age1...`, or SSH keys.",
	}
	KmsKeyAttribute = schema.StringAttribute{
		Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
		MarkdownDescription: "The KMS key with which S3 encrypts it.",
	}
)
