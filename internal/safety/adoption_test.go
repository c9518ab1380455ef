package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestCheckOldMembersAreStopped(t *testing.T) {
	cases{
		{"old members out of reach would serve beside the restored cluster",
			onNewHosts + "but a cuts-off-all", `pinned|drop = ["old-a", "old-b", "old-c"]`},
		{"two of three are a quorum",
			onNewHosts + "but a cuts-off-all; adopt old-a", `pinned|drop = ["old-b", "old-c"]`},
		{"one of three is none", onNewHosts + "but a cuts-off-all; adopt old-a old-b", allowed},
		{"taking the adopt block out stops nobody",
			onNewHosts + "until record; but a cuts-off-all; adopt none", "pinned"},
		{"with a quorum in sight another rule names them", onNewHosts, allowed},
		{"ours that are missing count towards their quorum",
			"old 3.6.18 a; want a' b'; until done; cluster: no-members; a': unreachable", "pinned"},
		{"ours alone are another rule's business",
			"old 3.6.18 a; want a' b'; until done; adopt old-a; cluster: no-members; a',b': unreachable", allowed},
	}.refusals(t, ofCluster(safety.CheckOldMembersAreStopped))
}

func TestCheckCAStaysForOldMembers(t *testing.T) {
	cases{
		{"a new CA would cut ours off from the old members",
			onNewHosts + "until done; want a' b' c' cas=12", "unsupported: cannot change the CA"},
		{"so would a new peer CA", onNewHosts + "until done; want a' b' c' peer_ca=2", "cannot change the CA"},
		{"the CA stays", onNewHosts + "until done", allowed},
		{"without a quorum the old members may still be there",
			onNewHosts + "until done; want a' b' c' cas=12; cluster: no-members", "cannot change the CA"},
		{"a restore has left them behind",
			onNewHosts + "until done; want a' b' c' cas=12; cluster: no-members restoring", allowed},
		{"they were removed by hand",
			"old 3.6.18 a; want a'; until done; but a removed-by-hand; want a' cas=12", allowed},
		{"the last has been taken over, and the roster says so",
			"old 3.6.18 a; want a; until done; want a cas=12; cluster: no-members no-old", allowed},
	}.refusals(t, ofCluster(safety.CheckCAStaysForOldMembers))
}

func TestCheckHealthyEnoughToAdopt(t *testing.T) {
	cases{
		{"a healthy cluster", inPlace, allowed},
		{"a member is down already", inPlace + "but c down", "quorum-at-risk: cannot adopt"},
		{"nobody gives a member list", inPlace + "cluster: no-members", "quorum-at-risk: cannot adopt"},
		{"it has an alarm", inPlace + "but c alarmed", "unsupported|NOSPACE"},
		{"an adoption that has begun must be able to finish", inPlace + "until take-over; but a alarmed", allowed},
	}.refusals(t, ofCluster(safety.CheckHealthyEnoughToAdopt))
}

func TestCheckInPlace(t *testing.T) {
	cases{
		{"a running old member in its own folder", inPlace, allowed},
		{"a log elsewhere would be left behind", inPlace + "but b log-apart", "keeps its log apart"},
		{"wal-dir names the usual place", inPlace + "with wal-dir=/data/member/wal", allowed},
		{"another cluster's data would be started as ours",
			inPlace + "but b other-data", "not a member of the cluster"},
		{"a copy would be started beside the real member", inPlace + "but b copy", "only a copy"},
		{"a member that is down may not start again", inPlace + "but b down", "quorum-at-risk|Start it first"},
		{"the old member could not be started again", inPlace + "but b container", "it has no unit"},
		{"our data would be overwritten", inPlace + "b: has-data", "both member and data"},
		{"maintenance would leave it stopped", "old 3.6.18 a b c; want a b c maintenance=b", "has maintenance set"},
		{"handing it back would expel the others", inPlace + "with force-new-cluster=true", "force-new-cluster"},
		{"the peers would look for it elsewhere",
			inPlace + "but b other-name", `address   = "10.0.0.1"|peer_port = 7001`},
		{"a peer URL that cannot be read is refused elsewhere", inPlace + "but b plain-peer", allowed},
		{"the folder is not another tool's", inPlace + "b: not-other-tool", allowed},
		{"without a member list nothing can be said", inPlace + "cluster: no-members", allowed},
	}.refusals(t, ofNode(safety.CheckInPlace))
}

func TestCheckTakeOver(t *testing.T) {
	cases{
		{"all serve", inPlace, allowed},
		{"the last take-over may have broken a member", inPlace + "but c down", "quorum-at-risk"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckTakeOver(g.View, step.TakeOver{}) })
}

func TestCheckOursCanCarryOn(t *testing.T) {
	cases{
		{"all of ours vote", onNewHosts + "until done", allowed},
		{"the old members would leave before ours vote", onNewHosts + "until promote", "quorum-at-risk"},
		{"a member that is not wanted need not serve", "but c stopped; want a b", allowed},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckOursCanCarryOn(g.View, step.Remove{}) })
}
