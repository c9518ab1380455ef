package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/recovery"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// requestPatience outlasts etcd's rule that voters be connected for 5 s before the membership changes.
const requestPatience = 45 * time.Second

// joiner is a host whose member joins the cluster afresh.
type joiner struct {
	*ownHost
	// via is a voter of that cluster.
	via cluster.Reply
}

// Rejoin sets the data of this host's member aside, and has it join the cluster that the other hosts serve.
func Rejoin(ctx context.Context, m *local.Member, allowOlder bool, confirm Confirm) error {
	h, err := openHost(ctx, m, "etcd-agent rejoin")
	if err != nil {
		return err
	}
	defer h.unlock()
	if h.Entry().Host.Maintenance {
		return errors.New("this host has maintenance set. Take that out and apply, which brings its member back")
	}
	v := h.view(ctx)
	via, refusal := safety.ClusterToRejoin(v, allowOlder)
	isLastingLearner := v.Own.Answered() && v.Own.Learner && h.Entry().Learner && v.Own.ClusterID == via.ClusterID
	switch {
	case refusal != nil:
		return refusal
	case v.Own.HasQuorum() || isLastingLearner:
		log.Printf("%q is a member of the cluster already, and serves.", h.Name())
		return nil
	}
	j := joiner{h, via}
	if err := confirm(j.describe(v)); err != nil {
		return err
	}
	release, err := j.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := j.stop(ctx); err != nil {
		return err
	}
	// The member may have been part of the quorum, though it did not answer.
	if j.via, refusal = safety.ClusterToRejoin(h.view(ctx), allowOlder); refusal != nil {
		return errors.Join(refusal, h.startAsBefore(ctx))
	}
	if err := j.join(ctx); err != nil {
		return fmt.Errorf("%w\nPut the cause right, and run etcd-agent rejoin again", err)
	}
	log.Printf("%q is a member of cluster %q again.", h.Name(), h.Marker.Roster.Name)
	return h.restartBackups(ctx)
}

func (j joiner) describe(v cluster.HostView) string {
	text := fmt.Sprintf("%q will join cluster %q as %q serves it, at revision %d, and get a copy of that data.",
		j.Name(), j.Marker.Roster.Name, j.via.Name(), j.via.Revision)
	if v.Log != nil {
		text += fmt.Sprintf("\nIts own data, up to term %d, index %d, is no longer used, and is set aside in %s/set-aside.",
			v.Log.End.Term, v.Log.End.Index, j.Dir)
	}
	return text
}

// awaitTurn lets one host join at a time, since etcd turns away a newcomer whose list of members is out of date.
func (j joiner) awaitTurn(ctx context.Context) (release func(), err error) {
	if slices.Contains(j.via.Alarms, cluster.NoSpaceAlarm) {
		return func() {}, nil // no lease can be granted, and the loser of a race only has to run the command again
	}
	tell := sync.OnceFunc(func() { log.Print("waiting for another host to finish") })
	err = wait.Poll{Every: time.Second, Jitter: 0.5, Patience: startPatience}.Until(ctx, func() (err error) {
		if release, err = j.Claim(ctx, endpointOf(j.via.Entry), local.TurnLease); err != nil || release == nil {
			tell()
			return wait.NotYet(cmp.Or(err, errors.New("it is another host's turn")))
		}
		return nil
	})
	return release, err
}

func (j joiner) join(ctx context.Context) error {
	at := endpointOf(j.via.Entry)
	// The old member goes first. One that started on a blank folder would vote again for what it has forgotten.
	if _, err := j.until(ctx, requestPatience, "remove the old member", func(own *cluster.Member) error {
		if own == nil {
			return nil
		}
		return cmp.Or(j.Etcd.Remove(ctx, at, own.ID), errUnconfirmed)
	}); err != nil {
		return err
	}
	if err := j.node.SetDataAside(ctx, "before-rejoin"); err != nil {
		return err
	}
	seen, err := j.until(ctx, requestPatience, "add a learner", func(own *cluster.Member) error {
		if own != nil {
			return nil
		}
		return cmp.Or(j.Etcd.AddLearner(ctx, at, j.Entry().Host.PeerURL()), errUnconfirmed)
	})
	if err != nil {
		return err
	}
	if err := j.record(ctx, seen); err != nil {
		return err
	}
	config := j.Started.Config
	// Unless the cluster has asked this host for a password, auth may be off.
	config.PasswordClients = j.Marker.Roster.Settings.PasswordClients && seen.TookPassword
	if err := j.start(ctx, config, cluster.Joining(seen.Members, j.Marker.MemberID, config.Name)); err != nil {
		return err
	}
	if j.Entry().Learner {
		return nil
	}
	return j.promote(ctx, at)
}

// promote proves that the learner is alive, because etcd would promote a dead one.
func (j joiner) promote(ctx context.Context, at cluster.Endpoint) error {
	log.Print("waiting until it has caught up")
	seen, err := j.until(ctx, startPatience, "promote the learner", func(own *cluster.Member) error {
		switch reply := j.ask(ctx, j.Entry(), j.At); {
		case reply.HasQuorum():
			return nil
		case own == nil || !own.Learner || !reply.Answered():
			return errors.New(cmp.Or(reply.Silence, reply.Unreadable, "it does not serve yet"))
		}
		return cmp.Or(j.Etcd.Promote(ctx, at, own.ID), errUnconfirmed)
	})
	if err != nil {
		return err
	}
	return j.record(ctx, seen)
}

var errUnconfirmed = errors.New("the list of members does not show the change yet")

// until reads the list of members before each try, because a request that timed out may have happened.
// The try gets the member with this host's peer URL, or nil.
func (j joiner) until(
	ctx context.Context, patience time.Duration, purpose string, try func(own *cluster.Member) error,
) (seen cluster.Probe, err error) {
	err = wait.Poll{Every: look, Patience: patience}.Until(ctx, func() error {
		reply := j.ask(ctx, j.via.Entry, endpointOf(j.via.Entry))
		switch seen = reply.Probe; {
		case !reply.HasQuorum():
			return wait.NotYet(fmt.Errorf("%q does not serve: %s", reply.Name(), cmp.Or(reply.Silence, reply.Unreadable)))
		case reply.ClusterID != j.via.ClusterID:
			return fmt.Errorf("%q has been restored again meanwhile", reply.Name())
		}
		return wait.NotYet(try(j.ownMember(seen)))
	})
	if err != nil {
		return seen, fmt.Errorf("could not %s: %w", purpose, err)
	}
	return seen, nil
}

func (h *ownHost) ownMember(seen cluster.Probe) *cluster.Member {
	return lists.Find(seen.Members, func(m cluster.Member) bool { return m.PeerURL == h.Entry().Host.PeerURL() })
}

// record writes the marker that agrees with a list of members, if that has this host's.
func (h *ownHost) record(ctx context.Context, seen cluster.Probe) error {
	own := h.ownMember(seen)
	if own == nil {
		return errors.New("the cluster does not list this host's member")
	}
	marker := cluster.Marker{
		HostID: h.Marker.HostID, ClusterID: seen.ClusterID, MemberID: own.ID, Roster: recovery.Rejoined(h.Marker.Roster, seen),
	}
	if seen.ClusterID != h.Marker.Roster.ClusterID {
		h.takeLineageFromBackups(ctx, &marker.Roster)
	}
	if marker.Equal(h.Marker) {
		return nil
	}
	return h.writeMarker(ctx, marker)
}

// takeLineageFromBackups has this host's backups name the same restores as those of the restored member.
// This host may have missed some, and cannot tell whether the last was an apply's.
func (h *ownHost) takeLineageFromBackups(ctx context.Context, roster *cluster.Roster) {
	stored, _, _ := backup.List(ctx, h.Member) // where none can be read, there are none to disagree with
	if s := lists.Find(stored, func(s snapshot.Snapshot) bool {
		return s.Origin().ClusterID == roster.ClusterID.String() && s.Origin().Lineage != nil
	}); s != nil {
		roster.Restored = s.Origin().Lineage.Restores
	}
}
