package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestCheckLockMajority(t *testing.T) {
	const (
		moved  = "have a b; but b stopped; b: copied unreachable; "
		logged = "have b; but b stopped; logs b=0x; b: copied unreachable; "
	)
	cases{
		{"two of three", "but c no-ssh", allowed},
		{"another apply could lock the other two", "but b,c no-ssh", "unreachable: only 1 of 3"},
		{"a learner's lock does not count", "have a b x:learner; but b no-ssh", "only 1 of 2"},
		{"without a quorum the roster says who votes", "have a b c x:learner; but b,c dead", "only 1 of 3"},
		{"with one, etcd does", "but b,c no-ssh; b,c: unlisted", allowed},
		{"a stranger keeps the quorum, and the other machine is gone", "have a b; but s stranger; but b dead gone", allowed},
		{"that machine may only be out of reach", "have a b; but s stranger; but b dead", "only 1 of 2"},
		{"without a quorum, a restore has to decide", "have a b; but b dead gone", "only 1 of 2"},
		{"the roster lists no voter", "have a b; but a,b stopped; a,b: never-joined", allowed},
		{"nobody votes yet", inPlace + "until record", allowed},
		{"the data has moved to another folder", moved, allowed},
		{"that folder has another member's data", moved + "b/other: marker-member=9", "only 1 of 2"},
		{"it has another cluster's", moved + "b/other: foreign marker-member=2", "only 1 of 2"},
		{"its marker is lost, and its process tells", "have a b; b: copied unreachable; b/other: no-marker", allowed},
		{"its marker is lost, and its log tells", logged + "b/other: no-marker", allowed},
		{"that log is another cluster's", logged + "b/other: no-marker log-cluster=9", "only 0 of 1"},
		{"that log is another member's",
			"have a b; but a,b stopped; logs a=0x; a: copied; a/other: no-marker; b: unreachable", "only 1 of 2"},
		{"nothing tells", moved + "b/other: no-marker", "only 1 of 2"},
		{"a host is locked without its marker", "have a b; but b stopped; b: no-marker", allowed},
		{"a silent host does not stand for a voter that has no ID on record",
			"have a b; but a,b stopped; b: never-joined voter unreachable", "only 1 of 2"},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.CheckLockMajority(g.Observed, cluster.HostStatus.Reachable)
	})
}

func TestOnlyAStartNeedsFreshLogs(t *testing.T) {
	if !safety.NeedsFreshLogs(step.Start{}) || safety.NeedsFreshLogs(step.Record{}) {
		t.Error("a start, and nothing else, has to read the logs again")
	}
}

func TestRemovesServingMember(t *testing.T) {
	cases{
		{"it serves", "", yes},
		{"a silent member may hold what the others lack", "but b stopped", no},
		{"it is not listed", "but b removed", no},
	}.answers(t, func(g given) bool {
		return safety.RemovesServingMember(step.Remove{Target: g.node.Target()}, g.Observed)
	})
}

func TestCheckNoMemberIsLeftStopped(t *testing.T) {
	cases{
		{"the host is in reach", "but b stopped", allowed},
		{"the apply would succeed with the member stopped", "but b dead", "unreachable|may be stopped"},
		{"its machine is gone", "but b dead gone", allowed},
		{"it has been removed", "but b dead; b: unlisted", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		unknown := step.Revival{Process: step.Process{Target: step.Target{Host: scenario.HostOf("z")}}}
		return safety.CheckNoMemberIsLeftStopped(g.Observed, step.Start{
			Targets: []step.Revival{unknown, restartOf(g.node).Revival},
		})
	})
}

func TestCheckNoHostWasSkipped(t *testing.T) {
	cases{
		{"all are in reach again", "", allowed},
		{"a full disk would go unreported", "but a no-ssh", `unsupported: could not look after "a"`},
		{"the plan's steps would be reported as taken", "but b no-ssh", `unreachable: the plan's steps for "b"`},
		{"the plan had no step for it", "but c no-ssh", allowed},
		{"its machine is gone", "but b dead gone", allowed},
		{"it is leaving", "but b dead; b: leaving", allowed},
		{"it was not observed", "b: unobserved", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		unwritable := func(status cluster.HostStatus) bool { return status.Host.ID == "a" }
		return safety.CheckNoHostWasSkipped(g.scenario.Observed, []string{"b"}, unwritable)
	})
}

func TestOnlyAClusterInServiceNeedsAMajorityOfLocks(t *testing.T) {
	voter := cluster.Host{ID: "a", Address: "a.test"}
	for what, c := range map[string]struct {
		phase     cluster.Phase
		restoring *cluster.Restoring
		refused   bool
	}{
		"running":                        {cluster.Running, nil, true},
		"growing after a rollback":       {cluster.Running, &cluster.Restoring{Switched: true}, true},
		"growing in a Create that fails": {cluster.Running, &cluster.Restoring{Switched: true, Creating: true}, false},
		"founding":                       {cluster.Founding, nil, false},
		"destroyed":                      {cluster.Destroyed, nil, false},
	} {
		observed := cluster.Observed{
			Roster: cluster.Roster{
				Phase: c.phase, Restoring: c.restoring, Entries: []cluster.Entry{
					{MemberSpec: cluster.MemberSpec{Name: "a", Host: voter}, Voter: true},
				},
			},
			Hosts: []cluster.HostStatus{{Host: voter, Unreachable: "no route to host"}},
		}
		err := safety.CheckLockMajority(observed, func(cluster.HostStatus) bool { return false })
		if (err != nil) != c.refused {
			t.Errorf("%s, with no lock: got %v", what, err)
		}
	}
}
