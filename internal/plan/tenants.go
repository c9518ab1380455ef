package plan

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// A place is one folder, but an instance ends with all of its folders: those of a host that is
// being replaced, of other members, and of other clusters.

// onMachineOf lists the places on a host's machine, also those that only the roster puts there.
func (v *view) onMachineOf(h cluster.Host) []*place {
	status := v.StatusOf(h)
	return v.where(func(p *place) bool {
		named := p.Host.MachineID == h.MachineID || p.entry != nil && p.entry.Host.MachineID == h.MachineID
		seen := status != nil && status.Answers() && p.Answers() && p.Machine == status.Machine
		return named || seen || !p.Host.InGroup() && !p.Gone && p.Host.Address == h.Address
	})
}

// occupied reports a place whose machine has a member or data that may be needed.
func (v *view) occupied(p *place) bool {
	switch {
	case p.serving():
		return true
	case p.Gone, v.volumeIsElsewhere(p):
		return false
	case p.member != nil, p.OtherToolsData:
		return true
	case v.HasQuorum():
		// What the cluster does not list, it does not need.
		return !p.marked && (p.Running || p.Data != cluster.NoData)
	}
	return !p.Answers() || p.Running || p.Data != cluster.NoData || p.Volume.Covered || p.entry != nil && p.entry.MemberID != 0
}

// volumeIsElsewhere reports a place whose data is known not to be on its machine.
func (v *view) volumeIsElsewhere(p *place) bool {
	// A new host may stand in front of an earlier one with the same data_dir, which only the machine or the roster can show.
	known := p.Answers() || v.wanted.MayFound || v.HasQuorum() || slices.Contains(v.wanted.Applied, p.Host.ID) || p.entry != nil && p.entry.Host.Volume.CloudID == p.Host.Volume.CloudID
	return p.Cloud.VolumeDetached && !p.Running && !p.Volume.Covered && known
}

// tenants describes what would end with a host's machine, apart from what is in the host's own folder.
func (v *view) tenants(h cluster.Host) []string {
	places := v.onMachineOf(h)
	var tenants []string
	for _, p := range places {
		if !p.Is(h) && v.occupied(p) {
			tenants = append(tenants, fmt.Sprintf("%q in %s", p.name, p.Host.DataDir))
		}
		for _, dir := range p.Neighbours {
			if !slices.ContainsFunc(places, func(known *place) bool { return known.Host.DataDir == dir || known.Folder == dir }) {
				tenants = append(tenants, "another cluster's member in "+dir)
			}
		}
	}
	for _, m := range v.strangers {
		peer, err := url.Parse(m.PeerURL)
		if err == nil && slices.ContainsFunc(places, func(p *place) bool { return p.Host.Address == peer.Hostname() }) {
			tenants = append(tenants, fmt.Sprintf("member %q", v.nameOf(m)))
		}
	}
	slices.Sort(tenants)
	return slices.Compact(tenants)
}

// checkTenants refuses a step that ends, or leads to the end of, a machine that has more on it than the step's target.
func (v *view) checkTenants(step Step) *cluster.Refusal {
	h := step.Target().Host
	tenants := v.tenants(h)
	if len(tenants) == 0 {
		return nil
	}
	return cluster.Refuse(cluster.Occupied, "cannot %s: %s also holds %s, which would end with it. Move that to a machine of its own first.", step, h.Machine(), strings.Join(tenants, " and "))
}

// gateMachine is the gate's check of what a step takes away besides the member that it names.
func (v *view) gateMachine(step Step) *cluster.Refusal {
	if step.Kind != Terminate && step.Kind != Unmount {
		return nil
	}
	p := v.first(func(p *place) bool { return p.Is(step.Target().Host) })
	switch {
	case p == nil:
	case p.markedByAnother() && p.Running:
		return cluster.Refuse(cluster.Occupied, "cannot %s: %s on %s holds a running member of another cluster, named %q.", step, p.Host.DataDir, p.Host.Machine(), p.Marker.Roster.Name)
	case p.member != nil && p.member.ID != step.Target().Member:
		return cluster.Refuse(cluster.QuorumAtRisk, "cannot %s: that would take member %q along. This is a bug in the provider: please report it.", step, p.name)
	case step.Kind == Terminate && !v.HasQuorum() && v.occupied(p) && !v.nothingToLose(p):
		return v.noQuorum()
	}
	if step.Kind == Terminate {
		return v.checkTenants(step)
	}
	return nil
}
