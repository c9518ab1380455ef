package safety_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

const restoredByHand = allStopped + "logs a=0x/other b=0x/other c=0x/other; "

// findDispute prints a dispute on one line, without the details of the hosts that it lists.
func findDispute(g given) string {
	dispute := safety.FindDispute(g.View)
	if dispute == nil {
		return describe(safety.CheckOneHistory(g.View))
	}
	text := hostDetails.ReplaceAllString(describe(safety.CheckOneHistory(g.View)), " $1")
	return strings.ReplaceAll(text, "\n", " ") + " acceptable=" + names(dispute.Acceptable)
}

var hostDetails = regexp.MustCompile(`\n\W*"(\w)".*`)

func TestDisputeAmongLogs(t *testing.T) {
	cases{
		{"a healthy cluster", "", allowed},
		{"a founding holds no data yet", twoHistories + "cluster: founding", allowed},
		{"an adoption has no voter of its own yet", inPlace + "cluster: no-members", allowed},
		{"a minority that went back can rejoin", allStopped + "logs a=0xy b=0x/alone c=0xy", allowed},
		{"a voter that is out of reach may come back to make the quorum",
			allStopped + "logs a=0xy b=0x/alone; c: unreachable", allowed},
		{"so can a majority, if the others serve",
			"have a b c; but b,c stopped; logs a=0xy b=0x c=0x; a: serving", allowed},
		{"a majority that went back would serve the past",
			rolledBack, "out-of-history|gone back in time|is on: a These|holds: b c The|acceptable=[]|!BOTH SIDES"},
		{"a stale copy of a sound member counts for nothing",
			"have b; but b stopped; logs b=012345678; state; b: copied log-end=2", allowed},
		{"a blank folder is no sound copy",
			"have b; but b stopped; logs b=012345678; state; b: copied log-end=2; b/other: no-data", "out-of-history"},
		{"a member serves the past", "logs a=0xy b=0x c=0xy; b: answers", "gone back in time|!BOTH SIDES"},
		{"only the newer side serves", twoHistories + "a: answers", "two histories|!BOTH SIDES"},
		{"either side's writes would be lost",
			twoHistories, `two histories|One side: a c The other side: b|member = "a" # or "b"`},
		{"both sides take writes", twoHistories + "a,b: answers", `BOTH SIDES TAKE WRITES|such as "b"`},
		{"a side with unseen writes is the other side",
			"logs a=0xy b=0x; b: answers; a: compacted-past=b", "One side: a The other side: b The"},
		{"a side that is not behind but has writes of its own",
			allStopped + "logs a=0xy b=0xy; a: lacks-writes-of=b; b: lacks-writes-of=a",
			"One side: a The other side: b The"},
		{"the quorum's followers share its newer log",
			"logs a=0xy b=0xz; a: for-quorum; a,c: answers", "One side: a c The other side: b The"},
		{"the quorum's followers share its older log",
			"logs a=0xy b=0xz; b: for-quorum; b,c: answers; a: marker-epoch=1", "One side: a The other side: b c The"},
		{"a log of another cluster is on neither side",
			"have a b c d e; logs a=0xy b=0xz c=0x/other; c: answers marker-has-other-id",
			"One side: a The other side: b The"},
	}.outcomes(t, findDispute)
}

func TestDisputeWithState(t *testing.T) {
	cases{
		{"the members are where the state saw them", "state; a,b,c: answers", allowed},
		{"the revision has fallen",
			"state; a,b,c: answers revision=8", "gone back in time|3 voters, at revision 9|acceptable=[a, b, c]"},
		{"the term has fallen", "state; a,b,c: answers term=0", "gone back in time"},
		{"one corrupt member does not accuse the rest", "state; a,b,c: answers; b: revision=8 term=0", allowed},
		{"a member without a quorum may lag", "state; a,b,c: answers revision=8 answers-alone", allowed},
		{"another cluster's answer does not excuse ours",
			"state; a,b,c: answers; a,b: revision=8; c: answers-other-id", "gone back in time"},
		{"a majority has forgotten a voter",
			"a,b: answers; cluster: state-has-another-voter state-epoch=2", "gone back in time|4 voters. These"},
		{"hosts out of sight may have the newer roster",
			"a: answers; cluster: state-has-another-voter state-epoch=2", allowed},
		{"stopped members lack what the state has seen",
			allStopped + "logs a=0x b=0x c=0x; state", "gone back in time"},
		{"the hosts are from before a restore",
			"cluster: state-has-other-id state-epoch=1", "after a restore|acceptable=[a, b, c]"},
		{"the state is from before a restore",
			"state; a,b,c: answers revision=8; cluster: state-has-other-id", allowed},
		{"a newer roster may be on a host out of sight", "cluster: state-epoch=1", allowed},
		{"no data is left to dispute", "but a,b,c wiped; cluster: state-has-other-id state-epoch=1", allowed},
	}.outcomes(t, findDispute)
}

func TestDisputeOverARestoreByHand(t *testing.T) {
	cases{
		{"the restored data would be set aside unasked",
			restoredByHand, "restored by hand|put their earlier data folders back|acceptable=[a, b, c]"},
		{"the cluster can do without one such member", "but b stopped; logs b=0x/other", allowed},
		{"one member has the earlier data",
			allStopped + "logs a=0x b=0x/other c=0x/other", `"survivor" and member = "a"|acceptable=[b, c]`},
		{"they were restored with different flags",
			restoredByHand + "c: log-cluster=7", "not one cluster|acceptable=[]"},
		{"it serves beside the cluster", "logs b=0x/other; b: answers", "restored by hand|BOTH SIDES|acceptable=[]"},
		{"the provider's own restore has put it there",
			"have b; but b stopped; logs b=0x/other; b: seeded; cluster: restoring", allowed},
		{"the marker went back with the data", restoredByHand + "a,b,c: marker-has-other-id", allowed},
		{"the marker is from the founding", restoredByHand + "a,b,c: marker-cluster=0", allowed},
		{"no marker explains the data", restoredByHand + "a,b,c: no-marker", "restored by hand"},
		{"the cluster's own data needs no marker", "logs b=0x; b: answers no-marker", allowed},
		{"the data from before a restore is back",
			restoredByHand + "cluster: former-id", `from before a restore|"hosts"|acceptable=[a, b, c]`},
		{"only some of it is from before the restore",
			restoredByHand + "cluster: former-id; c: log-cluster=7", "not one cluster"},
		{"one member has the newer data",
			allStopped + "logs b=0x/other c=0x/other; cluster: former-id", `newest data is on: a|member = "a"`},
		{"it cannot be accepted beside a quorum",
			"logs b=0x/other; b: answers; cluster: former-id", "from before a restore|acceptable=[]"},
	}.outcomes(t, findDispute)
}
