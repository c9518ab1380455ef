package kube

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

// Create makes an object with some data.
func (s *Server) Create(t testing.TB, kind Kind, name string) {
	t.Helper()
	must(t, s.call(t.Context(), kind.path(), fmt.Sprintf(`{"metadata": {"name": %q}, "data": {"key": "dmFsdWU="}}`, name)))
}

// DeleteAll deletes the objects of a kind.
func (s *Server) DeleteAll(t testing.TB, kind Kind) {
	t.Helper()
	answer, err := s.request(t.Context(), http.MethodDelete, kind.path(), "")
	must(t, err)
	must(t, answer.Close())
}

// AwaitNames waits until the server lists exactly these objects, which it can only if it can decrypt them.
func (s *Server) AwaitNames(t testing.TB, kind Kind, sorted ...string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		list, err := s.list(t.Context(), kind)
		if names := lists.Map(list.Items, func(o object) string { return o.Metadata.Name }); err == nil && !slices.Equal(names, sorted) {
			return fmt.Errorf("the %s are %q, want %q", kind, names, sorted)
		}
		return err
	})
}
