package host

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// BeginUpdate has the agent run a host update when the machine's turn comes. It does not wait for that.
func (n *Node) BeginUpdate(ctx context.Context, update cluster.HostUpdate) error {
	stored, err := record.UpdateRequest.Encode(update)
	if err != nil {
		return err
	}
	installed, err := n.uploadAgent(ctx)
	if err != nil {
		return err
	}
	return n.do(ctx, n.agentScript("agent-update"), bytes.NewReader(stored), installed.Program, strconv.Itoa(len(stored)))
}

// readUpdates takes a history that cannot be read for none, so that the update runs again.
func (f *Findings) readUpdates(found sections) {
	history, _ := record.UpdateHistory.Decode([]byte(found["updates"]))
	f.Updates, f.Updating = history.AsOfBoot(strings.TrimSpace(found["boot"])), found.has("updating")
	f.UpdateOutcome, _ = record.UpdateOutcome.Decode([]byte(found["update-outcome"]))
}
