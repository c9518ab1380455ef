package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
)

// pool holds the connections to one machine: one as a rule, more where
// MaxSessions is low, and a new one when they break.
type pool struct {
	route *route
	// connecting admits one login at a time, to stay under MaxStartups.
	connecting chan struct{}

	mu     sync.Mutex
	links  []*link
	closed bool
	// failures counts failed logins, so that those who queued behind one share its error.
	failures    int
	lastFailure error
}

func newPool(r *route) *pool { return &pool{route: r, connecting: make(chan struct{}, 1)} }

// use calls try on each connection, and then on a new one, until try reports
// that it is done. try must start nothing that cannot be repeated.
func (p *pool) use(ctx context.Context, try func(*link) (done bool, err error)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	tryAll := func(links []*link) (bool, error) {
		for _, l := range links {
			if done, err := try(l); done || ctx.Err() != nil {
				return true, err
			}
		}
		return false, nil
	}
	tried, failuresBefore, _ := p.snapshot()
	if done, err := tryAll(tried); done {
		return err
	}

	select {
	case p.connecting <- struct{}{}:
		defer func() { <-p.connecting }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	links, failures, lastFailure := p.snapshot()
	if done, err := tryAll(links); done {
		return err
	}
	if p.isClosed() {
		return net.ErrClosed
	}
	if failures != failuresBefore {
		return lastFailure
	}
	l, err := p.route.connect(ctx)
	if err != nil {
		if ctx.Err() == nil {
			p.fail(err)
		}
		return err
	}
	// Nobody else sees the connection yet, so a refusal here is final.
	done, err := try(l)
	if !done {
		l.close()
	} else if !p.add(l) {
		return net.ErrClosed
	}
	return err
}

func (p *pool) snapshot() (links []*link, failures int, lastFailure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = slices.DeleteFunc(p.links, (*link).broken)
	return slices.Clone(p.links), p.failures, p.lastFailure
}

func (p *pool) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures++
	p.lastFailure = err
}

func (p *pool) add(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		l.close()
		return false
	}
	p.links = append(p.links, l)
	return true
}

func (p *pool) isClosed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, l := range p.links {
		l.close()
	}
	p.links = nil
}

func (p *pool) session(ctx context.Context) (channel ssh.Channel, err error) {
	err = p.use(ctx, func(l *link) (bool, error) {
		channel, err = l.open(ctx, "session", nil)
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
			return false, fmt.Errorf("the server allows no session; check MaxSessions in its sshd_config: %w", err)
		}
		return err == nil, err
	})
	return channel, err
}

func (p *pool) forward(ctx context.Context, address string) (conn net.Conn, err error) {
	err = p.use(ctx, func(l *link) (bool, error) {
		ctx, cancel := p.route.bound(ctx)
		defer cancel()
		conn, err = l.forward(ctx, address)
		return err == nil || !l.broken(), err
	})
	return conn, err
}

func (p *pool) connected() bool {
	links, _, _ := p.snapshot()
	return len(links) > 0
}
