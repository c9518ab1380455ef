// Package hosts owns etcd_host, and reads the hosts that a cluster or a member is given.
package hosts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const hostTimeout = 10 * time.Minute

type hostResource struct {
	tfkit.Defaults[ResourceModel]
	provider *configured.Provider
}

// ResourceModel is an etcd_host with the arguments that other resources do not receive.
type ResourceModel struct {
	Model
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// NewResource returns etcd_host.
func NewResource(p *configured.Provider) resource.Resource {
	return tfkit.ServeImportable("host", &hostResource{provider: p})
}

func (r *hostResource) Validate(ctx context.Context, config ResourceModel, diags *diag.Diagnostics) {
	config.host(ctx, path.Empty(), diags)
	config.checkCloud(ctx, diags)
	if !given(config.Local) {
		return
	}
	if config.directory(ctx).IsNull() {
		diags.AddAttributeError(path.Root("local"), "Missing local.directory",
			"A local host needs a directory for its programs and data.")
	}
	if given(config.SSH) {
		diags.AddAttributeError(path.Root("ssh"), "A host is either local or reached by SSH",
			"Remove the ssh block or the local block.")
	}
}

func (r *hostResource) Plan(
	ctx context.Context, plan *ResourceModel, state ResourceModel, call *tfkit.Call[ResourceModel],
	diags *diag.Diagnostics,
) {
	checkPorts(plan.Model, diags)

	if call.Creating {
		state.ID, state.DataDir = types.StringUnknown(), plan.defaultDataDir(ctx)
		if !tfkit.IsSet(plan.Local) {
			state.PinnedHostKey, state.PinnedBastionKey = types.StringUnknown(), types.StringUnknown()
		}
	} else {
		r.provider.Run.NoteHost(state.host(ctx, path.Empty(), diags))
		call.Replace = machineChanges(ctx, state.Model, plan.Model)
	}
	plan.ID, plan.PinnedHostKey, plan.PinnedBastionKey = state.ID, state.PinnedHostKey, state.PinnedBastionKey
	if given := plan.ssh(ctx).HostKey; !given.IsNull() {
		plan.PinnedHostKey = given
	}
	if call.Config(ctx).DataDir.IsNull() {
		plan.DataDir = state.DataDir
	}
}

func checkPorts(m Model, diags *diag.Diagnostics) {
	names, ports := []string{"client_port", "peer_port", "metrics_port"},
		[]types.Int64{m.ClientPort, m.PeerPort, m.MetricsPort}
	for i, port := range ports {
		if earlier := slices.Index(ports[:i], port); earlier >= 0 && !port.IsUnknown() {
			diags.AddAttributeError(path.Root(names[i]), "Invalid "+names[i],
				fmt.Sprintf("%s and %s are both %s: each needs a port of its own.", names[earlier], names[i], port))
		}
	}
}

// machineChanges lists the attributes that say the host is on another machine now, or may be.
func machineChanges(ctx context.Context, state, plan Model) path.Paths {
	before, after := state.host(ctx, path.Empty(), &diag.Diagnostics{}),
		plan.host(ctx, path.Empty(), &diag.Diagnostics{})
	changes := cloudChanges(ctx, state, plan)
	// Naming the machine of a host that had no machine_id changes nothing else.
	onlyNamed := state.MachineID.IsNull() && before.Address == after.Address && !plan.MachineID.IsUnknown()
	if !onlyNamed && !plan.MachineID.Equal(state.MachineID) {
		changes.Append(path.Root("machine_id"))
	}
	mayGetAddress := before.InGroup() && !plan.Address.Equal(state.Address) && plan.Address.IsUnknown()
	addressChanges := before.Address != after.Address || mayGetAddress
	if state.MachineID.IsNull() && addressChanges && !before.IsLocal() {
		changes.Append(path.Root("address"))
	}
	if before.LocalDirectory != after.LocalDirectory || plan.directory(ctx).IsUnknown() {
		changes.Append(path.Root("local"))
	}
	return changes
}

func (r *hostResource) Create(
	ctx context.Context, plan ResourceModel, call *tfkit.Call[ResourceModel], diags *diag.Diagnostics,
) {
	plan.ID = types.StringValue(tfkit.NewID())
	h := plan.host(ctx, path.Empty(), diags)
	waiting, cancel := tfkit.WithTimeout(ctx, plan.Timeouts.Object, "create", hostTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	h, err := r.provider.Ops.AwaitMachine(waiting, h)
	summary := "Cannot log in to " + h.SSHAddress()
	if h.InGroup() {
		summary = "Cannot find " + nameOfHost(h)
	}
	if tfkit.Failed(diags, summary, err) {
		return
	}
	if plan.PinnedHostKey.IsUnknown() {
		plan.PinnedHostKey = tfkit.StringOrNull(h.SSH.HostKey)
	}
	plan.PinnedBastionKey = tfkit.StringOrNull(h.SSH.BastionKey)
	call.Save(ctx, plan)
}

// Read never drops a host: unreachable is not deleted.
// It notes the host's peers, whom Delete asks if the machine is dead.
func (r *hostResource) Read(
	ctx context.Context, state ResourceModel, call *tfkit.Call[ResourceModel], diags *diag.Diagnostics,
) {
	r.provider.RefuseTwin(ctx, "the host "+state.ID.String(), "host "+state.ID.ValueString(), call.Private, diags)
	r.remember(ctx, state, call.Private, diags)
	if diags.HasError() || r.provider.SSHUnknown {
		return
	}
	if key := r.provider.Ops.NewBastionKey(ctx, state.host(ctx, path.Empty(), diags)); key != "" {
		diags.Append(call.State.SetAttribute(ctx, path.Root("pinned_bastion_key"), key)...)
	}
}

func (r *hostResource) remember(
	ctx context.Context, state ResourceModel, private tfkit.PrivateData, diags *diag.Diagnostics,
) {
	h := state.host(ctx, path.Empty(), diags)
	needsUnknownAWS := r.provider.AWSUnknown && h.InCloud()
	if diags.HasError() || r.provider.CannotLogInYet(h) || needsUnknownAWS {
		return
	}
	remembered, _ := tfkit.Load[cluster.Roster](ctx, private, tfkit.RosterKey)
	roster, err := r.provider.Ops.NewestRosterNaming(ctx, h, remembered)
	if roster.Exists() {
		tfkit.Store(ctx, private, tfkit.RosterKey, roster, diags)
	} else if err != nil { // a cluster reports on its own hosts
		diags.AddWarning("Cannot reach "+cmp.Or(h.SSHAddress(), nameOfHost(h)), tfkit.Sentence(err))
	}
}

func (r *hostResource) Update(
	ctx context.Context, plan, state ResourceModel, call *tfkit.Call[ResourceModel], diags *diag.Diagnostics,
) {
	if !plan.DataDir.Equal(state.DataDir) {
		r.remember(ctx, state, call.Private, diags) // the roster leads Delete to the old folder
	}
	call.Save(ctx, plan)
}

func (r *hostResource) Delete(
	ctx context.Context, state ResourceModel, call *tfkit.Call[ResourceModel], diags *diag.Diagnostics,
) {
	h := state.host(ctx, path.Empty(), diags)
	ctx, cancel := tfkit.WithTimeout(ctx, state.Timeouts.Object, "delete", hostTimeout)
	defer cancel()
	if diags.HasError() {
		return
	}
	remembered, _ := tfkit.Load[cluster.Roster](ctx, call.Private, tfkit.RosterKey)
	tfkit.Failed(diags, "Refusing to release "+nameOfHost(h), r.provider.Ops.Release(ctx, h, remembered))
}

func nameOfHost(h cluster.Host) string {
	if _, name, inGroup := strings.Cut(h.Group.ID, "/"); inGroup {
		return "the Auto Scaling group " + name
	}
	return "the machine at " + h.Address
}
