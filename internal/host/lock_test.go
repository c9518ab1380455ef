package host

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func nodeOn(t *testing.T, h *testbed.Host) *Node {
	t.Helper()
	m, err := machine.Connect(t.Context(), machine.SSHConfig{
		Address: h.Address, User: testbed.User, ConnectTimeout: time.Minute,
		Credentials: machine.Credentials{PrivateKey: testbed.ClientKey().PrivatePEM},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return At(cluster.Host{Address: h.Address, DataDir: DefaultRoot + "/2379"}, m)
}

func awaitLock(t *testing.T, p *Node, holder string) (lock cluster.Lock) {
	t.Helper()
	testbed.Eventually(t, func() (err error) {
		lock, err = p.Lock(t.Context(), holder)
		return err
	})
	t.Cleanup(lock.Release)
	return lock
}

func checkContention(t *testing.T, first, second *Node) {
	t.Helper()
	const holder = `ann@laptop's "apply" $(id)`
	lock := awaitLock(t, first, holder)
	_, err := second.Lock(t.Context(), "bob")
	if locked, ok := errors.AsType[*cluster.LockedError](err); !ok || locked.Holder != holder || !lock.Held() {
		t.Fatalf("got %v, and the first lock's Held is %t", err, lock.Held())
	}
	lock.Release()
	if next := awaitLock(t, second, "bob"); lock.Held() || !next.Held() {
		t.Errorf("Held is %t for the released lock and %t for the next", lock.Held(), next.Held())
	}
}

func TestLocalLockNamesItsHolder(t *testing.T) {
	t.Parallel()
	p := At(cluster.Host{LocalDirectory: t.TempDir(), DataDir: t.TempDir()}, machine.Local())
	checkContention(t, p, p)
}

func TestRemoteLockNamesItsHolder(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	checkContention(t, nodeOn(t, h), nodeOn(t, h))
}

func TestLockEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	first := nodeOn(t, h)
	lock := awaitLock(t, first, "ann")
	if err := first.machine.Close(); err != nil {
		t.Fatal(err)
	}
	awaitLock(t, nodeOn(t, h), "bob")
	if lock.Held() {
		t.Error("the first holder still counts on its lock")
	}
}

func TestLockExpiresWithoutAHeartbeat(t *testing.T) {
	t.Parallel()
	p := nodeOn(t, testbed.NewHost(t))
	silence, open := io.Pipe()
	defer func() { _ = open.Close() }()
	u := unit{p.folder}
	if said, err := u.run(t.Context(), script("lock"), silence, u.runtimeFile("lock"), "ann", "1"); said != "held\n" || err != nil {
		t.Fatalf("got %q, %v", said, err)
	}
	awaitLock(t, p, "bob")
}
