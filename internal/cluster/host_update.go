package cluster

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// HostUpdate is a command to run once on each machine, while its members are stopped.
type HostUpdate struct {
	ID      string `json:"id"`
	Command string `json:"command,omitempty"`
	Reboot  bool   `json:"reboot,omitempty"`
}

// Digest identifies what the update does, without giving the command away.
func (u HostUpdate) Digest() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%t %s", u.Reboot, u.Command)))
}

// UpdateStage is how far a machine has come with a host update.
type UpdateStage string

// The stages, in order. Before the first, a machine has no record of the update.
const (
	// CommandBegun stays if the command fails, or if nobody saw it end.
	CommandBegun UpdateStage = "command-begun"
	AwaitsReboot UpdateStage = "awaits-reboot"
	UpdateDone   UpdateStage = "done"
)

// UpdateRecord is what a machine remembers of one host update.
type UpdateRecord struct {
	ID         string      `json:"id"`
	ClusterUID string      `json:"cluster_uid"`
	Digest     string      `json:"digest"`
	Stage      UpdateStage `json:"stage"`
	// Boot identifies the boot of the machine in which the stage was reached.
	Boot string `json:"boot"`
	// At tells one attempt from another.
	At time.Time `json:"at"`
}

// UpdateHistory is every host update that a machine has begun, the oldest first.
type UpdateHistory struct {
	Updates []UpdateRecord `json:"updates,omitempty"`
}

// longestUpdateHistory keeps the record small. At one update a week, it lasts four years.
const longestUpdateHistory = 200

// concerns goes by the id. Another cluster on the machine may use that id too, and counts if its update is the same.
func (r UpdateRecord) concerns(update HostUpdate, clusterUID string) bool {
	return r.ID == update.ID && (r.ClusterUID == clusterUID || r.Digest == update.Digest())
}

// Of is the zero record if the machine has not begun the update.
func (h UpdateHistory) Of(update HostUpdate, clusterUID string) (latest UpdateRecord) {
	for _, r := range h.Updates {
		if r.concerns(update, clusterUID) && latest.Stage != UpdateDone {
			latest = r
		}
	}
	return latest
}

// With records a stage, in the place of the earlier ones of that update.
func (h UpdateHistory) With(update HostUpdate, r UpdateRecord) UpdateHistory {
	r.ID, r.Digest = update.ID, update.Digest()
	kept := append(lists.Filter(h.Updates, func(old UpdateRecord) bool { return !old.concerns(update, r.ClusterUID) }), r)
	return UpdateHistory{Updates: kept[max(0, len(kept)-longestUpdateHistory):]}
}

// AsOfBoot counts the updates as done that waited for a reboot which has since happened.
func (h UpdateHistory) AsOfBoot(boot string) UpdateHistory {
	return UpdateHistory{Updates: lists.Map(h.Updates, func(r UpdateRecord) UpdateRecord {
		if r.Stage == AwaitsReboot && r.Boot != boot {
			r.Stage = UpdateDone
		}
		return r
	})}
}

// UpdateOutcome is what the agent says of the last host update that this cluster asked for, until the next reboot.
type UpdateOutcome struct {
	// Waiting is why the machine's turn has not come yet.
	Waiting string `json:"waiting,omitempty"`
	Failure string `json:"failure,omitempty"`
}
