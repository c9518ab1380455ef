// Package kube runs conda-forge's kube-apiserver, and acts as its clients.
package kube

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const token = "testbed"

// Server is a running API server.
type Server struct {
	*daemon.Daemon
	url string
	web *http.Client
}

// Require skips the test where there is no kube-apiserver, and otherwise returns its path.
func Require(t testing.TB) string {
	t.Helper()
	tools, err := cache.Dir("tools")
	must(t, err)
	if fetched, _ := filepath.Glob(filepath.Join(tools, "kubernetes-server-*", "bin", "kube-apiserver")); len(fetched) > 0 {
		return fetched[len(fetched)-1]
	}
	program, err := exec.LookPath("kube-apiserver")
	if err != nil {
		testbed.Skip(t, "kube-apiserver is not on PATH, and `make test` fetches it only where micromamba is")
	}
	return program
}

// Start runs an API server on a loopback address until the test ends, and waits until it is ready.
func Start(t testing.TB, address string, etcd traffic.Cluster, flags ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	file := func(name, content string) string { return daemon.WriteFile(t, dir, name, content) }
	signingKey := file("accounts.pem", newKey(t))
	command := append([]string{
		Require(t), "--etcd-servers=" + strings.Join(etcd.Endpoints, ","), "--etcd-cafile=" + file("ca.pem", etcd.CAPEM),
		"--etcd-certfile=" + file("cert.pem", etcd.CertPEM), "--etcd-keyfile=" + file("key.pem", etcd.KeyPEM),
		"--bind-address=" + address, "--advertise-address=" + address, "--endpoint-reconciler-type=none",
		"--cert-dir=" + dir, "--token-auth-file=" + file("tokens.csv", token+",admin,1,system:masters\n"),
		"--service-account-key-file=" + signingKey, "--service-account-signing-key-file=" + signingKey,
		"--service-account-issuer=https://kubernetes.test", "--service-cluster-ip-range=10.96.0.0/24",
	}, flags...)
	s := &Server{
		Daemon: daemon.Start(t, "kube-apiserver", os.Kill, command...), url: "https://" + address + ":6443",
		// The server signs its own certificate as it starts.
		web: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}},
	}
	t.Cleanup(s.web.CloseIdleConnections)
	testbed.Eventually(t, func() error {
		s.RequireRunning(t)
		if err := s.call(t.Context(), "/readyz", ""); err != nil {
			return err
		}
		_, err := s.list(t.Context(), ConfigMaps)
		return err
	})
	return s
}

func newKey(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))
}

// open makes a GET, or with a body a POST. It fails unless the status is one of success.
func (s *Server) open(ctx context.Context, path, body string) (io.ReadCloser, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	return s.request(ctx, method, path, body)
}

func (s *Server) request(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.web.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		said, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s: %s", response.Status, said)
	}
	return response.Body, nil
}

// call is open for an answer that says nothing.
func (s *Server) call(ctx context.Context, path, body string) error {
	answer, err := s.open(ctx, path, body)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, answer) // so that the connection is used again
	return answer.Close()
}

// Kind is a kind of object, as its path names it.
type Kind string

// The kinds that tests create.
const (
	ConfigMaps Kind = "configmaps"
	Events     Kind = "events"
	Secrets    Kind = "secrets"
)

// namespace is one that the API server creates, and then leaves alone.
const namespace = "kube-node-lease"

func (k Kind) path() string { return "/api/v1/namespaces/" + namespace + "/" + string(k) }

// EtcdPrefix is where the API server keeps a Workload's objects.
func (k Kind) EtcdPrefix() string { return "/registry/" + string(k) + "/" + namespace + "/" }

type object struct {
	Metadata struct{ Name, ResourceVersion string }
	Items    []object
	// Code is that of a watch's error.
	Code int
}

func (s *Server) list(ctx context.Context, kind Kind) (list object, err error) {
	answer, err := s.open(ctx, kind.path(), "")
	if err != nil {
		return list, err
	}
	defer func() { _ = answer.Close() }()
	err = json.NewDecoder(answer).Decode(&list)
	return list, err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
