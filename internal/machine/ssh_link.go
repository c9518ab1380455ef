package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// Silence is counted in ticks rather than read from the clock, so a process
// that was suspended does not wake up and drop every connection.
const (
	keepAliveTick   = time.Second
	ticksUntilProbe = 2
	ticksUntilDead  = 9
)

// watchedConn notes signs of life. Any byte counts, since the answer to a
// keep-alive may queue behind a large transfer.
type watchedConn struct {
	net.Conn
	silentTicks atomic.Int32
	failed      atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.silentTicks.Store(0)
	if err != nil {
		c.failed.Store(true)
	}
	return n, err
}

// link is one authenticated SSH connection.
type link struct {
	client *ssh.Client
	conn   *watchedConn
	ended  chan struct{}
}

func newLink(client *ssh.Client, conn *watchedConn) *link {
	l := &link{client: client, conn: conn, ended: make(chan struct{})}
	go func() {
		_ = client.Wait()
		conn.failed.Store(true)
		close(l.ended)
		l.close()
	}()
	go l.keepAlive()
	return l
}

func (l *link) keepAlive() {
	ticker := time.NewTicker(keepAliveTick)
	defer ticker.Stop()
	for {
		select {
		case <-l.ended:
			return
		case <-ticker.C:
		}
		switch l.conn.silentTicks.Add(1) {
		case ticksUntilProbe:
			go l.client.SendRequest("keepalive@openssh.com", true, nil) //nolint:errcheck // Any answer is heard by watchedConn.
		case ticksUntilDead:
			l.close()
		}
	}
}

func (l *link) broken() bool { return l.conn.failed.Load() }

func (l *link) close() {
	l.conn.failed.Store(true)
	_ = l.conn.Close()
}

// open opens a channel, and gives up when ctx ends, which the library cannot.
func (l *link) open(ctx context.Context, kind string, payload []byte) (ssh.Channel, error) {
	type result struct {
		channel ssh.Channel
		err     error
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	results := make(chan result)
	go func() {
		channel, requests, err := l.client.OpenChannel(kind, payload)
		if err == nil {
			go ssh.DiscardRequests(requests)
		} else if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			l.close()
			err = fmt.Errorf("the connection was lost: %w", err)
		}
		select {
		case results <- result{channel, err}:
		case <-ctx.Done():
			if err == nil {
				_ = channel.Close()
			}
		}
	}()
	select {
	case r := <-results:
		return r.channel, r.err
	case <-l.ended:
		return nil, errors.New("the connection was lost")
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// forward connects to address from the server.
func (l *link) forward(ctx context.Context, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port number", portText)
	}
	channel, err := l.open(ctx, "direct-tcpip", ssh.Marshal(struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}{host, uint32(port), "127.0.0.1", 0}))
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		if refusal.Reason == ssh.Prohibited || refusal.Reason == ssh.UnknownChannelType {
			return nil, ErrForwardingDisabled
		}
		return nil, errors.New(refusal.Message)
	}
	if err != nil {
		return nil, err
	}
	return bridge(channel, channel, func() { _ = channel.Close() }), nil
}
