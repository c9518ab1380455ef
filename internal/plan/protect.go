package plan

import "github.com/quorumkeep/terraform-provider-etcd/internal/cloud"

// protect comes before record, because only the old roster shows that protection was the provider's to lift.
func protect(v *view) Decision {
	known := func(p *place) bool {
		return p.mine && p.wanted && !p.Gone && p.Cloud.Trouble == "" && !v.setBack(p.Host)
	}
	if exposed := v.where(func(p *place) bool { return known(p) && v.exposed(p) }); len(exposed) > 0 {
		return take(Step{Kind: Protect, Deferrable: true, Unilateral: true, Targets: targets(exposed, nil)})
	}
	spared := v.where(func(p *place) bool {
		guarded := v.first(func(other *place) bool {
			return other.Host.MachineID == p.Host.MachineID && (other.wantsProtection() || p.Host.Instance.Protect && other.serving())
		})
		if !known(p) || p.Cloud.Protection == cloud.Unprotected || guarded != nil {
			return false
		}
		if p.Host.Instance.Protect {
			return p.Answers() && !p.Running && !p.Enabled
		}
		return p.entry != nil && p.entry.Host.Instance.Protect
	})
	if len(spared) > 0 {
		return take(Step{Kind: Unprotect, Targets: targets(spared, nil)})
	}
	return Decision{}
}

// wantsProtection leaves out a host in maintenance, so that its instance can be stopped and resized.
func (p *place) wantsProtection() bool {
	return p.kept() && p.Host.Instance.Protect && !p.Host.Maintenance
}

func (v *view) exposed(p *place) bool {
	if instance := v.instance(p.Host); instance != nil {
		return instance.Lifecycle == cloud.InService && !instance.Protected
	}
	return p.wantsProtection() && p.Cloud.Protection != cloud.Protected
}
