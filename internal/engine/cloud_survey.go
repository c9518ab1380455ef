package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// cloudMemory is how long an answer from AWS is reused. The loop observes many times a second, and AWS throttles.
const cloudMemory = 5 * time.Second

// memo remembers what AWS said to one kind of question.
type memo[Answer any] struct {
	mu    sync.Mutex
	byKey map[string]dated[Answer]
}

type dated[Answer any] struct {
	answer Answer
	at     time.Time
}

func (a *memo[Answer]) get(clock wait.Clock, key string, ask func() Answer) Answer {
	a.mu.Lock()
	known, present := a.byKey[key]
	a.mu.Unlock()
	if present && clock.Now().Sub(known.at) < cloudMemory {
		return known.answer
	}
	answer := ask()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byKey == nil {
		a.byKey = map[string]dated[Answer]{}
	}
	a.byKey[key] = dated[Answer]{answer, clock.Now()}
	return answer
}

// cloudView is a survey's memory of AWS. A step that changes anything there replaces it.
type cloudView struct {
	groups       memo[cloud.Group]
	targetGroups memo[cloud.TargetGroup]
	machines     memo[cloud.MachineState]
	terminated   memo[bool]
}

func (s *survey) group(ctx context.Context, arn string) cloud.Group {
	return s.cloud.groups.get(s.Clock, arn, func() cloud.Group {
		group, err := s.Cloud.Group(ctx, arn)
		if err != nil {
			return cloud.Group{ID: arn, Trouble: err.Error(), Missing: errors.Is(err, cloud.ErrNotFound)}
		}
		return group
	})
}

// locate puts the hosts of groups on their instances. One that names an instance stays there, unless another has taken its address.
func (s *survey) locate(ctx context.Context, hosts []cluster.Host) []cluster.Host {
	if !slices.ContainsFunc(hosts, cluster.Host.InGroup) {
		return hosts
	}
	for _, h := range hosts {
		s.pin(h)
	}
	return slices.Concat(inParallel(hosts, func(h cluster.Host) []cluster.Host {
		if !h.InGroup() {
			return []cluster.Host{h}
		}
		var located []cluster.Host
		for _, instance := range s.group(ctx, h.Group.ID).Live() {
			if on := h.OnInstance(instance); h.MachineID == "" || on.Location() == h.Location() {
				located = append(located, s.withPins(on))
			}
		}
		if h.MachineID != "" && len(located) == 0 {
			return []cluster.Host{s.withPins(h)}
		}
		return located
	})...)
}

// terminated takes only EC2's own word. An instance that it does not know may be in another account or region, unless its group is known and has let it go.
func (s *survey) terminated(ctx context.Context, h cluster.Host) bool {
	return h.InCloud() && s.cloud.terminated.get(s.Clock, h.MachineID, func() bool {
		power, err := s.Cloud.Power(ctx, h.MachineID)
		return err == nil && power == cloud.Terminated || errors.Is(err, cloud.ErrNotFound) && s.leftGroup(ctx, h)
	})
}

func (s *survey) leftGroup(ctx context.Context, h cluster.Host) bool {
	if !h.InGroup() {
		return false
	}
	group := s.group(ctx, h.Group.ID)
	instance := group.Instance(h.MachineID)
	return group.Trouble == "" && (instance == nil || instance.Lifecycle == cloud.Departing)
}

func terminatedSite(h cluster.Host) cluster.HostStatus {
	return cluster.HostStatus{Host: h, Unreachable: "its instance " + h.MachineID + " is terminated", Gone: true, Cloud: cloud.MachineState{Terminated: true}}
}

// addCloud adds AWS's side to an observation of hosts. It asks nothing for a cluster that names nothing there.
func (s *survey) addCloud(ctx context.Context, o *cluster.Observed) {
	var arns []string
	for _, h := range slices.Concat(s.fixed, s.groupLeads, o.Roster.Hosts()) {
		if h.InGroup() && !slices.Contains(arns, h.Group.ID) {
			arns = append(arns, h.Group.ID)
		}
	}
	slices.Sort(arns)
	var asking sync.WaitGroup
	asking.Go(func() { o.Groups = inParallel(arns, func(arn string) cloud.Group { return s.group(ctx, arn) }) })
	asking.Go(func() {
		o.TargetGroups = inParallel(o.Roster.TargetGroups(), func(arn string) cloud.TargetGroup { return s.targetGroup(ctx, arn, o.Roster) })
	})
	for i, state := range inParallel(o.Hosts, func(status cluster.HostStatus) cloud.MachineState { return s.machineState(ctx, status, o.Roster) }) {
		o.Hosts[i].Cloud = state
	}
	asking.Wait()
}

func (s *survey) targetGroup(ctx context.Context, arn string, roster cluster.Roster) cloud.TargetGroup {
	return s.cloud.targetGroups.get(s.Clock, arn, func() cloud.TargetGroup {
		group, err := s.Cloud.TargetGroup(ctx, arn)
		switch {
		case errors.Is(err, cloud.ErrNotFound) && !slices.Contains(roster.Settings.TargetGroups, arn):
			return cloud.TargetGroup{ID: arn}
		case err != nil:
			return cloud.TargetGroup{ID: arn, Trouble: err.Error()}
		}
		return group
	})
}

func (s *survey) machineState(ctx context.Context, status cluster.HostStatus, roster cluster.Roster) cloud.MachineState {
	h := status.Host
	mayBeProtected := h.Instance.Protect || slices.ContainsFunc(roster.Hosts(), func(listed cluster.Host) bool { return status.Is(listed) && listed.Instance.Protect })
	if status.Gone || !mayBeProtected && h.Volume.CloudID == "" {
		return status.Cloud
	}
	return s.cloud.machines.get(s.Clock, fmt.Sprint(h.MachineID, h.Volume.CloudID, mayBeProtected), func() (state cloud.MachineState) {
		var protectionErr, volumeErr error
		if mayBeProtected {
			state.Protection, protectionErr = s.Cloud.Protection(ctx, h.MachineID)
		}
		if h.Volume.CloudID != "" {
			var attachment cloud.Attachment
			if attachment, volumeErr = s.Cloud.Attachment(ctx, h.Volume.CloudID); volumeErr == nil {
				state.VolumeDetached = attachment.Instance != h.MachineID
				state.ForeignAttachment = !state.VolumeDetached && attachment.Foreign
			}
		}
		if err := cmp.Or(protectionErr, volumeErr); err != nil {
			state.Trouble = err.Error()
		}
		return state
	})
}

// Locate gives the machines that a host stands for: itself, or its group's instances and those that the roster lists for it.
func (e *Engine) Locate(ctx context.Context, h cluster.Host, roster cluster.Roster) ([]cluster.Host, error) {
	if !h.InGroup() {
		return []cluster.Host{h}, nil
	}
	var trouble error
	if _, err := e.Cloud.Group(ctx, h.Group.ID); err != nil && !errors.Is(err, cloud.ErrNotFound) {
		trouble = fmt.Errorf("cannot tell which instances its group has: %w", err)
	}
	listed := slices.DeleteFunc(roster.Hosts(), func(other cluster.Host) bool { return other.ID != h.ID })
	var hosts []cluster.Host
	for _, located := range e.newSurvey("", nil, nil).locate(ctx, append([]cluster.Host{h}, listed...)) {
		if !slices.ContainsFunc(hosts, func(other cluster.Host) bool { return other.Location() == located.Location() }) {
			hosts = append(hosts, located)
		}
	}
	return hosts, trouble
}
