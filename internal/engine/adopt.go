package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// Adoption deals with members that another tool runs. Every method may be repeated after being cut short.
type Adoption interface {
	// Examine changes nothing.
	Examine(ctx context.Context, h cluster.Host) (cluster.Predecessor, error)
	// Diagnose says why a client port gives no answer to a probe.
	Diagnose(ctx context.Context, at cluster.Endpoint) cluster.Contact
	// Knock tries a peer port with a certificate of that common name, or the usual one, and those names.
	Knock(ctx context.Context, at cluster.Endpoint, commonName string, names []string) cluster.Contact
	// Evict records a handover, stops the old unit for good and puts its data in our layout. With no unit, it goes on from the record.
	Evict(ctx context.Context, h cluster.Host, unit string) error
	// HandBack stops our member, undoes Evict and starts the old unit. The record stays.
	HandBack(ctx context.Context, h cluster.Host) error
	// EndHandover removes the record.
	EndHandover(ctx context.Context, h cluster.Host) error
	SnapshotOld(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, old cluster.Member) (string, error)
}

// adopt takes the steps of adoption in place.
func (r *run) adopt(ctx context.Context, step plan.Step) error {
	t := step.Target()
	status := r.observed.StatusOf(t.Host)
	switch m := r.observed.Member(t.Member); {
	case step.Kind == plan.SnapshotOld:
		where, err := r.Adoption.SnapshotOld(ctx, t.Host, t.Launch, *m)
		if r.learned.SnapshotTaken = err == nil; err == nil {
			r.Progress("the snapshot is " + where + " on " + t.Host.Address)
		}
		return err
	case step.Kind == plan.HandBack:
		return r.handBack(ctx, t)
	case step.Kind == plan.TakeOver:
		return r.takeOver(ctx, t, status.Predecessor.Unit)
	case status.AnswersAs == t.Member && m != nil && m.Serving:
		return r.Adoption.EndHandover(ctx, t.Host)
	}
	return r.takeOver(ctx, t, "")
}

// takeOver keeps the record, and with it the way back, until our member serves.
func (r *run) takeOver(ctx context.Context, t plan.Target, unit string) error {
	if err := r.Hosts.CheckProcess(ctx, t.Host, t.Launch); err != nil {
		if unit != "" || ctx.Err() != nil || errors.Is(err, cluster.ErrTransient) {
			return err
		}
		return r.goBack(ctx, t, err)
	}
	err := r.replaceUnit(ctx, t, unit)
	if err == nil {
		err = r.awaitServing(ctx, t.Host, t.Launch)
	}
	switch {
	case err == nil:
		return r.Adoption.EndHandover(ctx, t.Host)
	case ctx.Err() != nil || errors.Is(err, cluster.ErrTransient):
		return err
	case errors.Is(err, errExited) || errors.Is(err, errSilent):
		err = r.withLog(ctx, t.Host, err)
	}
	return r.goBack(ctx, t, err)
}

func (r *run) replaceUnit(ctx context.Context, t plan.Target, unit string) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	if err := r.Adoption.Evict(ctx, t.Host, unit); err != nil {
		return err
	}
	return r.Hosts.Start(ctx, t.Host, t.Launch, cluster.Bootstrap{})
}

func (r *run) goBack(ctx context.Context, t plan.Target, failure error) error {
	ctx, done := uninterrupted(ctx)
	defer done()
	if found, err := r.Hosts.Inspect(ctx, t.Host); err == nil && !found.Handover {
		return failure // the old member was never stopped
	}
	if err := r.handBack(ctx, t); err != nil {
		return fmt.Errorf("%s\nHanding %q back to its old unit failed too: %s\nIts data is intact, and the next apply tries the provider's unit again", failure.Error(), t.Name, err.Error())
	}
	return fmt.Errorf("%s\n%q was handed back to its old unit, which serves again, and the adoption stopped there", failure.Error(), t.Name)
}

// handBack ends the handover only once the old member serves. It cannot if the cluster's version has moved on meanwhile.
func (r *run) handBack(ctx context.Context, t plan.Target) error {
	if err := r.Adoption.HandBack(ctx, t.Host); err != nil {
		return err
	}
	at := cluster.Endpoint{Address: t.Host.ClientAddress(), Via: t.Host}
	old := r.observed.Roster.Adoption.Old
	if i := slices.IndexFunc(old, func(m cluster.OldMember) bool { return m.ID == t.Member }); i >= 0 {
		at.Address = strings.TrimPrefix(old[i].ClientURL, "https://")
	}
	var size int64
	for _, m := range r.observed.Members {
		size = max(size, m.Space.Size)
	}
	for begun := r.Clock.Now(); ; {
		probe, err := r.probe(ctx, at, probeTimeout)
		problem, _ := r.notServing(ctx, at, probe, err) // only a learner makes it fail
		if problem == "" {
			return r.Adoption.EndHandover(ctx, t.Host)
		}
		if r.since(begun) > startPatience+patiencePerGiB*time.Duration(size>>30) || r.Clock.Pause(ctx, retryPause) != nil {
			return fmt.Errorf("it does not serve (%s): see that unit's journal on %s", problem, t.Host.Address)
		}
	}
}
