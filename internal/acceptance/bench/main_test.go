package bench_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
