package clients

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/patroni"
)

// writerHCL lets the fixture's own client in when auth is enabled.
const writerHCL = `
resource "etcd_user" "writer" {
  cluster    = etcd_cluster.main.ref
  name       = "writer"
  roles      = ["root"]
  depends_on = [etcd_auth.main]
}
`

const filesHCL = `
output "patroni" {
  value     = { for name in ["ca", "cert", "key"] : name => etcd_client_certificate.patroni["${name}_pem"] }
  sensitive = true
}
`

// database is a primary and a replica under Patroni, set up as in the guide.
type database struct {
	site
	files, yaml      string
	primary, replica *patroni.Node
	term             patroni.Term
}

// newDatabase describes the cluster and Patroni's way to it. Nothing runs yet but HAProxy.
func newDatabase(t *testing.T) *database {
	t.Helper()
	patroni.Require(t)
	d := &database{site: newSite(t, machines.Local), files: patroni.SharedDir(t)}
	d.ClusterHCL += shortDelayHCL
	d.ExtraHCL = guideBlock(t, "patroni", "terraform", "etcd_client_certificate") + filesHCL
	d.yaml = strings.NewReplacer(guideName, d.name, "/etc/patroni/etcd", d.files).
		Replace(guideBlock(t, "patroni", "yaml", "hosts"))
	return d
}

func (d *database) enableAuth() {
	d.T.Helper()
	password := rand.Text()
	d.ExtraHCL += guideBlock(d.T, "patroni", "terraform", "etcd_auth") + writerHCL
	d.Set("patroni_password", password)
	d.yaml += strings.NewReplacer("etcd3:\n", "", "PASSWORD", password).
		Replace(guideBlock(d.T, "patroni", "yaml", "username"))
}

func (d *database) start() {
	t := d.T
	t.Helper()
	d.create()
	d.deliverFiles()
	d.primary = patroni.Start(t, "one", d.Machines.NewAddress(machines.Local), d.yaml)
	testbed.Eventually(t, func() (err error) {
		d.term, err = d.primary.Term()
		return err
	})
	d.replica = patroni.Start(t, "two", d.Machines.NewAddress(machines.Local), d.yaml)
}

func (d *database) deliverFiles() {
	d.T.Helper()
	var files map[string]string
	d.Output("patroni", &files)
	for name, content := range files {
		daemon.WriteFile(d.T, d.files, name+".pem", content)
	}
}

// requireWorking changes a setting through one node. That reaches both nodes' PostgreSQL only if
// the one can write to etcd, and the other's watch delivers.
func (d *database) requireWorking() {
	d.T.Helper()
	value := rand.Text()
	change := `{"postgresql": {"parameters": {"testbed.mark": "` + value + `"}}}`
	testbed.Eventually(d.T, func() error {
		_, err := d.primary.Call(http.MethodPatch, "/config", change)
		return err
	})
	for _, node := range []*patroni.Node{d.primary, d.replica} {
		testbed.Eventually(d.T, func() error {
			got, err := node.Query("SHOW testbed.mark")
			if err == nil && got != value {
				return fmt.Errorf("a node has the setting %q, want %q", got, value)
			}
			return err
		})
	}
}

func (d *database) requireNoFailover(change string) {
	d.T.Helper()
	d.requireWorking()
	if term, err := d.primary.Term(); err != nil || term != d.term {
		d.T.Fatalf("after %s, the primary's term went from %v to %v (%v)", change, d.term, term, err)
	}
	if strings.Contains(strings.ToLower(d.primary.Log()), "demot") {
		d.T.Fatalf("during %s, the primary stepped down", change)
	}
}

// TestPatroniThroughAReplacement has auth on. The new members learn of Patroni's login from the raft log.
func TestPatroniThroughAReplacement(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.enableAuth()
	d.start()
	d.replaceAll()
	d.requireNoFailover("a replacement")
}

// TestPatroniThroughEveryChange has auth off, as the guide says for Debian's Patroni.
// That steps down when a member has restarted, and so has forgotten its login.
func TestPatroniThroughEveryChange(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	for name, c := range map[string]struct{ useProxies, from, to string }{
		"through the balancer":      {"true", mirror.V35, mirror.V36},
		"following the member list": {"false", mirror.V36, mirror.V37},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t)
			d.Version, d.yaml = c.from, strings.Replace(d.yaml, "use_proxies: true", "use_proxies: "+c.useProxies, 1)
			d.start()
			d.replaceAll()
			d.requireNoFailover("a replacement")

			d.Version = c.to
			d.Apply()
			d.RequireAllRun(c.to)
			d.requireNoFailover("an upgrade")

			d.PKIHCL = fixture.RotatedHCL
			d.Apply()
			d.requireNoFailover("a rotation")
			d.deliverFiles()
			d.PKIHCL += fixture.RetiredHCL
			d.Apply()
			d.requireNoFailover("the old CA's retirement")

			restore := d.snapshot()
			_, err := d.primary.Query("CREATE TABLE kept AS SELECT 'after the snapshot'")
			d.Succeed(err)
			restore()
			d.requireWorking()
			// The primary may step down while etcd is away, and either node may lead afterwards.
			testbed.Eventually(t, func() error {
				d.primary, d.replica = d.replica, d.primary
				_, notPrimary := d.primary.Term()
				_, notReplica := d.replica.Call(http.MethodGet, "/replica", "")
				_, rowIsLost := d.primary.Query("TABLE kept")
				return errors.Join(notPrimary, notReplica, rowIsLost)
			})
		})
	}
}
