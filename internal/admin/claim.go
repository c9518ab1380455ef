package admin

import "github.com/quorumkeep/terraform-provider-etcd/internal/cluster"

// Claim says in which cluster a resource last saw its object.
// The zero Claim is that of a new resource, which owns nothing.
type Claim struct {
	// UID is empty for a cluster that is known by its endpoints.
	UID       string
	ClusterID cluster.ID
	// Importing claims whatever has the name.
	Importing bool
}

// kinship is how the cluster that answers relates to a claim.
type kinship int

const (
	unrelated kinship = iota
	// uncertain endpoints answer with a new ID, as they do both after a restore and when they lead elsewhere.
	uncertain
	restored
	same
)

func (m member) kinship(claim Claim) kinship {
	switch {
	case claim.Importing || claim.ClusterID == m.ClusterID:
		return same
	case claim.ClusterID == 0 || claim.UID != m.uid:
		return unrelated
	case m.uid != "":
		return restored
	}
	return uncertain
}

// owns judges a user, a role or the auth setting. etcd records no origin of those, and two clusters that
// come from one configuration have the same, so nothing counts but which cluster it is.
func (m member) owns(claim Claim) bool { return m.kinship(claim) >= restored }

// checkShared is for what every resource may take over: root and the auth setting. Another cluster's has yet to be.
func (m member) checkShared(claim Claim) error {
	if !m.owns(claim) {
		return ErrAbsent
	}
	return nil
}
