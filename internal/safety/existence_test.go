package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

func TestCheckClusterExists(t *testing.T) {
	cases{
		{"it runs", "", allowed},
		{"an unreadable marker would pass for a lost member", "but b newer-marker", "occupied: cannot tell what"},
		{"an unreadable marker on a new host is another rule's business",
			"want a b c d; d: has-data obstacle", allowed},
		{"a half-destroyed cluster would be revived", "cluster: destroyed creates", "missing|has been destroyed"},
		{"an empty cluster would take the place of the lost one", "but a,b,c blank", "missing: no host holds"},
		{"a create", "but a,b,c blank; cluster: creates", allowed},
		{"a restore", "but a,b,c blank; want a b c restore=file.db", allowed},
		{"a restore that has installed its data", "cluster: founding restoring; a: seeded", allowed},
		{"an unreadable marker may hold the only roster",
			"but a,b,c blank; b: has-data obstacle", "occupied: cannot tell what"},
		{"a cluster out of reach would be reported as lost", "but a,b,c dead", "unreachable: no host that knows"},
		{"so would one whose groups cannot be looked up",
			"on group; have a; but a no-aws blank", "unreachable|cannot be looked up"},
		{"so would one whose volumes are left", "on volume; have a; but a terminated", "unreachable|on volumes"},
		{"its volumes are blank", "on volume; have a; but a blank", "missing: no host holds"},
		{"its machines are gone with their disks", "but a,b,c dead gone", "missing: no host holds"},
		{"data without a marker may be the only copy", "but a,b,c stopped unmarked", "occupied|may be the only copy"},
	}.refusals(t, ofCluster(safety.CheckClusterExists))
}
