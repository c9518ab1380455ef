// Package quorum owns the arithmetic of majorities. Only cluster and safety may import it,
// so no other package can decide for itself whether a quorum is at risk.
package quorum

// Majority is how many of the voters make a quorum.
func Majority(voters int) int { return voters/2 + 1 }

// Tally counts a cluster's voters.
type Tally struct{ Voters, Serving int }

// Tolerated is how many more voters may fail. It is negative without a quorum.
func (t Tally) Tolerated() int { return t.Serving - Majority(t.Voters) }

// HasMajority reports that the voters which serve make a quorum.
func (t Tally) HasMajority() bool { return t.Tolerated() >= 0 }

// AllServe reports that no voter is down.
func (t Tally) AllServe() bool { return t.Serving == t.Voters }
