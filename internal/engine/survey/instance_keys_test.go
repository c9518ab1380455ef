package survey

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// instances has one group for each instance, named like it, and checks a pinned key as a login does.
type instances struct {
	Hosts
	cloud.Cloud
	found map[string]cluster.Inspection
	mu    sync.Mutex
	// entered holds the hosts to which a login succeeded.
	entered []cluster.Host
}

func (*instances) Group(_ context.Context, id string) (cloud.Group, error) {
	return cloud.Group{ID: id, Instances: []cloud.Instance{{ID: id, Address: id + ".test", Lifecycle: cloud.InService}}}, nil
}

func (*instances) Power(context.Context, string) (cloud.Power, error) { return cloud.On, nil }

func (i *instances) Inspect(_ context.Context, h cluster.Host) (cluster.Inspection, error) {
	found := i.found[h.MachineID]
	if !h.FirstUse() && h.Group.InstanceKey != found.HostKey {
		return cluster.Inspection{}, errors.New("the host key does not match")
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.entered = append(i.entered, h)
	return found, nil
}

func groupOf(name string) cluster.Host {
	return cluster.Host{ID: name, Placement: cloud.Placement{Group: cloud.GroupRef{ID: name}}}
}

// rosterPinning takes pairs such as "a=key".
func rosterPinning(epoch uint64, pins ...string) *cluster.Marker {
	roster := cluster.Roster{UID: "u", Epoch: epoch, Phase: cluster.Running}
	for _, pin := range pins {
		name, key, _ := strings.Cut(pin, "=")
		h := groupOf(name).OnInstance(cloud.Instance{ID: name, Address: name + ".test"})
		h.Group.InstanceKey = key
		roster.Entries = append(roster.Entries, cluster.Entry{MemberSpec: cluster.MemberSpec{Name: name, Host: h}})
	}
	return &cluster.Marker{Roster: roster}
}

func TestAnInstanceCannotVouchForItsOwnKey(t *testing.T) {
	honest := rosterPinning(1, "a=A", "b=B")
	for name, c := range map[string]struct {
		known  []cluster.Host
		forged *cluster.Marker
	}{
		"beside an honest one":      {[]cluster.Host{groupOf("a"), groupOf("b")}, rosterPinning(9, "a=forged", "b=B", "x=X")},
		"as the only lead":          {[]cluster.Host{groupOf("a")}, rosterPinning(9, "a=forged", "b=B")},
		"with a copy of the roster": {[]cluster.Host{groupOf("a"), groupOf("b")}, honest},
	} {
		world := &instances{found: map[string]cluster.Inspection{
			"a": {Machine: "a", HostKey: "forged", Marker: c.forged},
			"b": {Machine: "b", HostKey: "B", Marker: honest},
			"x": {Machine: "x", HostKey: "X"},
		}}
		observed := World{Hosts: world, Cloud: world, Clock: wait.SystemClock{}}.Survey("u", nil, c.known).Observe(t.Context())
		if !observed.Roster.Equal(honest.Roster) {
			t.Errorf("%s: the roster is %+v", name, observed.Roster)
		}
		for _, status := range observed.Hosts {
			if status.Reachable() != (status.Host.ID == "b") {
				t.Errorf("%s: %q: reachable is %t", name, status.Host.ID, status.Reachable())
			}
		}
		if slices.ContainsFunc(world.entered, func(h cluster.Host) bool { return h.ID == "x" || h.ID == "a" && !h.FirstUse() }) {
			t.Errorf("%s: the impostor was believed: %+v", name, world.entered)
		}
	}
}

func (*instances) Terms() cloud.Terms { return cloud.Terms{} }
