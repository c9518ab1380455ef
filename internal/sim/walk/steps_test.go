package walk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// errStepFails is a step that the real loop would end the apply on, and that breaks no promise.
var errStepFails = errors.New("the step fails")

// action is the smallest part of a step: a kill can come between any two.
type action func(w *world) error

func always(do func(w *world)) action { return func(w *world) error { do(w); return nil } }

// actions gives a step's parts in order. A step with several targets works on them at once, so any of them may come first.
func (c *change) actions(s step.Step, wanted cluster.Wanted) [][]action {
	switch s := s.(type) {
	case step.AwaitEndpoint:
		return [][]action{{always(func(w *world) { w.endpointAwaitedFor = uint8(len(s.Targets)) })}}
	case step.SafetySnapshot:
		return [][]action{{func(w *world) error { return c.keepPresent(w, s, wanted) }}}
	case step.Snapshot:
		return [][]action{{always(func(w *world) { w.snapshotTaken = true })}}
	case step.PrepareSeed:
		return [][]action{{func(w *world) error { return c.prepareSeed(w, s) }}}
	case step.CompareHashes:
		return [][]action{{always(func(w *world) { w.hashesAgree = true })}}
	case step.EnableDowngrade:
		return [][]action{{always(func(w *world) { w.downgrade = s.To })}}
	case step.CancelDowngrade:
		return [][]action{{always(func(w *world) { w.downgrade = 0 })}}
	case step.AwaitVersion:
		return [][]action{{func(w *world) error { return w.settleVersion(s.Minor) }}}
	}
	var parts [][]action
	for nth := range s.On() {
		parts = append(parts, c.actionsOn(s, nth, wanted))
	}
	return parts
}

// actionsOn gives the parts of a step on its nth target.
func (c *change) actionsOn(s step.Step, nth int, wanted cluster.Wanted) []action {
	t := s.On()[nth]
	i := c.nodeOf(t.Host)
	onHost := func(do func(w *world, d *disk) error) action {
		return func(w *world) error {
			if n := w.nodes[i]; n.off || n.noSSH || !n.mounted {
				return fmt.Errorf("it acts on %s, which cannot be reached", t.Host.Address)
			}
			return do(w, w.diskOf(i))
		}
	}
	write := func(do func(w *world, d *disk)) action {
		return onHost(func(w *world, d *disk) error { do(w, d); return nil })
	}
	stop := write(func(w *world, _ *disk) { w.halt(i) })
	disable := write(func(w *world, _ *disk) { w.halt(i); w.nodes[i].enabled = false })
	mark := func(marker cluster.Marker) action {
		return write(func(w *world, d *disk) {
			stored, _ := record.Marker.Encode(marker) // no marker here is near the limit
			d.marker = c.markers.of(marker, string(stored))
			w.inService = w.inService || marker.Roster.InService()
		})
	}
	start := func(t step.Revival) action { return onHost(func(w *world, _ *disk) error { return c.start(w, i, t) }) }
	switch s := s.(type) {
	case step.Stage:
		return []action{write(func(_ *world, d *disk) { d.staged[s.Targets[nth].Config.Version.Minor] = true })}
	case step.Record:
		return []action{mark(s.Targets[nth].Marker)}
	case step.Accept:
		return []action{onHost(func(w *world, d *disk) error { return w.accept(d) }), mark(s.Targets[nth].Marker)}
	case step.InstallSeed:
		return []action{onHost(func(w *world, d *disk) error { return w.installSeed(d, t, wanted.Settings.Version.Minor) })}
	case step.Certify:
		t := s.Targets[nth]
		return []action{onHost(func(_ *world, d *disk) error {
			recorded := slices.ContainsFunc(d.marker.Roster.Ledger.Held, func(held certs.Holding) bool { return held.Overlaps(t.Serials) })
			if !recorded && d.past == nil { // the marker of a rolled-back disk is left as it is
				return errors.New("it issues certificates that could not be revoked if the host died now")
			}
			d.certificates = c.certificates.plain(certs.Leaves{
				Issuer: wanted.Trust.Signer, ServerNames: t.ServerNames, PeerNames: t.ServerNames, NotAfter: now.Add(validity),
				Issued: certs.Issued{Serials: t.Serials},
			})
			return nil
		})}
	case step.Found:
		return []action{onHost(func(w *world, d *disk) error { return c.found(w, d, s, s.Targets[nth]) })}
	case step.Start:
		return []action{start(s.Targets[nth])}
	case step.Restart:
		return []action{stop, start(s.Revival)}
	case step.Stop, step.Halt:
		return []action{disable}
	case step.Remove:
		if s.Drains { // at worst the member has stopped by the time of the request, and nothing starts it again
			drain := write(func(w *world, _ *disk) { w.halt(i); w.removed[i] = t.Member })
			return []action{drain, func(w *world) error { return w.request(s, i, t) }}
		}
	case step.Join:
		return []action{onHost(func(w *world, d *disk) error {
			if w.member(t.Member).started || d.data != 0 {
				return errors.New("a member that has run before starts on a blank folder, or a new one on old data")
			}
			d.data, d.cluster = t.Member, w.cluster
			return c.start(w, i, step.Revival{Process: s.Process})
		})}
	case step.Clear:
		t := s.Targets[nth]
		return []action{disable, onHost(func(w *world, d *disk) error {
			if t.Erase && d.data != 0 && (w.member(d.data) != nil || !w.quorate() || d.marker.MemberID != d.data) {
				return errors.New("it erases data that the cluster may need, or that its marker does not account for")
			}
			if t.Erase && d.data != 0 && (d.cluster != w.cluster || d.forked) {
				return errors.New("it erases another history")
			}
			*d = disk{marker: d.marker, staged: d.staged}
			return nil
		}), mark(s.Targets[nth].Marker)}
	case step.Unmount:
		return []action{disable, write(func(w *world, d *disk) { w.nodes[i].mounted, w.nodes[i].trail = false, d.marker })}
	case step.Mount:
		return []action{func(w *world) error { return w.mount(i) }}
	}
	return []action{func(w *world) error { return w.request(s, i, t) }}
}

func (w *world) mount(i int) error {
	for j, other := range w.nodes {
		switch {
		case j == i || other.disk != w.nodes[i].disk || !other.mounted:
		case other.off:
			w.nodes[j].mounted, w.nodes[j].enabled = false, false
		case other.noSSH:
			return errStepFails
		default:
			return errors.New("it takes a volume from a machine that has it mounted")
		}
	}
	w.nodes[i].mounted = true
	return nil
}

// request is etcd's side of a change of membership. It makes none of etcd's own checks, which are not enough.
func (w *world) request(s step.Step, i int, t step.Target) error {
	if !w.quorate() {
		return errors.New("it is asked of a cluster without a quorum")
	}
	switch m := w.member(t.Member); s.(type) {
	case step.AddLearner:
		if slices.ContainsFunc(w.list(), func(m member) bool { return m.peerURL == t.Host.PeerURL() || !m.started }) {
			return errors.New("etcd would refuse it, or the learner could not join")
		}
		w.add(i, t.Host.PeerURL(), true)
	case step.Promote:
		if w.runner(m.id) < 0 {
			return errors.New("it promotes a learner that is not running")
		}
		m.learner = false
	case step.Remove:
		if j := w.runner(m.id); j >= 0 {
			w.halt(j)
			w.removed[j] = m.id
		}
		w.listed = len(slices.DeleteFunc(w.list(), func(other member) bool { return other.id == t.Member }))
	case step.MoveLeader:
		if m.learner || w.runner(m.id) < 0 {
			return errors.New("it hands leadership to a member that cannot lead")
		}
		w.leader = m.id
	case step.UpdatePeerURL:
		m.peerURL = t.Host.PeerURL()
	default:
		return errors.New("the model does not know this step")
	}
	return nil
}

func (c *change) found(w *world, d *disk, s step.Found, t step.Process) error {
	// A cluster that has lost every marker before its Create returned was never anybody's.
	w.inService = w.inService && slices.ContainsFunc(w.disks[:], func(d disk) bool { return d.marker != nil && d.marker.Roster.InService() })
	if w.inService || !c.wanted(w).MayFound {
		return errors.New("it founds a second cluster")
	}
	i := c.nodeOf(t.Host)
	if !slices.ContainsFunc(w.disks[:], func(d disk) bool { return d.data != 0 }) {
		w.members, w.listed, w.version = [maxNodes]member{}, 0, t.Config.Version.Minor
		for _, founder := range s.On() {
			w.add(c.nodeOf(founder.Host), founder.Host.PeerURL(), false)
		}
	}
	if m := w.members[slices.IndexFunc(w.list(), func(m member) bool { return m.peerURL == t.Host.PeerURL() })]; d.data == 0 {
		if m.started {
			return errors.New("a founder that has run before starts on a blank folder")
		}
		d.data, d.cluster = m.id, w.cluster
	}
	if w.nodes[i].hung || d.corrupt {
		w.halt(i)
		w.nodes[i].enabled = false
		return errStepFails
	}
	return c.start(w, i, step.Revival{Process: t})
}

func (c *change) start(w *world, i int, t step.Revival) error {
	d := w.diskOf(i)
	switch m := w.member(d.data); {
	case d.data == 0:
		return errors.New("it starts a member on a blank folder")
	case !d.staged[t.Config.Version.Minor] || d.certificates == nil:
		return errors.New("it starts a member without its program or certificates")
	case d.past != nil && (t.Config.Version.Minor < w.version || m == nil) && !w.quorate():
		w.nodes[i].running, w.nodes[i].enabled = true, true // nobody tells it that it is out of date
	case d.past != nil && t.Config.Version.Minor < w.version:
		w.damaged[i], w.nodes[i].enabled = d.data, false
	case t.Config.Version.Minor < w.version:
		return errors.New("it starts a version that is older than the data")
	case d.corrupt && !t.Rebuildable:
		return errStepFails
	case d.corrupt:
		w.damaged[i], w.nodes[i].enabled = d.data, false
	case m == nil: // a removed member exits
		w.damaged[i] = d.data
	default:
		d.launch = c.launches.plain(t.Config)
		w.nodes[i].running, w.nodes[i].enabled = true, true
		m.started, m.name, m.clientURL = true, t.Config.Name, "https://"+t.Config.Host().ClientAddress()
	}
	return nil
}

func (w *world) settleVersion(minor cluster.Minor) error {
	swapped := true
	for _, m := range w.list() {
		i := w.runner(m.id)
		if i < 0 || w.diskOf(i).launch.Version.Minor < minor {
			return errStepFails
		}
		swapped = swapped && w.diskOf(i).launch.Version.Minor == minor
	}
	if w.version = minor; swapped {
		w.downgrade = 0
	}
	return nil
}
