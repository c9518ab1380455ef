package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

func (p *etcdProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Runs etcd clusters, and changes their members, machines, versions and certificates without losing quorum. " +
			"It also manages keys, users and roles, in those clusters or any other. " +
			"Every argument may be an ephemeral value.",
		Attributes: map[string]schema.Attribute{
			"release_mirror": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A URL or folder laid out like etcd's releases: `vX.Y.Z/etcd-vX.Y.Z-OS-ARCH.tar.gz` (`.zip` for macOS) and `vX.Y.Z/SHA256SUMS`. " +
					"Defaults to `TF_ETCD_RELEASE_MIRROR`, then to etcd's releases on GitHub. Downloads are cached in `TF_ETCD_CACHE_DIR`, or else the user's cache folder.",
			},
			"progress_log": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A file to which an apply adds its progress: each step as it begins, what it waits for, and how far a long copy has come. " +
					"Use `/dev/tty` to see it in your terminal. Defaults to `TF_ETCD_PROGRESS_LOG`. If the file cannot be opened, the run warns and goes on.",
			},
			"state_key": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "A secret that encrypts the CA's private keys in state and plan files. Defaults to `TF_ETCD_STATE_KEY`. " +
					"An `etcd_pki` needs it, or `allow_readable_keys`, to store a new key. A line break at its end is ignored, and a blank one is refused.",
			},
			"allow_readable_keys": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Lets an `etcd_pki` store new CA keys readable. Set it only if state and plan files are encrypted by other means.",
			},
			"previous_state_keys": schema.ListAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType,
				MarkdownDescription: "Earlier values of `state_key`, tried when it does not open the CA. Needed only for the apply that changes or removes the key.",
			},
			"snapshot_identities": snapshotIdentitiesAttribute(),
			"request_timeout": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(tfkit.ParseDuration),
				MarkdownDescription: "How long a request about keys, users, roles or auth is repeated while the cluster does not serve it. Defaults to `1m`.",
			},
			"gone_machines": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Your word that these machines will never run again, each by its `machine_id`, or by its `address` if it has none. " +
					"It counts only for a machine that cannot be reached, and an error asks for it when nothing else can tell. " +
					"`TF_ETCD_GONE_MACHINES` adds to it, separated by commas.",
			},
		},
		Blocks: map[string]schema.Block{"ssh": sshBlock(), "s3": s3Block(), "aws": awsBlock()},
	}
	maps.Copy(resp.Schema.Attributes, endpointsAttributes())
}

func sshBlock() schema.SingleNestedBlock {
	host := loginAttributes("Defaults to `root`. Any other user needs `sudo` without a password.")
	maps.Copy(host, map[string]schema.Attribute{
		"known_hosts_file": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "An OpenSSH `known_hosts` file on the machine that runs Terraform, instead of `~/.ssh/known_hosts` and `/etc/ssh/ssh_known_hosts`. " +
				"A machine that has no `host_key` and is not listed there is trusted on first use, and its key is then pinned.",
		},
		"proxy_command": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "A command whose input and output lead to the SSH port, with `%h`, `%p` and `%r` as in OpenSSH. It excludes `bastion`.",
		},
		"connect_timeout": schema.StringAttribute{
			Optional: true, Validators: tfkit.ParsedBy(tfkit.ParseDuration),
			MarkdownDescription: "How long one attempt to log in may take before the host counts as unreachable. Defaults to `10s`.",
		},
	})
	bastion := loginAttributes("Defaults to the hosts' user. With no key and no agent of its own, the bastion gets the hosts' too.")
	maps.Copy(bastion, map[string]schema.Attribute{
		"address": schema.StringAttribute{Optional: true, MarkdownDescription: "Its IP address or DNS name. Required."},
		"host_key": schema.StringAttribute{
			Optional: true, Validators: tfkit.CheckedBy(ops.CheckHostKey),
			MarkdownDescription: "Its public key, in the forms that `etcd_host` takes. Without this or an entry in `known_hosts`, each `etcd_host` pins the key that it first saw at this address.",
		},
	})
	return schema.SingleNestedBlock{
		MarkdownDescription: "How to log in to hosts. The provider needs no `ssh` program, and reaches etcd's API through the same connection.",
		Attributes:          host,
		Blocks:              map[string]schema.Block{"bastion": schema.SingleNestedBlock{MarkdownDescription: "An SSH server through which hosts are reached.", Attributes: bastion}},
	}
}

func loginAttributes(user string) map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"user": schema.StringAttribute{Optional: true, MarkdownDescription: user},
		"port": schema.Int64Attribute{
			Optional: true, Validators: tfkit.PortValidators, MarkdownDescription: "Defaults to 22.",
		},
		"private_key": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "The key itself: RSA, ECDSA or Ed25519, in OpenSSH or PEM form.",
		},
		"passphrase": schema.StringAttribute{
			Optional: true, Sensitive: true, MarkdownDescription: "The passphrase of `private_key`.",
		},
		"certificate": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "An OpenSSH user certificate, for `private_key` or for a key in the agent.",
		},
		"agent": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "Also offer the keys of the agent at `SSH_AUTH_SOCK`. Implied without `private_key`.",
		},
	}
}
