package blocks

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// checkAgentRuns refuses a block that the agent carries out, where there can be none. It reports whether all is well.
func checkAgentRuns(block path.Path, members hosts.MemberHosts, advice string, diags *diag.Diagnostics) bool {
	err := ops.CheckEmbeddedAgent()
	if len(members.Local) > 0 {
		err = fmt.Errorf("the agent does that under systemd, and the host of %q is local, so it has none. %s",
			members.Local[0], advice)
	}
	if err != nil {
		diags.AddAttributeError(block, "Cannot use "+block.String(), tfkit.Sentence(err))
	}
	return err == nil
}

// wouldPause reports a cluster that serves nobody while any one member is stopped.
func wouldPause(members hosts.MemberHosts) bool {
	return len(members.Specs) == 1 || len(members.Specs) == 2
}
