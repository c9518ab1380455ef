package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// Identity is who the provider is to etcd. A Username goes before the certificate.
type Identity struct {
	Username, Password string
	// PreviousPassword is tried when Password is rejected.
	PreviousPassword string
	CommonName       string
}

func (i Identity) user() string { return cmp.Or(i.Username, i.CommonName) }

// logins keeps a token for each endpoint, since checking a password is slow by design.
type logins struct {
	identity Identity
	mu       sync.Mutex
	tokens   map[cluster.Endpoint]*token
}

type token struct {
	mu sync.Mutex
	// text is empty while auth is not enabled.
	text string
	// serial counts the logins, so that requests which fail together share the next.
	serial int
}

// as runs requests as the provider's user. It logs in again if the token has expired, or auth has been enabled since.
func (l *logins) as(ctx context.Context, caller etcdapi.Caller, requests func(etcdapi.Caller) error) (err error) {
	serial := 0
	for range 2 {
		if caller.Token, serial, err = l.token(ctx, caller, serial); err != nil {
			return err
		}
		err = requests(caller)
		tokenless := l.identity.Username != "" && caller.Token == ""
		if retry := errors.Is(err, etcdapi.ErrStaleToken) || tokenless && rejectsCaller(err); !retry {
			break
		}
	}
	switch {
	case errors.Is(err, etcdapi.ErrStaleToken): // every change of a user or role outdates the requests under way
		return cluster.Transient(err)
	case errors.Is(err, etcdapi.ErrDenied):
		return fmt.Errorf("%w to %q, the user that the provider acts as", err, l.identity.user())
	case errors.Is(err, etcdapi.ErrNoSuchUser):
		return fmt.Errorf("the provider acts as %q, and %w", l.identity.user(), err)
	}
	return err
}

func rejectsCaller(err error) bool {
	return errors.Is(err, etcdapi.ErrAnonymous) || errors.Is(err, etcdapi.ErrDenied) ||
		errors.Is(err, etcdapi.ErrNoSuchUser)
}

// token returns one that is newer than the login with the given serial.
func (l *logins) token(ctx context.Context, caller etcdapi.Caller, after int) (string, int, error) {
	if l.identity.Username == "" {
		return "", 0, nil
	}
	l.mu.Lock()
	t := cmp.Or(l.tokens[caller.At], &token{})
	l.tokens[caller.At] = t
	l.mu.Unlock()

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.serial <= after {
		text, err := l.identity.logIn(ctx, caller)
		if err != nil {
			return "", 0, err
		}
		t.text, t.serial = text, t.serial+1
	}
	return t.text, t.serial, nil
}

func (i Identity) logIn(ctx context.Context, caller etcdapi.Caller) (string, error) {
	text, err := caller.Login(ctx, i.Username, i.Password)
	if errors.Is(err, etcdapi.ErrLoginFailed) && i.PreviousPassword != "" {
		text, err = caller.Login(ctx, i.Username, i.PreviousPassword)
	}
	if err != nil && !errors.Is(err, etcdapi.ErrAuthOff) {
		return "", fmt.Errorf("logging in as %q: %w", i.Username, err)
	}
	return text, nil
}

// forget makes the next requests log in.
func (l *logins) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.tokens)
}
