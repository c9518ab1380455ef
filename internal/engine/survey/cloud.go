package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
)

// cloudMemory is how long an answer from the cloud is reused.
// The loop observes many times a second, and a cloud throttles.
const cloudMemory = 5 * time.Second

// memo remembers what the cloud said to one kind of question.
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

// cloudView is a survey's memory of the cloud. A step that changes anything there replaces it.
type cloudView struct {
	groups       memo[cloud.Group]
	targetGroups memo[cloud.TargetGroup]
	machines     memo[cloud.MachineState]
	terminated   memo[bool]
}

// ForgetCloud follows a step that may have changed something there.
func (s *Survey) ForgetCloud() { s.cloud = &cloudView{} }

func (s *Survey) group(ctx context.Context, id string) cloud.Group {
	return s.cloud.groups.get(s.Clock, id, func() cloud.Group {
		group, err := s.Cloud.Group(ctx, id)
		if err != nil {
			return cloud.Group{ID: id, Trouble: err.Error(), Missing: errors.Is(err, cloud.ErrNotFound)}
		}
		return group
	})
}

// locate puts the hosts of groups on their instances.
// One that names an instance stays there, unless another has taken its address.
func (s *Survey) locate(ctx context.Context, hosts []cluster.Host) []cluster.Host {
	if !slices.ContainsFunc(hosts, cluster.Host.InGroup) {
		return hosts
	}
	for _, h := range hosts {
		s.pin(h)
	}
	return slices.Concat(lists.InParallel(hosts, func(h cluster.Host) []cluster.Host {
		if !h.InGroup() {
			return []cluster.Host{h}
		}
		var located []cluster.Host
		for _, instance := range s.group(ctx, h.Group.ID).Live() {
			if on := h.OnInstance(instance); h.MachineID == "" || on.Location() == h.Location() {
				located = append(located, s.WithKnownKeys(on))
			}
		}
		if h.MachineID != "" && len(located) == 0 {
			return []cluster.Host{s.WithKnownKeys(h)}
		}
		return located
	})...)
}

// terminated takes only the cloud's own word.
// An instance that it does not know may be in another account or region, unless its group is known and has let it go.
func (s *Survey) terminated(ctx context.Context, h cluster.Host) bool {
	return h.InCloud() && s.cloud.terminated.get(s.Clock, h.MachineID, func() bool {
		power, err := s.Cloud.Power(ctx, h.MachineID)
		if errors.Is(err, cloud.ErrNotFound) {
			return s.leftGroup(ctx, h)
		}
		return err == nil && power == cloud.Terminated
	})
}

func (s *Survey) leftGroup(ctx context.Context, h cluster.Host) bool {
	if !h.InGroup() {
		return false
	}
	group := s.group(ctx, h.Group.ID)
	instance := group.Instance(h.MachineID)
	return group.Trouble == "" && (instance == nil || instance.Lifecycle == cloud.Departing)
}

func terminatedHost(h cluster.Host) cluster.HostStatus {
	return cluster.HostStatus{Host: h, Unreachable: "its instance " + h.MachineID + " is terminated", Gone: true,
		Cloud: cloud.MachineState{Terminated: true}}
}

// addCloud adds the cloud's side to an observation of hosts. It asks nothing for a cluster that names nothing there.
func (s *Survey) addCloud(ctx context.Context, o *cluster.Observed) {
	var ids []string
	for _, h := range slices.Concat(s.wanted, s.knownGroups, o.Roster.Hosts()) {
		if h.InGroup() && !slices.Contains(ids, h.Group.ID) {
			ids = append(ids, h.Group.ID)
		}
	}
	slices.Sort(ids)
	var asking sync.WaitGroup
	asking.Go(func() { o.Groups = lists.InParallel(ids, func(id string) cloud.Group { return s.group(ctx, id) }) })
	asking.Go(func() {
		o.TargetGroups = lists.InParallel(o.Roster.TargetGroups(), func(id string) cloud.TargetGroup {
			return s.targetGroup(ctx, id, o.Roster)
		})
	})
	for i, state := range lists.InParallel(o.Hosts, func(status cluster.HostStatus) cloud.MachineState {
		return s.machineState(ctx, status, o.Roster)
	}) {
		o.Hosts[i].Cloud = state
	}
	asking.Wait()
	inCloud := slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool { return status.Host.InCloud() })
	if inCloud || len(o.Groups)+len(o.TargetGroups) > 0 {
		o.CloudTerms = s.Cloud.Terms()
	}
}

func (s *Survey) targetGroup(ctx context.Context, id string, roster cluster.Roster) cloud.TargetGroup {
	return s.cloud.targetGroups.get(s.Clock, id, func() cloud.TargetGroup {
		group, err := s.Cloud.TargetGroup(ctx, id)
		switch {
		case errors.Is(err, cloud.ErrNotFound) && !slices.Contains(roster.Settings.TargetGroups, id):
			return cloud.TargetGroup{ID: id}
		case err != nil:
			return cloud.TargetGroup{ID: id, Trouble: err.Error()}
		}
		return group
	})
}

func (s *Survey) machineState(
	ctx context.Context, status cluster.HostStatus, roster cluster.Roster,
) cloud.MachineState {
	h := status.Host
	mayBeProtected := h.Instance.Protect || slices.ContainsFunc(roster.Hosts(), func(listed cluster.Host) bool {
		return status.Is(listed) && listed.Instance.Protect
	})
	if status.Gone || !mayBeProtected && h.Volume.CloudID == "" {
		return status.Cloud
	}
	return s.cloud.machines.get(s.Clock, fmt.Sprint(h.MachineID, h.Volume.CloudID, mayBeProtected),
		func() (state cloud.MachineState) {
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

// Locate gives the machines that a host stands for: itself,
// or its group's instances and those that the roster lists for it.
func (w World) Locate(ctx context.Context, h cluster.Host, roster cluster.Roster) ([]cluster.Host, error) {
	if !h.InGroup() {
		return []cluster.Host{h}, nil
	}
	var trouble error
	if _, err := w.Cloud.Group(ctx, h.Group.ID); err != nil && !errors.Is(err, cloud.ErrNotFound) {
		trouble = fmt.Errorf("cannot tell which instances its group has: %w", err)
	}
	listed := slices.DeleteFunc(roster.Hosts(), func(other cluster.Host) bool { return other.ID != h.ID })
	var hosts []cluster.Host
	for _, located := range w.Survey("", nil, nil).locate(ctx, append([]cluster.Host{h}, listed...)) {
		if !slices.ContainsFunc(hosts, func(other cluster.Host) bool {
			return other.Location() == located.Location()
		}) {
			hosts = append(hosts, located)
		}
	}
	return hosts, trouble
}
