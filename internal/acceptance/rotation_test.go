package acceptance_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const (
	rotatedHCL = "generation = 2\n"
	retiredHCL = "trust_previous = false\n"
)

func TestCARotatesAndRetires(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = followerHCL
	f.startWatched()
	everyMember := f.Cluster().Endpoints
	everyMember = append(everyMember, "https://"+f.Machines.Named("d").Address+":2379")
	old := f.Cluster().At(everyMember...)

	f.PKIHCL = rotatedHCL
	f.roll(4)
	requireIssuer(t, old, "etcd CA 2")
	f.handOverWriter()

	// A client that has its new certificate needs nothing more from the retirement.
	current := f.Cluster().At(everyMember...)
	f.PKIHCL = rotatedHCL + retiredHCL
	f.roll(4)
	requireShutOut(t, old, current)
	// Nor can a client that has only the old ca_pem verify any member.
	current.CAPEM = old.CAPEM
	for _, endpoint := range everyMember {
		_, err := handshake(current, endpoint)
		requireText(t, fmt.Sprint(err), "unknown authority")
	}
	f.finishUnbroken()
}

func TestRetiringAfterAReturnShutsOutTheAbandonedCA(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	first := f.Cluster()
	f.PKIHCL = rotatedHCL
	f.Apply()
	abandoned := f.Cluster()
	f.PKIHCL = ""
	f.Apply()
	f.PKIHCL = retiredHCL
	f.Apply()
	requireShutOut(t, abandoned, f.Cluster())
	requireHandshakes(t, first)
	f.RequireEmptyPlan()
}

type rotationPhase struct {
	name, from, to string
	killAt         string
	line           int
}

var rotationPhases = []rotationPhase{
	{"some trust the new CA", "", rotatedHCL, restartDone, 1},
	{"all trust the new CA", "", rotatedHCL, restartDone, 3},
	{"certificates are reissued", "", rotatedHCL, "step done: issue certificates", 1},
	{"some have retired the old CA", rotatedHCL, rotatedHCL + retiredHCL, restartDone, 1},
}

func TestKilledRotation(t *testing.T) {
	t.Parallel()
	const sample = "certificates are reissued, state lost, replace"
	for _, phase := range rotationPhases {
		for _, state := range []string{"kept", "lost"} {
			for _, next := range []string{"resume", "replace", "revert"} {
				if name := fmt.Sprintf("%s, state %s, %s", phase.name, state, next); testbed.Soak() || name == sample {
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						killRotation(t, phase, state == "kept", next)
					})
				}
			}
		}
	}
}

// killRotation decides whether the killed apply saved the new CA, which otherwise depends on the CLI, the backend and luck.
func killRotation(t *testing.T, phase rotationPhase, stateKept bool, next string) {
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Apply()
	first := f.Cluster()
	if f.PKIHCL = phase.from; phase.from != "" {
		f.Apply()
	}
	client := f.Cluster()
	f.startWriter(traffic.WriterOptions{Watch: true})

	if f.PKIHCL = phase.to; stateKept {
		f.Apply("-target=etcd_pki.main")
	}
	stateFile := filepath.Join(f.Dir, "terraform.tfstate")
	saved, err := os.ReadFile(stateFile)
	noError(t, err)
	f.killRollAt(phase.killAt, phase.line)
	noError(t, os.WriteFile(stateFile, saved, 0o600))

	switch next {
	case "replace":
		f.setImage("v2", "b")
	case "revert":
		f.PKIHCL = phase.from
	}
	f.Apply()
	f.requireVoters("a", "b", "c")
	current, issuer := f.Cluster(), "etcd CA 2"
	if f.PKIHCL == "" {
		issuer = "etcd CA 1"
	}
	requireIssuer(t, current, issuer)
	requireHandshakes(t, client.At(current.Endpoints...))
	if strings.Contains(f.PKIHCL, retiredHCL) {
		requireShutOut(t, first, current)
	}
	f.finishUnbroken()
}

func TestMovingToAndFromAnOwnCA(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, sizeBySoak()...)
	f.startWatched()
	generated := f.Cluster()
	root := newCompanyCA(t, "company root", nil)
	intermediate := newCompanyCA(t, "company intermediate", root)

	f.PKIHCL = intermediate.arguments(t, root)
	f.roll(len(f.Images))
	requireIssuer(t, generated, "company intermediate")
	knowsOnlyRoot := f.Cluster()
	knowsOnlyRoot.CAPEM = root.certPEM()
	requireHandshakes(t, knowsOnlyRoot)
	f.handOverWriter()

	f.PKIHCL += retiredHCL
	f.roll(len(f.Images))
	requireShutOut(t, generated, f.Cluster())

	f.PKIHCL = ""
	f.roll(len(f.Images))
	requireIssuer(t, knowsOnlyRoot, "etcd CA 1")
	f.finishUnbroken()
}

func TestMovingToAnotherPKINeedsPermission(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.PKIHCL = newCompanyCA(t, "company root", nil).arguments(t)
	f.startWatched()
	old := f.Cluster()
	requireIssuer(t, old, "company root")

	f.Run("state", "rm", "etcd_pki.main")
	f.PKIHCL = ""
	requireText(t, f.PlanError(), "to an unrelated CA", "allow_pki_change = true")

	f.ClusterHCL = "allow_pki_change = true"
	f.Apply()
	current := f.Cluster()
	requireIssuer(t, current, "etcd CA 1")
	requireShutOut(t, old, current)
	// The writer is locked out too, so another client looks for its keys.
	if written, held := f.writer.Stop().Acknowledged, keysHeld(t, current, f.writer.Prefix); held < written {
		t.Fatalf("%d writes were acknowledged, and %d are there", written, held)
	}
	f.RequireEmptyPlan()
}

// handOverWriter checks the writer, and starts one with the current certificate and bundle.
func (f *fixture) handOverWriter() {
	f.t.Helper()
	f.finishUnbroken()
	f.startWriter(traffic.WriterOptions{Watch: true})
}

func requireIssuer(t *testing.T, client traffic.Cluster, prefix string) {
	t.Helper()
	for _, leaf := range requireHandshakes(t, client) {
		if !strings.HasPrefix(leaf.Issuer.CommonName, prefix) {
			t.Fatalf("the certificate for %s comes from %q, want %q", leaf.IPAddresses, leaf.Issuer.CommonName, prefix)
		}
	}
}

// requireShutOut shows that it is the old certificate that each member refuses: the same request works with the current one.
func requireShutOut(t *testing.T, old, current traffic.Cluster) {
	t.Helper()
	requireHandshakes(t, current)
	old.CAPEM = current.CAPEM
	for _, endpoint := range current.Endpoints {
		if _, err := handshake(old, endpoint); err == nil {
			t.Fatalf("%s still accepts a certificate from the old CA", endpoint)
		}
	}
}

// companyCA is a CA that the provider did not make.
type companyCA struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newCompanyCA(t *testing.T, name string, parent *companyCA) *companyCA {
	t.Helper()
	return newCompanyCAUntil(t, name, parent, time.Now().AddDate(5, 0, 0))
}

func newCompanyCAUntil(t *testing.T, name string, parent *companyCA, end time.Time) *companyCA {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: end,
		KeyUsage: x509.KeyUsageCertSign, BasicConstraintsValid: true, IsCA: true,
	}
	if parent == nil {
		parent = &companyCA{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	noError(t, err)
	cert, err := x509.ParseCertificate(der)
	noError(t, err)
	return &companyCA{cert, key}
}

func (ca *companyCA) certPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.cert.Raw}))
}

// arguments are the lines that give the CA to an etcd_pki.
func (ca *companyCA) arguments(t *testing.T, parents ...*companyCA) string {
	t.Helper()
	chain := ca.certPEM()
	for _, parent := range parents {
		chain += parent.certPEM()
	}
	der, err := x509.MarshalPKCS8PrivateKey(ca.key)
	noError(t, err)
	return fmt.Sprintf("ca_cert_pem = %q\nca_key_pem_wo = %q\n", chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
