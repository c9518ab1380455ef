package clients

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/haproxy"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const (
	// guideName is the stable endpoint in the guides.
	guideName = "etcd.internal.example.com"
	// shortDelayHCL spares a test the default wait.
	shortDelayHCL = "stable_endpoint_delay = \"1s\"\n"
)

// guideBlock returns the block of a guide that is fenced as the language, and has the text in it.
func guideBlock(t *testing.T, guide, language, text string) string {
	t.Helper()
	page, err := os.ReadFile("../../templates/guides/" + guide + ".md")
	fixture.NoError(t, err)
	for _, block := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("the guide %s has no %s block with %q", guide, language, text)
	return ""
}

// site is a cluster of three behind HAProxy, which has the configuration of the Kubernetes guide.
// That lists two machines for each member: here those with the images v1 and v2.
type site struct {
	*fixture.Fixture
	// name is that of the load balancer. With local machines it is an address.
	name string
}

// newSite starts HAProxy, after replacing each old text in its configuration with the new one that follows.
func newSite(t *testing.T, kind machines.Kind, oldNew ...string) site {
	t.Helper()
	s := site{Fixture: fixture.New(t, kind, "a", "b", "c")}
	address := s.Machines.NewAddress(machines.Local)
	if s.name = address; kind == machines.SSH {
		var err error
		address, s.name, err = testbed.AddAddress()
		s.Succeed(err)
	}
	oldNew = append(oldNew, "10.0.0.10:", address+":")
	var addresses strings.Builder
	for i, member := range []string{"a", "b", "c"} {
		for j, image := range []string{"v1", "v2"} {
			machine := s.Machines.NewAddress(kind)
			oldNew = append(oldNew, fmt.Sprintf("10.0.%d.%d:", 1+i, 5+j), machine+":")
			fmt.Fprintf(&addresses, "%s%s = %q, ", member, image, machine)
		}
	}
	config := strings.NewReplacer(oldNew...).Replace(guideBlock(t, "kubernetes", "haproxy", "listen"))
	if strings.Contains(config, " 10.0.") {
		t.Fatalf("an address of the guide is not one of the test's:\n%s", config)
	}
	haproxy.Start(t, config, address+":2379")
	s.MachineHCL = "address = { " + addresses.String() + `}["${each.key}${each.value}"]`
	s.HostHCL, s.ClusterHCL = "metrics_port = 2381", fmt.Sprintf("stable_endpoint = %q\n", s.name)
	return s
}

// create makes the cluster, and waits until the balancer leads to each member. Its checks take two seconds to pass.
// Patroni exits if it starts sooner, and a roll that starts sooner may drain the only member that is in use.
func (s site) create() {
	s.T.Helper()
	s.Apply()
	config, err := s.Cluster().TLS()
	s.Succeed(err)
	certificates := map[string]bool{}
	testbed.Eventually(s.T, func() error {
		conn, err := tls.Dial("tcp", s.name+":2379", config)
		if err != nil {
			return err
		}
		certificates[conn.ConnectionState().PeerCertificates[0].SerialNumber.String()] = true
		_ = conn.Close() // the certificate was all that was wanted
		if len(certificates) < 3 {
			return fmt.Errorf("the balancer has led to only %d of 3 members", len(certificates))
		}
		return nil
	})
}

// throughBalancer is the fixture's client, at the stable endpoint.
func (s site) throughBalancer() traffic.Cluster { return s.Cluster().At("https://" + s.name + ":2379") }

func (s site) replaceAll() {
	s.T.Helper()
	s.SetImage("v2", "a", "b", "c")
	s.Apply()
	s.RequireOnNewestMachines()
}

// snapshot saves one, and returns what restores it.
func (s site) snapshot() (restore func()) {
	s.T.Helper()
	file := filepath.Join(s.T.TempDir(), "snapshot.db")
	s.SaveWithEtcdctl(file)
	return func() {
		s.T.Helper()
		s.ClusterHCL += fixture.RestoreHCL("back", file) + "\n"
		s.Apply()
	}
}
