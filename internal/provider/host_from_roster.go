package provider

import (
	"context"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// hostModelOf is the inverse of hostModel.host, in the shortest spelling. A roster does not tell whether a host key was given or pinned.
func hostModelOf(_ context.Context, h cluster.Host) hostModel {
	if h.InGroup() {
		h = h.OnInstance(cloud.Instance{})
	}
	block := func(name string, present bool, values map[string]attr.Value) types.Object {
		objectType, _ := hostInputAttributes()[name].GetType().(types.ObjectType)
		if !present {
			return types.ObjectNull(objectType.AttrTypes)
		}
		return types.ObjectValueMust(objectType.AttrTypes, values)
	}
	number := func(n int64) types.Int64 {
		if n == 0 {
			return types.Int64Null()
		}
		return types.Int64Value(n)
	}
	version := types.StringNull()
	if h.Group.Version != 0 {
		version = types.StringValue(strconv.FormatInt(h.Group.Version, 10))
	}
	return hostModel{
		ID: types.StringValue(h.ID), Address: stringOrNull(h.Address), MachineID: stringOrNull(h.MachineID),
		ClientPort: number(int64(h.ClientPort)), PeerPort: number(int64(h.PeerPort)), MetricsPort: number(int64(h.MetricsPort)),
		DataDir: types.StringValue(h.DataDir), BinaryDir: stringOrNull(h.BinaryDir), Zone: stringOrNull(h.Zone), Maintenance: types.BoolValue(h.Maintenance),
		PinnedHostKey: stringOrNull(h.SSH.HostKey), PinnedBastionKey: stringOrNull(h.SSH.BastionKey),
		SSH: block("ssh", h.SSH.Address != "" || h.SSH.Port != 0 || h.SSH.User != "", map[string]attr.Value{
			"address": stringOrNull(h.SSH.Address), "port": number(int64(h.SSH.Port)), "user": stringOrNull(h.SSH.User), "host_key": types.StringNull(),
		}),
		Local:  block("local", h.IsLocal(), map[string]attr.Value{"directory": types.StringValue(h.LocalDirectory)}),
		EC2:    block("ec2", h.Instance.InCloud, map[string]attr.Value{"protect": types.BoolValue(h.Instance.Protect)}),
		Volume: block("volume", h.Volume.Exists(), map[string]attr.Value{"ebs_id": stringOrNull(h.Volume.CloudID), "device": stringOrNull(h.Volume.Device), "size": number(h.Volume.GiB)}),
		Group:  block("autoscaling_group", h.InGroup(), map[string]attr.Value{"arn": types.StringValue(h.Group.ID), "launch_template_version": version}),
	}
}
