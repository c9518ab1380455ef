package hosts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// requireConfined looks at the running process, not at what its unit asks for.
func requireConfined(t *testing.T, h *testbed.Host, unit, folder string) {
	t.Helper()
	pid := h.Run(t, `systemctl show --value --property MainPID "$1"`, unit)
	if user := h.Run(t, `ps -o user= -p "$1"`, pid); user != "etcd" {
		t.Errorf("etcd runs as %q", user)
	}
	fixture.RequireText(t, h.Run(t, `cat "/proc/$1/status"`, pid), "NoNewPrivs:\t1", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "Seccomp:\t2", "Umask:\t0077")
	writable := h.Run(t, `pid=$1; shift; nsenter --mount --target "$pid" sh -c 'for dir; do [ ! -w "$dir" ] || printf "%s\n" "$dir"; done' sh "$@"`,
		pid, "/etc", "/usr", "/var/lib", "/home", folder, folder+"/tls", folder+"/data")
	if writable != folder+"/data" {
		t.Errorf("in the member's view, even root should write only the data, but can write:\n%s", writable)
	}
	keys := h.Run(t, `grep -rlZ 'PRIVATE KEY' "$1" /etc/systemd /run/etcd-member | xargs -0 stat -c '%U %a'; stat -c '%U %a' "$1/data"`, folder)
	if keys != "etcd 400\netcd 400\netcd 400\netcd 700" {
		t.Errorf("the owners and modes of the keys and the data are:\n%s", keys)
	}
}

func awaitServingAt(f *fixture.Fixture, h *testbed.Host) {
	f.T.Helper()
	f.Cluster().At(h.Address + ":2379").Members(f.T)
}

func TestSystemdMembersThroughRebootsAndOutages(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Login += "\nconnect_timeout = \"5s\""
	f.StartCluster()
	ids := f.RequireVoters("a", "b", "c")
	a, b, c := f.HostOf("a"), f.HostOf("b"), f.HostOf("c")
	requireConfined(t, a, fixture.UsualUnit, fixture.UsualFolder)

	t.Log("a reboot needs no apply")
	a.Reboot(t)
	awaitServingAt(f, a)
	f.RequireCalmPlan()

	t.Log("a founder that boots on a wiped folder neither founds a cluster nor votes")
	b.Run(t, `systemctl stop "$1"; find "$2/data" -mindepth 1 -delete`, fixture.UsualUnit, fixture.UsualFolder)
	b.Reboot(t)
	testbed.Eventually(t, func() error {
		if b.Run(t, `systemctl show --value --property NRestarts "$1"`, fixture.UsualUnit) == "0" {
			return errors.New("etcd has not exited")
		}
		return nil
	})
	b.Run(t, `test ! -e "$1/data/member/wal"`, fixture.UsualFolder)
	f.Apply()
	ids = f.RequireRenewed(ids, "b")

	t.Log("a member that systemd keeps restarting on a corrupt log is rebuilt")
	a.Run(t, `systemctl stop "$1"; log=$(ls "$2"/data/member/wal/*.wal)
printf HTTPS | dd of="$log" bs=1 seek="$(grep -abo -m1 https:// "$log" | head -n 1 | cut -d: -f1)" conv=notrunc; systemctl start "$1"`, fixture.UsualUnit, fixture.UsualFolder)
	f.Apply()
	ids = f.RequireRenewed(ids, "a")

	t.Log("an unreachable host gives a warning, and no step that would touch a member")
	c.PowerOff(t)
	plan := f.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), "is not healthy", `"c"`, "cannot be reached")
	f.RequireAttention()
	if healthy := fmt.Sprint(plan.OutputChanges["healthy"].After); healthy != "false" {
		t.Errorf("healthy is %s", healthy)
	}

	t.Log("a dead host is swapped for its successor")
	f.SetImage("v2", "c")
	fixture.RequireSequence(t, f.Apply().Steps(), `remove "c"`, `add "c" as a learner`, `promote "c"`)
	f.RequireRenewed(ids, "c")
	f.Finish()

	f.Destroy("-target=" + fixture.ClusterAddress)
	a.Run(t, `! pgrep -x etcd || exit 1; ! systemctl cat "$1" || exit 1; ls "$2"/set-aside/*/data/member/snap/db; test ! -e "$2/tls"`, fixture.UsualUnit, fixture.UsualFolder)
}

func TestTwoClustersShareMachines(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.SetImage("v1", "b", "c")
	f.ExtraHCL = fixture.EventsClusterHCL(379, "")
	f.StartCluster()
	var endpoints []string
	f.Output("events", &endpoints)
	events := f.Cluster().At(endpoints...).StartWriter(t)
	f.RequireCalmPlan()
	if events.Check(t).ClusterID == f.Writer.Report().ClusterID {
		t.Error("both have one cluster ID")
	}

	pid := f.HostOf("a").Run(t, `systemctl show --value --property MainPID "$1"`, fixture.UsualUnit)
	f.ExtraHCL = ""
	f.Apply()
	if running := f.HostOf("a").Run(t, "pgrep -x etcd"); running != pid {
		t.Errorf("only the process %s should be left, got %q", pid, running)
	}
	f.Finish()
}

func TestHardenedHostsWithAwkwardAddressesAndPaths(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	const (
		folder = `/srv/my "etcd" it's $HOME ${PATH} 100%n \x41 $(id) ; & * é/member`
		value  = `a b "c" 'd' $HOME ${PATH} %n %% \n \ ` + "`id`" + ` ; # \`
	)
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.BootMachines()
	for _, m := range f.Machines.Live() {
		m.Host.Run(t, `
for dir in /tmp /opt; do mount -t tmpfs -o noexec tmpfs "$dir"; done
chmod 750 /usr/local/lib
systemctl set-environment HTTPS_PROXY=http://127.0.0.1:9 https_proxy=http://127.0.0.1:9
usermod --shell /usr/bin/tcsh admin
printf 'umask 077\necho Authorized use only\n' >/home/admin/.tcshrc
printf 'Defaults requiretty\nDefaults umask=0077\n' >/etc/sudoers.d/hardening`)
		m.Host.ConfigureSSHD(t, "AllowTcpForwarding no", "MaxSessions 1")
	}
	f.Address = fmt.Sprintf(`{ a = "[%s]", b = %q, c = each.value.address }[each.key]`, strings.ToUpper(f.HostOf("a").IPv6), f.HostOf("b").DNSName)
	f.HostHCL = "data_dir = " + fixture.HCLString(folder)
	f.ClusterHCL = fmt.Sprintf(`flags = { "--host-whitelist" = %s }`, fixture.HCLString("*,"+value))
	f.StartCluster()
	fixture.RequireText(t, strings.Join(f.Cluster().Endpoints, " "), "https://["+f.HostOf("a").IPv6+"]:2379", "https://"+f.HostOf("b").DNSName+":2379")
	ids := f.RequireVoters("a", "b", "c")

	a := f.HostOf("a")
	args := strings.Split(a.Run(t, `cat "/proc/$(pgrep -x etcd)/cmdline"`), "\x00")
	for _, want := range []string{"--data-dir=" + folder + "/data", "--host-whitelist=*," + value} {
		if !slices.Contains(args, want) {
			t.Errorf("%q is not among etcd's arguments: %q", want, args)
		}
	}
	unit := a.Run(t, `ps -o unit= -p "$(pgrep -x etcd)"`)
	requireConfined(t, a, unit, folder)
	if complaints := a.Run(t, `systemd-analyze verify "$1" 2>&1`, unit); complaints != "" {
		t.Errorf("systemd says of the unit: %s", complaints)
	}

	a.Run(t, `systemctl stop "$1"; rm -r "$2/data"`, unit, folder)
	f.Apply()
	f.RequireRenewed(ids, "a")
	f.Writer.Check(t)
	f.RequireCalmPlan()
}

func TestMembersThatCannotBeAskedAreLeftAlone(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Apply()
	wallOff := func(name string) {
		f.HostOf(name).ConfigureSSHD(t, "DisableForwarding yes")
		f.HostOf(name).BlockPort(t, 2379)
	}
	wallOff("c")
	plan := f.Plan()
	fixture.RequireText(t, strings.Join(plan.Warnings, "\n"), "is not healthy", `"c"`, "sshd forbids forwarding")
	f.RequireAttention()

	wallOff("a")
	wallOff("b")
	warnings := strings.Join(f.Plan().Warnings, "\n")
	if fixture.RequireText(t, warnings, "Allow TCP forwarding"); strings.Contains(warnings, "restore") {
		t.Errorf("a restore is advised:\n%s", warnings)
	}

	f.Destroy("-target=" + fixture.ClusterAddress)
	f.HostOf("c").Run(t, "! pgrep -x etcd")
}
