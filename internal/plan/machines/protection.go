package machines

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Protect comes before the roster is recorded,
// because only the old roster shows that protection was the provider's to lift.
func Protect(v *view.View) rule.Decision {
	known := v.Where((*view.Node).OwnedAndWanted).Where(func(n *view.Node) bool {
		return !n.Gone && n.Cloud.Trouble == "" && !v.FailedOn(n.Host)
	})
	exposed := known.Where(func(n *view.Node) bool {
		if instance := v.Instance(n.Host); instance != nil {
			return instance.Lifecycle == cloud.InService && !instance.Protected
		}
		return safety.WantsProtection(n) && n.Cloud.Protection != cloud.Protected
	})
	needless := known.Where(func(n *view.Node) bool {
		return n.Cloud.Protection != cloud.Unprotected && safety.MayUnprotect(v, n)
	})
	return rule.TakeIfAny(step.Protect{Targets: exposed.Targets()}).WithAnyLocks().
		Or(rule.TakeIfAny(step.Unprotect{Targets: needless.Targets()}))
}
