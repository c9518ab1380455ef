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
		MarkdownDescription: "Creates the resource by taking over a running cluster, whose CA is in `pki`. It keeps its ID and data. A host whose `data_dir` holds " +
			"one of its members is taken over in place, and any other joins as a learner. The block may stay in the configuration afterwards.",
		Validators: []validator.Object{objectvalidator.AlsoRequires(path.MatchRelative().AtName("endpoints"))},
		Attributes: map[string]schema.Attribute{
			"endpoints": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{
					listvalidator.SizeAtLeast(1), listvalidator.NoNullValues(),
					listvalidator.ValueStringsAre(tfkit.ParsedBy(parseOldEndpoint)...),
				},
				MarkdownDescription: "Required. Client URLs of one or more of its members, as the hosts in `members` reach them. The others are found from these.",
			},
			"retire": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Removes the old members that are not on hosts in `members`, one at a time. Until it is `true` they stay and vote, so that clients can be repointed.",
			},
			"drop": schema.SetAttribute{
				Optional:    true,
				ElementType: types.StringType,
				Validators: []validator.Set{
					setvalidator.ValueStringsAre(tfkit.CheckedBy(ops.CheckNotBlank)...),
				},
				MarkdownDescription: "Flags, listeners, certificate names and timers of the old members to do without, as a refusal names them. For a restore, also old members that are gone for good.",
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
