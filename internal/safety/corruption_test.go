package safety_test

import (
	"fmt"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

func TestJudgeHashes(t *testing.T) {
	cases{
		{"all agree, whomever the alarm names", "cluster: hashes=a1,b1,c1,b!", "agreed=true differing=[] unheard=[]"},
		{"a corrupt leader accuses a sound member",
			"cluster: hashes=a2,b1,c1,b!", "agreed=true differing=[a] unheard=[]"},
		{"without a majority nobody's data is given up",
			"cluster: hashes=a1,b2,c3", "agreed=false differing=[] unheard=[]"},
		{"two of five are no majority", "have a b c d e; cluster: hashes=a1,b1", "agreed=false"},
		{"a sole voter proves nothing", "have a; cluster: hashes=a1", "agreed=false"},
		{"a silent voter is not taken for corrupt", "cluster: hashes=a1,b1", "differing=[] unheard=[c]"},
		{"a learner of a sound leader stays",
			"have a b c x:learner; cluster: hashes=a1,b1,c1", "differing=[] unheard=[]"},
		{"a learner may have copied a corrupt leader",
			"have a b c x:learner; cluster: hashes=a2,b1,c1", "differing=[a x]"},
		{"a silent leader casts no doubt on a learner",
			"have a b c x:learner; cluster: hashes=b1,c1", "differing=[] unheard=[a]"},
		{"nor does the lack of a leader", "have a b c x:learner; cluster: hashes=a1,b1,c1 no-leader", "differing=[]"},
		{"the doubt outlasts a move of leadership",
			"have a b c x:learner; cluster: hashes=a1,b1,c1; x: suspected", "differing=[x]"},
		{"an accused learner", "have a b c x:learner; cluster: hashes=a1,b1,c1,x!", "differing=[x]"},
		{"a stranger's learner is not removed on suspicion",
			"but s stranger unpromoted; cluster: hashes=a2,b1,c1", "differing=[a]"},
	}.outcomes(t, func(g given) string {
		verdict := safety.JudgeHashes(g.View)
		differing, unheard := lists.Map(verdict.Differing, g.NameOf), lists.Map(verdict.Unheard, g.NameOf)
		return fmt.Sprintf("agreed=%t differing=%v unheard=%v", verdict.Agreed, differing, unheard)
	})
}

func TestCheckCorruptionIsSettled(t *testing.T) {
	cases{
		{"all agree", "cluster: hashes=a1,b1,c1", allowed},
		{"the provider deals with a member of its own", "cluster: hashes=a1,b2,c1", allowed},
		{"nobody knows which copy is right", "cluster: hashes=a1,b2,c3", "unsupported: no majority"},
		{"the silent voter may yet decide", "cluster: hashes=a1,b2", "unreachable: too few voters"},
		{"the silent voter may be the corrupt one", "cluster: hashes=a1,b1", "unreachable: the CORRUPT alarm stays"},
		{"a stranger would spread its data",
			"cluster: hashes=a1,b1,c2; c: off-roster foreign", "etcdctl member remove"},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.CheckCorruptionIsSettled(g.View, safety.JudgeHashes(g.View))
	})
}
