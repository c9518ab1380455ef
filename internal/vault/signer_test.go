package vault_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/vaultbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/vault"
)

const day = 24 * time.Hour

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one that says %q", err, part)
		}
	}
}

// authorityOf goes by way of the stored form, with no state key.
func authorityOf(t *testing.T, signer vault.Signer) (*pki.Authority, error) {
	ca, err := pki.AskSigner(t.Context(), pki.SignerRequest{
		Address: "here", Signer: signer, OptionalNames: cluster.LoopbackNames(), Now: time.Now(),
	})
	if err != nil {
		return nil, err
	}
	material := must(must(pki.New(pki.Spec{Own: ca}, time.Now())).Seal(pki.Keys{Current: "unused"}))
	return pki.Open(material, pki.Keys{Signers: func(pki.SignerAddress) pki.Signer { return signer }})
}

func member(t *testing.T, a *pki.Authority, validity time.Duration, names ...string) (pki.MemberFiles, error) {
	names = append(names, "10.0.0.1", "a.etcd.example.com")
	return a.IssueMember(t.Context(), pki.MemberRequest{ServerNames: names, PeerNames: names, Validity: validity})
}

func requestForRoot() *x509.CertificateRequest {
	key := must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "root"}, DNSNames: []string{"b.etcd.example.com"}}
	return must(x509.ParseCertificateRequest(must(x509.CreateCertificateRequest(rand.Reader, template, key))))
}

// The cases share one Vault, and so run in order.
func TestVault(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "VAULT_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	server := vaultbed.Start(t)
	signer := vault.Signer{
		Config: vault.Config{Address: server.Address, Token: server.Token, CAPEM: string(must(os.ReadFile(server.CAFile)))},
		Role:   vault.Role{Mount: vaultbed.Mount, Name: vaultbed.Role},
	}
	authority := must(authorityOf(t, signer))
	client := func(request pki.ClientRequest) (pki.Client, error) {
		request.Validity = 365 * day
		return authority.IssueClient(t.Context(), request)
	}

	t.Run("the guide's role signs all that is needed", func(t *testing.T) {
		files := must(member(t, authority, 0, cluster.LoopbackNames()...))
		leaf := must(pki.ReadLeaf(files.Server, nil))
		if !leaf.EndsWith(authority.Public().Signer) || leaf.Serial != files.Serials[2] || len(leaf.Names) != 5 {
			t.Errorf("the member's certificate is %+v, with the serials %q", leaf, files.Serials)
		}
		for _, name := range []string{"", "system:apiserver", "Patroni 1"} {
			must(client(pki.ClientRequest{CommonName: name}))
		}
		issued := must(client(pki.ClientRequest{CommonName: "app", SigningRequest: requestForRoot()}))
		if leaf := must(pki.ReadLeaf([]byte(issued.CertPEM), nil)); leaf.CommonName != "app" || leaf.Names != nil {
			t.Errorf("the client's request has shaped its certificate: %+v", leaf)
		}
		_, err := member(t, authority, 0, "other.test")
		wantError(t, err, "Vault (etcd-pki/sign/etcd) cannot sign", "other.test not allowed")
		_, err = client(pki.ClientRequest{CommonName: "app", Organizations: []string{"admins"}})
		wantError(t, err, "its role decides them")
	})

	t.Run("a role that will not do is refused", func(t *testing.T) {
		for want, fields := range map[string]vaultbed.Fields{
			"usage serverAuth":        {"server_flag": "false"},
			"usage clientAuth":        {"client_flag": "false"},
			"DigitalSignature":        {"key_usage": "KeyAgreement"},
			"key_type = any":          {"key_type": "rsa", "key_bits": "2048"},
			"etcd-server not allowed": {"cn_validations": "hostname"},
		} {
			undo := server.ChangeRole(fields)
			_, err := authorityOf(t, signer)
			wantError(t, err, want)
			undo()
		}
	})

	t.Run("names that only the provider adds are left out", func(t *testing.T) {
		defer server.ChangeRole(vaultbed.Fields{"allow_localhost": "false", "allow_ip_sans": "false"})()
		if declined := must(authorityOf(t, signer)).Public().DeclinedNames; !slices.Equal(declined, cluster.LoopbackNames()) {
			t.Errorf("the declined names are %q", declined)
		}
	})

	t.Run("a role that reads the client's request never gets it", func(t *testing.T) {
		for want, field := range map[string]string{`"root" in place of "app"`: "use_csr_common_name", "use_csr_sans": "use_csr_sans"} {
			undo := server.ChangeRole(vaultbed.Fields{field: "true"})
			must(member(t, authority, 0))
			request := requestForRoot()
			request.Raw = nil // Vault would answer with another error
			_, err := client(pki.ClientRequest{CommonName: "app", SigningRequest: request})
			wantError(t, err, want)
			undo()
		}
	})

	t.Run("a limit on the lifetime has to be accepted", func(t *testing.T) {
		undo := server.ChangeRole(vaultbed.Fields{"max_ttl": "720h"})
		_, err := member(t, authority, 0)
		wantError(t, err, "limits a certificate to 30d", "certificate_validity to 30d or less")
		must(member(t, authority, 30*day))
		_, err = client(pki.ClientRequest{CommonName: "app"})
		wantError(t, err, "365d was asked for", "set validity to 30d")
		must(client(pki.ClientRequest{CommonName: "app", MayBeShorter: true}))
		undo()
		defer server.ChangeRole(vaultbed.Fields{"not_after": time.Now().Add(400 * day).UTC().Format(time.RFC3339)})()
		_, err = member(t, authority, 30*day)
		wantError(t, err, "not_after")
	})

	t.Run("each fault in reaching it is named", func(t *testing.T) {
		closed := httptest.NewServer(nil)
		closed.Close()
		for want, spoil := range map[string]func(*vault.Signer){
			"Set VAULT_ADDR":                        func(s *vault.Signer) { s.Config.Address = "" },
			"must be a URL":                         func(s *vault.Signer) { s.Config.Address = "vault.test:8200" },
			"does not answer":                       func(s *vault.Signer) { s.Config.Address = closed.URL },
			"takes https":                           func(s *vault.Signer) { s.Config.Address = strings.Replace(server.Address, "https", "http", 1) },
			"VAULT_CACERT":                          func(s *vault.Signer) { s.Config.CAPEM = "" },
			"Set VAULT_TOKEN":                       func(s *vault.Signer) { s.Config.Token = "" },
			"must be valid":                         func(s *vault.Signer) { s.Config.Token = "mistyped" },
			`allow update on "etcd-pki/sign/other"`: func(s *vault.Signer) { s.Role.Name = "other" },
			`allow update on "etcd-pki/issuer/x/sign/etcd"`: func(s *vault.Signer) { s.Role.Issuer = "x" },
		} {
			spoilt := signer
			spoil(&spoilt)
			_, err := authorityOf(t, spoilt)
			if wantError(t, err, want); err != nil && strings.Contains(err.Error(), server.Token) {
				t.Errorf("%v shows the token", err)
			}
		}
		server.Seal()
		_, err := member(t, authority, 0)
		wantError(t, err, "Vault is sealed")
		server.Unseal()
	})

	t.Run("the environment works as people set it", func(t *testing.T) {
		// Only Vault Enterprise has namespaces, so this shows no more than that the header is sent.
		var namespace string
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server.Address)))
		proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: must(pki.ReadRoots(signer.Config.CAPEM))}}
		active := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			namespace = r.Header.Get("X-Vault-Namespace")
			proxy.ServeHTTP(w, r)
		}))
		defer active.Close()
		standby := httptest.NewServer(http.RedirectHandler(active.URL+"/v1/etcd-pki/sign/etcd", http.StatusTemporaryRedirect))
		defer standby.Close()
		savedByNotepad := func(name, text string) (path string) {
			path = filepath.Join(os.Getenv("HOME"), name)
			if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			return path
		}
		client := must(must(pki.New(pki.Spec{}, time.Now())).IssueClient(t.Context(), pki.ClientRequest{Validity: day}))
		savedByNotepad(".vault-token", server.Token+"\n")
		t.Setenv("VAULT_CACERT", savedByNotepad("ca.pem", signer.Config.CAPEM))
		t.Setenv("VAULT_CLIENT_CERT", savedByNotepad("client.pem", client.CertPEM))
		t.Setenv("VAULT_CLIENT_KEY", savedByNotepad("client-key.pem", client.KeyPEM))
		t.Setenv("VAULT_NAMESPACE", "team")
		for _, address := range []string{server.Address + "/", standby.URL} {
			t.Setenv("VAULT_ADDR", address)
			must(authorityOf(t, vault.Signer{Role: vault.Role{Mount: "/etcd-pki/", Name: "etcd"}}))
		}
		if namespace != "team" {
			t.Errorf("the namespace is %q", namespace)
		}
	})

	t.Run("a new issuer is taken up only when asked", func(t *testing.T) {
		server.Write(vaultbed.Mount+"/issuer/default", vaultbed.Fields{"issuer_name": "first"})
		root := server.NewIntermediate("issuing")
		_, err := member(t, authority, 30*day)
		wantError(t, err, `now signs with the CA "CN=issuing"`, "add one to generation")
		_, err = member(t, authority, 0) // the new issuer ends before the old one
		wantError(t, err, "beyond the expiration", "add one to the etcd_pki's generation")

		next := must(authorityOf(t, signer))
		public, files := next.Public(), must(member(t, next, 0))
		if len(public.Trusted) != 1 || !strings.Contains(public.ClientBundle, root) || len(must(pki.ReadLeaf(files.Peer, nil)).Chain) != 1 {
			t.Errorf("members must trust and send the intermediate, and clients get the root too: %+v", public)
		}

		server.Write("sys/policies/acl/etcd", vaultbed.Fields{"policy": `path "etcd-pki/issuer/first/sign/etcd" { capabilities = ["update"] }`})
		pinned := signer
		pinned.Role.Issuer = "first"
		if must(authorityOf(t, pinned)).Public().Signer != authority.Public().Signer {
			t.Error("the named issuer does not sign")
		}
	})
}

func TestPathsStayInTheEngine(t *testing.T) {
	for _, mount := range []string{"", "/", "pki/../sys", "a//b", "https://vault.test/v1/pki"} {
		wantError(t, vault.CheckMount(mount), "not the path")
	}
	for _, name := range []string{"", "..", "pki/roles/etcd"} {
		wantError(t, vault.CheckName(name), "not a name")
	}
}
