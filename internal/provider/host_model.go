package provider

import (
	"context"
	"errors"
	"fmt"
	"os"
	posix "path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

// hostModel is an etcd_host as other resources receive it.
type hostModel struct {
	ID               types.String `tfsdk:"id"`
	Address          types.String `tfsdk:"address"`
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

func (m hostModel) ssh(ctx context.Context) hostSSHModel {
	if m.SSH.IsUnknown() {
		return hostSSHModel{types.StringUnknown(), types.Int64Unknown(), types.StringUnknown(), types.StringUnknown()}
	}
	return objectAs[hostSSHModel](ctx, m.SSH, &diag.Diagnostics{}) // the schema fixes its shape
}

func (m hostModel) directory(ctx context.Context) types.String {
	if m.Local.IsUnknown() {
		return types.StringUnknown()
	}
	return objectAs[hostLocalModel](ctx, m.Local, &diag.Diagnostics{}).Directory
}

// host converts what is known, and leaves the rest zero. Errors are reported below at.
func (m hostModel) host(ctx context.Context, at path.Path, diags *diag.Diagnostics) cluster.Host {
	parse := func(value types.String, at path.Path, read func(string) (string, error)) string {
		if value.IsNull() || value.IsUnknown() {
			return ""
		}
		parsed, err := read(value.ValueString())
		addInvalid(diags, at, err)
		return parsed
	}
	readPath := remotePath
	if !m.Local.IsNull() {
		readPath = localPath
	}
	ssh := m.ssh(ctx)
	h := cluster.Host{
		ID: m.ID.ValueString(), MachineID: m.MachineID.ValueString(), Zone: m.Zone.ValueString(), Maintenance: m.Maintenance.ValueBool(),
		ClientPort: int(m.ClientPort.ValueInt64()), PeerPort: int(m.PeerPort.ValueInt64()), MetricsPort: int(m.MetricsPort.ValueInt64()),
		Address:        parse(m.Address, at.AtName("address"), cluster.ParseAddress),
		DataDir:        parse(m.DataDir, at.AtName("data_dir"), checked(readPath, checkDataDir)),
		BinaryDir:      parse(m.BinaryDir, at.AtName("binary_dir"), checked(readPath, checkBinaryDir)),
		LocalDirectory: parse(m.directory(ctx), at.AtName("local").AtName("directory"), localPath),
		SSH: cluster.SSHAccess{
			Address: parse(ssh.Address, at.AtName("ssh").AtName("address"), cluster.ParseAddress),
			Port:    int(ssh.Port.ValueInt64()), User: ssh.User.ValueString(),
			HostKey: m.PinnedHostKey.ValueString(), BastionKey: m.PinnedBastionKey.ValueString(),
		},
	}
	m.addCloud(ctx, &h)
	return h
}

func (m hostModel) defaultDataDir(ctx context.Context) types.String {
	directory, port := m.directory(ctx), strconv.FormatInt(m.ClientPort.ValueInt64(), 10)
	volume := m.volume(ctx)
	switch {
	case volume.EBSID.IsUnknown() || volume.Device.IsUnknown():
		return types.StringUnknown()
	case !m.Volume.IsNull():
		return types.StringValue(ops.VolumeDir(cloud.Volume{CloudID: volume.EBSID.ValueString(), Device: volume.Device.ValueString()}))
	case directory.IsUnknown() || m.ClientPort.IsUnknown():
		return types.StringUnknown()
	case directory.IsNull():
		return types.StringValue(posix.Join(ops.DefaultRoot, port))
	}
	// It stays as typed, since plan and apply may resolve a relative path differently.
	return types.StringValue(filepath.Join(directory.ValueString(), port))
}

func checkPathText(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) || strings.TrimSpace(text) != text {
		return fmt.Errorf("%q holds a control character, or begins or ends with white space", text)
	}
	return notBlank(text)
}

func localPath(text string) (string, error) {
	if err := checkPathText(text); err != nil {
		return "", err
	}
	expanded, err := machine.ExpandHome(text)
	if err != nil || filepath.IsAbs(expanded) {
		return filepath.Clean(expanded), err
	}
	// A member is found by the path in its command line, which must not depend on the link through which the user came here.
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, expanded), err
}

func remotePath(text string) (string, error) {
	if err := checkPathText(text); err != nil {
		return "", err
	}
	if !posix.IsAbs(text) {
		return "", fmt.Errorf("%q is not an absolute path. The member runs as its own user, who has no home for ~ or a relative path to start from", text)
	}
	return posix.Clean(text), nil
}

func checked(read func(string) (string, error), check func(string) error) func(string) (string, error) {
	return func(text string) (string, error) {
		parsed, err := read(text)
		if err != nil {
			return "", err
		}
		return parsed, check(parsed)
	}
}

func checkDataDir(dir string) error {
	if slices.Contains([]string{"/", "/etc", "/home", "/opt", "/root", "/tmp", "/usr", "/var", "/var/lib", ops.DefaultRoot}, dir) {
		return fmt.Errorf("%s is shared with other things: give the member a folder of its own below it", dir)
	}
	return nil
}

func checkBinaryDir(dir string) error {
	if strings.ContainsAny(dir, `"'\$`) {
		return errors.New("systemd cannot run a program whose path holds a quote, a backslash or a dollar sign")
	}
	return nil
}
