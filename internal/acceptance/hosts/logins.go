package hosts

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// serveSSHAgent returns the socket of an agent that holds the key.
func serveSSHAgent(f *fixture.Fixture, key testbed.Key) string {
	f.T.Helper()
	private, err := ssh.ParseRawPrivateKey([]byte(key.PrivatePEM))
	f.Succeed(err)
	keyring := agent.NewKeyring()
	f.Succeed(keyring.Add(agent.AddedKey{PrivateKey: private}))
	socket := filepath.Join(f.T.TempDir(), "agent")
	listener, err := net.Listen("unix", socket)
	f.Succeed(err)
	f.T.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn); _ = conn.Close() }()
		}
	}()
	return socket
}

func TestEveryWayToLogIn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.SetBlank(true)
	usual := f.Login
	f.BootMachines()
	h, bastion := f.HostOf("a"), testbed.NewHost(t)

	t.Log("through a bastion, with etcd's ports closed to the runner, to a machine that is still booting")
	h.ConfigureSSHD(t, "AllowUsers admin@"+bastion.Address)
	h.Run(t, `systemctl stop ssh`)
	h.BlockPort(t, 2379)
	bastion.ConfigureSSHD(t, "LogLevel VERBOSE")
	f.Login = fmt.Sprintf("%s\nbastion {\naddress = %q\nhost_key = %q\n}", usual, bastion.Address, bastion.HostKey.Public)
	apply := f.StartApply()
	testbed.Eventually(t, func() error {
		_, err := bastion.Exec(`journalctl --unit ssh | grep -q 'connect_to.*failed'`)
		return err
	})
	h.Run(t, "systemctl start ssh")
	if result := apply.Wait(); result.ExitCode != 0 {
		t.Fatal(result.Output)
	}
	f.RequireCalmPlan()
	h.Heal(t)
	f.StartWriter()

	keys := h.Run(t, `cd /root; mkdir -p .ssh; ssh-keygen -q -t rsa -b 2048 -m PEM -N 'open sesame' -f locked; cp locked.pub .ssh/authorized_keys
ssh-keygen -q -t ed25519 -N '' -f ca; cp ca.pub /etc/ssh; ssh-keygen -q -t ecdsa -N '' -f holder; ssh-keygen -q -s ca -I test -n admin holder.pub; cat locked`)
	h.ConfigureSSHD(t, "TrustedUserCAKeys /etc/ssh/ca.pub")
	f.Setenv("SSH_AUTH_SOCK", serveSSHAgent(f, testbed.ClientKey()))
	proxied := filepath.Join(t.TempDir(), "proxied")
	f.WriteFile("relay.sh", `echo "$1 $2" >"$3"; exec 3<>"/dev/tcp/$1/$2"; cat <&3 & exec cat >&3`)
	for _, way := range []struct{ name, login string }{
		{"root, and a key with a passphrase, CRLF and blank lines", fmt.Sprintf("passphrase = \"open sesame\"\nprivate_key = %q", strings.ReplaceAll("\n"+keys+"\n\n", "\n", "\r\n"))},
		{"a certificate", fmt.Sprintf("user = \"admin\"\nprivate_key = %q\ncertificate = %q", h.Run(t, "cat /root/holder"), h.Run(t, "cat /root/holder-cert.pub"))},
		{"an agent", `user = "admin"`},
		{"a proxy command", fmt.Sprintf("%s\nproxy_command = \"bash %s/relay.sh %%h %%p %s\"", usual, f.Dir, proxied)},
	} {
		t.Log(way.name)
		f.Login = way.login
		h.Run(t, `systemctl stop "$1"`, fixture.UsualUnit)
		fixture.RequireSequence(t, f.Apply().Steps(), `start "a"`)
	}
	if target, err := os.ReadFile(proxied); string(target) != h.Address+" 22\n" {
		t.Errorf("the proxy command got %q (%v)", target, err)
	}
	f.Finish()
}

func changeHostKey(t *testing.T, h *testbed.Host, key testbed.Key) {
	t.Helper()
	h.WriteFile(t, "/etc/ssh/ssh_host_ed25519_key", key.PrivatePEM, 0o600)
	h.Run(t, "rm -f /etc/ssh/ssh_host_ed25519_key.pub; systemctl restart ssh")
}

func TestBastionThatComesLaterIsPinned(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Apply()
	bastion := testbed.NewHost(t)
	f.WriteFile("known_hosts", "elsewhere "+testbed.NewKey().Public+"\n")
	f.Login += fmt.Sprintf("\nknown_hosts_file = \"known_hosts\"\nbastion { address = %q }", bastion.Address)
	for _, step := range f.Apply().Steps() {
		if !strings.Contains(step, "record") {
			t.Errorf("a new bastion took the step %q", step)
		}
	}
	f.RequireCalmPlan()

	changeHostKey(t, bastion, testbed.NewKey())
	fixture.RequireText(t, strings.Join(f.Plan().Warnings, "\n"), "bastion", "host key mismatch")
}

func TestHostKeysAreAlwaysChecked(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	usual := f.Login
	f.BootMachines()
	h, other := f.HostOf("a"), testbed.NewKey()

	t.Log("given")
	f.HostHCL = fmt.Sprintf("ssh { host_key = %q }", other.Public)
	fixture.RequireText(t, f.ApplyError(), "host key mismatch")

	f.HostHCL = `ssh { host_key = "" }`
	fixture.RequireText(t, f.PlanError(), "host key is empty")

	t.Log("from ~/.ssh/known_hosts")
	f.HostHCL = ""
	f.Setenv("HOME", f.Dir)
	f.WriteFile(".ssh/known_hosts", h.Address+" "+other.Public+"\n")
	fixture.RequireText(t, f.ApplyError(), "host key mismatch", ".ssh/known_hosts")

	t.Log("from known_hosts_file")
	f.Login = usual + "\nknown_hosts_file = \"~/known_hosts\""
	f.WriteFile("known_hosts", h.Address+" "+other.Public+"\n")
	fixture.RequireText(t, f.ApplyError(), "host key mismatch", "known_hosts")
	h.Run(t, "test ! -e /var/lib/etcd-member")
	f.WriteFile("known_hosts", h.Address+" "+h.HostKey.Public+"\n")
	f.Apply("-target=etcd_host.node")
	f.Destroy("-target=etcd_host.node")

	t.Log("pinned on first use, also with a known_hosts_file that lacks the machine")
	f.WriteFile("known_hosts", "elsewhere "+other.Public+"\n")
	f.StartCluster()
	changeHostKey(t, h, other)
	fixture.RequireText(t, strings.Join(f.Plan().Warnings, "\n"), "host key mismatch")
	fixture.RequireText(t, f.ApplyError(`-replace=etcd_host.node["a"]`), "shows another SSH host key")

	t.Log("the new key is given")
	f.HostHCL = fmt.Sprintf("ssh { host_key = %q }", ssh.FingerprintSHA256(other.Signer.PublicKey()))
	f.Apply()
	f.Writer.Check(t)
	f.RequireCalmPlan()
}

func TestProgramsAlreadyOnTheHost(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	const dir = "/usr/local/etcd 100%n"
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.SetBlank(true)
	f.Setenv("TF_ETCD_RELEASE_MIRROR", t.TempDir())
	f.Setenv("TF_ETCD_CACHE_DIR", t.TempDir())
	f.HostHCL = "binary_dir = " + fixture.HCLString(dir)
	fixture.RequireText(t, f.ApplyError(), "binary_dir", dir)

	h := f.HostOf("a")
	program, err := os.ReadFile(testbed.Binary(t, mirror.V37, "etcd"))
	f.Succeed(err)
	h.WriteFile(t, dir+"/etcd", string(program), 0o755)
	fixture.RequireText(t, f.ApplyError(), "binary_dir", mirror.V37, mirror.V36)

	f.Version = mirror.V37
	f.StartCluster()
	if running := h.Run(t, `test -z "$(find /opt/etcd-member -name etcd)"; readlink "/proc/$(pgrep -x etcd)/exe"`); running != dir+"/etcd" {
		t.Errorf("%s is running", running)
	}
	f.Finish()
}
