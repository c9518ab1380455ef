package blocks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// longestCommand keeps the hosts' markers small.
const longestCommand = 32 << 10

type hostUpdateModel struct {
	ID      types.String `tfsdk:"id"`
	Command types.String `tfsdk:"command"`
	Reboot  types.Bool   `tfsdk:"reboot"`
}

// HostUpdate declares the host_update block.
func HostUpdate() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Patches the machines one at a time, the leader's last. On each, the apply hands " +
			"leadership over, stops the member, runs `command`, reboots if `reboot` is set, and waits until the " +
			"member has caught up. If the command fails, its member is started again, and the apply stops with " +
			"the command's output.",
		Attributes: map[string]schema.Attribute{
			"id": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseUpdateID),
				MarkdownDescription: "Names this update, such as `2027-01`. Required. Each machine runs each `id` " +
					"once, and so does a machine that joins later. To run the command again, change the `id`.",
			},
			"command": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseCommand),
				MarkdownDescription: "A script of up to 32 KiB, which `/bin/sh -e` runs as root with no terminal " +
					"and no input. It must be safe to run twice, because it runs again if it was cut short. Every " +
					"user of a host can read it, so put no secret in it. Leave it out to only reboot.",
			},
			"reboot": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Reboots the machine after the command has succeeded. Defaults to `false`.",
			},
		},
	}
}

func parseUpdateID(text string) (string, error) {
	id := strings.TrimSpace(text)
	if id == "" || len(id) > 100 || strings.ContainsFunc(id, unicode.IsControl) {
		return "", errors.New("give 1 to 100 characters on one line, such as 2027-01")
	}
	return id, nil
}

// parseCommand takes the line endings and the byte order mark of a file that was saved on Windows.
func parseCommand(text string) (string, error) {
	switch {
	case len(text) > longestCommand:
		return "", fmt.Errorf("it is longer than %d KiB. Put the script on the machines, and run that", longestCommand>>10)
	case strings.ContainsRune(text, 0):
		return "", errors.New("it holds a NUL character, as a file in UTF-16 does. Save it as UTF-8")
	}
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")), nil
}

// HostUpdateFrom converts a block that is fully known, and returns nil if it is absent.
func HostUpdateFrom(ctx context.Context, object types.Object, diags *diag.Diagnostics) *cluster.HostUpdate {
	if object.IsNull() {
		return nil
	}
	model := tfkit.ObjectAs[hostUpdateModel](ctx, object, diags)
	update := &cluster.HostUpdate{Reboot: model.Reboot.ValueBool()}
	update.ID, _ = parseUpdateID(model.ID.ValueString())
	update.Command, _ = parseCommand(model.Command.ValueString())
	if model.ID.IsNull() {
		tfkit.AddInvalid(diags, path.Root("host_update"), errors.New(`it needs an id, such as "2027-01"`))
	}
	if strings.TrimSpace(model.Command.ValueString()) == "" && !update.Reboot {
		tfkit.AddInvalid(diags, path.Root("host_update"), errors.New("it needs a command, or reboot = true"))
	}
	return update
}

// HostUpdateToObject is the inverse of HostUpdateFrom.
func HostUpdateToObject(update *cluster.HostUpdate) types.Object {
	attrTypes := tfkit.AttributeTypes(HostUpdate().Type())
	if update == nil {
		return types.ObjectNull(attrTypes)
	}
	return types.ObjectValueMust(attrTypes, map[string]attr.Value{
		"id": types.StringValue(update.ID), "command": tfkit.StringOrNull(update.Command),
		"reboot": tfkit.TrueOrNull(update.Reboot),
	})
}

// CheckHostUpdate refuses a block that the hosts cannot carry out, and points out an edit that will have no effect.
func CheckHostUpdate(ctx context.Context, planned, before types.Object, members hosts.MemberHosts, diags *diag.Diagnostics) {
	at := path.Root("host_update")
	if planned.IsNull() || !checkAgentRuns(at, members, "Remove the block", diags) || !tfkit.Known(ctx, planned) {
		return
	}
	old, update := HostUpdateFrom(ctx, before, diags), HostUpdateFrom(ctx, planned, diags)
	if old != nil && old.ID == update.ID && *old != *update {
		diags.AddAttributeWarning(at, "The host update will not run again", fmt.Sprintf(
			"The machines have had the update %q. To run the changed one on them, give it another id.", update.ID))
	}
}
