package provider

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

const (
	defaultConnectTimeout = 10 * time.Second
	defaultRequestTimeout = time.Minute
)

type providerModel struct {
	ReleaseMirror      types.String `tfsdk:"release_mirror"`
	StateKey           types.String `tfsdk:"state_key"`
	PreviousStateKeys  types.List   `tfsdk:"previous_state_keys"`
	AllowReadableKeys  types.Bool   `tfsdk:"allow_readable_keys"`
	GoneMachines       types.List   `tfsdk:"gone_machines"`
	SSH                types.Object `tfsdk:"ssh"`
	S3                 types.Object `tfsdk:"s3"`
	AWS                types.Object `tfsdk:"aws"`
	SnapshotIdentities types.List   `tfsdk:"snapshot_identities"`
	RequestTimeout     types.String `tfsdk:"request_timeout"`
	endpointsModel
}

type loginModel struct {
	User        types.String `tfsdk:"user"`
	Port        types.Int64  `tfsdk:"port"`
	PrivateKey  types.String `tfsdk:"private_key"`
	Passphrase  types.String `tfsdk:"passphrase"`
	Certificate types.String `tfsdk:"certificate"`
	Agent       types.Bool   `tfsdk:"agent"`
}

type sshModel struct {
	loginModel
	KnownHostsFile types.String  `tfsdk:"known_hosts_file"`
	ProxyCommand   types.String  `tfsdk:"proxy_command"`
	ConnectTimeout types.String  `tfsdk:"connect_timeout"`
	Bastion        *bastionModel `tfsdk:"bastion"`
}

type bastionModel struct {
	loginModel
	Address types.String `tfsdk:"address"`
	HostKey types.String `tfsdk:"host_key"`
}

func (m providerModel) data(ctx context.Context, now func() time.Time, diags *diag.Diagnostics) *providerData {
	data := &providerData{
		Now:               now,
		accessUnknown:     !known(ctx, m.SSH),
		mirrorUnknown:     m.ReleaseMirror.IsUnknown(),
		s3Unknown:         !known(ctx, m.S3, m.AWS),
		identitiesUnknown: !known(ctx, m.SnapshotIdentities),
		awsUnknown:        !known(ctx, m.AWS),
	}
	m.readStateKeys(ctx, data, diags)
	config := ops.Config{
		Releases:     ops.ReleaseSource{Mirror: cmp.Or(m.ReleaseMirror.ValueString(), os.Getenv("TF_ETCD_RELEASE_MIRROR")), CacheDir: os.Getenv("TF_ETCD_CACHE_DIR")},
		GoneMachines: append(stringsOf(m.GoneMachines.Elements()), strings.Fields(strings.ReplaceAll(os.Getenv("TF_ETCD_GONE_MACHINES"), ",", " "))...),
		SSH:          ops.SSHConfig{ConnectTimeout: defaultConnectTimeout, KnownHostsFiles: ops.UsualKnownHosts()},
		Progress:     func(ctx context.Context, line string) { tflog.Info(ctx, line) },
	}
	if err := config.Releases.Validate(); err != nil && !data.mirrorUnknown {
		diags.AddAttributeError(path.Root("release_mirror"), "Invalid release_mirror", sentence(err))
	}
	if !data.accessUnknown && !m.SSH.IsNull() {
		config.SSH = objectAs[sshModel](ctx, m.SSH, diags).config(diags)
	}
	patience, _ := parseDuration(m.RequestTimeout.ValueString())
	config.RequestPatience = cmp.Or(patience, defaultRequestTimeout)
	data.endpoints = m.open(ctx, config.RequestPatience, diags)
	m.addSnapshotSettings(ctx, &config, diags)
	m.addAWSSettings(ctx, &config, diags)
	data.app = ops.New(config)
	return data
}

func (m sshModel) config(diags *diag.Diagnostics) ops.SSHConfig {
	at := path.Root("ssh")
	timeout, _ := parseDuration(m.ConnectTimeout.ValueString())
	config := ops.SSHConfig{
		User: m.User.ValueString(), Port: int(m.Port.ValueInt64()), Credentials: m.credentials(at, diags),
		ProxyCommand: m.ProxyCommand.ValueString(), ConnectTimeout: cmp.Or(timeout, defaultConnectTimeout), KnownHostsFiles: ops.UsualKnownHosts(),
	}
	if !m.KnownHostsFile.IsNull() {
		file, err := ops.FindKnownHosts(m.KnownHostsFile.ValueString())
		addInvalid(diags, at.AtName("known_hosts_file"), err)
		config.KnownHostsFiles = []string{file}
	}
	if b := m.Bastion; b != nil {
		at := at.AtName("bastion")
		address, err := cluster.ParseAddress(b.Address.ValueString())
		addInvalid(diags, at.AtName("address"), err)
		if config.ProxyCommand != "" {
			diags.AddAttributeError(at, "Two ways to reach hosts", "Give either bastion or proxy_command, not both.")
		}
		config.Bastion = &ops.Bastion{
			Address: address, Port: int(b.Port.ValueInt64()), User: b.User.ValueString(), Credentials: b.credentials(at, diags), HostKey: b.HostKey.ValueString(),
		}
	}
	return config
}

func (m loginModel) credentials(at path.Path, diags *diag.Diagnostics) ops.SSHCredentials {
	credentials := ops.SSHCredentials{
		PrivateKey: m.PrivateKey.ValueString(), Passphrase: m.Passphrase.ValueString(), Certificate: m.Certificate.ValueString(), Agent: m.Agent.ValueBool(),
	}
	if err := credentials.Validate(); err != nil {
		diags.AddAttributeError(at, "Unusable SSH credentials in "+at.String(), sentence(err))
	}
	return credentials
}
