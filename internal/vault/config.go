// Package vault has certificates signed by the PKI secrets engine of HashiCorp Vault.
//
// It makes one kind of request, so it does without Vault's client library.
package vault

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/textfile"
)

// Config says how to reach Vault. Whatever is left empty comes from where Vault's own command finds it.
type Config struct {
	Address, Token, Namespace string
	// CAPEM verifies Vault's own TLS certificate.
	CAPEM string
	// NotYetKnown keeps the environment from standing in for settings that only the apply will have.
	NotYetKnown bool
}

// CheckAddress refuses what is not a plain URL. Its error does not repeat the text, which may hold a password.
func CheckAddress(text string) error {
	u, err := url.Parse(strings.TrimSpace(text))
	isWebURL := err == nil && slices.Contains([]string{"https", "http"}, u.Scheme) && u.Hostname() != ""
	if !isWebURL || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("the address of Vault must be a URL such as https://vault.example.com:8200, without credentials")
	}
	return nil
}

// completed is made for each request, because an agent may write a new token at any time.
func (c Config) completed() (Config, error) {
	if c.NotYetKnown {
		return c, errors.New("the provider's vault block is not known until the apply")
	}
	c.Address = strings.TrimSpace(cmp.Or(c.Address, os.Getenv("VAULT_AGENT_ADDR"), os.Getenv("VAULT_ADDR")))
	if c.Address == "" {
		return c, errors.New("no address is set. Set VAULT_ADDR, or address in the provider's vault block")
	}
	if err := CheckAddress(c.Address); err != nil {
		return c, err
	}
	c.Address = strings.TrimSuffix(strings.TrimRight(c.Address, "/"), "/v1")
	c.Namespace = strings.TrimSpace(cmp.Or(c.Namespace, os.Getenv("VAULT_NAMESPACE")))
	if c.Token = cmp.Or(c.Token, os.Getenv("VAULT_TOKEN")); c.Token == "" {
		if home, err := os.UserHomeDir(); err == nil {
			// Behind an agent, no token is needed.
			c.Token, _ = textfile.Read(filepath.Join(home, ".vault-token"), textfile.UsualLimit)
		}
	}
	c.Token = strings.TrimSpace(c.Token)
	return c, nil
}

func (c Config) client() (*http.Client, error) {
	roots, err := c.roots()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots, ServerName: os.Getenv("VAULT_TLS_SERVER_NAME"), MinVersion: tls.VersionTLS12}
	if cert, key := os.Getenv("VAULT_CLIENT_CERT"), os.Getenv("VAULT_CLIENT_KEY"); cert != "" || key != "" {
		pair, err := readKeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("reading VAULT_CLIENT_CERT and VAULT_CLIENT_KEY: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: followStandby,
		Timeout:       requestTimeout,
	}, nil
}

func readKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := textfile.Read(certFile, textfile.UsualLimit)
	key, keyErr := textfile.Read(keyFile, textfile.UsualLimit)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(cert), []byte(key))
}

// followStandby allows the one redirect by which a standby names the active node. The token goes along.
func followStandby(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) > 1:
		return errors.New("it redirects more than once")
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects to an address without TLS, where the token would be readable")
	}
	return nil
}

// roots is nil for those of the system.
func (c Config) roots() (*x509.CertPool, error) {
	bundle := cmp.Or(c.CAPEM, os.Getenv("VAULT_CACERT_BYTES"))
	var files []string
	switch file, folder := os.Getenv("VAULT_CACERT"), os.Getenv("VAULT_CAPATH"); {
	case bundle != "":
	case file != "":
		files = []string{file}
	case folder != "":
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, fmt.Errorf("reading VAULT_CAPATH: %w", err)
		}
		for _, entry := range slices.DeleteFunc(entries, os.DirEntry.IsDir) {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	default:
		return nil, nil
	}
	for _, file := range files {
		content, err := textfile.Read(file, textfile.UsualLimit)
		if err != nil {
			return nil, fmt.Errorf("reading the CA for its TLS: %w", err)
		}
		bundle += content + "\n"
	}
	roots, err := pki.ReadRoots(bundle)
	if err != nil {
		return nil, fmt.Errorf("for its TLS, %w", err)
	}
	return roots, nil
}
