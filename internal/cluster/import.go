package cluster

import (
	"cmp"
	"encoding/json"
	"time"
)

// Declaration is a resource's arguments at its last successful apply, as the user spelt them. Its hosts keep it
// for an import to start from. The planner never reads it, so one that is stale or missing costs only a diff.
type Declaration struct {
	UID   string `json:"uid"`
	Owner Owner  `json:"owner,omitempty"`
	// Epoch is the roster's, and orders declarations where the clocks of two runners do not.
	Epoch     uint64          `json:"epoch"`
	At        time.Time       `json:"at"`
	Arguments json.RawMessage `json:"arguments"`
}

// Compare orders declarations from old to new.
func (d Declaration) Compare(other Declaration) int {
	return cmp.Or(cmp.Compare(d.Epoch, other.Epoch), d.At.Compare(other.At))
}
