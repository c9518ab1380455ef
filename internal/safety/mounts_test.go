package safety_test

import (
	"fmt"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

// In beneathMount, the data of b was on the mount /data, which is not mounted now.
const beneathMount = "state; b: was-mount=/data mount=/ "

func TestMissingMount(t *testing.T) {
	cases{
		{"no mount is known", "but b stopped", "[]"},
		{"a declared mount is missing", "but b stopped; b: fstab=/data", "[/data] is declared"},
		{"the member's data was on a mount", beneathMount + "stopped", "[/data] had the member's data"},
		{"the declared mount is named first", beneathMount + "stopped fstab=/mnt", "[/mnt] is declared"},
		{"the mount is there", "but b stopped; b: was-mount=/data mount=/data", "[]"},
		{"the user has given it up, and the member is current", beneathMount + "answers", "[]"},
		{"the member serves an older copy", beneathMount + "answers revision=8", "[/data]"},
		{"its revision is of another history", beneathMount + "answers revision=8 answers-other-id", "[]"},
		{"it is only catching up", beneathMount + "answers revision=8 answers-alone", "[]"},
		{"no peer keeps a sole member current", "have b; state; b: was-mount=/data mount=/ answers", "[/data]"},
		{"a sole member never had the declared mount", "have b; b: fstab=/data answers", "[]"},
	}.outcomes(t, func(g given) string {
		point, evidence := safety.MissingMount(g.Observed, g.node.HostStatus, g.LastSeen)
		return fmt.Sprintf("[%s] %s", point, evidence)
	})
}

func TestServesInPlace(t *testing.T) {
	cases{
		{"etcd lists it as serving", "", yes},
		{"only its own answer says so", "b: answers; cluster: no-members", yes},
		{"it is stopped", "but b stopped", no},
		{"it has no quorum", "b: silent", no},
		{"it serves from files that are not in the folder", "but b wiped-live", no},
		{"the folder has no marker", "but b unmarked", no},
		{"the folder is another cluster's", "b: foreign", no},
	}.answers(t, func(g given) bool { return safety.ServesInPlace(g.Observed, g.node.HostStatus) })
}

func TestCheckMountsBeforeWriting(t *testing.T) {
	cases{
		{"a host that is merely down waits until the others are started", "but b no-mount", allowed},
		{"a founding would write beneath the mount",
			"but b no-mount; cluster: founding", "out-of-history|/data is not mounted|!older copy"},
		{"so would a restore", "but b no-mount; want a b c restore=file.db", "out-of-history"},
		{"so would a new member", "but b no-mount; b: new", "out-of-history"},
		{"the mount explains a dispute", "but b no-mount; cluster: state-has-other-id state-epoch=1", "out-of-history"},
		{"the member serves from beneath it", "b: missing-mount", "out-of-history|older copy"},
	}.refusals(t, ofCluster(safety.CheckMountsBeforeWriting))
}

func TestCheckMounts(t *testing.T) {
	cases{
		{"all are there", "", allowed},
		{"the apply would succeed without the mount", "but b no-mount", "out-of-history"},
		{"maintenance may be for that disk", "but b no-mount; want a b c maintenance=b", allowed},
		{"the host is being replaced", "but b no-mount; want a b' c", allowed},
		{"the machine is gone", "but b no-mount gone", allowed},
	}.refusals(t, ofCluster(safety.CheckMounts))
}
