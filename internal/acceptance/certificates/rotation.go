package certificates

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

func TestCARotatesAndRetires(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.SealKeys(true)
	f.ExtraHCL = fixture.FollowerHCL
	f.StartWatched()
	everyMember := f.Cluster().Endpoints
	everyMember = append(everyMember, "https://"+f.Machines.Named("d").Address+":2379")
	old := f.Cluster().At(everyMember...)

	f.PKIHCL = fixture.RotatedHCL
	f.Roll(4)
	fixture.RequireIssuer(t, old, "etcd CA 2")
	handOverWriter(f)

	// A client that has its new certificate needs nothing more from the retirement.
	current := f.Cluster().At(everyMember...)
	f.PKIHCL = fixture.RotatedHCL + fixture.RetiredHCL
	f.Roll(4)
	fixture.RequireShutOut(t, old, current)
	// Nor can a client that has only the old ca_pem verify any member.
	current.CAPEM = old.CAPEM
	for _, endpoint := range everyMember {
		_, err := fixture.Handshake(current, endpoint)
		fixture.RequireText(t, fmt.Sprint(err), "unknown authority")
	}
	f.FinishUnbroken()
}

func TestRetiringAfterAReturnShutsOutTheAbandonedCA(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	first := f.Cluster()
	f.PKIHCL = fixture.RotatedHCL
	f.Apply()
	abandoned := f.Cluster()
	f.PKIHCL = ""
	f.Apply()
	f.PKIHCL = fixture.RetiredHCL
	f.Apply()
	fixture.RequireShutOut(t, abandoned, f.Cluster())
	fixture.RequireHandshakes(t, first)
	f.RequireEmptyPlan()
}

type rotationPhase struct {
	name, from, to string
	killAt         string
	line           int
}

var rotationPhases = []rotationPhase{
	{"some trust the new CA", "", fixture.RotatedHCL, fixture.RestartDone, 1},
	{"all trust the new CA", "", fixture.RotatedHCL, fixture.RestartDone, 3},
	{"certificates are reissued", "", fixture.RotatedHCL, "step done: issue certificates", 1},
	{"some have retired the old CA", fixture.RotatedHCL, fixture.RotatedHCL + fixture.RetiredHCL, fixture.RestartDone, 1},
}

func TestKilledRotation(t *testing.T) {
	fixture.OnlyInSoak(t)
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
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	first := f.Cluster()
	if f.PKIHCL = phase.from; phase.from != "" {
		f.Apply()
	}
	client := f.Cluster()
	f.StartWriter(traffic.WriterOptions{Watch: true})

	if f.PKIHCL = phase.to; stateKept {
		f.Apply("-target=etcd_pki.main")
	}
	stateFile := filepath.Join(f.Dir, "terraform.tfstate")
	saved, err := os.ReadFile(stateFile)
	fixture.NoError(t, err)
	f.KillRollAt(phase.killAt, phase.line)
	fixture.NoError(t, os.WriteFile(stateFile, saved, 0o600))

	switch next {
	case "replace":
		f.SetImage("v2", "b")
	case "revert":
		f.PKIHCL = phase.from
	}
	f.Apply()
	f.RequireVoters("a", "b", "c")
	current, issuer := f.Cluster(), "etcd CA 2"
	if f.PKIHCL == "" {
		issuer = "etcd CA 1"
	}
	fixture.RequireIssuer(t, current, issuer)
	fixture.RequireHandshakes(t, client.At(current.Endpoints...))
	if strings.Contains(f.PKIHCL, fixture.RetiredHCL) {
		fixture.RequireShutOut(t, first, current)
	}
	f.FinishUnbroken()
}

func TestMovingToAndFromAnOwnCA(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, fixture.SizeBySoak()...)
	f.StartWatched()
	generated := f.Cluster()
	root := fixture.NewCompanyCA(t, "company root", nil)
	intermediate := fixture.NewCompanyCA(t, "company intermediate", root)

	f.PKIHCL = intermediate.Arguments(t, root)
	f.Roll(len(f.Images))
	fixture.RequireIssuer(t, generated, "company intermediate")
	knowsOnlyRoot := f.Cluster()
	knowsOnlyRoot.CAPEM = root.CertPEM()
	fixture.RequireHandshakes(t, knowsOnlyRoot)
	handOverWriter(f)

	f.PKIHCL += fixture.RetiredHCL
	f.Roll(len(f.Images))
	fixture.RequireShutOut(t, generated, f.Cluster())

	f.PKIHCL = ""
	f.Roll(len(f.Images))
	fixture.RequireIssuer(t, knowsOnlyRoot, "etcd CA 1")
	f.FinishUnbroken()
}

func TestMovingToAnotherPKINeedsPermission(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.PKIHCL = fixture.NewCompanyCA(t, "company root", nil).Arguments(t)
	f.StartWatched()
	old := f.Cluster()
	fixture.RequireIssuer(t, old, "company root")

	f.Run("state", "rm", "etcd_pki.main")
	f.PKIHCL = ""
	fixture.RequireText(t, f.PlanError(), "to an unrelated CA", "allow_pki_change = true")

	f.ClusterHCL = "allow_pki_change = true"
	f.Apply()
	current := f.Cluster()
	fixture.RequireIssuer(t, current, "etcd CA 1")
	fixture.RequireShutOut(t, old, current)
	// The writer is locked out too, so another client looks for its keys.
	if written, held := f.Writer.Stop().Acknowledged, fixture.KeysHeld(t, current, f.Writer.Prefix); held < written {
		t.Fatalf("%d writes were acknowledged, and %d are there", written, held)
	}
	f.RequireEmptyPlan()
}

// handOverWriter checks the writer, and starts one with the current certificate and bundle.
func handOverWriter(f *fixture.Fixture) {
	f.T.Helper()
	f.FinishUnbroken()
	f.StartWriter(traffic.WriterOptions{Watch: true})
}
