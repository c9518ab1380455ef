package recovery

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/records"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// needsRebuild reports that nothing short of a rebuild gives the cluster a quorum, on the data that the user asks for.
func needsRebuild(v *view.View, request cluster.Restore) bool {
	namesOlderData := v.SurvivorsCalled(request.Member).Any(func(n *view.Node) bool { return n.RolledBack })
	if v.Founding() || namesOlderData || safety.FindDispute(v) != nil {
		return true
	}
	// Once there is a seed, the members that are stopped were stopped for it.
	repairable := v.ThisRun.Seed.ClusterID == 0 && RepairMayBringQuorum(v)
	return !v.HasQuorum() && !repairable
}

// RepairMayBringQuorum reports that a majority of the voters still has its data, and that something can be done for it.
func RepairMayBringQuorum(v *view.View) bool {
	couldServe := func(n *view.Node) bool {
		runsOnSoundData := n.Running && v.Survives(n) && !n.RolledBack
		return runsOnSoundData || process.ShouldStart(v, n)
	}
	canBeHelped := func(n *view.Node) bool { return process.ShouldStart(v, n) || records.CertificateFault(v, n) != "" }
	return safety.MajorityOfVoters(v, couldServe) &&
		v.Where((*view.Node).RecordedVoter).Where(couldServe).Any(canBeHelped)
}
