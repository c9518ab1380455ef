package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// This file looks for what commonly ruins a member, before the cluster is changed for it.

const (
	// clockTolerance is far beyond what a working time service allows.
	clockTolerance = time.Minute
	// certificateHeadStart is how long before their issue certificates become valid, less a margin.
	certificateHeadStart = 50 * time.Minute
	// diskTries keeps one busy moment from condemning a disk.
	diskTries = 5
)

// checkMachine refuses a machine whose clock is far off, or whose disk is far too slow.
// The others are the hosts of the members that it would work with.
func (r *run) checkMachine(ctx context.Context, t step.Process, others []cluster.Host) error {
	fitness, err := r.Hosts.Measure(ctx, t.Host)
	if err != nil {
		return err
	}
	if !r.clockIsUsable(ctx, fitness.ClockAhead, others) {
		direction := "ahead of"
		if fitness.ClockAhead < 0 {
			direction = "behind"
		}
		return fmt.Errorf("the clock of %s is %s %s that of the machine that runs Terraform. "+
			"Certificates and backups go by it. Synchronise the clocks, for example with chrony, and apply again",
			t.Host.Address, fitness.ClockAhead.Abs().Round(time.Second), direction)
	}
	// A leader that cannot sync its log between two heartbeats is voted out under any load.
	heartbeat := t.Config.Flags.Heartbeat()
	for try := 1; fitness.SyncedWrite > heartbeat; try++ {
		if try == diskTries {
			return fmt.Errorf("the disk of %s on %s takes %s for each fsync, and etcd needs about 10ms. "+
				"Give it a faster disk, or raise the flags %s (now %s) and election-timeout", t.Host.DataDir,
				t.Host.Address, fitness.SyncedWrite.Round(time.Millisecond), cluster.HeartbeatFlag, heartbeat)
		}
		if fitness, err = r.Hosts.Measure(ctx, t.Host); err != nil {
			return err
		}
	}
	return nil
}

// clockIsUsable accepts a clock that agrees with ours or with another member's, since ours may be the one that is wrong.
func (r *run) clockIsUsable(ctx context.Context, ahead time.Duration, others []cluster.Host) bool {
	if ahead.Abs() <= clockTolerance {
		return true
	}
	acceptsNewCertificates := ahead > -certificateHeadStart
	return acceptsNewCertificates && slices.ContainsFunc(others, func(h cluster.Host) bool {
		other, err := r.Hosts.Measure(ctx, h)
		return err == nil && (ahead-other.ClockAhead).Abs() <= clockTolerance
	})
}

// route is a connection that members need: from a host to a peer port.
type route struct {
	from cluster.Host
	to   string
}

// checkFirewalls needs nothing to listen yet: a refusal shows that the way is open.
// A failure is transient, because Terraform may still be creating the rule, or a voter may just have died.
func (r *run) checkFirewalls(ctx context.Context, routes []route) error {
	return cmp.Or(lists.InParallel(routes, func(way route) error {
		err := r.Hosts.Reaches(ctx, way.from, way.to)
		if err == nil || errors.Is(err, cluster.ErrNothingListens) {
			return nil
		}
		return cluster.Transient(fmt.Errorf("%s cannot connect to the peer port %s. "+
			"Check firewalls in both directions, and address and peer_port (%w)", way.from.Address, way.to, err))
	})...)
}

// routesOfNewcomer lead from it to every serving voter, and back from those that are on our hosts.
func (r *run) routesOfNewcomer(h cluster.Host) (routes []route) {
	for _, m := range lists.Filter(r.observed.Members, cluster.Member.ServingVoter) {
		routes = append(routes, route{from: h, to: strings.TrimPrefix(m.PeerURL, "https://")})
	}
	for _, voter := range r.hostsOfVoters(0) {
		routes = append(routes, route{from: voter, to: h.PeerAddress()})
	}
	return routes
}

// checkFounder is for a member of a new cluster. Each founder tries the ways out of its own host.
func (r *run) checkFounder(ctx context.Context, t step.Process, founders []cluster.Host) error {
	others := lists.Without(founders, []cluster.Host{t.Host})
	if err := r.checkFirstStart(ctx, t); err != nil {
		return err
	}
	if err := r.checkMachine(ctx, t, others); err != nil {
		return err
	}
	return r.checkFirewalls(ctx, lists.Map(others, func(h cluster.Host) route {
		return route{from: t.Host, to: h.PeerAddress()}
	}))
}
