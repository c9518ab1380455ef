package acceptance_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/suite"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A test that is missing from the list would never run, and nothing else would say so.
func TestEveryTestIsListed(t *testing.T) {
	want, err := suite.List(".")
	fixture.NoError(t, err)
	got, err := os.ReadFile(suite.File)
	fixture.NoError(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is stale: run go generate ./internal/acceptance", suite.File)
	}
}
