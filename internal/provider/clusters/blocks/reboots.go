package blocks

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type rebootsModel struct {
	Window     types.String `tfsdk:"window"`
	AllowPause types.Bool   `tfsdk:"allow_pause"`
}

// Reboots declares the reboots block.
func Reboots() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Has the machines reboot by themselves when their operating system asks for it, with " +
			"no Terraform run. They go one at a time, and only while every member serves and no apply runs. " +
			"Without this block, the agent never reboots a machine unasked.",
		Attributes: map[string]schema.Attribute{
			"window": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(cluster.ParseWindow),
				MarkdownDescription: "The time of day, in UTC, during which a reboot may begin, such as " +
					"`02:00-05:00`. Defaults to any time.",
			},
			"allow_pause": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Lets the machines of a cluster of one or two voters reboot. Defaults to " +
					"`false`. Such a cluster serves nobody until the machine is back.",
			},
		},
	}
}

// RebootsFrom converts a block that is fully known, and returns nil if it is absent.
func RebootsFrom(ctx context.Context, object types.Object, diags *diag.Diagnostics) *cluster.Reboots {
	if object.IsNull() {
		return nil
	}
	model := tfkit.ObjectAs[rebootsModel](ctx, object, diags)
	window, _ := cluster.ParseWindow(model.Window.ValueString())
	return &cluster.Reboots{Window: window, AllowPause: model.AllowPause.ValueBool()}
}

// RebootsToObject is the inverse of RebootsFrom.
func RebootsToObject(reboots *cluster.Reboots) types.Object {
	attrTypes := tfkit.AttributeTypes(Reboots().Type())
	if reboots == nil {
		return types.ObjectNull(attrTypes)
	}
	return types.ObjectValueMust(attrTypes, map[string]attr.Value{
		"window": tfkit.StringOrNull(reboots.Window.String()), "allow_pause": tfkit.TrueOrNull(reboots.AllowPause),
	})
}

// CheckReboots refuses a block that the hosts cannot carry out. The block may hold unknown values.
func CheckReboots(ctx context.Context, object types.Object, members hosts.MemberHosts, diags *diag.Diagnostics) {
	at := path.Root("reboots")
	if object.IsNull() || !checkAgentRuns(at, members, "Remove the block", diags) || !tfkit.Known(ctx, object) {
		return
	}
	if wouldPause(members) && !RebootsFrom(ctx, object, diags).AllowPause {
		diags.AddAttributeWarning(at, "Reboots will wait for a third voter",
			"A cluster of one or two voters serves nobody while a machine reboots, so the machines do not. "+
				"Set allow_pause = true to accept the outage.")
	}
}

// RebootWait declares the argument reboot_wait.
func RebootWait() schema.Attribute {
	return schema.StringAttribute{
		Optional: true, Validators: tfkit.ParsedBy(parseRebootWait),
		MarkdownDescription: "How long a plain `reboot` of a machine waits for the other machines to be back, " +
			"before it goes ahead anyway. Defaults to `20m`, and may be up to `25m`. With `0s`, reboots do not wait.",
	}
}

func parseRebootWait(text string) (time.Duration, error) {
	if zero, err := time.ParseDuration(strings.TrimSpace(text)); err == nil && zero == 0 {
		return cluster.NoRebootWait, nil
	}
	wait, err := tfkit.ParseDuration(text)
	if err == nil && wait > cluster.LongestRebootWait {
		err = fmt.Errorf("%q is too long: systemd forces a reboot after 30 minutes, so give at most 25m", text)
	}
	return wait, err
}

// RebootWaitFrom gives zero for null, which stands for the default.
func RebootWaitFrom(value types.String) time.Duration {
	wait, _ := parseRebootWait(value.ValueString())
	return wait
}

// RebootWaitValue is the inverse of RebootWaitFrom.
func RebootWaitValue(wait time.Duration) types.String {
	if wait == cluster.NoRebootWait {
		return types.StringValue("0s")
	}
	return tfkit.DurationUnless(wait, 0)
}
