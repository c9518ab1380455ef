package hosts

import (
	"context"
	posix "path"
	"path/filepath"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// Model is an etcd_host as other resources receive it.
type Model struct {
	ID               types.String `tfsdk:"id"`
	Address          types.String `tfsdk:"address"`
	ClientAddress    types.String `tfsdk:"client_address"`
	ListenAddress    types.String `tfsdk:"listen_address"`
	MachineID        types.String `tfsdk:"machine_id"`
	ClientPort       types.Int64  `tfsdk:"client_port"`
	PeerPort         types.Int64  `tfsdk:"peer_port"`
	MetricsPort      types.Int64  `tfsdk:"metrics_port"`
	DataDir          types.String `tfsdk:"data_dir"`
	BinaryDir        types.String `tfsdk:"binary_dir"`
	Zone             types.String `tfsdk:"zone"`
	Maintenance      types.Bool   `tfsdk:"maintenance"`
	PinnedHostKey    types.String `tfsdk:"pinned_host_key"`
	PinnedBastionKey types.String `tfsdk:"pinned_bastion_key"`
	SSH              types.Object `tfsdk:"ssh"`
	Local            types.Object `tfsdk:"local"`
	EC2              types.Object `tfsdk:"ec2"`
	Volume           types.Object `tfsdk:"volume"`
	Group            types.Object `tfsdk:"autoscaling_group"`
}

type hostSSHModel struct {
	Address types.String `tfsdk:"address"`
	Port    types.Int64  `tfsdk:"port"`
	User    types.String `tfsdk:"user"`
	HostKey types.String `tfsdk:"host_key"`
}

type hostLocalModel struct {
	Directory types.String `tfsdk:"directory"`
}

func (m Model) ssh(ctx context.Context) hostSSHModel {
	return tfkit.ObjectOrUnknowns[hostSSHModel](ctx, m.SSH, &diag.Diagnostics{}) // the schema fixes its shape
}

func (m Model) directory(ctx context.Context) types.String {
	return tfkit.ObjectOrUnknowns[hostLocalModel](ctx, m.Local, &diag.Diagnostics{}).Directory
}

// host converts what is known, and leaves the rest zero. Errors are reported below at.
func (m Model) host(ctx context.Context, at path.Path, diags *diag.Diagnostics) cluster.Host {
	readPath := ops.ParseRemotePath
	if !m.Local.IsNull() {
		readPath = ops.ParseLocalPath
	}
	ssh := m.ssh(ctx)
	h := cluster.Host{
		ID:          m.ID.ValueString(),
		MachineID:   m.MachineID.ValueString(),
		Zone:        m.Zone.ValueString(),
		Maintenance: m.Maintenance.ValueBool(),
		ClientPort:  int(m.ClientPort.ValueInt64()),
		PeerPort:    int(m.PeerPort.ValueInt64()),
		MetricsPort: int(m.MetricsPort.ValueInt64()),
		Address:     tfkit.ParseAt(diags, at.AtName("address"), m.Address, cluster.ParseAddress),
		OtherAddresses: cluster.OtherAddresses{
			ForClients: tfkit.ParseAt(diags, at.AtName("client_address"), m.ClientAddress, cluster.ParseAddress),
			ToListenOn: tfkit.ParseAt(diags, at.AtName("listen_address"), m.ListenAddress, cluster.ParseListenAddress),
		},
		DataDir: tfkit.ParseAt(diags, at.AtName("data_dir"), m.DataDir,
			tfkit.ThenCheck(readPath, ops.CheckDataDir)),
		BinaryDir: tfkit.ParseAt(diags, at.AtName("binary_dir"), m.BinaryDir,
			tfkit.ThenCheck(readPath, ops.CheckBinaryDir)),
		LocalDirectory: tfkit.ParseAt(diags, at.AtName("local").AtName("directory"), m.directory(ctx),
			ops.ParseLocalPath),
		SSH: cluster.SSHAccess{
			Address: tfkit.ParseAt(diags, at.AtName("ssh").AtName("address"), ssh.Address, cluster.ParseAddress),
			Port:    int(ssh.Port.ValueInt64()), User: ssh.User.ValueString(),
			HostKey: m.PinnedHostKey.ValueString(), BastionKey: m.PinnedBastionKey.ValueString(),
		},
	}
	m.addCloud(ctx, &h)
	return h
}

func (m Model) defaultDataDir(ctx context.Context) types.String {
	directory, port := m.directory(ctx), strconv.FormatInt(m.ClientPort.ValueInt64(), 10)
	volume := m.volume(ctx)
	switch {
	case volume.EBSID.IsUnknown() || volume.Device.IsUnknown():
		return types.StringUnknown()
	case !m.Volume.IsNull():
		return types.StringValue(ops.VolumeDir(cloud.Volume{
			CloudID: volume.EBSID.ValueString(), Device: volume.Device.ValueString(),
		}))
	case directory.IsUnknown() || m.ClientPort.IsUnknown():
		return types.StringUnknown()
	case directory.IsNull():
		return types.StringValue(posix.Join(ops.DefaultRoot, port))
	}
	// It stays as typed, since plan and apply may resolve a relative path differently.
	return types.StringValue(filepath.Join(directory.ValueString(), port))
}
