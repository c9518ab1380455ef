package lock

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

const (
	// lockExpiry is how long a host keeps a lock without a heartbeat. A closed connection ends it at once.
	lockExpiry    = 30 * time.Second
	lockHeartbeat = 5 * time.Second
	// lockMargin is the least time for which a lock that counts as held will last, so that a step has time to begin.
	lockMargin = 15 * time.Second
)

// sessionLock is held by a script on the machine, for as long as it hears from us.
type sessionLock struct {
	beats *io.PipeWriter
	// confirmed is when the last heartbeat that the machine answered was sent.
	confirmed atomic.Pointer[time.Time]
	// step holds a note that the next heartbeat is to carry.
	step   chan string
	ended  chan struct{}
	hangUp context.CancelFunc
}

// Remote takes the lock through a script on the host's machine, or returns a *cluster.LockedError.
func Remote(ctx context.Context, m machine.Machine, h cluster.Host, holder string) (cluster.Lock, error) {
	// The session outlives an interrupt, because undoing a step needs the lock too.
	session, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, hangUp)()
	command := scripts.Command(h, scripts.Text("lock"), path(h), holder, strconv.Itoa(int(lockExpiry.Seconds())))
	input, beats := io.Pipe()
	replies, output := io.Pipe()
	command.Stdin, command.Stdout = input, output
	lock := &sessionLock{beats: beats, step: make(chan string, 1), ended: make(chan struct{}), hangUp: hangUp}
	asked := time.Now()
	go func() {
		_, err := m.Run(session, command)
		close(lock.ended)
		_ = input.Close()
		_ = output.CloseWithError(cmp.Or(scripts.Plainly(err), cluster.Transient(errors.New("the lock's session ended"))))
	}()
	lines := bufio.NewReader(replies)
	reply, err := lines.ReadString('\n')
	if other, busy := strings.CutPrefix(reply, "busy"); busy || err != nil {
		_ = replies.Close()
		lock.Release()
		return nil, cmp.Or(err, heldBy(h, other))
	}
	lock.confirmed.Store(&asked)
	go lock.beat(lines)
	return lock, nil
}

func (l *sessionLock) beat(replies *bufio.Reader) {
	ticker := time.NewTicker(lockHeartbeat)
	defer ticker.Stop()
	for {
		// The script reads one line at a time, so each has to be answered before the next is sent.
		line := "beat"
		select {
		case <-l.ended:
			return
		case <-ticker.C:
		case line = <-l.step:
		}
		sent := time.Now()
		if _, err := io.WriteString(l.beats, line+"\n"); err != nil {
			return
		}
		if _, err := replies.ReadString('\n'); err != nil {
			return
		}
		l.confirmed.Store(&sent)
	}
}

func (l *sessionLock) Note(step string) {
	select {
	case <-l.step: // the step before ended too soon to be recorded
	default:
	}
	l.step <- strings.ReplaceAll(step, "\n", " ")
}

func (l *sessionLock) Held() bool {
	select {
	case <-l.ended:
		return false
	default:
		// Round(0) compares wall clocks, which go on while a laptop sleeps.
		confirmed := *l.confirmed.Load()
		return max(time.Since(confirmed), time.Since(confirmed.Round(0))) < lockExpiry-lockMargin
	}
}

func (l *sessionLock) Release() {
	defer l.hangUp()
	_ = l.beats.Close()
	select {
	case <-l.ended:
	case <-time.After(2 * time.Second):
	}
}
