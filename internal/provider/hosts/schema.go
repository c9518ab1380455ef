package hosts

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

func (*hostResource) Schema(ctx context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "A place for one member: a machine, its ports and a folder. It stands between the machine and the cluster, and is replaced with the machine. " +
			"Deleting it is refused while the cluster needs its member, which stops Terraform before it destroys the machine.",
		Attributes: map[string]schema.Attribute{
			"id": tfkit.ComputedString("A random ID, which is also recorded in the member's folder."),
			"address": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(cluster.ParseAddress),
				MarkdownDescription: "The IPv4 address, IPv6 address or DNS name at which clients and other members reach this one. " +
					"etcd binds that address, or every interface for a name. Without `machine_id`, a change replaces the host. " +
					"Required, except with `autoscaling_group`. There it defaults to the instance's private address; give it only if each instance takes it over from the last, which then has to go first.",
			},
			"machine_id": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
				MarkdownDescription: "Anything that changes when the machine is replaced, such as an instance ID. Always set it where Terraform manages the machine: " +
					"without it, a new machine at the old address goes unnoticed.",
			},
			"client_port": schema.Int64Attribute{
				Optional: true, Computed: true, Default: int64default.StaticInt64(cluster.DefaultClientPort),
				Validators: tfkit.PortValidators, MarkdownDescription: "Defaults to 2379.",
			},
			"peer_port": schema.Int64Attribute{
				Optional: true, Computed: true, Default: int64default.StaticInt64(2380),
				Validators: tfkit.PortValidators, MarkdownDescription: "Defaults to 2380.",
			},
			"metrics_port": schema.Int64Attribute{
				Optional: true, Validators: tfkit.PortValidators,
				MarkdownDescription: "A port for `/metrics`, `/health` and `/readyz` over plain HTTP, for Prometheus and load balancers. Off by default.",
			},
			"data_dir": schema.StringAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The member's folder: the provider's records and the certificates, with etcd's own data in `data` below it. " +
					"Defaults to `/var/lib/etcd-member/<client_port>`, `/var/lib/etcd-member/<volume>` with a volume, or `<directory>/<client_port>` for a local host, as of the host's creation. A change moves the data.",
			},
			"binary_dir": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "A folder on the machine that already holds `etcd`, `etcdctl` and `etcdutl` of the cluster's version. Nothing is downloaded for this host then.",
			},
			"zone": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The failure domain. The plan warns when losing one zone would lose quorum.",
			},
			"maintenance": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				MarkdownDescription: "Stops the member and keeps it stopped across reboots, if the rest keep quorum. Clearing it waits until the member has caught up.",
			},
			"pinned_host_key":    tfkit.ComputedString("What every SSH connection is checked against: `ssh.host_key`, or else the key seen when the host was created. The cluster pins the key of each instance of a group by itself."),
			"pinned_bastion_key": tfkit.ComputedString("The bastion's address and key, as seen when the host was created, or first reached through that bastion."),
		},
		Blocks: map[string]schema.Block{
			"ssh": schema.SingleNestedBlock{
				MarkdownDescription: "What differs for this host from the provider's `ssh` block.",
				Attributes: map[string]schema.Attribute{
					"address": schema.StringAttribute{
						Optional: true, Validators: tfkit.ParsedBy(cluster.ParseAddress),
						MarkdownDescription: "Where sshd listens, if not at `address`.",
					},
					"port": schema.Int64Attribute{
						Optional: true, Validators: tfkit.PortValidators, MarkdownDescription: "The port of sshd.",
					},
					"user": schema.StringAttribute{
						Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
						MarkdownDescription: "The user to log in as.",
					},
					"host_key": schema.StringAttribute{
						Optional: true, Validators: tfkit.CheckedBy(ops.CheckHostKey),
						MarkdownDescription: "The machine's public keys, one a line: as in a `.pub` or `known_hosts` file (`@cert-authority` included), or as `SHA256:` fingerprints. An empty value is refused.",
					},
				},
			},
			"local": schema.SingleNestedBlock{
				MarkdownDescription: "Runs the member as a process on the machine that runs Terraform (Linux or macOS), with no SSH and no root. It outlives the apply, but not a reboot.",
				Attributes: map[string]schema.Attribute{
					"directory": schema.StringAttribute{
						Optional:            true,
						MarkdownDescription: "A folder for the member's programs and data. Required. A change replaces the host.",
					},
				},
			},
			"ec2": ec2Block(), "volume": volumeBlock(), "autoscaling_group": groupBlock(),
			"timeouts": tfkit.WithDurations(timeouts.Block(ctx, timeouts.Opts{
				Create: true, Delete: true,
				CreateDescription: "How long to wait for the machine to accept SSH. Defaults to `10m`.",
				DeleteDescription: "Defaults to `10m`.",
			})),
		},
	}
}

// InputAttributes describe an etcd_host passed whole to another resource. None is marked as required,
// because the framework takes the attributes of an unknown map element for missing.
func InputAttributes() map[string]schema.Attribute {
	const from = "From the `etcd_host`."
	text, number := schema.StringAttribute{Optional: true, MarkdownDescription: from},
		schema.Int64Attribute{Optional: true, MarkdownDescription: from}
	nested := func(attributes map[string]schema.Attribute) schema.Attribute {
		return schema.SingleNestedAttribute{Optional: true, MarkdownDescription: from, Attributes: attributes}
	}
	return map[string]schema.Attribute{
		"id": text, "address": text, "data_dir": text, "client_port": number, "peer_port": number,
		"machine_id":         text,
		"binary_dir":         text,
		"zone":               text,
		"pinned_host_key":    text,
		"pinned_bastion_key": text,
		"metrics_port":       number,
		"maintenance":        schema.BoolAttribute{Optional: true, MarkdownDescription: from},
		"ssh": nested(map[string]schema.Attribute{
			"address": text, "port": number, "user": text, "host_key": text,
		}),
		"local": nested(map[string]schema.Attribute{"directory": text}),
		"ec2": nested(map[string]schema.Attribute{
			"protect": schema.BoolAttribute{Optional: true, MarkdownDescription: from},
		}),
		"volume":            nested(map[string]schema.Attribute{"ebs_id": text, "device": text, "size": number}),
		"autoscaling_group": nested(map[string]schema.Attribute{"arn": text, "launch_template_version": text}),
	}
}
