package pki

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki/pkitest"
)

func TestVersion1RootSignsAndRotates(t *testing.T) {
	old := newTestCA("old", nil, nil)
	old.cert = pkitest.AsVersion1(t, old.cert, old.key)
	first := must(New(Spec{Own: old.own()}, testNow))
	away, change := update(t, first, Spec{})
	if len(change.Warnings) > 0 {
		t.Errorf("the rotation warns: %q", change.Warnings)
	}
	wantAllConnect(t, first, away)

	generated := must(New(Spec{}, testNow))
	towards, _ := update(t, generated, Spec{Own: old.own()})
	wantAllConnect(t, generated, towards)

	wantAllConnect(t, must(New(Spec{Own: newTestCA("issuing", old, nil).own(old)}, testNow)))

	trusting := must(New(Spec{ClientCAs: must(ParseClientCAs(old.certPEM()))}, testNow))
	server := party{memberOf(trusting).file, Bundle(trusting.Public().ClientCAs)}
	if err := handshake(server, clientOf(first).trusting(trusting.Public().ClientBundle)); err != nil {
		t.Errorf("as a further client CA: %v", err)
	}
}

func TestVersion1IntermediateGetsACommandThatWorks(t *testing.T) {
	root := newTestCA("root", nil, nil)
	old := newTestCA("old", root, nil)
	old.cert = pkitest.AsVersion1(t, old.cert, root.key)
	_, err := ParseOwnCA(old.certPEM() + root.certPEM())
	wantError(t, err, restateCommand)

	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip("needs openssl")
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", restateCommand)
	command.Dir = t.TempDir()
	for name, text := range map[string]string{"ca.pem": old.certPEM(), "ca.key": old.keyPEM()} {
		if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	restated := must(ParseOwnCA(string(must(os.ReadFile(filepath.Join(command.Dir, "ca-v3.pem"))))))
	if !sameCA(restated.issuer.cert, old.cert) {
		t.Error("the key or the subject has changed")
	}
	authority := must(New(Spec{Own: must(restated.WithKey(old.keyPEM()))}, testNow))
	if err := handshake(memberOf(authority), clientOf(authority).trusting(old.certPEM())); err != nil {
		t.Errorf("a client that still trusts the old certificate: %v", err)
	}
}
