package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

func TestOwnsCluster(t *testing.T) {
	cases{
		{"the resource that has the cluster", "", yes},
		{"a deposed resource would stop its successor's cluster", "want a b c token=older", no},
		{"no cluster is left", "cluster: no-roster", yes},
	}.answers(t, ofCluster(safety.OwnsCluster))
}

func TestCheckDestroy(t *testing.T) {
	cases{
		{"a healthy cluster", "", allowed},
		{"an unreadable marker may hide a member", "but b newer-marker", "occupied: cannot tell what"},
		{"a member without a marker would go on running",
			"but a,b,c unmarked", "occupied: cannot tell whose member runs"},
		{"data without a marker runs no member", "but a,b,c stopped unmarked", allowed},
		{"the roster says whose the member is", "but b unmarked", allowed},
		{"a marked member of another cluster is not ours to stop", "cluster: no-roster; a,b,c: foreign", allowed},
		{"a member out of reach would go on running", "but b no-ssh", `unreachable: cannot stop "b"`},
		{"its peers found it silent", "but b dead", allowed},
		{"nobody can be asked", "but a,b,c dead", "unreachable: cannot tell whether"},
		{"every machine is gone", "but a,b,c dead gone", allowed},
		{"a blank host cannot vouch for the missing",
			"but a,b dead; but c stopped; c: no-marker", "unreachable: cannot tell whether"},
		{"nor can a host that has left",
			"but a,b dead; but c stopped; c: off-roster", "unreachable: cannot tell whether"},
		{"a new host out of reach has no member",
			"but a,b,c stopped; want a b c d; a,b,c: no-marker; d: unreachable", allowed},
	}.refusals(t, ofCluster(safety.CheckDestroy))
}

func TestCheckWithdrawal(t *testing.T) {
	cases{
		{"the old members can carry on", onNewHosts + "until done", allowed},
		{"ours could not leave one at a time", onNewHosts + "until done; cluster: no-members", "no-quorum"},
		{"the old members would be left without a quorum",
			onNewHosts + "until done; but b down; but c down", "quorum-at-risk"},
		{"none of ours has to leave", onNewHosts + "but b down; but c down", allowed},
		{"no old member is left", "", allowed},
	}.refusals(t, ofCluster(safety.CheckWithdrawal))
}
