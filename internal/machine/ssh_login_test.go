package machine_test

import (
	"crypto/ed25519"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestKeysFromSSHKeygenLogIn(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	for _, options := range []string{"-t ed25519 -a 1", "-t rsa -b 2048 -m PEM", "-t ecdsa -b 384 -m PKCS8", "-t ecdsa -b 521 -m PEM"} {
		config := configFor(h)
		config.Credentials = machine.Credentials{
			Passphrase: "open sesame",
			PrivateKey: h.Run(t, `cd /root; rm -f key; ssh-keygen -q -N 'open sesame' -f key $1; cat key.pub >/home/admin/.ssh/authorized_keys; cat key`, options),
		}
		wantOutput(t, connect(t, config), "0\n", "id -u")
	}
}

// serveAgent starts an agent that holds some unrelated keys, and then the given one.
func serveAgent(t *testing.T, unrelated int, key testbed.Key) {
	t.Helper()
	keyring := agent.NewKeyring()
	for range unrelated {
		_, private, err := ed25519.GenerateKey(nil)
		must(t, err)
		must(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	}
	private, err := ssh.ParseRawPrivateKey([]byte(key.PrivatePEM))
	must(t, err)
	must(t, keyring.Add(agent.AddedKey{PrivateKey: private}))

	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	t.Setenv("SSH_AUTH_SOCK", socket)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn); _ = conn.Close() }()
		}
	}()
}

func TestAgentAndUserCertificates(t *testing.T) {
	h := testbed.NewHost(t)
	authority, holder := testbed.NewKey(), testbed.NewKey()
	h.WriteFile(t, "/root/ca", authority.PrivatePEM, 0o600)
	h.WriteFile(t, "/etc/ssh/ca.pub", authority.Public, 0o644)
	h.WriteFile(t, "/root/holder.pub", holder.Public, 0o644)
	h.ConfigureSSHD(t, "MaxAuthTries 2", "TrustedUserCAKeys /etc/ssh/ca.pub")
	config := configFor(h)

	config.Credentials = machine.Credentials{}
	_, err := machine.Await(t.Context(), config)
	wantError(t, err, nil, "SSH_AUTH_SOCK is not set")
	serveAgent(t, 5, testbed.ClientKey())
	connect(t, config)
	serveAgent(t, 4, holder)
	wantRefusal(t, config, machine.ErrAuthentication, "all 5 keys")

	certify := func(validity string) string {
		return h.Run(t, `cd /root; ssh-keygen -q -s ca -I test -n admin -V "$1" holder.pub; cat holder-cert.pub`, validity)
	}
	config.Credentials.Certificate = certify("-1h:+1h")
	connect(t, config)
	config.Credentials.PrivateKey = holder.PrivatePEM
	connect(t, config)
	config.Credentials.Certificate = certify("-2h:-1h")
	wantRefusal(t, config, machine.ErrAuthentication, "certificate expired")
	config.Credentials.PrivateKey = authority.PrivatePEM
	wantRefusal(t, config, nil, "different key")
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	h.Run(t, `cd /etc/ssh; ssh-keygen -q -N '' -t rsa -b 2048 -f rsa; ssh-keygen -q -N '' -t ecdsa -f ca
		ssh-keygen -q -s ca -h -I test -n "$1" ssh_host_ed25519_key.pub`, h.Address)
	h.ConfigureSSHD(t, "Port 22", "Port 2222", "HostKey /etc/ssh/ssh_host_ed25519_key", "HostKey /etc/ssh/rsa",
		"HostCertificate /etc/ssh/ssh_host_ed25519_key-cert.pub")
	own, other := h.HostKey.Public, testbed.NewKey().Public
	rsa, authority := h.Run(t, "cut -d' ' -f1,2 /etc/ssh/rsa.pub"), h.Run(t, "cat /etc/ssh/ca.pub")
	scanned := h.Run(t, `ssh-keyscan -t rsa "$1" 2>&1`, h.Address)

	for name, c := range map[string]struct {
		hostKey, knownHosts, address string
		port                         int
		// want is the key reported, or else refusal is part of the error.
		want, refusal string
	}{
		"given":                       {hostKey: own + " root@host\r\n", want: own},
		"given of a second type":      {hostKey: other + "\n" + rsa, want: rsa},
		"given wrong":                 {hostKey: other, refusal: ssh.FingerprintSHA256(h.HostKey.Signer.PublicKey())},
		"given of an absent type":     {hostKey: authority, refusal: "does not match"},
		"given beats known_hosts":     {hostKey: own, knownHosts: h.Address + " " + other, want: own},
		"ssh-keyscan":                 {hostKey: scanned, want: rsa},
		"fingerprint":                 {hostKey: h.Run(t, "ssh-keygen -lf /etc/ssh/rsa.pub"), want: rsa},
		"wrong fingerprint":           {hostKey: h.Run(t, "ssh-keygen -lf /etc/ssh/ca.pub"), refusal: "does not match"},
		"authority":                   {hostKey: "@cert-authority * " + authority, want: own},
		"wrong authority":             {hostKey: "@cert-authority * " + other, refusal: "certificate signed by"},
		"wrong principal":             {hostKey: "@cert-authority * " + authority, address: h.DNSName, refusal: "principal"},
		"key beside an authority":     {hostKey: "@cert-authority * " + other + "\n" + rsa, want: rsa},
		"known":                       {knownHosts: "damaged line\n" + scanned, want: rsa},
		"known hashed with a port":    {knownHosts: knownhosts.HashHostname("["+h.Address+"]:2222") + " " + rsa, port: 2222, want: rsa},
		"known IPv6":                  {knownHosts: h.IPv6 + " " + rsa, address: "[" + strings.ToUpper(h.IPv6) + "]", want: rsa},
		"known authority":             {knownHosts: "@cert-authority 10.* " + authority, want: own},
		"known changed, after BOM":    {knownHosts: "\ufeff" + h.Address + " " + other + "\r\n", refusal: "known_hosts"},
		"known in upper case":         {knownHosts: strings.ToUpper(h.DNSName) + " " + other, address: h.DNSName, refusal: "known_hosts"},
		"known without its port":      {knownHosts: h.Address + " " + rsa, port: 2222, want: rsa},
		"changed, without its port":   {knownHosts: h.Address + " " + other, port: 2222, refusal: "without a port"},
		"its port comes first":        {knownHosts: h.Address + " " + other + "\n[" + h.Address + "]:2222 " + rsa, port: 2222, want: rsa},
		"known beside a damaged line": {knownHosts: h.Address + " " + own[:40] + "\n" + scanned, want: rsa},
		"revoked":                     {knownHosts: "@revoked * " + own, refusal: "revoked"},
		"revoked authority":           {knownHosts: "@cert-authority * " + authority + "\n@revoked * " + authority, refusal: "revoked"},
		"not listed":                  {knownHosts: "elsewhere " + other, want: own},
	} {
		t.Run(name, func(t *testing.T) {
			config := configFor(h)
			config.HostKey, config.Port = c.hostKey, c.port
			if c.address != "" {
				config.Address = c.address
			}
			config.KnownHostsFiles = []string{filepath.Join(t.TempDir(), "known_hosts")}
			must(t, os.WriteFile(config.KnownHostsFiles[0], []byte(c.knownHosts), 0o600))
			if c.refusal != "" {
				wantRefusal(t, config, machine.ErrHostKeyMismatch, c.refusal)
			} else if got := connect(t, config).HostKey(); got != c.want {
				t.Errorf("got the key %q, want %q", got, c.want)
			}
		})
	}
}
