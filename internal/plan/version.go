package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// checkVersion refuses a change of version that etcd does not support, from what any member runs.
func checkVersion(v *view) Decision {
	if !v.ownsSettings() || v.founding() || v.pendingRestore() != nil && v.pendingRestore().FromSnapshot() {
		return Decision{}
	}
	for _, p := range v.places {
		hasCurrentData, mayBeAMember := v.survives(p) && !p.rolledBack, p.holds || !v.HasQuorum()
		if process, ok := p.running(); ok && hasCurrentData && mayBeAMember {
			if err := cluster.CheckVersionChange(process.Version, v.settings().Version); err != nil {
				return refuse(cluster.Unsupported, "cannot change version, since %q runs %s: %s.", p.name, process.Version, err)
			}
		}
	}
	return Decision{}
}

// minors gives the lowest and highest minor version among the members that answer.
func (v *view) minors() (lowest, highest cluster.Minor) {
	for _, m := range v.Members {
		if minor := m.Version.Minor; minor != 0 {
			if lowest == 0 || minor < lowest {
				lowest = minor
			}
			highest = max(highest, minor)
		}
	}
	return lowest, highest
}

func (v *view) allServing() bool {
	return !slices.ContainsFunc(v.Members, func(m cluster.Member) bool { return !m.Serving })
}

func (v *view) membersDown() string {
	var down []string
	for _, m := range v.Members {
		if !m.Serving {
			down = append(down, fmt.Sprintf("%q is not (%s)", v.nameOf(m), m.Problem))
		}
	}
	return strings.Join(down, " and ")
}

// prepareVersion lets a change of minor version settle, and takes a snapshot before one begins.
func prepareVersion(v *view) Decision {
	lowest, highest := v.minors()
	wanted := v.settings().Version.Minor
	await := func(minor cluster.Minor) Decision { return take(Step{Kind: AwaitVersion, Minor: minor}) }
	switch {
	case v.Downgrade != 0 && highest <= v.Downgrade && v.allServing():
		return await(v.Downgrade)
	case v.Downgrade != 0 && !v.ownsSettings():
		if v.first((*place).newcomer) != nil {
			return refuse(cluster.Unsupported, "cluster %q is in the middle of a downgrade, and etcd admits no newcomer then. Apply the cluster first.", v.wanted.Name)
		}
	case v.Downgrade != 0 && (wanted > v.Downgrade || v.first((*place).newcomer) != nil):
		return take(Step{Kind: CancelDowngrade})
	case v.Downgrade != 0:
		if v.allServing() && slices.ContainsFunc(v.Members, func(m cluster.Member) bool { return m.Storage > v.Downgrade }) {
			return await(v.Downgrade)
		}
	case v.ClusterVersion != 0 && v.ClusterVersion < lowest && v.allServing():
		return await(lowest)
	case v.Roster.Adoption.HasOld() && !v.retiring(): // the old members hold the cluster at their version
	case v.ownsSettings() && lowest != wanted && v.snapshotDue(lowest, highest):
		return v.snapshot(fmt.Sprintf("before going from %s to %s", lowest, wanted))
	}
	return Decision{}
}

// beginDowngrade has etcd lower its storage version, without which no older binary starts.
func beginDowngrade(v *view) Decision {
	wanted := v.settings().Version.Minor
	lowest, _ := v.minors()
	if !v.ownsSettings() || v.Downgrade != 0 || lowest <= wanted {
		return Decision{}
	}
	step := Step{Kind: EnableDowngrade, Minor: wanted}
	if len(v.strangers) > 0 {
		return refuse(cluster.Unsupported, "cannot %s: the provider does not run member %q, so it cannot downgrade it. Remove that member first.", step, v.nameOf(v.strangers[0]))
	}
	if !v.allServing() {
		return refuse(cluster.QuorumAtRisk, "cannot %s: that needs every member serving, but %s. %s", step, v.membersDown(), v.repairAdvice())
	}
	if hidden := v.first(func(p *place) bool { return p.member != nil && !p.Reachable() }); hidden != nil {
		return refuse(cluster.Unreachable, "cannot %s: the host of %q cannot be reached (%s).", step, hidden.name, hidden.Unreachable)
	}
	return take(step)
}
