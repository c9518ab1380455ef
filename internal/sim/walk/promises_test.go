package walk

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// checkAction holds one part of a step against the promises of quorum and data.
func checkAction(s step.Step, before, after *world) error {
	if !before.inService {
		return nil
	}
	up, voters := before.up()
	mayPause := voters <= 2 && up == voters && (is[step.Restart](s) || is[step.Unmount](s))
	replacesData := is[step.PrepareSeed](s) || is[step.Halt](s) || is[step.InstallSeed](s) || is[step.Accept](s)
	switch {
	case after.forks() > before.forks() && !is[step.Accept](s):
		return errors.New("it starts an older history")
	case replacesData:
	case before.newest() >= 0 && after.newest() < 0 && !is[step.Unmount](s):
		return errors.New("it takes away the last copy of acknowledged writes")
	case before.quorate() && !after.quorate() && !mayPause:
		return errors.New("it takes away the quorum")
	case before.recoverable() && !after.recoverable():
		return errors.New("it leaves no majority with data")
	}
	for i, a := range after.nodes {
		for j, b := range after.nodes {
			if i == j || !a.running || !b.running || before.diskOf(i).past != nil || before.diskOf(j).past != nil {
				continue
			}
			// A new CA is cross-signed by the old one, but not the other way round.
			trust, issuer := after.diskOf(i).launch.Trust, after.diskOf(j).certificates.Issuer
			if !slices.Contains(trust, issuer) && (issuer != "2" || !slices.Contains(trust, "1")) {
				return fmt.Errorf("m%d no longer trusts m%d", i, j)
			}
		}
	}
	return nil
}

// checkStep holds that a healthy member which the change does not concern keeps its process and its vote.
func (c *change) checkStep(s step.Step, w *world) error {
	if w.oldState && c.before.Trust.Signer != c.after.Trust.Signer {
		return errors.New("it goes by a state whose CA has been retired")
	}
	restoring := c.wanted(w).Restore != nil
	if !restoring && (w.forks() > 0 && !is[step.Mount](s) || is[step.Halt](s) || is[step.InstallSeed](s)) {
		return errors.New("nobody has asked for a restore, or said which history to keep")
	}
	switch s.(type) {
	case step.Restart, step.Stop, step.Remove, step.Clear, step.Unmount:
	default:
		return nil
	}
	if !w.inService {
		return nil
	}
	wanted := c.wanted(w)
	for _, t := range s.On() {
		i := c.nodeOf(t.Host)
		m := w.member(w.diskOf(i).data)
		seat := slices.IndexFunc(wanted.Members, func(s cluster.MemberSpec) bool { return s.Host.ID == t.Host.ID })
		if m == nil || m.learner || w.runner(m.id) != i || seat < 0 {
			continue
		}
		if !is[step.Restart](s) && !t.Host.Maintenance || is[step.Restart](s) && runsAsWanted(*w.diskOf(i).launch, wanted, wanted.Members[seat]) {
			return fmt.Errorf("it disturbs %q, which the change does not concern", t.Name)
		}
	}
	return nil
}

func runsAsWanted(l cluster.ProcessConfig, wanted cluster.Wanted, spec cluster.MemberSpec) bool {
	return l.Version == wanted.Settings.Version && len(l.Flags) == len(wanted.Settings.Flags) && slices.Equal(l.Trust, wanted.Trust.CAs) &&
		l.Address == spec.Host.Address && l.PeerPort == spec.Host.PeerPort
}

// checkPins supposes that Terraform deletes any host now, as it does without create_before_destroy.
func (c *change) checkPins(w *world, o cluster.Observed) error {
	for _, status := range o.Hosts {
		i := c.nodeOf(status.Host)
		m := w.member(w.diskOf(i).data)
		if d := w.diskOf(i); !w.inService || m == nil || d.past != nil && !d.forked || m.learner || !w.nodes[i].mounted || w.diskOf(i).corrupt || w.nodes[i].vanished || !o.Roster.InService() {
			continue
		}
		// A member that is down may go with its machine only while a quorum serves without it.
		decision := plan.ReleaseHost(status.Host, o)
		if decision.Refusal == nil && (w.runner(m.id) == i || !w.quorate()) {
			return fmt.Errorf("the host %s would be released, though the cluster needs its member", status.Host.ID)
		}
	}
	return nil
}

// checkConverged holds a run that found nothing more to do against the configuration.
func (c *change) checkConverged(w *world) error {
	wanted := c.wanted(w)
	allReached := !slices.ContainsFunc(w.nodes[:], func(n node) bool { return n.off || n.noSSH })
	// Accepted data may list members that have left since. The plan reports those, and leaves them to the user.
	if w.listed > len(wanted.Members) && w.restore.From != cluster.FromHosts || w.downgrade != 0 && allReached {
		return fmt.Errorf("it ends with %d members, or in the middle of a downgrade", w.listed)
	}
	if w.forks() > 0 {
		return errors.New("it ends with two histories")
	}
	for _, spec := range wanted.Members {
		i := c.nodeOf(spec.Host)
		n, d := w.nodes[i], w.diskOf(i)
		switch m := w.member(d.data); {
		case n.off || n.noSSH: // the plan warns of these, and the next apply sees to them
		case spec.Host.Maintenance:
			if n.running || n.enabled {
				return fmt.Errorf("it ends with %q running in maintenance", spec.Name)
			}
		case m == nil || m.learner || w.runner(m.id) != i || !w.quorate() || !n.enabled:
			return fmt.Errorf("it ends without %q serving as a voter", spec.Name)
		case m.peerURL != spec.Host.PeerURL() || !runsAsWanted(*d.launch, wanted, spec) || d.certificates.Issuer != wanted.Trust.Signer:
			return fmt.Errorf("it ends with %q not as configured", spec.Name)
		}
	}
	return nil
}

// justified reports a cause for refusing that no step of the provider could remove. Faults that the user can end are ended first.
func (c *change) justified(w *world, failure error) bool {
	// The user's restore may be refused for the sake of a fork's writes, or because no newer data is left to tell the hosts apart by.
	if refusal, refused := errors.AsType[*cluster.Refusal](failure); refused && refusal.Reason == cluster.Pinned && w.holdsThePast() {
		return w.forks() > 0 || w.newest() < 0
	}
	wanted := c.wanted(w)
	if w.oldState && c.before.Trust.Signer != c.after.Trust.Signer {
		return true
	}
	if strings.Contains(failure.Error(), "Recover at that version first") {
		return slices.ContainsFunc(w.disks[:], func(d disk) bool {
			return d.launch != nil && d.launch.Version.Minor > wanted.Settings.Version.Minor && (d.past == nil || w.newest() < 0)
		})
	}
	up, voters := w.up()
	if w.restore.From == cluster.FromHosts && up < voters {
		return true // the accepted data lists a voter that has left since, which only the user may remove
	}
	return w.listed > 0 && !w.recoverable() ||
		slices.ContainsFunc(wanted.Members, func(s cluster.MemberSpec) bool {
			return w.nodes[c.nodeOf(s.Host)].vanished || s.Host.Maintenance && (voters <= 2 || !w.quorate())
		})
}

func is[Kind step.Step](s step.Step) bool {
	_, is := s.(Kind)
	return is
}
