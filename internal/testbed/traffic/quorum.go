package traffic

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

// A slow machine and an outage both delay writes, so the length of a delay proves nothing. Ports tell them apart:
// the kernel accepts a connection for a member that is starved of CPU, and does not for one that has been stopped.
// The clock decides only when to look.
const (
	// stall is how long the writer goes without an acknowledgement before the members are looked at.
	stall     = 400 * time.Millisecond
	lookEvery = 100 * time.Millisecond
	lookLimit = time.Second
	// smallestTolerant is the fewest voters that keep a quorum while one of them restarts.
	smallestTolerant = 3
)

// Outage is a moment at which too few voters were running to make a quorum.
type Outage struct {
	At     time.Time
	Voters int
	// Down names the voters that were not running.
	Down []string
}

func (o Outage) String() string {
	return fmt.Sprintf("at %s, %q of %d voters were down", o.At.Format("15:04:05.000"), o.Down, o.Voters)
}

// membership is etcd's member list.
type membership []*pb.Member

func (ms membership) voters() membership {
	return slices.DeleteFunc(slices.Clone(ms), (*pb.Member).GetIsLearner)
}

func (ms membership) has(id uint64) bool {
	return slices.ContainsFunc(ms, func(m *pb.Member) bool { return m.ID == id })
}

// down returns the members that listen on none of their ports.
func (ms membership) down(ctx context.Context) membership {
	down := slices.Clone(ms)
	var dialling sync.WaitGroup
	for i, m := range ms {
		dialling.Go(func() {
			if slices.ContainsFunc(slices.Concat(m.PeerURLs, m.ClientURLs), func(at string) bool { return mayListen(ctx, at) }) {
				down[i] = nil
			}
		})
	}
	dialling.Wait()
	return slices.DeleteFunc(down, func(m *pb.Member) bool { return m == nil })
}

// mayListen gives the benefit of the doubt to an address that cannot be dialled at all.
func mayListen(ctx context.Context, at string) bool {
	parsed, err := url.Parse(at)
	if err != nil {
		return true
	}
	conn, err := (&net.Dialer{Timeout: lookLimit}).DialContext(ctx, "tcp", parsed.Host)
	if err == nil {
		_ = conn.Close() // Nothing was sent.
		return true
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	return unresolved || ctx.Err() != nil
}

// opinion is what one running member holds true. It needs no quorum to say so.
type opinion struct {
	members membership
	leader  uint64
}

// opinions asks each of the members, and leaves out those that do not answer.
func (c Cluster) opinions(ctx context.Context, members membership) []opinion {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	answers := make([]opinion, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		l, err := newLink(c.At(m.ClientURLs...))
		if err != nil {
			continue // It has never started, so it has no client URL.
		}
		asking.Go(func() {
			defer l.close()
			_ = l.attempt(ctx, answers[i].ask) // A failure leaves the answer empty.
		})
	}
	asking.Wait()
	return slices.DeleteFunc(answers, func(o opinion) bool { return o.members == nil })
}

func (o *opinion) ask(ctx context.Context, conn *grpc.ClientConn) error {
	list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return err
	}
	o.members = list.Members
	status, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
	o.leader = status.GetLeader()
	return err
}

// finding is what one look at the members proves.
type finding struct {
	outage *Outage
	// leaderDown is set if a quorum runs, but still follows a member that does not.
	leaderDown bool
}

// look finds out whether the members are to blame for a stalled write. In doubt it finds nothing.
func (c Cluster) look(ctx context.Context, known membership) finding {
	down := known.down(ctx)
	if len(down) == 0 {
		return finding{}
	}
	// The known list may be out of date, so those who run have the last word on who votes.
	opinions := []opinion{{members: known}}
	if up := slices.DeleteFunc(slices.Clone(known), func(m *pb.Member) bool { return down.has(m.ID) }); len(up) > 0 {
		opinions = c.opinions(ctx, up)
	}
	if len(opinions) == 0 {
		return finding{}
	}
	// Members that are down in both rounds were down together, and not one after the other.
	down = down.down(ctx)
	found := opinions[0].judge(down)
	for _, other := range opinions[1:] {
		second := other.judge(down)
		if second.outage == nil {
			found.outage = nil
		}
		found.leaderDown = found.leaderDown && second.leaderDown
	}
	return found
}

func (o opinion) judge(down membership) finding {
	voters := o.members.voters()
	outage := Outage{At: time.Now(), Voters: len(voters)}
	for _, m := range voters {
		if down.has(m.ID) {
			outage.Down = append(outage.Down, m.Name)
		}
	}
	if running := len(voters) - len(outage.Down); running <= len(voters)/2 {
		return finding{outage: &outage}
	}
	return finding{leaderDown: down.has(o.leader)}
}

// witness looks at the members whenever the writer stalls, and reports each kind of finding once for a stall.
func (w *Writer) witness(ctx context.Context, c Cluster) {
	// Stalls are told apart by the number of writes before them.
	var lastOutage, lastLeaderDown int
	for pause(ctx, lookEvery) {
		w.mu.Lock()
		known, writes, stalled := w.members, w.report.Acknowledged, time.Since(w.lastAck) > stall
		w.mu.Unlock()
		if !stalled || writes == lastOutage {
			continue
		}
		found := c.look(ctx, known)
		w.mu.Lock()
		switch {
		case found.outage != nil && found.outage.Voters < smallestTolerant:
			lastOutage = writes
			w.report.Pauses++
		case found.outage != nil:
			lastOutage = writes
			w.report.Outages = append(w.report.Outages, *found.outage)
		case found.leaderDown && writes != lastLeaderDown:
			lastLeaderDown = writes
			w.report.LeadersLost++
		}
		w.mu.Unlock()
	}
}
