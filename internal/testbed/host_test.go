package testbed_test

import (
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func overSSH(t *testing.T, h *testbed.Host, address, port, command string) string {
	t.Helper()
	client, err := ssh.Dial("tcp", net.JoinHostPort(address, port), &ssh.ClientConfig{
		User:            testbed.User,
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(testbed.ClientKey().Signer)},
		HostKeyCallback: ssh.FixedHostKey(h.HostKey.Signer.PublicKey()),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	out, err := session.CombinedOutput(command)
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestHostTakesLoginsAtEachAddress(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	for _, address := range []string{h.Address, h.IPv6, h.DNSName} {
		if got := overSSH(t, h, address, "22", "sudo -n id -un"); got != "root" {
			t.Errorf("sudo at %s ran as %q", address, got)
		}
	}
	if out, err := h.Exec("command -v python3 || command -v curl"); err == nil {
		t.Errorf("the image has %s", out)
	}
	h.ConfigureSSHD(t, "Port 2222")
	if got := overSSH(t, h, h.Address, "2222", "id -un"); got != testbed.User {
		t.Errorf("logged in as %q", got)
	}
}

func TestEnabledUnitSurvivesPowerLoss(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	h.WriteFile(t, "/etc/systemd/system/idle.service",
		"[Service]\nExecStart=/bin/sleep infinity\nUser=nobody\nProtectSystem=strict\nPrivateTmp=yes\n[Install]\nWantedBy=multi-user.target\n", 0o644)
	h.Run(t, "systemctl enable --now idle; touch /run/volatile")
	h.PowerOff(t)
	if _, err := h.Exec("true"); err == nil {
		t.Fatal("a host that is off ran a command")
	}
	h.Boot(t)
	overSSH(t, h, h.IPv6, "22", "test ! -e /run/volatile")
	testbed.Eventually(t, func() error {
		_, err := h.Exec("pgrep -u nobody -x sleep")
		return err
	})
}

// An agent that saw systemd die would record a failure on its disk, which no real power cut gives it time for.
func TestNoProcessWitnessesAPowerCut(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	for range 5 {
		h.Run(t, `systemd-run --quiet -p Type=notify -p NotifyAccess=all \
	sh -c 'systemd-notify --ready; while systemctl show --property Id -- -.mount; do :; done >/dev/null 2>>/var/witness'
sleep 0.3`)
		h.Reboot(t)
	}
	if said := h.Run(t, "cat /var/witness"); said != "" {
		t.Errorf("a process outlived systemd, and wrote: %s", said)
	}
}

// A shutdown does this to every process on the host.
func TestACommandThatIsStoppedAndWokenEnds(t *testing.T) {
	t.Parallel()
	if said := testbed.NewHost(t).Run(t, "(sleep 0.5; kill -CONT $$) & kill -STOP $$; echo woken"); said != "woken" {
		t.Errorf("it said %q", said)
	}
}

func TestSuccessorKeepsOnlyAddressAndDisk(t *testing.T) {
	t.Parallel()
	options := testbed.HostOptions{Address: testbed.NewAddress(t), Disks: map[string]*testbed.Disk{"/data": testbed.NewDisk(t, 1)}}
	old := testbed.NewHost(t, options)
	overSSH(t, old, old.Address, "22", "echo kept | sudo tee /data/file /var/file")
	if _, err := testbed.StartHost(options); err == nil {
		t.Fatal("two hosts took one address")
	}
	old.Terminate(t)

	successor := testbed.NewHost(t, options)
	if got := overSSH(t, successor, old.Address, "22", "test ! -e /var/file && cat /data/file"); got != "kept" {
		t.Errorf("the disk holds %q", got)
	}
	if _, err := successor.Exec("head -c 2M /dev/zero >/data/big"); err == nil {
		t.Error("2 MB fitted on a disk of 1 MB")
	}
}

func TestFirewall(t *testing.T) {
	t.Parallel()
	hosts := testbed.NewHosts(t, 2)
	a, b := hosts[0], hosts[1]
	reaches := func(from, to *testbed.Host, seconds string) bool {
		_, err := from.Exec(`timeout "$2" bash -c "exec 3<>/dev/tcp/$1/22"`, to.Address, seconds)
		return err == nil
	}

	a.Partition(t, b)
	if reaches(a, b, "0.5") || reaches(b, a, "0.5") {
		t.Error("traffic crossed the partition")
	}
	overSSH(t, a, a.Address, "22", "true")
	for _, cut := range []func(){func() { a.BlockPort(t, 22) }, func() { a.Isolate(t) }} {
		a.Heal(t)
		if !reaches(b, a, "60") {
			t.Fatal("healing did not restore traffic")
		}
		cut()
		if _, err := net.DialTimeout("tcp", net.JoinHostPort(a.Address, "22"), 500*time.Millisecond); err == nil {
			t.Error("a blocked port answered")
		}
	}
}

func TestRunHasNoRouteOut(t *testing.T) {
	testbed.RequireHosts(t)
	routes, err := exec.Command("ip", "route", "show", "default").CombinedOutput()
	if err != nil || len(routes) > 0 {
		t.Errorf("default routes: %s, %v", routes, err)
	}
}
