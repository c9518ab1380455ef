package snapshot

import "github.com/quorumkeep/terraform-provider-etcd/internal/lists"

// PastOf gathers what manifests remember of a cluster, which is all there is once its hosts and its state are lost.
// A cluster that is created again has a new UID but the same clients, so it goes by the name.
func PastOf(name string, snapshots []Snapshot) (past Lineage) {
	for _, s := range snapshots {
		m := s.Manifest
		if m == nil || m.ClusterName != name {
			continue
		}
		past.HighestRevision = max(past.HighestRevision, m.Plain.Revision)
		if m.Lineage != nil {
			past.HighestRevision = max(past.HighestRevision, m.Lineage.HighestRevision)
			past.Restores = append(past.Restores, lists.Without(m.Lineage.Restores, past.Restores)...)
		}
	}
	return past
}
