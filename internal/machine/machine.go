// Package machine runs shell scripts on, and opens connections from, one
// machine: this one, or another over SSH. It owns SSH credentials, host key
// checks and becoming root, and knows nothing about etcd.
package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/quorumkeep/terraform-provider-etcd/internal/machine/sshkey"
)

// Machine is where scripts run. It is safe for concurrent use.
type Machine interface {
	// Run returns when the command exits, with its output unless Command.Stdout
	// takes it. A non-zero exit gives an *ExitError; after any other error the
	// command may or may not have run. Cancelling ctx closes the command's
	// streams and returns, but does not kill the command.
	Run(ctx context.Context, command Command) ([]byte, error)
	// Dial connects to a TCP host:port as the machine sees it.
	Dial(ctx context.Context, address string) (net.Conn, error)
	Close() error
}

// Command is a script with its arguments and streams.
type Command struct {
	// Script is POSIX sh. It runs as root over SSH and as the current user
	// locally, in /, with umask 022, LC_ALL=C and the system directories on PATH.
	Script string
	// Args become $1 and up, never shell syntax. The machine's process list
	// shows them, so secrets belong in Stdin.
	Args []string
	// Stdin is streamed, and one Read may still be pending when Run returns. To
	// the script an interrupted stream looks like a finished one, so it must
	// check a size or checksum before it relies on what it read.
	Stdin io.Reader
	// Stdout, if set, receives the output as it is produced.
	Stdout io.Writer
	// Tidy promises that the script leaves no process behind that writes to its streams,
	// so that it can share an SSH session with later ones.
	Tidy bool
}

// ExitError reports a command that ran and failed.
type ExitError struct {
	// Status is 128 plus the signal's number if a signal ended the command.
	Status int
	// Stderr is the end of the error output, without surrounding white space.
	Stderr string
}

func (e *ExitError) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return fmt.Sprintf("exit status %d: %s", e.Status, e.Stderr)
}

// Causes that callers tell apart with errors.Is.
var (
	ErrHostKeyMismatch    = sshkey.ErrHostKeyMismatch
	ErrAuthentication     = errors.New("authentication failed")
	ErrNoRoot             = errors.New("cannot become root")
	ErrForwardingDisabled = errors.New("the SSH server prohibits TCP forwarding")
)
