package adoption

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

func TestAdoptionOfAnEarly35(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	a := newKubeadmAdoption(t, testbed.Binary(t, mirror.V35Early, "etcd"), mirror.V35Early, "a", "b", "c")
	fixture.RequireText(t, a.PlanError(), "can raise a CORRUPT alarm on sound data")
	a.Version, a.inAdopt = mirror.V35, "retire = true"
	a.adopt()
	a.Apply()
	a.RequireAllRun(mirror.V35)
	a.requireSameCluster("a", "b", "c")
}
