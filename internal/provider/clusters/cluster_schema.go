package clusters

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/clusters/blocks"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const conditionDescription = "One of `serving`, `not_serving`, `stopped`, `maintenance`, `data_lost`, `not_joined` and `unreachable`."

func (*clusterResource) Schema(ctx context.Context) schema.Schema {
	return withSettings(ctx, schema.Schema{
		MarkdownDescription: "An etcd cluster with mutual TLS on both ports. It is never replaced: every change is made in place, one member at a time. " +
			"Give it `lifecycle { create_before_destroy = true }`, so that Terraform creates new machines first and destroys old ones last.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.CheckedBy(cluster.CheckName),
				MarkdownDescription: "The cluster's name. It cannot be changed.",
			},
			"pki": handles.AuthorityInputAttribute("The `authority` of an `etcd_pki`."),
			"members": schema.MapNestedAttribute{
				Required:            true,
				MarkdownDescription: "One `etcd_host` for each of 1 to 9 voters, passed whole. The keys are the members' names.",
				NestedObject:        schema.NestedAttributeObject{Attributes: hosts.InputAttributes()},
				Validators: []validator.Map{
					mapvalidator.SizeBetween(1, cluster.MaxVoters),
					mapvalidator.KeysAre(tfkit.CheckedBy(cluster.CheckName)...),
				},
			},
			"deletion_protection": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Refuses to destroy the cluster until `false` has been applied. Defaults to `true`.",
			},
			"allow_pki_change": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Allows `pki` to change to another `etcd_pki`, or to go back to an [old state](../guides/certificates.md#an-old-state). Quorum is kept, but clients need certificates from the new CA once the apply ends.",
			},

			"id":         tfkit.ComputedString("Identifies this object in Terraform's state. The hosts record it, and only its holder can destroy the cluster."),
			"cluster_id": tfkit.ComputedString("etcd's cluster ID, in hexadecimal. Only a restore changes it."),
			"endpoints": schema.ListAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The client URLs of `members`, in the order of their names.",
			},
			"healthy": tfkit.ComputedBool("Whether, at the last refresh, every host answered and every member served with no alarm."),
			"problems": tfkit.ComputedStrings("The faults that the last refresh found, one line each: a lost quorum, a member that does not serve, an alarm, or backups that fail or are stale. " +
				"A member in maintenance is no fault. Assert in a `check` block that the list is empty. While it is not, every plan also shows a change."),
			"steps": schema.ListAttribute{
				Computed: true, ElementType: types.StringType, MarkdownDescription: stepsDescription,
			},
			"last_restore": lastRestoreAttribute(),
			"restore_ids":  restoreIDsAttribute(),
			"ref": schema.SingleNestedAttribute{
				Computed:            true,
				MarkdownDescription: "What other resources take as `cluster`.",
				Attributes: map[string]schema.Attribute{
					"id": tfkit.ComputedString(handles.RefIDDescription),
					"access": schema.StringAttribute{
						Computed: true, Sensitive: true, MarkdownDescription: handles.RefAccessDescription,
					},
				},
			},
			"member_status": schema.MapNestedAttribute{
				Computed:            true,
				MarkdownDescription: "Each of `members` at the last refresh.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"id":         tfkit.ComputedString("etcd's member ID, in hexadecimal."),
					"condition":  tfkit.ComputedString(conditionDescription),
					"version":    tfkit.ComputedString("The version that is running."),
					"client_url": tfkit.ComputedString("Where clients reach it."),
					"peer_url":   tfkit.ComputedString("Where other members reach it."),
				}},
			},
		},
		Blocks: map[string]schema.Block{
			"restore": blocks.Restore(), "adopt": blocks.Adopt(), "timeouts": changeTimeouts(ctx),
		},
	})
}

func changeTimeouts(ctx context.Context) schema.Block {
	const description = "Defaults to `60m`. An apply that runs out of time is resumed by the next."
	return tfkit.WithDurations(timeouts.Block(ctx, timeouts.Opts{
		Create: true, Update: true, Delete: true,
		CreateDescription: description, UpdateDescription: description, DeleteDescription: description,
	}))
}
