package cluster

import (
	"cmp"
	"errors"
	"fmt"
)

// Endpoint is where to reach etcd's API, and from which host.
type Endpoint struct {
	Address string
	// Socket, unless it is empty, is what the member's own machine connects to in the place of Address.
	Socket string
	// Via is the zero Host for a direct connection.
	Via Host
}

// FromItsMachine is the address and port to connect to on Via, or on the member's own machine.
func (e Endpoint) FromItsMachine() string { return cmp.Or(e.Socket, e.Address) }

// Probe is one member's answer.
type Probe struct {
	ClusterID, MemberID, Leader ID
	Version                     Version
	Storage                     Minor
	Learner                     bool
	Committed, Applied          uint64
	// Term and Revision are those of the linearizable read, if there was one.
	Term     uint64
	Revision int64
	Alarms   []string
	Space    Space
	// Unreadable says why a voter gave no linearizable read.
	Unreadable string
	// TookPassword is set if the member did not know the caller by its certificate.
	TookPassword bool
	// Members is a voter's list, current if the read succeeded. Only what etcd lists is filled in.
	Members []Member
	// ClusterVersion and Downgrade come from the leader only.
	ClusterVersion, Downgrade Minor
	// NoClusterVersion is why the leader did not give those. They are asked for over HTTP, and all else over gRPC.
	NoClusterVersion error
}

// IsInQuorum reports a voter that gave a linearizable read.
func (p Probe) IsInQuorum() bool { return !p.Learner && p.Unreadable == "" }

// Log is the end of a member's log.
type Log struct {
	Tail string
	// BlamesHost is set when it shows a fault that new data would not cure, such as a full disk or a port in use.
	BlamesHost bool
}

// ErrTransient marks a failure after which the right thing is to observe again: the request may have
// taken effect, or may succeed in a moment.
var ErrTransient = errors.New("transient failure")

// ErrVotersTooNew is etcd's refusal to change the membership before enough voters have been connected for 5 seconds.
var ErrVotersTooNew = errors.New("etcdserver: unhealthy cluster")

// ErrClientPortBlocked marks a client port that cannot be asked, which says nothing about the member behind it.
var ErrClientPortBlocked = errors.New("sshd forbids forwarding, and the client port cannot be reached directly")

type transientError struct{ error }

func (e transientError) Unwrap() []error { return []error{e.error, ErrTransient} }

// Transient marks an error with ErrTransient, and keeps its text.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

// Lock is a host's lock, held until it is released or the host stops hearing from us.
type Lock interface {
	Held() bool
	// Note records on the host what the holder is doing. It does not wait, and may be lost.
	Note(step string)
	Release()
}

// LockedError reports a lock that someone else holds.
type LockedError struct{ Address, Holder string }

func (e *LockedError) Error() string {
	return fmt.Sprintf("the lock on %s is held by %s", e.Address, e.Holder)
}
