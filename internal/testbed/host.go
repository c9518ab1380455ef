package testbed

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

// scratch is a file system in memory that only this run sees.
const scratch = "/run/etcd-testbed"

// HostOptions says how a host differs from a blank one at a new address.
type HostOptions struct {
	// Address comes from NewAddress, from NewBlock or from a terminated host. IPv6 and DNSName follow it.
	Address string
	// Disks maps mount points to kept disks.
	Disks map[string]*Disk
	// Files maps paths to what they hold from the first boot on. Only root may read them.
	Files map[string]string
	// Curl puts curl on the PATH.
	Curl bool
	// Stocked has each minor of etcd installed already.
	Stocked bool
	// Loopback is served at LoopbackAddress inside the host, from the first boot on.
	Loopback http.Handler
}

// Host is a Debian machine with systemd and sshd, and without Python, curl or a route out.
// Its methods are safe for concurrent use.
type Host struct {
	Address string
	IPv6    string
	// DNSName resolves to Address in the test process and on every host.
	DNSName string
	// HostKey is sshd's only key. It survives a reboot, and no other host has it.
	HostKey Key

	id       string
	slot     slot
	disks    map[string]*Disk
	loopback *http.Server

	power      sync.Mutex
	running    atomic.Pointer[boot]
	terminated bool
}

var (
	hostsCreated atomic.Int32
	slotsInUse   sync.Map
)

// NewHost boots a host that lasts until the test ends, or skips the test where it cannot.
func NewHost(t testing.TB, options ...HostOptions) *Host {
	t.Helper()
	RequireHosts(t)
	var chosen HostOptions
	if len(options) > 0 {
		chosen = options[0]
	}
	h, err := StartHost(chosen)
	must(t, err)
	t.Cleanup(func() { h.cleanUp(t) })
	return h
}

// NewHosts boots n blank hosts at once.
func NewHosts(t testing.TB, n int) []*Host {
	t.Helper()
	RequireHosts(t)
	hosts, errs := make([]*Host, n), make([]error, n)
	var booting sync.WaitGroup
	for i := range n {
		booting.Go(func() {
			if hosts[i], errs[i] = StartHost(HostOptions{}); errs[i] == nil {
				t.Cleanup(func() { hosts[i].cleanUp(t) })
			}
		})
	}
	booting.Wait()
	must(t, errors.Join(errs...))
	return hosts
}

// StartHost is NewHost for callers outside a test's goroutine, who must Close the host.
func StartHost(options HostOptions) (*Host, error) {
	if whyNoHosts != "" {
		return nil, errors.New(whyNoHosts)
	}
	base, err := Image()
	if err != nil {
		return nil, fmt.Errorf("building the hosts' image: %w", err)
	}
	if options.Stocked {
		layer, err := stockLayer()
		if err != nil {
			return nil, fmt.Errorf("stocking the hosts' image: %w", err)
		}
		base = layer + ":" + base
	}
	s, err := claimSlot(options.Address)
	if err != nil {
		return nil, err
	}
	h := &Host{
		Address: s.ipv4(), IPv6: s.ipv6(), DNSName: s.dnsName(), HostKey: NewKey(),
		id: fmt.Sprintf("tb%d", hostsCreated.Add(1)), slot: s, disks: options.Disks,
	}
	if err := errors.Join(h.createNetwork(), h.createRoot(base)); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	if err := errors.Join(h.customize(options), h.serveLoopback(options.Loopback)); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	if err := h.powerOn(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func claimSlot(address string) (s slot, err error) {
	if address == "" {
		s, err = nextSlot()
	} else {
		s, err = slotOf(address)
	}
	if err != nil {
		return 0, err
	}
	if _, taken := slotsInUse.LoadOrStore(s, true); taken {
		return 0, fmt.Errorf("address %s is in use: terminate its host first", s.ipv4())
	}
	return s, nil
}

func (h *Host) path(name string) string { return filepath.Join(scratch, h.id, name) }

func (h *Host) createRoot(base string) error {
	for _, dir := range []string{"upper", "work", "root"} {
		if err := os.MkdirAll(h.path(dir), 0o755); err != nil {
			return err
		}
	}
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", base, h.path("upper"), h.path("work"))
	if _, err := run("", "mount", "-t", "overlay", "-o", layers, "overlay", h.path("root")); err != nil {
		return err
	}
	write := func(name, content string, mode os.FileMode) error {
		return os.WriteFile(h.path("root/"+name), []byte(content+"\n"), mode)
	}
	return errors.Join(
		write("etc/hostname", h.slot.hostname(), 0o644),
		write("etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"+hostNames(), 0o644),
		write("etc/ssh/ssh_host_ed25519_key", h.HostKey.PrivatePEM, 0o600),
		write("etc/ssh/ssh_host_ed25519_key.pub", h.HostKey.Public, 0o644),
		write("home/admin/.ssh/authorized_keys", ClientKey().Public, 0o600),
	)
}

func (h *Host) customize(options HostOptions) error {
	var errs []error
	for name, content := range options.Files {
		path := h.path("root/" + name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600))
	}
	if options.Curl {
		errs = append(errs, os.Symlink(hiddenCurl, h.path("root/usr/bin/curl")))
	}
	return errors.Join(errs...)
}

// Terminate destroys the host and its root disk, and frees its address.
func (h *Host) Terminate(t testing.TB) {
	t.Helper()
	must(t, h.Close())
}

// Terminated reports whether the host has ended for good.
func (h *Host) Terminated() bool {
	h.power.Lock()
	defer h.power.Unlock()
	return h.terminated
}

// Close is Terminate for callers outside a test's goroutine. A second call does nothing.
func (h *Host) Close() error {
	h.power.Lock()
	defer h.power.Unlock()
	if h.terminated {
		return nil
	}
	h.terminated = true
	defer slotsInUse.Delete(h.slot)
	powerErr := errors.Join(h.cutPower(), h.closeLoopback())
	_, networkErr := run(fmt.Sprintf("link delete %[1]s\nnetns delete %[1]s\n", h.id), "ip", "-force", "-batch", "-")
	if _, err := run("", "umount", "--lazy", h.path("root")); err != nil {
		return errors.Join(powerErr, networkErr, err)
	}
	return errors.Join(powerErr, networkErr, os.RemoveAll(h.path("")))
}

func (h *Host) cleanUp(t testing.TB) {
	if t.Failed() {
		t.Logf("journal of %s:\n%s", h.Address, h.Journal())
	}
	if err := h.Close(); err != nil {
		t.Error(err)
	}
}
