package blocks

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

const (
	defaultDefragPeriod  = "12h"
	shortestDefragPeriod = time.Minute
	longestDefragPeriod  = 366 * 24 * time.Hour
	defaultUnusedPercent = 50
	defaultUnusedMiB     = 100
)

type defragmentModel struct {
	Every            types.String `tfsdk:"every"`
	MinUnusedPercent types.Int64  `tfsdk:"min_unused_percent"`
	MinUnusedMiB     types.Int64  `tfsdk:"min_unused_mib"`
	Window           types.String `tfsdk:"window"`
	AllowPause       types.Bool   `tfsdk:"allow_pause"`
}

// Defragment declares the defragment block.
func Defragment() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Has the hosts defragment their members on a schedule, with no Terraform run. They do " +
			"one member at a time, and only while every member serves and no apply runs. A member is due when its " +
			"database passes both `min_unused_percent` and `min_unused_mib`. It is also due when its database is at " +
			"80% of the quota and a tenth of it is unused. Without this block, nothing is defragmented on a " +
			"schedule. Defragmentation does not compact.",
		Attributes: map[string]schema.Attribute{
			"every": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseDefragPeriod),
				MarkdownDescription: "The shortest time between two defragmentations of one member. Defaults to " +
					"`" + defaultDefragPeriod + "`.",
			},
			"min_unused_percent": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, 99)},
				MarkdownDescription: fmt.Sprintf(
					"The percentage of a database that must be unused before it is defragmented. Defaults to "+
						"%d.", defaultUnusedPercent),
			},
			"min_unused_mib": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, math.MaxInt32)},
				MarkdownDescription: fmt.Sprintf(
					"How many MiB of a database must be unused before it is defragmented. Defaults to "+
						"%d.", defaultUnusedMiB),
			},
			"window": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(cluster.ParseWindow),
				MarkdownDescription: "The time of day, in UTC, during which a defragmentation may begin, such as " +
					"`22:00-04:30`. Defaults to any time.",
			},
			"allow_pause": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Lets the hosts defragment a cluster of one or two voters. Defaults to `false`. " +
					"The clients of such a cluster wait until the defragmentation is done.",
			},
		},
	}
}

func parseDefragPeriod(text string) (time.Duration, error) {
	every, err := tfkit.ParseDuration(text)
	if err == nil && (every < shortestDefragPeriod || every > longestDefragPeriod) {
		err = fmt.Errorf("%q is not between a minute and a year", text)
	}
	return every, err
}

// DefragFrom converts a block that is fully known, and returns nil if it is absent.
// Validators have reported what cannot be parsed.
func DefragFrom(ctx context.Context, object types.Object, diags *diag.Diagnostics) *cluster.Defrag {
	if object.IsNull() {
		return nil
	}
	model := tfkit.ObjectAs[defragmentModel](ctx, object, diags)
	defrag := &cluster.Defrag{
		MinUnusedPercent: cmp.Or(model.MinUnusedPercent.ValueInt64(), defaultUnusedPercent),
		MinUnusedMiB:     cmp.Or(model.MinUnusedMiB.ValueInt64(), defaultUnusedMiB),
		AllowPause:       model.AllowPause.ValueBool(),
	}
	defrag.Every, _ = parseDefragPeriod(cmp.Or(model.Every.ValueString(), defaultDefragPeriod))
	defrag.Window, _ = cluster.ParseWindow(model.Window.ValueString())
	return defrag
}

// DefragToObject is the inverse of DefragFrom. What has its default value is null.
func DefragToObject(defrag *cluster.Defrag) types.Object {
	attrTypes := tfkit.AttributeTypes(Defragment().Type())
	if defrag == nil {
		return types.ObjectNull(attrTypes)
	}
	number := func(value, usual int64) types.Int64 {
		if value == usual {
			return types.Int64Null()
		}
		return types.Int64Value(value)
	}
	usualPeriod, _ := parseDefragPeriod(defaultDefragPeriod)
	return types.ObjectValueMust(attrTypes, map[string]attr.Value{
		"every":              tfkit.DurationUnless(defrag.Every, usualPeriod),
		"window":             tfkit.StringOrNull(defrag.Window.String()),
		"allow_pause":        tfkit.TrueOrNull(defrag.AllowPause),
		"min_unused_percent": number(defrag.MinUnusedPercent, defaultUnusedPercent),
		"min_unused_mib":     number(defrag.MinUnusedMiB, defaultUnusedMiB),
	})
}

// CheckDefragment refuses a schedule that the hosts, or this build of the provider, cannot keep.
// The block may hold unknown values.
func CheckDefragment(ctx context.Context, object types.Object, members hosts.MemberHosts, diags *diag.Diagnostics) {
	at := path.Root("defragment")
	if object.IsNull() || !checkAgentRuns(at, members, "Remove the block, and use the etcd_defragment action", diags) {
		return
	}
	if wouldPause(members) && tfkit.Known(ctx, object) && !tfkit.ObjectAs[defragmentModel](ctx, object, diags).AllowPause.ValueBool() {
		diags.AddAttributeWarning(at, "Defragmentation will wait for a third voter",
			"A cluster of one or two voters pauses while a member is defragmented, so the hosts leave it alone. "+
				"Set allow_pause = true to accept the pause.")
	}
}
