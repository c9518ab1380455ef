package sim

import (
	"context"
	"errors"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine"
)

// otherTool passes the model's member off as its own, on a host where the provider's unit cannot start.
type otherTool struct {
	engine.Hosts
	engine.Adoption
	old      cluster.Predecessor
	handover bool
}

func (o *otherTool) Inspect(ctx context.Context, h cluster.Host) (cluster.Inspection, error) {
	found, err := o.Hosts.Inspect(ctx, h)
	found.Data, found.Running, found.Enabled, found.Process = cluster.NoData, false, false, nil
	found.OtherToolsData, found.Obstacle, found.Handover = true, "it holds another tool's data", o.handover
	return found, err
}

func (*otherTool) Start(context.Context, cluster.Host, cluster.ProcessConfig, cluster.Bootstrap) error {
	return errors.New("the unit is masked")
}

func (o *otherTool) Examine(context.Context, cluster.Host) (cluster.Predecessor, error) {
	return o.old, nil
}

func (o *otherTool) Evict(context.Context, cluster.Host, string) error {
	o.old.Running, o.handover = false, true
	return nil
}

func (o *otherTool) HandBack(context.Context, cluster.Host) error {
	o.old.Running = true
	return nil
}

func (o *otherTool) EndHandover(context.Context, cluster.Host) error {
	o.handover = false
	return nil
}

func TestATakeOverThatFailsIsHandedBack(t *testing.T) {
	after(t, "scale:1 apply", func(r *rig) {
		f := r.folderAt(0)
		f.marker = nil
		tool := &otherTool{Hosts: r.session, old: cluster.Predecessor{
			ClusterID: r.established.id, MemberID: f.data.id, Running: true, Unit: "etcd.service", Flags: cluster.Flags{"trusted-ca-file": "/ca.pem"},
		}}
		r.provider.Hosts, r.provider.Adoption = tool, tool
		r.wanted.Adopt = &cluster.Adopt{Endpoints: []string{f.launch.Host().ClientAddress()}, Drop: []string{"auto-compaction-retention"}}
		_, err := r.provider.Create(r.t.Context(), r.wanted)
		if r.requireFailure(err, "the unit is masked"); !tool.old.Running || tool.handover {
			r.t.Errorf("the old member runs: %t; the handover is still open: %t", tool.old.Running, tool.handover)
		}
	})
}
