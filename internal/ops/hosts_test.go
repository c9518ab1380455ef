package ops

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestUnreachableHostIsReleasedOnlyOnFreshEvidence(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "")
	closed, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	h := cluster.Host{
		ID:      "h",
		Address: "127.0.0.1",
		DataDir: "/data",
		SSH:     cluster.SSHAccess{Port: int(closed.Addr().(*net.TCPAddr).AddrPort().Port())},
	}
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	listed := []cluster.Entry{{MemberSpec: cluster.MemberSpec{Name: "a", Host: h}}}
	for what, roster := range map[string]cluster.Roster{
		"founding":  {UID: "uid", Epoch: 1, Phase: cluster.Founding, Entries: listed},
		"destroyed": {UID: "uid", Epoch: 1, Phase: cluster.Destroyed, Entries: listed},
		"departed":  {UID: "uid", Epoch: 1, Phase: cluster.Running, Departed: []string{h.ID}},
	} {
		a := New(Config{Progress: func(context.Context, string) {}, Trace: func(context.Context, string) {}})
		refusal, refused := errors.AsType[*cluster.Refusal](a.Release(t.Context(), h, roster))
		if !refused || refusal.Reason != cluster.Pinned {
			t.Errorf("%s, as remembered from an earlier run: got %v, want a refusal", what, refusal)
		}
		a.rosters.Add(roster)
		if err := a.Release(t.Context(), h, cluster.Roster{}); err != nil {
			t.Errorf("%s, as seen by this process: %v", what, err)
		}
	}
}
