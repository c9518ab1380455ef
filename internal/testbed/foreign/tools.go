package foreign

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// Tool is a way of running etcd under systemd.
type Tool struct {
	DataDir, Unit  string
	SeparatePeerCA bool
	install        func(t testing.TB, c *Cluster, m *Member, usual flags)
}

// Start sets a cluster up on the hosts, and waits until it serves. The member on the host "a" is named "old-a".
func (tool Tool) Start(t testing.TB, hosts map[string]*testbed.Host) *Cluster {
	t.Helper()
	var members []*Member
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		members = append(members, &Member{Name: "old-" + name, Address: hosts[name].Address, Host: hosts[name]})
	}
	c := newCluster(t, NewCA(t, "etcd-ca"), members)
	if tool.SeparatePeerCA {
		c.PeerCA = NewCA(t, "etcd-peer-ca")
	}
	for _, m := range members {
		tool.install(t, c, m, c.usualFlags(m, tool.DataDir))
	}
	for _, m := range members {
		m.Host.Run(t, `systemctl enable --quiet "$1"; systemctl start --no-block "$1"`, tool.Unit)
	}
	c.await(t)
	return c
}

func writerOn(t testing.TB, h *testbed.Host) func(path, content string) {
	return func(path, content string) { h.WriteFile(t, path, content, 0o644) }
}

func upload(t testing.TB, h *testbed.Host, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	must(t, err)
	h.WriteFile(t, to, string(content), 0o755)
}

// UnitFile is a unit that runs etcd as root and waits for it to be ready.
func UnitFile(service ...string) string {
	return "[Unit]\nDescription=etcd\n[Service]\nType=notify\nTimeoutStartSec=0\n" + strings.Join(service, "\n") + "\n[Install]\nWantedBy=multi-user.target\n"
}

// Etcdadm has that tool's paths, variables and certificates, with etcd 3.5.
var Etcdadm = Tool{DataDir: "/var/lib/etcd", Unit: "etcd.service", install: func(t testing.TB, c *Cluster, m *Member, f flags) {
	t.Helper()
	write := writerOn(t, m.Host)
	f.secure("", write, "/etc/etcd/pki/server", c.CA.Issue(t, m.Name, m.Name, m.Address, "127.0.0.1"), c.CA.CertPEM)
	f.secure("peer-", write, "/etc/etcd/pki/peer", c.CA.Issue(t, m.Name, m.Name, m.Address), c.CA.CertPEM)
	f["listen-client-urls"] += ",https://127.0.0.1:2379"
	f["strict-reconfig-check"] = "true"
	write("/etc/etcd/etcd.env", f.environment()+"GOMAXPROCS=2\n")
	write("/etc/systemd/system/etcd.service", UnitFile("EnvironmentFile=/etc/etcd/etcd.env", "ExecStart=/opt/bin/etcd", "Restart=on-failure", "Nice=-10"))
	upload(t, m.Host, testbed.Binary(t, mirror.V35, "etcd"), "/opt/bin/etcd")
}}

// Kubespray has that role's layout for etcd_deployment_type: host, with etcd 3.5. One certificate serves both ports and names every member.
// A service that requires the unit stands for an API server, and a timer takes snapshots.
var Kubespray = Tool{DataDir: "/var/lib/etcd", Unit: "etcd.service", install: func(t testing.TB, c *Cluster, m *Member, f flags) {
	t.Helper()
	write, names := writerOn(t, m.Host), []string{"localhost", "127.0.0.1", "::1", "etcd.kube-system.svc.cluster.local", "etcd"}
	for _, other := range c.Members {
		names = append(names, other.Name, other.Address)
	}
	pair := c.CA.Issue(t, "etcd-member-"+m.Name, names...)
	for _, prefix := range []string{"", "peer-"} {
		f.secure(prefix, write, "/etc/ssl/etcd/ssl/member-"+m.Name, pair, c.CA.CertPEM)
	}
	f["listen-client-urls"] += ",https://127.0.0.1:2379"
	maps.Copy(f, flags{
		"listen-metrics-urls": "http://" + m.Address + ":2381,http://127.0.0.1:2381", "metrics": "basic", "proxy": "off",
		"heartbeat-interval": "250", "election-timeout": "5000", "auto-compaction-retention": "8", "snapshot-count": "100000",
		"quota-backend-bytes": "2147483648", "max-request-bytes": "1572864", "log-level": "info", "max-snapshots": "5", "max-wals": "5",
		"experimental-initial-corrupt-check": "True", "experimental-watch-progress-notify-interval": "5s",
	})
	write("/etc/etcd.env", f.environment()+"ETCDCTL_ENDPOINTS=https://127.0.0.1:2379\n")
	write("/etc/systemd/system/etcd.service", UnitFile("EnvironmentFile=/etc/etcd.env", "ExecStart=/usr/local/bin/etcd", "NotifyAccess=all", "Restart=always", "RestartSec=10s"))
	write("/etc/systemd/system/apiserver.service", "[Unit]\nRequires=etcd.service\n[Service]\nExecStart=/bin/sleep infinity\n")
	write("/etc/systemd/system/etcd-backup.service", "[Unit]\nRequisite=etcd.service\n[Service]\nType=oneshot\nExecStart=/usr/local/bin/etcdctl snapshot save /var/backups/etcd.db\n")
	write("/etc/systemd/system/etcd-backup.timer", "[Timer]\nOnActiveSec=1d\n")
	upload(t, m.Host, testbed.Binary(t, mirror.V35, "etcd"), "/usr/local/bin/etcd")
	m.Host.Run(t, `install -d -m 700 /var/lib/etcd; systemctl daemon-reload; systemctl start --no-block etcd-backup.timer apiserver.service`)
}}

// ByHand runs etcd 3.6 from a configuration file, under a shell, on every interface. It accepts the clients of a second CA too.
func ByHand(partners *CA) Tool {
	return Tool{DataDir: "/srv/kv", Unit: "kv.service", install: func(t testing.TB, c *Cluster, m *Member, f flags) {
		t.Helper()
		write := writerOn(t, m.Host)
		asYAML := func(f flags, indent string) string {
			return strings.Join(f.lines(func(name, value string) string { return indent + name + ": " + value + "\n" }), "")
		}
		client, peer := flags{}, flags{}
		client.secure("", write, "/etc/kv/server", c.CA.Issue(t, m.Name, m.Address, m.Host.IPv6), c.CA.CertPEM+partners.CertPEM)
		peer.secure("", write, "/etc/kv/peer", c.CA.Issue(t, m.Name, m.Address), c.CA.CertPEM)
		maps.Copy(f, flags{
			"listen-client-urls": "https://0.0.0.0:2379,http://localhost:4001", "listen-peer-urls": "https://0.0.0.0:2380", "wal-dir": "",
			"grpc-keepalive-interval": "60000000000", "max-txn-ops": "512", "log-outputs": "[stderr]", "force-new-cluster": "false", "no-such-key": "1",
		})
		write("/etc/kv/etcd.yml", asYAML(f, "")+"client-transport-security:\n"+asYAML(client, "  ")+"peer-transport-security:\n"+asYAML(peer, "  "))
		write("/etc/systemd/system/kv.service", UnitFile("NotifyAccess=all", "Environment=ETCD_MAX_WALS=9", "WorkingDirectory=/etc/kv",
			`ExecStart=/bin/sh -c "/usr/local/bin/etcd --config-file etcd.yml; exit"`))
		upload(t, m.Host, testbed.Binary(t, mirror.V36, "etcd"), "/usr/local/bin/etcd")
	}}
}

// CompanyName is the DNS name of a member of Company, as its administrator spells it.
func CompanyName(member string) string {
	return "DB-" + strings.TrimPrefix(member, "old-") + ".Corp.test"
}

// Company runs etcd 3.5 under DNS names with capitals. Each member also advertises its loopback address,
// and serves HTTP on a port of its own, so that its client port speaks only gRPC.
var Company = Tool{DataDir: "/var/lib/etcd", Unit: "etcd.service", install: func(t testing.TB, c *Cluster, m *Member, f flags) {
	t.Helper()
	write, name := writerOn(t, m.Host), CompanyName(m.Name)
	var peers []string
	for _, other := range c.Members {
		m.Host.Run(t, `echo "$1 $2" >>/etc/hosts`, other.Address, strings.ToLower(CompanyName(other.Name)))
		peers = append(peers, other.Name+"="+c.url(CompanyName(other.Name), 2380))
	}
	for _, prefix := range []string{"", "peer-"} {
		f.secure(prefix, write, "/etc/etcd/"+prefix+"member", c.CA.Issue(t, m.Name, name, m.Address, "127.0.0.1"), c.CA.CertPEM)
	}
	maps.Copy(f, flags{
		"initial-cluster": strings.Join(peers, ","), "initial-advertise-peer-urls": c.url(name, 2380), "listen-peer-urls": "https://0.0.0.0:2380",
		"advertise-client-urls": c.url(name, 2379) + ",https://127.0.0.1:2379", "listen-client-urls": "https://0.0.0.0:2379",
		"listen-client-http-urls": "https://0.0.0.0:2382",
	})
	write("/etc/etcd/etcd.env", f.environment())
	write("/etc/systemd/system/etcd.service", UnitFile("EnvironmentFile=/etc/etcd/etcd.env", "ExecStart=/opt/bin/etcd"))
	upload(t, m.Host, testbed.Binary(t, mirror.V35, "etcd"), "/opt/bin/etcd")
}}

// ForPatroni runs etcd 3.5 as many Patroni sites do: TLS with no client certificates, and clients on a network of their own.
// The caller enables auth.
var ForPatroni = Tool{DataDir: "/var/lib/etcd", Unit: "etcd.service", install: func(t testing.TB, c *Cluster, m *Member, f flags) {
	t.Helper()
	write := writerOn(t, m.Host)
	for _, prefix := range []string{"", "peer-"} {
		f.secure(prefix, write, "/etc/etcd/"+prefix+"member", c.CA.Issue(t, m.Name, m.Address, m.Host.IPv6), c.CA.CertPEM)
	}
	delete(f, "trusted-ca-file")
	delete(f, "client-cert-auth")
	forClients := c.url("["+m.Host.IPv6+"]", 2379)
	c.Client.Endpoints[slices.Index(c.Members, m)] = forClients
	f["advertise-client-urls"], f["listen-client-urls"] = forClients, forClients
	write("/etc/etcd/etcd.env", f.environment())
	write("/etc/systemd/system/etcd.service", UnitFile("EnvironmentFile=/etc/etcd/etcd.env", "ExecStart=/opt/bin/etcd"))
	upload(t, m.Host, testbed.Binary(t, mirror.V35, "etcd"), "/opt/bin/etcd")
}}
