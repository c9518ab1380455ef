package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const conditionDescription = "One of `serving`, `not_serving`, `stopped`, `maintenance`, `data_lost`, `not_joined` and `unreachable`."

func (r *clusterResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "An etcd cluster with mutual TLS on both ports. It is never replaced: every change is made in place, one member at a time. " +
			"Give it `lifecycle { create_before_destroy = true }`, so that Terraform creates new machines first and destroys old ones last.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{Required: true, Validators: checkedBy(cluster.CheckName), MarkdownDescription: "The cluster's name. It cannot be changed."},
			"version": schema.StringAttribute{
				Required: true, Validators: parsedBy(cluster.ParseVersion),
				MarkdownDescription: "A release of etcd 3.5, 3.6 or 3.7, such as `3.6.18`. A change is rolled out, up or down, by at most one minor version.",
			},
			"pki": authorityInputAttribute("The `authority` of an `etcd_pki`."),
			"members": schema.MapNestedAttribute{
				Required:            true,
				MarkdownDescription: "One `etcd_host` for each of 1 to 9 voters, passed whole. The keys are the members' names.",
				NestedObject:        schema.NestedAttributeObject{Attributes: hostInputAttributes()},
				Validators:          []validator.Map{mapvalidator.SizeBetween(1, cluster.MaxVoters), mapvalidator.KeysAre(checkedBy(cluster.CheckName)...)},
			},
			"flags": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Map{mapvalidator.KeysAre(parsedBy(cluster.ParseFlagName)...), flagsCheck{}},
				MarkdownDescription: "etcd's command-line options, such as `{ quota-backend-bytes = \"8589934592\" }`, but for those that the provider owns: " +
					"names, folders, URLs, certificates, membership and log outputs. Everyone on a host can read them. At most 32 KiB in all.",
			},
			"extra_sans": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators:          []validator.Set{setvalidator.ValueStringsAre(parsedBy(cluster.ParseSAN)...)},
				MarkdownDescription: "More names and addresses for the members' certificates. A change takes no restart.",
			},
			"extra_client_listeners": listenersAttribute(cluster.ParseClientListener, "More URLs on which every member serves clients, such as `https://127.0.0.1:2379`, "+
				"or `https://0.0.0.0:2379` for every interface. `http` is allowed only on loopback, where it lets every user of the machine in without a certificate."),
			"extra_metrics_listeners": listenersAttribute(cluster.ParseListener, "URLs on which every member serves metrics and health checks besides its host's `metrics_port`, "+
				"such as `http://127.0.0.1:2381`."),
			"stable_endpoint": schema.StringAttribute{
				Optional: true, Validators: parsedBy(cluster.ParseEndpoint),
				MarkdownDescription: "A load balancer or DNS name that clients use: a name, `name:port` or an `https` URL; the port defaults to 2379. " +
					"It goes into the certificates, and when all hosts are replaced the old members stay until it reaches a new one.",
			},
			"target_group_arns": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Set{setvalidator.ValueStringsAre(checkedBy(aws.CheckTargetGroupARN)...)},
				MarkdownDescription: "AWS target groups, of type `ip` or `instance`, in which the cluster keeps every voter's `client_port` registered. " +
					"An old member leaves only after the load balancer calls the new ones healthy and has drained it.",
			},
			"certificate_validity": schema.StringAttribute{
				Optional: true, Validators: append(parsedBy(parseValidity), stringCheck(checkNotMonths)),
				MarkdownDescription: "How long members' certificates last. By default they last as long as their CA, and are revoked when their host leaves. " +
					"If you set this, only an apply renews them, with no restart, once a third of it is left.",
			},
			"host_replacement": schema.StringAttribute{
				Optional: true, Computed: true, Default: stringdefault.StaticString(string(cluster.CreateBeforeDestroy)),
				Validators: []validator.String{stringvalidator.OneOf(string(cluster.CreateBeforeDestroy), string(cluster.DestroyBeforeCreate))},
				MarkdownDescription: "`create_before_destroy` (the default) for machines that can exist twice. `destroy_before_create` for fixed addresses: " +
					"leave out the `lifecycle` block then, and change one machine in each apply.",
			},
			"deletion_protection": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Refuses to destroy the cluster until `false` has been applied. Defaults to `true`.",
			},
			"allow_pki_change": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Allows `pki` to change to another `etcd_pki`, or to go back to an [old state](../guides/certificates.md#an-old-state). Quorum is kept, but clients need certificates from the new CA once the apply ends.",
			},

			"id":           schema.StringAttribute{Computed: true, MarkdownDescription: "Identifies this object in Terraform's state. The hosts record it, and only its holder can destroy the cluster."},
			"cluster_id":   schema.StringAttribute{Computed: true, MarkdownDescription: "etcd's cluster ID, in hexadecimal. Only a restore changes it."},
			"endpoints":    schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The client URLs of `members`, in the order of their names."},
			"healthy":      schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether, at the last refresh, every host answered and every member served with no alarm."},
			"steps":        schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: stepsDescription},
			"last_restore": lastRestoreAttribute(),
			"restore_ids":  restoreIDsAttribute(),
			"ref": schema.SingleNestedAttribute{
				Computed:            true,
				MarkdownDescription: "What other resources take as `cluster`.",
				Attributes: map[string]schema.Attribute{
					"id":     schema.StringAttribute{Computed: true, MarkdownDescription: refIDDescription},
					"access": schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: refAccessDescription},
				},
			},
			"member_status": schema.MapNestedAttribute{
				Computed:            true,
				MarkdownDescription: "Each of `members` at the last refresh.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"id":         schema.StringAttribute{Computed: true, MarkdownDescription: "etcd's member ID, in hexadecimal."},
					"condition":  schema.StringAttribute{Computed: true, MarkdownDescription: conditionDescription},
					"version":    schema.StringAttribute{Computed: true, MarkdownDescription: "The version that is running."},
					"client_url": schema.StringAttribute{Computed: true, MarkdownDescription: "Where clients reach it."},
					"peer_url":   schema.StringAttribute{Computed: true, MarkdownDescription: "Where other members reach it."},
				}},
			},
		},
		Blocks: map[string]schema.Block{"backup": backupBlock(), "defragment": defragmentBlock(), "restore": restoreBlock(), "adopt": adoptBlock(), "timeouts": changeTimeouts(ctx)},
	}
}

func changeTimeouts(ctx context.Context) schema.Block {
	const description = "Defaults to `60m`. An apply that runs out of time is resumed by the next."
	return withOurDurations(timeouts.Block(ctx, timeouts.Opts{
		Create: true, Update: true, Delete: true,
		CreateDescription: description, UpdateDescription: description, DeleteDescription: description,
	}))
}
