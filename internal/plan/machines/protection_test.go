package machines_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestProtectionLastsWhileAnotherFolderServes(t *testing.T) {
	s := scenario.Parse(t, "on protected\nhave a b c\nwant a b c other_folder=b maintenance=b")
	p := step.Predict(s.Observed)
	p.AddBlankHost(s.Wanted.Members[1].Host, s.HostNamed("b").Machine)
	p.StatusOf(s.Wanted.Members[1].Host).Cloud.Protection = cloud.Protected
	if next := machines.Protect(safety.Examine(s.Wanted, p.Observed)).Step; next != nil {
		t.Fatalf("got %v", next)
	}
}
