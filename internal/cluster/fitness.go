package cluster

import (
	"errors"
	"strconv"
	"time"
)

// Fitness is what a machine shows of the two things that most often ruin a member.
type Fitness struct {
	// ClockAhead is by how much its clock is ahead of the one that Terraform runs by. It is negative if it is behind.
	ClockAhead time.Duration
	// SyncedWrite is how long a small write takes to reach the disk of the member's folder.
	SyncedWrite time.Duration
}

// HeartbeatFlag is in milliseconds.
const HeartbeatFlag = "heartbeat-interval"

// Heartbeat is the time between a leader's heartbeats.
func (f Flags) Heartbeat() time.Duration {
	const etcdsDefault = 100
	milliseconds, err := strconv.Atoi(f[HeartbeatFlag])
	if err != nil {
		milliseconds = etcdsDefault
	}
	return time.Duration(milliseconds) * time.Millisecond
}

// ErrNothingListens marks a connection that was refused, and so got through to the machine.
var ErrNothingListens = errors.New("nothing listens there")
