package machine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// loginAsAnother is what the forced command says that cloud images give to root's key. It then sleeps, and exits.
var loginAsAnother = regexp.MustCompile(`(?i)please log ?in as .* rather than .*[.\n]`)

var errOtherUser = errors.New("set user in the ssh block to the one that it names")

// noise is what a login prints before the command starts.
type noise struct {
	tail
	// abort ends the command.
	abort context.CancelCauseFunc
}

func (n *noise) Write(p []byte) (int, error) {
	written, err := n.tail.Write(p)
	if said := loginAsAnother.FindString(n.String() + "\n"); said != "" && strings.Contains(string(p), "\n") {
		n.abort(permanentError{fmt.Errorf("the machine runs no command for this user, and says: %s\nTo go on, %w",
			strings.TrimSpace(said), errOtherUser)})
	}
	return written, err
}

// cutShortError ends a command that did not finish in time, or was aborted. It keeps what the login had said by then.
type cutShortError struct {
	error
	said string
}

func (e *cutShortError) Unwrap() error { return e.error }
