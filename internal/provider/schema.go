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
		MarkdownDescription: "This provider runs etcd clusters. It changes their members, machines, versions and " +
			"certificates without losing quorum. It also manages keys, users and roles, in those clusters or in any other.",
		Attributes: map[string]schema.Attribute{
			"release_mirror": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The URL or folder from which the provider downloads etcd. Defaults to " +
					"`TF_ETCD_RELEASE_MIRROR`, and then to etcd's releases on GitHub. A mirror must hold " +
					"`vX.Y.Z/SHA256SUMS` and `vX.Y.Z/etcd-vX.Y.Z-OS-ARCH.tar.gz` (`.zip` for macOS). Downloads are " +
					"cached in `TF_ETCD_CACHE_DIR`, or else in the user's cache folder.",
			},
			"progress_log": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "A file to which an apply appends its progress: each step as it begins, what " +
					"the step waits for, and how far a long copy has come. Give `/dev/tty` to see the progress in " +
					"your terminal. Defaults to `TF_ETCD_PROGRESS_LOG`. If the file cannot be opened, the provider " +
					"warns and goes on.",
			},
			"state_key": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "A secret with which the provider encrypts the CA's private keys in state and " +
					"plan files. Defaults to `TF_ETCD_STATE_KEY`. An `etcd_pki` refuses to store a new CA key unless " +
					"you set this or `allow_readable_keys`. One with a `signer` stores no key. Keep the secret safe: " +
					"every later run needs it, and the " +
					"CA is lost without it. A line break at its end is ignored, and a blank secret is refused.",
			},
			"allow_readable_keys": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Lets an `etcd_pki` store new CA keys unencrypted, with no `state_key`. " +
					"Defaults to `false`. Set it only if your state and plan files are encrypted by other means.",
			},
			"previous_state_keys": schema.ListAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType,
				MarkdownDescription: "Earlier values of `state_key`. The provider tries them if `state_key` does not " +
					"decrypt the CA's keys. You need them only for the apply that changes or removes the state key.",
			},
			"snapshot_identities": snapshotIdentitiesAttribute(),
			"request_timeout": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(tfkit.ParseDuration),
				MarkdownDescription: "How long the provider retries a request about keys, users, roles or auth while " +
					"the cluster does not serve it. Defaults to `1m`.",
			},
			"gone_machines": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The machines that you confirm will never run again. Name each by the " +
					"`machine_id` of its host, or by the `address` if the host has no `machine_id`. " +
					"`TF_ETCD_GONE_MACHINES` adds more, separated by commas. An entry counts only while that machine " +
					"cannot be reached. When the provider needs an entry, its error says so.",
			},
		},
		Blocks: map[string]schema.Block{"ssh": sshBlock(), "s3": s3Block(), "aws": awsBlock(), "vault": vaultBlock()},
	}
	maps.Copy(resp.Schema.Attributes, endpointsAttributes())
}

func sshBlock() schema.SingleNestedBlock {
	host := loginAttributes("The user to log in as. Defaults to `root`. Any other user needs `sudo` without a " +
		"password.")
	maps.Copy(host, map[string]schema.Attribute{
		"known_hosts_file": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "The path of an OpenSSH `known_hosts` file on the machine that runs Terraform. " +
				"Defaults to `~/.ssh/known_hosts` and `/etc/ssh/ssh_known_hosts`. If a machine is not listed and its " +
				"host has no `host_key`, the provider trusts the first key that the machine shows. From then on it " +
				"accepts no other key.",
		},
		"proxy_command": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "A command whose input and output lead to a host's SSH port, like OpenSSH's " +
				"`ProxyCommand`. It may use `%h`, `%p` and `%r`, and `%i` for the host's `machine_id` or its " +
				"group's instance, as [Session Manager](guides/aws.md#session-manager) needs. It cannot be set " +
				"together with `bastion`.",
		},
		"connect_timeout": schema.StringAttribute{
			Optional: true, Validators: tfkit.ParsedBy(tfkit.ParseDuration),
			MarkdownDescription: "How long one attempt to log in may take before the host counts as unreachable. " +
				"Defaults to `10s`, or to `30s` with `instance_connect`.",
		},
	})
	bastion := loginAttributes("The user to log in as on the bastion. Defaults to the user for the hosts. If this " +
		"block sets neither `private_key` nor `agent`, the bastion also gets the hosts' credentials.")
	maps.Copy(bastion, map[string]schema.Attribute{
		"address": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "The bastion's IP address or DNS name. Required.",
		},
		"host_key": schema.StringAttribute{
			Optional: true, Validators: tfkit.CheckedBy(ops.CheckHostKey),
			MarkdownDescription: "The bastion's public host key, in the same forms as `ssh.host_key` of an " +
				"`etcd_host`. Defaults to the bastion's entry in `known_hosts`. With neither, each `etcd_host` " +
				"records the first key that it sees at this address, and accepts no other.",
		},
	})
	return schema.SingleNestedBlock{
		MarkdownDescription: "Sets how the provider logs in to hosts. The provider needs no `ssh` program. It also " +
			"reaches etcd's API through the SSH connection.",
		Attributes: host,
		Blocks: map[string]schema.Block{
			"bastion": schema.SingleNestedBlock{
				MarkdownDescription: "An SSH server through which the provider reaches the hosts.", Attributes: bastion,
			},
			"instance_connect": instanceConnectBlock(),
		},
	}
}

func loginAttributes(user string) map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"user": schema.StringAttribute{Optional: true, MarkdownDescription: user},
		"port": schema.Int64Attribute{
			Optional: true, Validators: tfkit.PortValidators, MarkdownDescription: "The port of sshd. Defaults to 22.",
		},
		"private_key": schema.StringAttribute{
			Optional: true, Sensitive: true,
			MarkdownDescription: "The private key to log in with: its content, not its path. It may be RSA, ECDSA or " +
				"Ed25519, in OpenSSH or PEM form.",
		},
		"passphrase": schema.StringAttribute{
			Optional: true, Sensitive: true, MarkdownDescription: "The passphrase of `private_key`.",
		},
		"certificate": schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: "An OpenSSH user certificate, for `private_key` or for a key in the SSH agent.",
		},
		"agent": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Also offers the keys of the SSH agent at `SSH_AUTH_SOCK`. The agent is always used " +
				"if `private_key` is not set, except with `instance_connect`.",
		},
	}
}
