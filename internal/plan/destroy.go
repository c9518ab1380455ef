package plan

import "github.com/quorumkeep/terraform-provider-etcd/internal/cluster"

// Destroy decides the next step of stopping a cluster for good. It needs no quorum, and deletes no data.
func Destroy(wanted cluster.Wanted, observed cluster.Observed) Decision {
	v := newView(wanted, observed)
	if v.Roster.Exists() && v.Roster.Token != wanted.Token {
		return Decision{} // a newer etcd_cluster object has taken the cluster over
	}
	if decision := v.refuseUnreadable(); !decision.Done() {
		return decision
	}
	if p := v.first(func(p *place) bool { return p.unaccounted() && p.Running && !v.Roster.Exists() }); p != nil {
		return refuse(cluster.Occupied, "cannot tell whose member runs in data_dir %s on %s: its marker.json is missing or damaged. Put that file back, or stop the member, and destroy again.",
			p.Host.DataDir, p.Host.Address)
	}
	if p := v.first(func(p *place) bool {
		return !p.Reachable() && !p.Gone && p.member != nil && p.member.Version.Minor != 0
	}); p != nil {
		return refuse(cluster.Unreachable, "cannot stop %q: it is running, but its host cannot be reached: %s", p.name, p.Unreachable)
	}
	missing := v.where(func(p *place) bool { return !p.Reachable() && !p.Gone && (p.entry != nil || !v.Roster.Exists()) })
	witness := v.first(func(p *place) bool { return p.entry != nil && p.marked })
	if len(missing) > 0 && witness == nil {
		return refuse(cluster.Unreachable, "cannot tell whether cluster %q is still running, because none of its members' hosts can be reached:\n%s\n%s",
			wanted.Name, v.describeAll(missing), goneAdvice(missing...))
	}
	roster := v.Roster
	if roster.Phase != cluster.Destroyed {
		roster.Phase, roster.Epoch = cluster.Destroyed, roster.Epoch+1
	}
	held := v.where(func(p *place) bool {
		return p.marked && !p.Marker.Retired || p.claimed() && (p.Running || p.Enabled || p.Data != cluster.NoData)
	})
	if len(held) == 0 {
		return Decision{}
	}
	return v.gated(take(Step{Kind: Clear, Why: "and set the data aside", Targets: targets(held, func(p *place, t *Target) {
		t.Marker = cluster.Marker{HostID: p.Host.ID, Retired: true, Roster: roster}
	})}))
}

func goneAdvice(places ...*place) string {
	machines := make([]string, len(places))
	for i, p := range places {
		machines[i] = p.Host.Machine()
	}
	return "If a machine is only out of reach, restore access to it. If it will never run again, say so in the provider block, or in TF_ETCD_GONE_MACHINES:\n\n" +
		"  gone_machines = [" + quoted(machines) + "]"
}
