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

const conditionDescription = "The member's condition at the last refresh. It is one of `serving`, `not_serving`, " +
	"`stopped`, `maintenance`, `data_lost`, `not_joined` and `unreachable`."

func (*clusterResource) Schema(ctx context.Context) schema.Schema {
	return withSettings(ctx, schema.Schema{
		MarkdownDescription: "Runs an etcd cluster, with mutual TLS on the client port and the peer port. The " +
			"cluster is never replaced: every change is made in place, one member at a time.\n\n" +
			"Give the resource `lifecycle { create_before_destroy = true }`, so that Terraform creates new machines " +
			"first and destroys old ones last. [How quorum is protected](../guides/quorum.md) explains why.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.CheckedBy(cluster.CheckName),
				MarkdownDescription: "The cluster's name. It cannot be changed.",
			},
			"pki": handles.AuthorityInputAttribute(
				"The CA that signs the members' certificates. Pass the `authority` of an `etcd_pki`."),
			"members": schema.MapNestedAttribute{
				Required: true,
				MarkdownDescription: "The cluster's voters, from 1 to 9 of them. Each key is a member's name, and " +
					"each value is a whole `etcd_host`.",
				NestedObject: schema.NestedAttributeObject{Attributes: hosts.InputAttributes()},
				Validators: []validator.Map{
					mapvalidator.SizeBetween(1, cluster.MaxVoters),
					mapvalidator.KeysAre(tfkit.CheckedBy(cluster.CheckName)...),
				},
			},
			"deletion_protection": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Refuses any plan that would destroy the cluster. Defaults to `true`. To " +
					"destroy the cluster, first set this to `false` and apply.",
			},
			"allow_pki_change": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Allows `pki` to change to another `etcd_pki`, or to go back to the CAs of an " +
					"[old state](../guides/certificates.md#an-old-state). Defaults to `false`. The cluster keeps its " +
					"quorum during such a change. Once the apply ends, every client needs a certificate from the CA " +
					"in `pki`.",
			},

			"id": tfkit.ComputedString(
				"The ID of this resource in Terraform's state. The hosts record it too, and only the resource with " +
					"this ID can destroy the cluster. For etcd's own ID, see `cluster_id`."),
			"cluster_id": tfkit.ComputedString("etcd's cluster ID, in hexadecimal. Only a restore changes it."),
			"endpoints": schema.ListAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The client URLs of `members`, ordered by the members' names.",
			},
			"scrape_targets": scrapeTargetsAttribute(),
			"healthy": tfkit.ComputedBool("Whether the cluster was healthy at the last refresh: every host answered, " +
				"every member served, and no alarm was raised."),
			"problems": tfkit.ComputedStrings(
				"The faults that the last refresh found, one line each. Faults include a lost quorum, a member that " +
					"does not serve, an alarm, and failing or stale backups. A member in maintenance is not a fault. " +
					"Use a `check` block to assert that the list is empty. While there is a fault, every plan also " +
					"shows a change."),
			"steps": schema.ListAttribute{
				Computed: true, ElementType: types.StringType, MarkdownDescription: stepsDescription,
			},
			"last_restore": lastRestoreAttribute(),
			"restore_ids":  restoreIDsAttribute(),
			"ref": schema.SingleNestedAttribute{
				Computed: true,
				MarkdownDescription: "A reference to this cluster. Pass the whole object as the `cluster` of other " +
					"resources, data sources and actions.",
				Attributes: map[string]schema.Attribute{
					"id": tfkit.ComputedString(handles.RefIDDescription),
					"access": schema.StringAttribute{
						Computed: true, Sensitive: true, MarkdownDescription: handles.RefAccessDescription,
					},
				},
			},
			"member_status": schema.MapNestedAttribute{
				Computed:            true,
				MarkdownDescription: "The status of each of `members` at the last refresh, by name.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"id":         tfkit.ComputedString("etcd's member ID, in hexadecimal."),
					"condition":  tfkit.ComputedString(conditionDescription),
					"version":    tfkit.ComputedString("The etcd version that the member runs."),
					"client_url": tfkit.ComputedString("The URL at which clients reach the member."),
					"peer_url":   tfkit.ComputedString("The URL at which other members reach the member."),
				}},
			},
		},
		Blocks: map[string]schema.Block{
			"restore": blocks.Restore(), "adopt": blocks.Adopt(), "timeouts": changeTimeouts(ctx),
		},
	})
}

func changeTimeouts(ctx context.Context) schema.Block {
	const description = "How long the operation may take. Defaults to `60m`. If an apply runs out of time, the next " +
		"apply goes on from where it stopped."
	return tfkit.WithDurations(timeouts.Block(ctx, timeouts.Opts{
		Create: true, Update: true, Delete: true,
		CreateDescription: description, UpdateDescription: description, DeleteDescription: description,
	}))
}
