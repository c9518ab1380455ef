package acceptance_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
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

// Package ec2calls says why this matters, and how easily it is undone.
func TestTheProviderHasOnlyTheCallsToEC2ThatItMakes(t *testing.T) {
	t.Parallel()
	plugins, err := cli.Etcd.Build(t.Context())
	fixture.NoError(t, err)
	programs, err := filepath.Glob(filepath.Join(plugins, "registry.terraform.io/*/*/*/*/*"))
	if err != nil || len(programs) != 1 {
		t.Fatalf("the provider is at %q: %v", programs, err)
	}
	program, err := os.ReadFile(programs[0])
	fixture.NoError(t, err)
	has := func(call string) bool { return bytes.Contains(program, []byte("service/ec2.(*Client)."+call)) }
	if !has("AttachVolume") || has("CreateTransitGateway") {
		t.Errorf("it has a call that it makes: %t, and one that it does not: %t", has("AttachVolume"), has("CreateTransitGateway"))
	}
}
