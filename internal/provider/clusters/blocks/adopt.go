package blocks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/objectvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

type adoptModel struct {
	Endpoints types.List `tfsdk:"endpoints"`
	Retire    types.Bool `tfsdk:"retire"`
	Drop      types.Set  `tfsdk:"drop"`
}

// Adopt declares the adopt block.
func Adopt() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Takes over a running cluster when this resource is created. The cluster keeps its ID " +
			"and its data. `pki` must hold that cluster's CA. If a host's `data_dir` holds one of the old members, " +
			"the provider takes that member over in place. On any other host, a new member joins as a learner. The " +
			"block may stay in the configuration afterwards. See [Adopting a cluster](../guides/adoption.md).",
		Validators: []validator.Object{objectvalidator.AlsoRequires(path.MatchRelative().AtName("endpoints"))},
		Attributes: map[string]schema.Attribute{
			"endpoints": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{
					listvalidator.SizeAtLeast(1), listvalidator.NoNullValues(),
					listvalidator.ValueStringsAre(tfkit.ParsedBy(parseOldEndpoint)...),
				},
				MarkdownDescription: "The client URLs of one or more of the old members. The provider finds the " +
					"other members from these. The hosts in `members` must be able to reach the URLs. Required.",
			},
			"retire": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Removes the old members that are not on hosts in `members`, one at a time. " +
					"Defaults to `false`: the old members stay and vote, which gives you time to point clients at " +
					"the new ones.",
			},
			"drop": schema.SetAttribute{
				Optional:    true,
				ElementType: types.StringType,
				Validators: []validator.Set{
					setvalidator.ValueStringsAre(tfkit.CheckedBy(ops.CheckNotBlank)...),
				},
				MarkdownDescription: "The old members' flags, listeners, certificate names and timers that you agree " +
					"to lose. A plan that would lose one is refused, and its error gives the name to list here. For " +
					"a restore, also list the old members that are gone for good.",
			},
		},
	}
}

func parseOldEndpoint(text string) (string, error) {
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), "http://") {
		return "", fmt.Errorf("%q is plaintext. %s", text, cluster.PlaintextAdvice)
	}
	if strings.Contains(text, ",") {
		return "", fmt.Errorf("%q holds a comma: give each endpoint as an element of its own", text)
	}
	return cluster.ParseEndpoint(text)
}

// AdoptRequest is nil without a block. It converts what is known; validators have reported what cannot be parsed.
func AdoptRequest(ctx context.Context, object types.Object, diags *diag.Diagnostics) *cluster.Adopt {
	if object.IsNull() {
		return nil
	}
	block := tfkit.ObjectAs[adoptModel](ctx, object, diags)
	request := &cluster.Adopt{Retire: block.Retire.ValueBool()}
	for _, text := range tfkit.StringsOf(block.Endpoints.Elements()) {
		if address, err := parseOldEndpoint(text); err == nil && !slices.Contains(request.Endpoints, address) {
			request.Endpoints = append(request.Endpoints, address)
		}
	}
	for _, name := range tfkit.StringsOf(block.Drop.Elements()) {
		request.Drop = append(request.Drop, strings.TrimPrefix(strings.TrimSpace(name), "--"))
	}
	return request
}

// BeginsRetirement reports the one change of the block that asks something of an existing cluster.
func BeginsRetirement(ctx context.Context, planned, applied types.Object, diags *diag.Diagnostics) bool {
	after, before := tfkit.ObjectAs[adoptModel](ctx, planned, diags).Retire,
		tfkit.ObjectAs[adoptModel](ctx, applied, diags).Retire
	mayRetire := planned.IsUnknown() || after.IsUnknown() || after.ValueBool()
	return mayRetire && !before.ValueBool()
}
