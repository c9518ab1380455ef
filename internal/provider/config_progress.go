package provider

import (
	"cmp"
	"context"
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// addProgressLog sends progress to Terraform's log, and to the progress_log if there is one.
// A log that cannot be opened is only a warning, because it must not hold up a repair.
func (m providerModel) addProgressLog(config *ops.Config, diags *diag.Diagnostics) {
	config.Trace = func(ctx context.Context, line string) { tflog.Info(ctx, line) }
	config.Progress = config.Trace
	name := cmp.Or(m.ProgressLog.ValueString(), os.Getenv("TF_ETCD_PROGRESS_LOG"))
	if name == "" {
		return
	}
	file, err := ops.OpenProgressLog(name)
	if err != nil {
		diags.AddAttributeWarning(path.Root("progress_log"), "The progress log cannot be written", tfkit.Sentence(err)+
			" The run goes on without it. The path comes from progress_log, or else from TF_ETCD_PROGRESS_LOG.")
		return
	}
	config.Progress = func(ctx context.Context, line string) {
		tflog.Info(ctx, line)
		file.WriteLine(line)
	}
}
