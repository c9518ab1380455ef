package provider

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// Import takes the host's ID and pinned keys from the cluster, so the host itself may be down.
func (r *hostResource) Import(ctx context.Context, id string, call *resourceCall[hostResourceModel], diags *diag.Diagnostics) error {
	found, entry, err := r.provider.discoverEntry(ctx, id)
	if err != nil {
		return err
	}
	state, declared := loadArguments[hostResourceModel](ctx, declaredHost(r.provider.app.Declared(ctx, found, entry.Owner), entry.Host.ID), *call.State, diags)
	if !declared {
		state.hostModel = hostModelOf(entry.Host)
	}
	store(ctx, call.Private, importedKey, true, diags)
	store(ctx, call.Private, rosterKey, found.Roster, diags)
	call.Save(ctx, state)
	return nil
}

// declaredHost picks a host out of the arguments of an etcd_cluster or an etcd_member, or returns nil.
func declaredHost(arguments []byte, id string) json.RawMessage {
	var owner struct {
		Members map[string]json.RawMessage `json:"members"`
		Host    json.RawMessage            `json:"host"`
	}
	if json.Unmarshal(arguments, &owner) != nil {
		return nil
	}
	for _, candidate := range append(slices.Collect(maps.Values(owner.Members)), owner.Host) {
		var host struct {
			ID string `json:"id"`
		}
		if json.Unmarshal(candidate, &host) == nil && host.ID == id {
			return candidate
		}
	}
	return nil
}

// hostModelOf is the inverse of hostModel.host, in the shortest spelling. A roster does not tell whether a host key was given or pinned.
func hostModelOf(h cluster.Host) hostModel {
	if h.InGroup() {
		h = h.OnInstance(cloud.Instance{})
	}
	block := func(name string, present bool, values map[string]attr.Value) types.Object {
		attrTypes := attributeTypes(hostInputAttributes()[name].GetType())
		if !present {
			return types.ObjectNull(attrTypes)
		}
		return types.ObjectValueMust(attrTypes, values)
	}
	version := types.StringNull()
	if h.Group.Version != 0 {
		version = types.StringValue(strconv.FormatInt(h.Group.Version, 10))
	}
	return hostModel{
		ID: types.StringValue(h.ID), Address: stringOrNull(h.Address), MachineID: stringOrNull(h.MachineID),
		ClientPort: int64OrNull(h.ClientPort), PeerPort: int64OrNull(h.PeerPort), MetricsPort: int64OrNull(h.MetricsPort),
		DataDir: types.StringValue(h.DataDir), BinaryDir: stringOrNull(h.BinaryDir), Zone: stringOrNull(h.Zone), Maintenance: types.BoolValue(h.Maintenance),
		PinnedHostKey: stringOrNull(h.SSH.HostKey), PinnedBastionKey: stringOrNull(h.SSH.BastionKey),
		SSH: block("ssh", h.SSH.Address != "" || h.SSH.Port != 0 || h.SSH.User != "", map[string]attr.Value{
			"address": stringOrNull(h.SSH.Address), "port": int64OrNull(h.SSH.Port), "user": stringOrNull(h.SSH.User), "host_key": types.StringNull(),
		}),
		Local:  block("local", h.IsLocal(), map[string]attr.Value{"directory": types.StringValue(h.LocalDirectory)}),
		EC2:    block("ec2", h.Instance.InCloud, map[string]attr.Value{"protect": types.BoolValue(h.Instance.Protect)}),
		Volume: block("volume", h.Volume.Exists(), map[string]attr.Value{"ebs_id": stringOrNull(h.Volume.CloudID), "device": stringOrNull(h.Volume.Device), "size": int64OrNull(h.Volume.GiB)}),
		Group:  block("autoscaling_group", h.InGroup(), map[string]attr.Value{"arn": types.StringValue(h.Group.ID), "launch_template_version": version}),
	}
}
