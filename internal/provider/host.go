package provider

import (
	"cmp"
	"context"
	"crypto/rand"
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
)

const hostTimeout = 10 * time.Minute

type hostResource struct{ configured }

var (
	_ resource.ResourceWithConfigure      = (*hostResource)(nil)
	_ resource.ResourceWithValidateConfig = (*hostResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*hostResource)(nil)
)

type hostResourceModel struct {
	hostModel
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

func newHostResource() resource.Resource { return &hostResource{} }

func newID() string { return strings.ToLower(rand.Text()[:16]) }

func (r *hostResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_host"
}

func (r *hostResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config hostResourceModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	config.host(ctx, path.Empty(), &resp.Diagnostics)
	config.checkCloud(ctx, &resp.Diagnostics)
	if !given(config.Local) {
		return
	}
	if config.directory(ctx).IsNull() {
		resp.Diagnostics.AddAttributeError(path.Root("local"), "Missing local.directory", "A local host needs a directory for its programs and data.")
	}
	if given(config.SSH) {
		resp.Diagnostics.AddAttributeError(path.Root("ssh"), "A host is either local or reached by SSH", "Remove the ssh block or the local block.")
	}
}

func (r *hostResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var config, plan, state hostResourceModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	checkPorts(plan.hostModel, &resp.Diagnostics)

	if req.State.Raw.IsNull() {
		state.ID, state.DataDir = types.StringUnknown(), plan.defaultDataDir(ctx)
		if plan.Local.IsNull() || plan.Local.IsUnknown() {
			state.PinnedHostKey, state.PinnedBastionKey = types.StringUnknown(), types.StringUnknown()
		}
	} else {
		r.provider.sightings.noteHost(state.host(ctx, path.Empty(), &resp.Diagnostics))
		resp.RequiresReplace = machineChanges(ctx, state.hostModel, plan.hostModel)
	}
	plan.ID, plan.PinnedHostKey, plan.PinnedBastionKey = state.ID, state.PinnedHostKey, state.PinnedBastionKey
	if given := plan.ssh(ctx).HostKey; !given.IsNull() {
		plan.PinnedHostKey = given
	}
	if config.DataDir.IsNull() {
		plan.DataDir = state.DataDir
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
}

func checkPorts(m hostModel, diags *diag.Diagnostics) {
	names, ports := []string{"client_port", "peer_port", "metrics_port"}, []types.Int64{m.ClientPort, m.PeerPort, m.MetricsPort}
	for i, port := range ports {
		if earlier := slices.Index(ports[:i], port); earlier >= 0 && !port.IsUnknown() {
			diags.AddAttributeError(path.Root(names[i]), "Invalid "+names[i], fmt.Sprintf("%s and %s are both %s: each needs a port of its own.", names[earlier], names[i], port))
		}
	}
}

// machineChanges lists the attributes that say the host is on another machine now, or may be.
func machineChanges(ctx context.Context, state, plan hostModel) path.Paths {
	before, after := state.host(ctx, path.Empty(), &diag.Diagnostics{}), plan.host(ctx, path.Empty(), &diag.Diagnostics{})
	changes := cloudChanges(ctx, state, plan)
	// Naming the machine of a host that had no machine_id changes nothing else.
	if named := state.MachineID.IsNull() && before.Address == after.Address && !plan.MachineID.IsUnknown(); !named && !plan.MachineID.Equal(state.MachineID) {
		changes.Append(path.Root("machine_id"))
	}
	if state.MachineID.IsNull() && (before.Address != after.Address || before.InGroup() && !plan.Address.Equal(state.Address) && plan.Address.IsUnknown()) && !before.IsLocal() {
		changes.Append(path.Root("address"))
	}
	if before.LocalDirectory != after.LocalDirectory || plan.directory(ctx).IsUnknown() {
		changes.Append(path.Root("local"))
	}
	return changes
}

func (r *hostResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan hostResourceModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	plan.ID = types.StringValue(newID())
	h := plan.host(ctx, path.Empty(), &resp.Diagnostics)
	waiting, cancel := withTimeout(ctx, plan.Timeouts.Object, "create", hostTimeout)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}
	h, err := r.provider.app.AwaitMachine(waiting, h)
	if err != nil && h.InGroup() {
		resp.Diagnostics.AddError("Cannot find "+nameOfHost(h), sentence(err))
		return
	} else if err != nil {
		resp.Diagnostics.AddError("Cannot log in to "+h.SSHAddress(), sentence(err))
		return
	}
	if plan.PinnedHostKey.IsUnknown() {
		plan.PinnedHostKey = stringOrNull(h.SSH.HostKey)
	}
	plan.PinnedBastionKey = stringOrNull(h.SSH.BastionKey)
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
}

// Read never drops a host: unreachable is not deleted. It notes the host's peers, whom Delete asks if the machine is dead.
func (r *hostResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state hostResourceModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); !resp.Diagnostics.HasError() {
		r.provider.refuseTwin(ctx, "the host "+state.ID.String(), "host "+state.ID.ValueString(), req.Private, &resp.Diagnostics)
		r.remember(ctx, state, resp.Private, &resp.Diagnostics)
		r.pinNewBastion(ctx, state, resp)
	}
}

func (r *hostResource) pinNewBastion(ctx context.Context, state hostResourceModel, resp *resource.ReadResponse) {
	if resp.Diagnostics.HasError() || r.provider.accessUnknown {
		return
	}
	if key := r.provider.app.NewBastionKey(ctx, state.host(ctx, path.Empty(), &resp.Diagnostics)); key != "" {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("pinned_bastion_key"), key)...)
	}
}

func (r *hostResource) remember(ctx context.Context, state hostResourceModel, private privateData, diags *diag.Diagnostics) {
	h := state.host(ctx, path.Empty(), diags)
	if diags.HasError() || r.provider.accessUnknown && !h.IsLocal() || r.provider.awsUnknown && h.InCloud() {
		return
	}
	remembered, _ := load[cluster.Roster](ctx, private, rosterKey)
	roster, err := r.provider.app.NewestRosterNaming(ctx, h, remembered)
	if roster.Exists() {
		store(ctx, private, rosterKey, roster, diags)
	} else if err != nil { // a cluster reports on its own hosts
		diags.AddWarning("Cannot reach "+cmp.Or(h.SSHAddress(), nameOfHost(h)), sentence(err))
	}
}

func (r *hostResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state hostResourceModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	if !plan.DataDir.Equal(state.DataDir) {
		r.remember(ctx, state, resp.Private, &resp.Diagnostics) // the roster leads Delete to the old folder
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
}

func (r *hostResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state hostResourceModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	h := state.host(ctx, path.Empty(), &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Object, "delete", hostTimeout)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}
	remembered, _ := load[cluster.Roster](ctx, req.Private, rosterKey)
	if err := r.provider.app.Release(ctx, h, remembered); err != nil {
		resp.Diagnostics.AddError("Refusing to release "+nameOfHost(h), sentence(err))
	}
}

func nameOfHost(h cluster.Host) string {
	if _, name, inGroup := strings.Cut(h.Group.ID, "/"); inGroup {
		return "the Auto Scaling group " + name
	}
	return "the machine at " + h.Address
}
