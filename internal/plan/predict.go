package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// prediction is an observation that steps change as if they had succeeded.
type prediction struct {
	cluster.Observed
	lastID cluster.ID
	// shelved holds what the volumes that were unmounted contain.
	shelved  map[string]cluster.Inspection
	launches int
}

// newPrediction copies the lists. What their elements point to is replaced, never changed.
func newPrediction(o cluster.Observed) *prediction {
	o.Hosts, o.Members = slices.Clone(o.Hosts), slices.Clone(o.Members)
	o.Groups, o.TargetGroups = slices.Clone(o.Groups), slices.Clone(o.TargetGroups)
	return &prediction{Observed: o, shelved: map[string]cluster.Inspection{}}
}

func (p *prediction) addBlank(h cluster.Host, machine string) {
	status := cluster.HostStatus{Host: h, Inspection: cluster.Inspection{Machine: cmp.Or(machine, string(h.Location())), Folder: h.DataDir}}
	if h.Volume.Exists() {
		unmount(&status)
	}
	p.Hosts = append(p.Hosts, status)
}

func (p *prediction) apply(step Step, wanted cluster.Wanted) {
	hadQuorum := p.HasQuorum()
	switch step.Kind {
	case MoveData:
		p.moveData(step.Targets[0], step.Targets[1])
	case AwaitEndpoint:
		p.ThisRun.EndpointReached = true
	case Snapshot:
		source := place{HostStatus: *p.StatusOf(step.Target().Host)}
		p.ThisRun.SnapshotTaken, p.ThisRun.SnapshotOnLeavingHost = true, step.HostLeaves && !source.backsUpToS3()
	case KeepPresent:
		p.ThisRun.SnapshotTaken = true
	case PrepareSeed:
		p.ThisRun.Seed, p.ThisRun.SeedAt = cluster.Seed{ClusterID: p.ClusterID + 1, MemberID: math.MaxUint64}, step.Target().Host.Location()
	case CompareHashes:
		p.ThisRun.HashesAgree = true
	case CheckBackup:
		p.ThisRun.Backups = p.ThisRun.Backups.WithChecked(Locations(step.Targets))
	case CarryBackup:
		p.ThisRun.Backups = p.ThisRun.Backups.WithCarried(Locations(step.Targets))
	case Schedule:
		for _, target := range step.Targets {
			if p.StatusOf(target.Host).Backup = nil; step.Backup != nil {
				p.StatusOf(target.Host).Backup = &cluster.BackupState{Schedule: *step.Backup, Since: p.At}
			}
		}
	case EnableDowngrade:
		p.Downgrade = step.Minor
	case CancelDowngrade:
		p.Downgrade = 0
	case AwaitVersion:
		p.settleVersion(step.Minor)
	default:
		if p.applyAdoption(step) || p.applyCloud(step) || p.applyUpkeep(step, wanted) {
			break
		}
		for _, target := range step.Targets {
			p.applyTo(step.Kind, target, wanted)
		}
	}
	p.elect(hadQuorum)
}

func (p *prediction) applyTo(kind Kind, t Target, wanted cluster.Wanted) {
	status := p.StatusOf(t.Host)
	switch kind {
	case Stage:
		status.Staged = append(slices.Clone(status.Staged), t.Launch.Version)
	case Record, Accept:
		status.Marker, p.Roster = &t.Marker, t.Marker.Roster
		p.addTargetGroups()
		p.mendRevocationList(status, t)
		if id := p.Roster.ClusterID; id != 0 && id != p.ClusterID { // a restore has switched over
			p.ClusterID, p.Members, p.Leader, p.ClusterVersion, p.Downgrade = id, nil, 0, 0, 0
		}
		if p.LastSeen = p.LastSeen.Including(p.Observed); kind == Accept && status.Running && status.Process != nil {
			p.answer(status, Target{Name: t.Name, Member: t.Marker.MemberID, Launch: *status.Process})
		}
	case InstallSeed:
		status.Data, status.RestoredFor, status.Process, status.Log = cluster.WholeData, p.ThisRun.Seed.ClusterID, nil, nil
		status.Backup = nil
	case Certify:
		if expired := status.Certificates != nil && !status.Certificates.NotAfter.After(p.At); expired && status.Running && status.Process != nil && !closedToProvider(*status, wanted.Trust) {
			p.answer(status, Target{Name: t.Name, Member: status.Marker.MemberID, Launch: *status.Process})
		}
		validity := p.Roster.Settings.MemberValidity()
		status.Certificates = &certs.Leaves{Issuer: wanted.Trust.Signer, ServerNames: t.ServerNames, PeerNames: []string{t.Host.Address}, NotAfter: p.At.Add(validity)}
		if status.Certificates.Serials = t.Serials; validity == 0 {
			status.Certificates.Capped, status.Certificates.NotAfter = true, p.At.AddDate(1, 0, 0) // any time to come will do
		}
		status.Certificates.Chain = wanted.Trust.Chain
		status.Certificates.PeerIssuer, status.Certificates.BorrowedName = wanted.Trust.PeerSigner, p.Roster.Adoption.BorrowedName()
	case Found:
		p.ClusterID, p.ClusterVersion = 1, t.Launch.Version.Minor
		t.Member = p.add(t, false)
		p.start(status, t)
	case Start, Restart, Join:
		p.start(status, t)
	case Stop, Halt:
		p.stop(status, t.Member)
	case AddLearner:
		p.add(t, true)
	case Promote:
		p.Member(t.Member).Learner = false
	case Remove:
		if m := p.Member(t.Member); m != nil && m.Serving {
			p.ThisRun.Removed = append(slices.Clone(p.ThisRun.Removed), t.Member)
		}
		p.stop(status, t.Member) // a removed member exits
		p.Members = slices.DeleteFunc(p.Members, func(m cluster.Member) bool { return m.ID == t.Member })
	case MoveLeader:
		p.Leader = t.Member
	case UpdatePeerURL:
		p.Member(t.Member).PeerURL = t.Host.PeerURL()
	case Clear:
		p.clear(status, t.Marker)
	default:
	}
}

func (p *prediction) add(t Target, learner bool) cluster.ID {
	for p.lastID++; p.Member(p.lastID) != nil || p.recorded(p.lastID); {
		p.lastID++
	}
	p.Members = append(p.Members, cluster.Member{ID: p.lastID, PeerURL: t.Host.PeerURL(), Learner: learner, Problem: "it has not started"})
	return p.lastID
}

// recorded reports an ID that a marker has, as it does when the observation is itself a prediction.
func (p *prediction) recorded(id cluster.ID) bool {
	return slices.ContainsFunc(p.Hosts, func(s cluster.HostStatus) bool { return s.Marker != nil && s.Marker.MemberID == id })
}

func (p *prediction) start(status *cluster.HostStatus, t Target) {
	status.Running, status.Enabled, status.Edited, status.Data, status.Process = true, true, false, cluster.WholeData, &t.Launch
	status.IgnoresRevocations = false
	p.answer(status, t)
}

// mendRevocationList supposes that the list was all that kept a running member from answering.
func (p *prediction) mendRevocationList(status *cluster.HostStatus, t Target) {
	if status.BrokenRevocationList && status.Running && status.Process != nil && status.AnswersAs == 0 {
		p.answer(status, Target{Name: t.Name, Member: t.Marker.MemberID, Launch: *status.Process})
	}
	status.BrokenRevocationList = false
}

func (p *prediction) answer(status *cluster.HostStatus, t Target) {
	status.AnswersAs = t.Member
	if len(p.Members) == 0 {
		p.recallMembers()
	}
	if m := p.Member(t.Member); m != nil {
		m.Name, m.Version, m.Serving, m.Problem = t.Name, t.Launch.Version, true, ""
	}
}

// recallMembers takes the member list from the roster, when no member was running to give it.
func (p *prediction) recallMembers() {
	for _, entry := range p.Roster.Entries {
		if entry.MemberID != 0 {
			p.Members = append(p.Members, cluster.Member{ID: entry.MemberID, Name: entry.Name, PeerURL: entry.Host.PeerURL(), Learner: !entry.Voter, Problem: "it is stopped"})
		}
	}
}

func (p *prediction) stop(status *cluster.HostStatus, id cluster.ID) {
	status.Running, status.Enabled, status.AnswersAs, status.Answer = false, false, 0, cluster.Answer{}
	if m := p.Member(id); m != nil {
		m.Serving, m.Version, m.Problem = false, cluster.Version{}, "it is stopped"
	}
	for i := range p.Hosts {
		if p.Hosts[i].Machine == status.Machine && status.Process != nil {
			p.Hosts[i].BusyPorts = slices.DeleteFunc(slices.Clone(p.Hosts[i].BusyPorts), func(port int) bool { return slices.Contains(status.Process.Ports(), port) })
		}
	}
}

func (p *prediction) clear(status *cluster.HostStatus, marker cluster.Marker) {
	p.stop(status, 0)
	status.Inspection = cluster.Inspection{Machine: status.Machine, Folder: status.Folder, Staged: status.Staged, Volume: status.Volume, Neighbours: status.Neighbours, Marker: &marker}
	if marker.Roster.Epoch > p.Roster.Epoch {
		p.Roster = marker.Roster
	}
}

func (p *prediction) moveData(from, to Target) {
	source, destination := p.StatusOf(from.Host), p.StatusOf(to.Host)
	p.stop(source, from.Member)
	destination.Data, destination.Process, destination.Marker = cluster.WholeData, source.Process, &to.Marker
	p.clear(source, from.Marker)
}

func (p *prediction) settleVersion(minor cluster.Minor) {
	p.ClusterVersion = minor
	done := true
	for i, m := range p.Members {
		p.Members[i].Storage = minor
		done = done && m.Version.Minor <= minor
	}
	if done {
		p.Downgrade = 0
	}
}

// elect makes members serve exactly when a majority of the voters is up. Those that ran without a quorum were waiting for one.
func (p *prediction) elect(hadQuorum bool) {
	var up []cluster.ID
	tally := cluster.Tally{Voters: p.Tally().Voters}
	for _, m := range p.Members {
		waiting := !hadQuorum && p.runs(m.ID)
		if m.Serving || waiting {
			up = append(up, m.ID)
			if !m.Learner {
				tally.Serving++
			}
		}
	}
	for i, m := range p.Members {
		p.Members[i].Serving = tally.Tolerated() >= 0 && slices.Contains(up, m.ID)
	}
}

func (p *prediction) runs(id cluster.ID) bool {
	return slices.ContainsFunc(p.Hosts, func(s cluster.HostStatus) bool {
		return s.Running && s.Marker != nil && s.Marker.MemberID == id && s.Data == cluster.WholeData
	})
}
