package blocks

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// FlagsOf leaves out a flag that is null, and one whose name the schema's validator refuses.
func FlagsOf(value types.Map) (cluster.Flags, error) {
	typed := map[string]string{}
	for name, value := range value.Elements() {
		if _, err := cluster.ParseFlagName(name); err != nil {
			continue
		}
		for _, text := range tfkit.StringsOf([]attr.Value{value}) {
			typed[name] = text
		}
	}
	return cluster.ParseFlags(typed)
}

// FlagsCheck judges the flags together, once all are known.
type FlagsCheck struct{}

func (FlagsCheck) Description(context.Context) string {
	return "must leave etcd able to serve its clients"
}

func (c FlagsCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (FlagsCheck) ValidateMap(ctx context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	if !tfkit.Known(ctx, req.ConfigValue) {
		return
	}
	flags, err := FlagsOf(req.ConfigValue)
	if size := flags.Size(); size > cluster.MaxFlagsSize {
		// The cause is in the title, because Terraform drops the rest when it quotes a very long line.
		resp.Diagnostics.AddAttributeError(req.Path,
			fmt.Sprintf("flags has %d bytes, and the limit is %d", size, cluster.MaxFlagsSize),
			"A flag that names a file takes its path, not its content.")
		return
	}
	if err == nil {
		err = flags.Check()
	}
	tfkit.AddInvalid(&resp.Diagnostics, req.Path, err)
}

// FlagsValue is the inverse of FlagsOf.
func FlagsValue(flags cluster.Flags) types.Map {
	if len(flags) == 0 {
		return types.MapNull(types.StringType)
	}
	elements := map[string]attr.Value{}
	for name, text := range flags {
		elements[name] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, elements)
}
