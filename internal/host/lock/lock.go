// Package lock owns the host's lock, which an apply or an agent takes before it changes a member.
//
// It is flock(2) on one file, which names the holder and its step.
// The kernel ends it with its process, so none is ever stale.
// A process on the host takes it with Here. One elsewhere has a script take it, with Remote.
package lock

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
)

func path(h cluster.Host) string {
	if h.IsLocal() {
		return h.DataDir + "/lock"
	}
	return scripts.RuntimeDir + "/" + scripts.MemberUnit(h.DataDir) + ".lock"
}

func heldBy(h cluster.Host, holder string) error {
	return &cluster.LockedError{Address: h.Address, Holder: cmp.Or(strings.TrimSpace(holder), "another process")}
}

// Here takes the lock of a host on this machine, or returns a *cluster.LockedError.
func Here(h cluster.Host, holder string) (cluster.Lock, error) {
	file := flock.New(path(h))
	if err := os.MkdirAll(filepath.Dir(file.Path()), 0o755); err != nil {
		return nil, err
	}
	taken, err := file.TryLock()
	if err != nil {
		return nil, err
	}
	if !taken {
		other, _ := os.ReadFile(file.Path())
		return nil, heldBy(h, string(other))
	}
	_ = os.WriteFile(file.Path(), []byte(holder), 0o600) // on a full disk the lock still holds, without a name
	return fileLock{file, holder}, nil
}

type fileLock struct {
	*flock.Flock
	holder string
}

func (l fileLock) Note(step string) {
	_ = os.WriteFile(l.Path(), []byte(l.holder+", at "+step+"\n"), 0o600)
}

func (l fileLock) Held() bool { return l.Locked() }

func (l fileLock) Release() {
	if l.Locked() {
		_ = os.Truncate(l.Path(), 0) // the step is over
	}
	_ = l.Close()
}

// Holder names whoever has the lock of a host on this machine, with the step that it is at. It is empty if nobody has.
func Holder(h cluster.Host) string {
	name, _ := os.ReadFile(path(h))
	if len(name) == 0 {
		return ""
	}
	// A holder that was killed leaves its name behind.
	file := flock.New(path(h))
	defer func() { _ = file.Close() }()
	if free, _ := file.TryRLock(); free {
		return ""
	}
	return strings.TrimSpace(string(name))
}
