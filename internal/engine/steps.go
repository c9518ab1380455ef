package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

const (
	// requestTimeout bounds a change of membership, for which etcd has no timeout of its own.
	requestTimeout = 10 * time.Second
	// versionPatience covers several of the checks that etcd makes every 4 to 5 s.
	versionPatience = time.Minute
	// endpointPatience covers a load balancer that takes minutes to send traffic to a new target.
	endpointPatience = 10 * time.Minute
)

func (r *run) execute(ctx context.Context, step plan.Step) error {
	switch step.Kind {
	case plan.Stage:
		return onEach(step.Targets, func(t plan.Target) error { return r.stage(ctx, t) })
	case plan.AddLearner:
		if err := r.checkFirstLaunch(ctx, step.Target()); err != nil {
			return err
		}
		return r.request(ctx, step)
	case plan.Record, plan.Accept:
		return r.write(step.Targets, func(t plan.Target) error { return r.Hosts.WriteMarker(ctx, t.Host, t.Marker) })
	case plan.Certify:
		return onEach(step.Targets, func(t plan.Target) error { return r.certify(ctx, t) })
	case plan.Clear:
		return onEach(step.Targets, func(t plan.Target) error { return r.Hosts.Clear(ctx, t.Host, t.Marker, t.Erase) })
	case plan.Found:
		return r.found(ctx, step)
	case plan.Start:
		return r.startStopped(ctx, step.Targets)
	case plan.Restart:
		return r.restart(ctx, step.Target())
	case plan.TakeOver, plan.FinishTakeOver, plan.HandBack, plan.SnapshotOld:
		return r.adopt(ctx, step)
	case plan.Stop:
		return r.Hosts.Stop(ctx, step.Target().Host, true)
	case plan.MoveData:
		return r.moveData(ctx, step.Targets[0], step.Targets[1])
	case plan.Join:
		return r.join(ctx, step)
	case plan.Promote:
		return r.promote(ctx, step.Target())
	case plan.UpdatePeerURL:
		if err := r.checkPeerPort(ctx, step.Target()); err != nil {
			return err
		}
		return r.request(ctx, step)
	case plan.AwaitEndpoint:
		return r.awaitEndpoint(ctx, step.Targets)
	case plan.AwaitVersion:
		return r.awaitVersion(ctx, step.Minor)
	case plan.Snapshot:
		return r.snapshot(ctx, step)
	case plan.KeepPresent:
		return r.keepPresent(ctx, step)
	case plan.PrepareSeed:
		return r.prepareSeed(ctx, step)
	case plan.Halt:
		return onEach(step.Targets, func(t plan.Target) error { return r.Hosts.Stop(ctx, t.Host, true) })
	case plan.InstallSeed:
		return r.Recovery.InstallSeed(ctx, step.Target().Host, r.learned.Seed)
	case plan.CompareHashes:
		return r.compareHashes(ctx, step.Targets)
	case plan.CheckBackup:
		return r.checkBackup(ctx, step)
	case plan.CarryBackup:
		return r.carryBackup(ctx, step)
	case plan.Schedule:
		return onEach(step.Targets, func(t plan.Target) error { return r.Recovery.Schedule(ctx, t.Host, step.Backup) })
	default:
		return r.executeInCloud(ctx, step)
	}
}

// request takes the steps that are one call to the leader.
func (r *run) request(ctx context.Context, step plan.Step) error {
	leader, err := r.leader()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch step.Kind {
	case plan.AddLearner:
		return r.Etcd.AddLearner(ctx, leader, step.Target().Host.PeerURL())
	case plan.Promote:
		return r.Etcd.Promote(ctx, leader, step.Target().Member)
	case plan.Remove:
		return r.Etcd.Remove(ctx, leader, step.Target().Member)
	case plan.MoveLeader:
		return r.Etcd.MoveLeader(ctx, leader, step.Target().Member)
	case plan.UpdatePeerURL:
		return r.Etcd.UpdatePeerURL(ctx, leader, step.Target().Member, step.Target().Host.PeerURL())
	case plan.EnableDowngrade:
		return r.Etcd.EnableDowngrade(ctx, leader, step.Minor)
	case plan.CancelDowngrade:
		return r.Etcd.CancelDowngrade(ctx, leader)
	default:
		return fmt.Errorf("the provider does not know the step %q", step.Kind)
	}
}

// leader is where requests go. If the provider cannot reach the leader, any serving voter forwards most of them.
func (r *run) leader() (cluster.Endpoint, error) {
	if m := r.observed.Member(r.observed.Leader); m != nil && m.Serving {
		return r.survey.endpointOf(r.observed, *m), nil
	}
	if i := slices.IndexFunc(r.observed.Members, func(m cluster.Member) bool { return m.Serving && !m.Learner }); i >= 0 {
		return r.survey.endpointOf(r.observed, r.observed.Members[i]), nil
	}
	return cluster.Endpoint{}, cluster.Transient(errors.New("no voter is serving"))
}

// write gives up on a member's host whose disk is full or broken. From then on it counts as unreachable, so it can still be replaced.
func (r *run) write(targets []plan.Target, do func(plan.Target) error) error {
	var mu sync.Mutex
	return onEach(targets, func(t plan.Target) error {
		err := do(t)
		if err == nil || t.Member == 0 || errors.Is(err, cluster.ErrTransient) || r.observed.Roster.Phase != cluster.Running {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		r.survey.unwritable[t.Host.Location()] = fmt.Errorf("its disk cannot be written: %w", err)
		return nil
	})
}

func (r *run) stage(ctx context.Context, t plan.Target) error {
	if err := r.Hosts.Stage(ctx, t.Host, t.Launch.Version); err != nil {
		return err
	}
	return r.checkFirstLaunch(ctx, t)
}

// checkFirstLaunch is not left to staging, which a host that has the release already goes without.
func (r *run) checkFirstLaunch(ctx context.Context, t plan.Target) error {
	key := fmt.Sprint(t.Host.Location(), t.Launch.Version, t.Launch.Flags)
	if _, done := r.checked.Load(key); done {
		return nil
	}
	err := r.Hosts.CheckProcess(ctx, t.Host, t.Launch)
	if err == nil {
		r.checked.Store(key, true)
	}
	return err
}

// certify proves the new certificate with a new handshake, since open connections would hide a bad one.
func (r *run) certify(ctx context.Context, t plan.Target) error {
	if err := r.Hosts.Certify(ctx, t.Host, t.ServerNames, t.Serials, t.Launch.Trust); err != nil {
		return err
	}
	status := r.observed.StatusOf(t.Host)
	if status.AnswersAs == 0 || status.Process == nil || status.Process.Address != t.Host.Address {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, _, err := r.Etcd.Identify(ctx, ownEndpoint(*status)); err != nil {
		return fmt.Errorf("a new connection fails with the new certificate: %w", err)
	}
	return nil
}

func (r *run) moveData(ctx context.Context, from, to plan.Target) error {
	if err := r.Hosts.Stop(ctx, from.Host, true); err != nil {
		return err
	}
	if err := r.Hosts.WriteMarker(ctx, to.Host, to.Marker); err != nil {
		return err
	}
	if err := r.Hosts.MoveData(ctx, from.Host, to.Host); err != nil {
		if status := r.observed.StatusOf(from.Host); status.Process != nil && !errors.Is(err, cluster.ErrTransient) {
			return errors.Join(err, r.Hosts.Start(ctx, from.Host, *status.Process, cluster.Bootstrap{}))
		}
		return err
	}
	return r.Hosts.Clear(ctx, from.Host, from.Marker, false)
}

func (r *run) snapshot(ctx context.Context, step plan.Step) error {
	where, err := r.Hosts.Snapshot(ctx, step.Target().Host, step.Target().Launch)
	if err != nil {
		return err
	}
	r.Progress("the snapshot is " + where)
	r.learned.SnapshotTaken, r.learned.SnapshotOnLeavingHost = true, step.HostLeaves && !cloud.InBucket(where)
	return nil
}

func (r *run) awaitVersion(ctx context.Context, minor cluster.Minor) error {
	for begun := r.Clock.Now(); ; {
		o := r.survey.observe(ctx)
		behind := slices.ContainsFunc(o.Members, func(m cluster.Member) bool { return m.Storage != 0 && m.Storage != minor })
		swapped := !slices.ContainsFunc(o.Members, func(m cluster.Member) bool { return m.Version.Minor != minor })
		if o.ClusterVersion == minor && !behind && (o.Downgrade == 0 || !swapped) {
			return nil
		}
		if r.since(begun) > versionPatience {
			return fmt.Errorf("after %s it is at %s. etcd moves it only while every member, learners included, is running", versionPatience, o.ClusterVersion)
		}
		if err := r.Clock.Pause(ctx, 2*retryPause); err != nil {
			return err
		}
	}
}

// awaitEndpoint asks from here and from the cluster's hosts, since either may be unable to reach a balancer.
func (r *run) awaitEndpoint(ctx context.Context, staying []plan.Target) error {
	address := r.observed.Roster.Settings.StableEndpoint
	routes := []cluster.Endpoint{{Address: address}, {Address: address, Via: staying[0].Host}}
	for begun := r.Clock.Now(); ; {
		misses := inParallel(routes, func(at cluster.Endpoint) error {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			clusterID, member, err := r.Etcd.Identify(ctx, at)
			if err == nil && (clusterID != r.observed.ClusterID || !slices.ContainsFunc(staying, func(t plan.Target) bool { return t.Member == member })) {
				return fmt.Errorf("it leads to member %s", member)
			}
			return err
		})
		if slices.Contains(misses, nil) {
			r.learned.EndpointReached = true
			return nil
		}
		deadline, bounded := ctx.Deadline()
		if r.since(begun) > endpointPatience || bounded && time.Until(deadline) < probeTimeout+time.Second {
			return fmt.Errorf("%s does not (%v), so the old members were kept. Point it at the new hosts from resources that the cluster names in depends_on, and apply again", address, misses[0]) //nolint:errorlint // the cause must not count as transient
		}
		if err := r.Clock.Pause(ctx, retryPause); err != nil {
			return err
		}
	}
}
