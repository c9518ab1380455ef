package adoption

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/foreign"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// adoption is a fixture whose cluster another tool runs. Its writer has a certificate from before.
type adoption struct {
	*fixture.Fixture
	old  *foreign.Cluster
	tool foreign.Tool
	// oldIDs are the members' IDs, by their old names.
	oldIDs map[string]uint64
	// kept is the rest of the cluster's block, and inAdopt the rest of its adopt block.
	kept, inAdopt string
}

func newAdoption(f *fixture.Fixture, old *foreign.Cluster) *adoption {
	f.T.Helper()
	a := &adoption{Fixture: f, old: old, oldIDs: map[string]uint64{}}
	for _, m := range old.Client.Members(f.T) {
		a.oldIDs[m.Name] = m.ID
	}
	f.PKIHCL = a.OwnCAHCL("ca", old.CA)
	a.adopt(old.Client.Endpoints...)
	return a
}

// newInPlaceAdoption is newIdleInPlaceAdoption with a writer.
func newInPlaceAdoption(t *testing.T, tool foreign.Tool, version string, names ...string) *adoption {
	t.Helper()
	a := newIdleInPlaceAdoption(t, tool, version, names...)
	a.Writer = a.old.Client.StartWriter(t)
	return a
}

// newIdleInPlaceAdoption boots the machines, and has the tool set a cluster up on them.
func newIdleInPlaceAdoption(t *testing.T, tool foreign.Tool, version string, names ...string) *adoption {
	t.Helper()
	f := fixture.New(t, machines.SSH, names...)
	f.Version = version
	f.BootMachines()
	hosts := map[string]*testbed.Host{}
	for _, name := range names {
		hosts[name] = f.HostOf(name)
	}
	a := newAdoption(f, tool.Start(t, hosts))
	a.tool, f.HostHCL = tool, fmt.Sprintf("data_dir = %q\n", tool.DataDir)
	return a
}

// adopt writes the cluster's block. With no endpoints it keeps those that the old cluster began with.
func (a *adoption) adopt(endpoints ...string) {
	if len(endpoints) == 0 {
		endpoints = a.old.Client.Endpoints
	}
	a.ClusterHCL = fmt.Sprintf("%s\nadopt {\nendpoints = [\"%s\"]\n%s\n}", a.kept, strings.Join(endpoints, `", "`), a.inAdopt)
}

// paste puts the HCL of a refusal where it says, as a user would.
func (a *adoption) paste(refusal string) {
	below := func(heading string) (hcl string) {
		_, rest, _ := strings.Cut(refusal, heading+":\n")
		for line := range strings.Lines(rest) {
			if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, " ") {
				break
			}
			hcl += line
		}
		return hcl
	}
	a.kept += below("this in the etcd_cluster")
	a.inAdopt += below("this in the adopt block")
	a.PKIHCL += below("this in the etcd_pki")
	// All hosts share one block here, and each is told the same.
	first, _, _ := strings.Cut(strings.TrimSpace(below("this in the etcd_host")), "\n")
	a.HostHCL += first + "\n"
	a.adopt()
}

// killAfterEachStep applies again and again, and kills each apply as it begins its second step.
func (a *adoption) killAfterEachStep(check func()) {
	a.T.Helper()
	const limit = 30
	// An adoption also repeats its record, its snapshot and its waits.
	repeated := append([]string{"record ", "take a snapshot", "wait "}, fixture.RepeatedSteps...)
	for round := 1; ; round++ {
		if !a.InterruptAt(syscall.SIGKILL, "step started: ", 2, repeated...) {
			a.T.Logf("%d applies were killed", round-1)
			return
		}
		if check(); round == limit {
			a.T.Fatalf("the change was not over after %d kills", limit)
		}
	}
}

// requireSameCluster checks that only these members are left, and every acknowledged write.
func (a *adoption) requireSameCluster(names ...string) map[string]uint64 {
	a.T.Helper()
	ids := a.RequireVoters(names...)
	if report := a.Writer.Check(a.T); a.OutputString("cluster_id") != fmt.Sprintf("%x", report.ClusterID) || report.Unbroken() != nil && len(names) > 2 {
		a.T.Errorf("cluster_id is %s; the writer saw %x, with %s", a.OutputString("cluster_id"), report.ClusterID, report)
	}
	a.RequireCalmPlan()
	return ids
}

func (a *adoption) requireTakenOver(names ...string) {
	a.T.Helper()
	for name, id := range a.requireSameCluster(names...) {
		if id != a.oldIDs["old-"+name] {
			a.T.Errorf("%q has the ID %x, and had %x", name, id, a.oldIDs["old-"+name])
		}
		a.HostOf(name).Run(a.T, `! systemctl is-active --quiet "$1" || exit 1; test -f "$2/data/member/snap/db"; test ! -e "$2/handover"`, a.tool.Unit, a.tool.DataDir)
	}
}

// hostStates sums up the old units and their folders, to show that nothing was touched.
func (a *adoption) hostStates() (states string) {
	a.T.Helper()
	for _, m := range a.old.Members {
		states += m.Host.Run(a.T, `systemctl show --property MainPID,DropInPaths "$1"; stat -c '%a %U' "$2"; ls "$2"; ls -d /opt/etcd-* 2>&1 || true`, a.tool.Unit, a.tool.DataDir) + "\n"
	}
	return states
}

func (a *adoption) withOldClient(client traffic.Cluster, use func(context.Context, *clientv3.Client) error) {
	a.T.Helper()
	etcd := client.Client(a.T)
	testbed.Eventually(a.T, func() error {
		ctx, cancel := context.WithTimeout(a.T.Context(), 10*time.Second)
		defer cancel()
		return use(ctx, etcd)
	})
}

// peerPortAccepts asks a peer port for the member list. It does not verify the member, which may have a CA of its own there.
func peerPortAccepts(t *testing.T, address string, pair foreign.Pair) bool {
	t.Helper()
	certificate, err := tls.X509KeyPair([]byte(pair.CertPEM), []byte(pair.KeyPEM))
	fixture.NoError(t, err)
	transport := &http.Transport{TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
	}}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport, Timeout: time.Minute}).Get("https://" + address + ":2380/members")
	return err == nil && response.Body.Close() == nil
}

func (a *adoption) requireClosedPeerPorts(names ...string) {
	a.T.Helper()
	for _, name := range names {
		address := a.Machines.Named(name).Address
		if !peerPortAccepts(a.T, address, a.old.PeerCA.Issue(a.T, "etcd-peer")) {
			a.T.Errorf("the peer port of %q refuses a member's certificate", name)
		}
		for _, pair := range []foreign.Pair{a.old.CA.Issue(a.T, "app"), a.old.PeerCA.Issue(a.T, "peers.example.com")} {
			if peerPortAccepts(a.T, address, pair) {
				a.T.Errorf("the peer port of %q accepts a certificate that is not a member's", name)
			}
		}
	}
}
