package backups

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

const (
	memberFolder = "/var/lib/etcd-member/2379"
	hostBackups  = memberFolder + "/backups"
)

// backUpNow makes a host forget its backups, take one, and name it.
func backUpNow(t *testing.T, h *testbed.Host) string {
	t.Helper()
	return h.Run(t, `systemctl stop etcd-agent-2379
rm -f "$1"/backups/* "$1/agent/status.json"
etcd-agent job backup "$1" 2>/dev/null
systemctl start etcd-agent-2379
cd "$1/backups" && ls *.db`, memberFolder)
}

func TestAClusterWithoutABackupBlockCanBeRestored(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b")
	f.Apply()
	testbed.Eventually(t, func() error {
		if found := backupsOnHosts(f, hostBackups); len(found) < 2 {
			return fmt.Errorf("want a backup on each host, got %v", found)
		}
		return nil
	})
	f.PutKey("kept", "before")
	f.PutKey("large", strings.Repeat("x", 1<<20))
	newest := backUpNow(t, f.Machines.Named("b").Host)
	f.PutKey("kept", "after")

	t.Log("every machine goes, and the newest backup does not")
	f.Drop("a", "b")
	f.SetImage("v1", "c")
	plan := f.Plan()
	fixture.RequireText(t, strings.Join(f.Steps(plan), "\n"), `check that "c" can store backups`, `carry the newest backup from "a", "b"`)
	f.Apply(plan.File)
	if found := backupsOnHosts(f, hostBackups); !slices.ContainsFunc(found, func(m snapshot.Manifest) bool { return m.File == newest }) {
		t.Fatalf("%s was not carried: the hosts have %v", newest, found)
	}

	t.Log("a restore finds it")
	f.ClusterHCL = "restore {\nid = \"1\"\nfrom = \"host_backups\"\n}"
	fixture.RequireText(t, f.PlanError(), "still serves", newest)
	f.ClusterHCL = fmt.Sprintf("restore {\nid = \"1\"\nfrom = \"host_backups/%s\"\n}", newest)
	f.Apply()
	f.RequireKey("kept", "before")

	t.Log("enabled = false")
	f.ClusterHCL = "backup { enabled = false }\ntimeouts { update = \"1d\" }"
	f.Apply()
	h := f.Machines.Named("c").Host
	f.RequireExit(0, "c", "etcd-agent status", "backups are disabled")
	h.Run(t, `test -f "$1/$2"`, hostBackups, newest)
	f.RequireEmptyPlan()
}

func TestAnotherReleasesAgentIsReplacedWithoutARestart(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.ClusterHCL = "defragment {\nevery = \"1w\"\nallow_pause = true\n}"
	f.Apply()
	h := f.Machines.Named("a").Host
	const facts = `systemctl show -p MainPID etcd-member-2379
find /etc/systemd/system /opt/etcd-member -name 'etcd-agent*' -o -name 'etcd-defrag*' | sort
sha256sum "$(command -v etcd-agent)"; cat /var/lib/etcd-member/2379/defrag/setup.json`
	before := h.Run(t, facts)
	// Release 0.1.0 had a timer, a service and a program for each job.
	h.Run(t, `cd /etc/systemd/system
systemctl disable --now --quiet etcd-agent-2379
rm -r "$1/service" /opt/etcd-member/agent-2379 /usr/bin/etcd-agent
for job in etcd-agent-2379 etcd-defrag-2379; do
	cp /bin/true "/opt/etcd-member/$job"
	printf '# Written by terraform-provider-etcd\n[Service]\nType=oneshot\nExecStart=/opt/etcd-member/%s\n' "$job" >"$job.service"
	printf '[Timer]\nOnActiveSec=1d\n[Install]\nWantedBy=timers.target\n' >"$job.timer"
	systemctl enable --now --quiet "$job.timer"
done`, memberFolder)
	plan := f.Plan()
	if steps := f.Steps(plan); len(steps) != 1 || !strings.Contains(steps[0], `install the agent on "a" in the place of another release's`) {
		t.Fatalf("the steps are %q", steps)
	}
	f.Apply(plan.File)
	if after := h.Run(t, facts); after != before {
		t.Fatalf("want the same process and this release's programs:\n%s\ngot:\n%s", before, after)
	}
	f.RequireEmptyPlan()
}

func TestBackupsGiveWayToEtcd(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Machines.OnCreate(func(m *machines.Machine) error {
		_, err := m.Host.Exec(`mkdir -p /var/lib/etcd-member && mount -t tmpfs -o size=640m,mode=755 tmpfs /var/lib/etcd-member`)
		return err
	})
	f.ClusterHCL = "backup {\nevery = \"5s\"\nkeep = 100\n}"
	f.Apply()
	h := f.Machines.Named("a").Host
	for i := range 8 {
		f.PutKey(fmt.Sprint("large", i), strings.Repeat("x", 1<<20))
	}
	await := func(script string) {
		t.Helper()
		testbed.Eventually(t, func() error {
			_, err := h.Exec(`cd "$1"; large() { find backups -name '*.db' -size +8M | wc -l; }; `+script+` || { ls -l backups; df -m .; cat agent/status.json; exit 1; } >&2`, memberFolder)
			return err
		})
	}
	// leave fills the disk until so many MiB would be free without the backups.
	leave := func(mebibytes string) {
		h.Run(t, `cd "$1"; systemctl stop etcd-agent-2379; rm -f filler
fallocate -l "$(($(df -k --output=avail . | tail -n 1) + $(du -sk backups | cut -f 1) - $2 * 1024))KiB" filler
systemctl start etcd-agent-2379`, memberFolder, mebibytes)
	}
	await(`[ "$(large)" -ge 3 ]`)

	t.Log("with little room, the oldest go and no new one is taken")
	// The size of the database depends on when etcd committed, so the room is made to fit: one backup, and etcd's reserve.
	leave(strings.TrimSpace(h.Run(t, `echo $(($(stat -c %s "$1/data/member/snap/db") / 1048576 + 132))`, memberFolder)))
	await(`[ "$(large)" -eq 1 ] && grep -q 'too little room' agent/status.json`)
	fixture.RequireText(t, strings.Join(f.RequireAttention().Warnings(), "\n"), "too little room")

	t.Log("the last one goes before etcd runs short")
	leave("130")
	await(`[ "$(large)" -eq 0 ]`)
	f.PutKey("still", "writable")

	t.Log("they resume")
	h.Run(t, `rm "$1/filler"`, memberFolder)
	await(`[ "$(large)" -ge 1 ]`)
}
