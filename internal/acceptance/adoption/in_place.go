package adoption

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/foreign"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// withFlag runs something with one more flag in the pasted block.
func (a *adoption) withFlag(line string, do func()) {
	kept := a.kept
	a.kept = strings.Replace(kept, "flags = {", "flags = {\n"+line, 1)
	a.adopt()
	do()
	a.kept = kept
	a.adopt()
}

// killMidHandover kills an apply while our member has joined its peers on the old data, but turns every client away.
func (a *adoption) killMidHandover() {
	a.T.Helper()
	a.withFlag(`client-crl-file = "/no/such/file"`, func() {
		apply := a.StartApply()
		if !apply.AwaitLog("step started: take over", 1) {
			a.T.Fatalf("no member was taken over:\n%s", apply.Wait().Output)
		}
		testbed.Eventually(a.T, func() error {
			for _, m := range a.old.Members {
				if _, err := m.Host.Exec(`journalctl --quiet --unit 'etcd-member-*' | grep -q 'ready to serve client requests'`); err == nil {
					return nil
				}
			}
			return errors.New("no member of ours has joined")
		})
		a.Succeed(apply.SignalGroup(syscall.SIGKILL))
		apply.Wait()
	})
}

func (a *adoption) requireOldUnitsServe() {
	a.T.Helper()
	for i, m := range a.old.Members {
		a.old.Client.At(a.old.Client.Endpoints[i]).Leader(a.T)
		m.Host.Run(a.T, `systemctl is-active "$1"; test -d "$2/member/wal"; test ! -e "$2/data"; test "$(systemctl show --property DropInPaths "$1")" = DropInPaths=`, a.tool.Unit, a.tool.DataDir)
	}
}

func (a *adoption) argumentsOf(name string) string {
	a.T.Helper()
	return a.HostOf(name).Run(a.T, `tr '\0' ' ' <"/proc/$(pgrep -x etcd)/cmdline"`)
}

func TestAdoptionInPlaceOfDebiansPackage(t *testing.T) {
	t.Parallel()
	a := newInPlaceAdoption(t, foreign.Debian, mirror.V35, "a", "b", "c")
	before, host := a.hostStates(), a.HostOf("a")
	database := host.Run(t, `stat -c %i "$1/member/snap/db"`, a.tool.DataDir)

	t.Log("each refusal says what to add, and touches nothing")
	fixture.RequireText(t, a.PlanError(), "has a CA of its own", "CN=etcd-peer-ca", "peer_ca_cert_pem")
	a.PKIHCL += a.OwnCAHCL("peer_ca", a.old.PeerCA)
	refusal := a.PlanError()
	fixture.RequireText(t, refusal, `heartbeat-interval = "200"`, `quota-backend-bytes = "4294967296"`, `enable-pprof = "true"`, `auto-compaction-retention = "0"`,
		`extra_sans = ["etcd.example.com"]`, `extra_client_listeners = ["https://127.0.0.1:2379"]`, `extra_metrics_listeners = ["http://127.0.0.1:2381"]`,
		`drop = ["etcd-copy.timer", "log-package-levels"]`)
	a.paste(refusal)
	a.CreateHosts()
	if after := a.hostStates(); after != before {
		t.Fatalf("the hosts were\n%s\nand are\n%s", before, after)
	}

	t.Log("after a kill, a member that fails on our unit goes back to 3.4")
	a.killMidHandover()
	a.withFlag(`tls-min-version = "TLS9"`, func() { fixture.RequireText(t, a.ApplyError(), "TLS9", "was handed back to its old unit") })
	a.requireOldUnitsServe()

	if testbed.Soak() {
		t.Log("once one member is ours, the hosts of all are pinned")
		if !a.InterruptAt(syscall.SIGKILL, "step done: take over", 1) {
			t.Fatal("no member was taken over")
		}
		fixture.RequireText(t, a.DestroyError("-target=etcd_host.node"), "whose adoption has begun", "Nothing was destroyed")
	}
	fixture.RequireText(t, a.Apply().Output, `is taken over in place as`)
	a.requireTakenOver("a", "b", "c")
	a.requireClosedPeerPorts("a", "b", "c")
	fixture.RequireText(t, a.argumentsOf("a"), "/3.5.", "--election-timeout=2000", "https://127.0.0.1:2379", "--listen-metrics-urls=http://127.0.0.1:2381")
	if now := host.Run(t, `stat -c %i "$1/data/member/snap/db"`, a.tool.DataDir); now != database {
		t.Errorf("the database was inode %s, and is %s", database, now)
	}

	t.Log("the old unit stays down, whatever is done to it")
	pid := host.Run(t, "pgrep -x etcd")
	host.WriteFile(t, "/root/rewritten.service", foreign.UnitFile("ExecStart=/usr/bin/etcd --data-dir /var/tmp/fresh --listen-client-urls http://127.0.0.1:1 "+
		"--advertise-client-urls http://127.0.0.1:1 --listen-peer-urls http://127.0.0.1:2"), 0o644)
	host.Run(t, `dpkg --force-confold --install "$1" 2>&1
systemctl mask etcd; systemctl unmask etcd; systemctl revert etcd
cp /root/rewritten.service /etc/systemd/system/etcd.service
systemctl daemon-reload; systemctl reenable etcd; systemctl restart etcd`, foreign.DebianPackage)
	if now := host.Run(t, "pgrep -x etcd"); now != pid {
		t.Errorf("the etcd processes were %s, and are %s", pid, now)
	}
	fixture.RequireText(t, host.Run(t, `! timeout 60 /usr/bin/etcd --data-dir "$1" --listen-client-urls http://127.0.0.1:1 --advertise-client-urls http://127.0.0.1:1 \
--listen-peer-urls http://127.0.0.1:2 2>&1`, a.tool.DataDir), "member: not a directory")
	if testbed.Soak() {
		host.Reboot(t)
		a.old.Client.At(a.old.Client.Endpoints[0]).Leader(t)
	}
	host.Run(t, `! systemctl is-active --quiet etcd || exit 1; test ! -e /var/tmp/fresh`)
}

func TestAdoptionInPlaceOfEtcdadmKilledAtEachStep(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	a := newInPlaceAdoption(t, foreign.Etcdadm, mirror.V35, "a", "b", "c")
	dataDir := a.HostHCL
	a.HostHCL = ""
	fixture.RequireText(t, a.PlanError(), "its ports are in use", `data_dir = "/var/lib/etcd"`)
	a.HostHCL = dataDir
	a.HostOf("b").Run(t, `mkdir -p "/run/systemd/system/$1.d"; printf '[Service]\nExecStop=/bin/true\n' >"/run/systemd/system/$1.d/leave.conf"; systemctl daemon-reload`, a.tool.Unit)
	fixture.RequireText(t, a.PlanError(), "runs a command when it stops")
	a.HostOf("b").Run(t, `rm -r "/run/systemd/system/$1.d"; systemctl daemon-reload`, a.tool.Unit)
	a.paste(a.PlanError())
	a.CreateHosts()
	a.killAfterEachStep(func() {
		for _, m := range a.old.Members {
			m.Host.Run(t, `test ! -e "$1/set-aside"`, a.tool.DataDir)
		}
	})
	a.requireTakenOver("a", "b", "c")
	a.requireClosedPeerPorts("a", "b", "c")
}

func TestAdoptionInPlaceOfKubespray(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	a := newInPlaceAdoption(t, foreign.Kubespray, mirror.V35, "a", "b", "c")
	apiserver := func() string { return a.HostOf("a").Run(t, `systemctl show --value --property MainPID apiserver`) }
	before, refusal := apiserver(), a.PlanError()
	fixture.RequireText(t, refusal, "etcd-backup.timer leans on", "backup {", `election-timeout = "5000"`, "metrics_port = 2381", `"etcd.kube-system.svc.cluster.local"`)
	a.paste(refusal)
	plan := a.Plan()
	fixture.RequireText(t, plan.Output, `"old-a"`, `is taken over in place as "c"`, "from etcd.service")

	t.Log("an adoption that is given up halfway leaves the old units as they were")
	a.CreateHosts()
	a.withFlag(`tls-min-version = "TLS9"`, func() { fixture.RequireText(t, a.ApplyError(), "was handed back to its old unit") })
	a.Destroy("-target=etcd_host.node")
	a.requireOldUnitsServe()

	a.Apply()
	a.requireTakenOver("a", "b", "c")
	fixture.RequireText(t, a.argumentsOf("b"), "--auto-compaction-retention=8 ", "http://127.0.0.1:2381", "http://"+a.HostOf("b").Address+":2381")
	if after := apiserver(); after != before || before == "0" {
		t.Errorf("the service that requires the old unit had the process %s, and has %s", before, after)
	}
}

func TestAdoptionInPlaceOfASoleMemberWithAConfigurationFile(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	partners := foreign.NewCA(t, "partners")
	a := newInPlaceAdoption(t, foreign.ByHand(partners), mirror.V36, "a")
	refusal := a.PlanError()
	fixture.RequireText(t, refusal, "CN=partners", `grpc-keepalive-interval = "60000000000ns"`, `["http://127.0.0.1:4001", "https://0.0.0.0:2379"]`)
	if strings.Contains(refusal, "max-wals") || strings.Contains(refusal, "no-such-key") {
		t.Errorf("it names a setting that the old member ignores:\n%s", refusal)
	}
	a.WriteFile("client-cas.pem", a.old.CA.CertPEM+partners.CertPEM)
	a.paste(refusal)
	a.CreateHosts()

	t.Log("deleting the host after a kill hands the member back")
	a.killMidHandover()
	a.HostOf("a").Run(t, `systemctl stop 'etcd-member-*'`)
	a.Destroy("-target=etcd_host.node")
	a.requireOldUnitsServe()

	fixture.RequireText(t, a.Apply().Output, "will pause")
	a.requireTakenOver("a")
	pair := partners.Issue(t, "partner")
	partner := traffic.Cluster{Endpoints: []string{"https://[" + a.HostOf("a").IPv6 + "]:2379"}, CAPEM: a.old.CA.CertPEM, CertPEM: pair.CertPEM, KeyPEM: pair.KeyPEM}
	a.withOldClient(partner, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Put(ctx, "/partner", "welcome")
		return err
	})
	if peerPortAccepts(t, a.HostOf("a").Address, partners.Issue(t, "etcd-peer")) {
		t.Error("the peer port accepts a certificate from a CA that is only for clients")
	}
}

func TestAdoptionInPlaceWithCapitalsSeveralURLsAndAnHTTPPort(t *testing.T) {
	t.Parallel()
	// A writer would follow the members' names, which resolve only on their hosts.
	a := newIdleInPlaceAdoption(t, foreign.Company, mirror.V35, "a", "b", "c")
	a.withOldClient(a.old.Client, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Put(ctx, "key", "kept")
		return err
	})
	a.Address = `"DB-${each.key}.Corp.test"`
	a.HostHCL += "ssh { address = each.value.address }\n"
	refusal := a.PlanError()
	fixture.RequireText(t, refusal, "listen-client-http-urls")
	a.paste(refusal)
	a.Apply()
	for _, m := range a.old.Client.Members(t) {
		if m.ID != a.oldIDs["old-"+m.Name] {
			t.Errorf("%q has the ID %x, which no old member of that name had", m.Name, m.ID)
		}
	}
	a.withOldClient(a.old.Client, func(ctx context.Context, etcd *clientv3.Client) error {
		reply, err := etcd.Get(ctx, "key")
		if err == nil && reply.Count != 1 {
			return errors.New("the key from before the adoption is gone")
		}
		return err
	})
	a.RequireCalmPlan()
}
