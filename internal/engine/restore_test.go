package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// hashes answers by address.
type hashes struct {
	writable
	of map[string]cluster.Hash
}

func (h hashes) Hash(_ context.Context, at cluster.Endpoint, revision int64) (cluster.Hash, error) {
	hash, answers := h.of[at.Address]
	switch {
	case !answers:
		return hash, errors.New("no answer")
	case revision != 0 && revision <= hash.Compacted:
		return cluster.Hash{}, errors.New("required revision has been compacted")
	}
	return hash, nil
}

// writable is a cluster with no alarm.
type writable struct{ Etcd }

func (writable) Probe(context.Context, cluster.Endpoint) (cluster.Probe, error) {
	return cluster.Probe{}, nil
}

func (writable) TryWrite(context.Context, cluster.Endpoint) error { return nil }

func TestRestoreIsProvenOnlyByEqualHashes(t *testing.T) {
	same, idle := cluster.Hash{Revision: 9, Compacted: 5, Sum: 1}, cluster.Hash{Revision: 9, Compacted: 9, Sum: 1}
	for what, c := range map[string]struct {
		hashes    map[string]cluster.Hash
		failure   string
		transient bool
	}{
		"equal":                 {hashes: map[string]cluster.Hash{"a": same, "b": same, "c": same}},
		"equal and compacted":   {hashes: map[string]cluster.Hash{"a": idle, "b": idle, "c": idle}},
		"the last differs":      {map[string]cluster.Hash{"a": same, "b": same, "c": {Revision: 9, Compacted: 5, Sum: 2}}, `differs from that of "a" at revision 9`, false},
		"the first differs":     {map[string]cluster.Hash{"a": {Revision: 9, Compacted: 5, Sum: 2}, "b": same, "c": same}, "Do not use the cluster", false},
		"another revision":      {map[string]cluster.Hash{"a": idle, "b": idle, "c": {Revision: 10, Compacted: 9, Sum: 1}}, "another revision", true},
		"another compaction":    {map[string]cluster.Hash{"a": same, "b": same, "c": {Revision: 9, Compacted: 6, Sum: 1}}, "another revision", true},
		"the first is silent":   {map[string]cluster.Hash{"b": same, "c": same}, "no answer", false},
		"another one is silent": {map[string]cluster.Hash{"a": same, "b": same}, "no answer", false},
	} {
		e := &Engine{Etcd: hashes{of: c.hashes}}
		r := &run{Engine: e, survey: e.world().Survey("", nil, nil)}
		var members []step.Target
		for i, name := range []string{"a", "b", "c"} {
			members = append(members, step.Target{Name: name, Member: cluster.ID(i + 1)})
			r.observed.Members = append(r.observed.Members, cluster.Member{ID: cluster.ID(i + 1), ClientURL: "https://" + name})
		}
		err := r.compareHashes(t.Context(), members)
		if (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) || errors.Is(err, cluster.ErrTransient) != c.transient {
			t.Errorf("%s: got %v, want %q (transient: %t)", what, err, c.failure, c.transient)
		}
		if r.memory.HashesAgree != (c.failure == "") {
			t.Errorf("%s: HashesAgree is %t", what, r.memory.HashesAgree)
		}
	}
}

var errBadFlag = errors.New("etcd does not accept flags")

// pickyHosts panics on anything but a check, as does the Recovery that goes with it.
type pickyHosts struct{ Hosts }

func (pickyHosts) CheckProcess(context.Context, cluster.Host, cluster.ProcessConfig) error {
	return errBadFlag
}

func TestRestoreChecksFlagsFirst(t *testing.T) {
	for _, from := range []string{"/backups", cluster.FromSurvivor} {
		r := &run{Engine: &Engine{Hosts: pickyHosts{}}}
		if err := r.execute(t.Context(), step.PrepareSeed{Restore: cluster.Restore{From: from}}); !errors.Is(err, errBadFlag) {
			t.Errorf("from %s: got %v", from, err)
		}
	}
}

// safetyRecovery fails for every source but one.
type safetyRecovery struct {
	Recovery
	works string
}

func (r safetyRecovery) SaveSafetySnapshot(_ context.Context, order SafetyOrder) (cluster.SafetySnapshot, error) {
	if order.Source.Address != r.works {
		return cluster.SafetySnapshot{}, errors.New("the disk is full")
	}
	return cluster.SafetySnapshot{URL: "/from-" + r.works, Host: order.Keeper.Address}, nil
}

func TestARestoreGoesOnWithoutASafetySnapshotOnlyIfThePlannerAllows(t *testing.T) {
	leaving, staying, fresh := cluster.Host{Address: "leaving"}, cluster.Host{Address: "staying"}, cluster.Host{Address: "new"}
	for _, c := range []struct {
		works             string
		bestEffort, fails bool
		want              cluster.SafetySnapshot
	}{
		{works: "leaving", want: cluster.SafetySnapshot{URL: "/from-leaving", Host: "new"}},
		{works: "staying", want: cluster.SafetySnapshot{URL: "/from-staying", Host: "staying"}},
		{bestEffort: true},
		{fails: true},
	} {
		r := &run{Engine: &Engine{Recovery: safetyRecovery{works: c.works}, Progress: func(string) {}}}
		err := r.execute(t.Context(), step.SafetySnapshot{
			Targets: []step.Process{{Target: step.Target{Host: leaving}}, {Target: step.Target{Host: staying}}},
			Keepers: []cluster.Host{fresh, staying}, BestEffort: c.bestEffort,
		})
		if (err != nil) != c.fails || r.memory.SnapshotTaken == c.fails || r.memory.Safety != c.want {
			t.Errorf("%+v: learned %+v, %v", c, r.memory, err)
		}
	}
}
