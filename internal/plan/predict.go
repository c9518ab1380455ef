package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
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
	o.Sites, o.Members = slices.Clone(o.Sites), slices.Clone(o.Members)
	o.Groups, o.TargetGroups = slices.Clone(o.Groups), slices.Clone(o.TargetGroups)
	return &prediction{Observed: o, shelved: map[string]cluster.Inspection{}}
}

func (p *prediction) addBlank(h cluster.Host, machine string) {
	site := cluster.Site{Host: h, Inspection: cluster.Inspection{Machine: cmp.Or(machine, string(h.Location())), Folder: h.DataDir}}
	if h.Volume.Exists() {
		unmount(&site)
	}
	p.Sites = append(p.Sites, site)
}

func (p *prediction) apply(step Step, wanted cluster.Wanted) {
	hadQuorum := p.HasQuorum()
	switch step.Kind {
	case MoveData:
		p.moveData(step.Targets[0], step.Targets[1])
	case AwaitEndpoint:
		p.Learned.EndpointReached = true
	case Snapshot:
		source := place{Site: *p.Site(step.Target().Host)}
		p.Learned.SnapshotTaken, p.Learned.SnapshotLeaves = true, step.HostLeaves && !source.backsUpToS3()
	case KeepPresent:
		p.Learned.SnapshotTaken = true
	case PrepareSeed:
		p.Learned.Seed, p.Learned.SeedAt = cluster.Seed{ClusterID: p.ClusterID + 1, MemberID: math.MaxUint64}, step.Target().Host.Location()
	case CompareHashes:
		p.Learned.HashesAgree = true
	case CheckBackup:
		p.Learned.Backups = p.Learned.Backups.WithChecked(Locations(step.Targets))
	case CarryBackup:
		p.Learned.Backups = p.Learned.Backups.WithCarried(Locations(step.Targets))
	case Schedule:
		for _, target := range step.Targets {
			if p.Site(target.Host).Backup = nil; step.Backup != nil {
				p.Site(target.Host).Backup = &cluster.BackupState{Schedule: *step.Backup, Since: p.At}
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
	site := p.Site(t.Host)
	switch kind {
	case Stage:
		site.Staged = append(slices.Clone(site.Staged), t.Launch.Version)
	case Record, Accept:
		site.Marker, p.Roster = &t.Marker, t.Marker.Roster
		p.addTargetGroups()
		p.mendRevocationList(site, t)
		if id := p.Roster.ClusterID; id != 0 && id != p.ClusterID { // a restore has switched over
			p.ClusterID, p.Members, p.Leader, p.ClusterVersion, p.Downgrade = id, nil, 0, 0, 0
		}
		if p.LastSeen = p.LastSeen.Including(p.Observed); kind == Accept && site.Running && site.Launch != nil {
			p.answer(site, Target{Name: t.Name, Member: t.Marker.MemberID, Launch: *site.Launch})
		}
	case InstallSeed:
		site.Data, site.Seeded, site.Launch, site.Log = cluster.WholeData, p.Learned.Seed.ClusterID, nil, nil
		site.Backup = nil
	case Certify:
		if expired := site.Certificates != nil && !site.Certificates.NotAfter.After(p.At); expired && site.Running && site.Launch != nil && !closedToProvider(*site, wanted.Trust) {
			p.answer(site, Target{Name: t.Name, Member: site.Marker.MemberID, Launch: *site.Launch})
		}
		validity := p.Roster.Settings.MemberValidity()
		site.Certificates = &cluster.Certificates{Issuer: wanted.Trust.Signer, ServerNames: t.ServerNames, PeerNames: []string{t.Host.Address}, NotAfter: p.At.Add(validity)}
		if site.Certificates.Serials = t.Serials; validity == 0 {
			site.Certificates.Capped, site.Certificates.NotAfter = true, p.At.AddDate(1, 0, 0) // any time to come will do
		}
		site.Certificates.Chain = wanted.Trust.Chain
		site.Certificates.PeerIssuer, site.Certificates.BorrowedName = wanted.Trust.PeerSigner, p.Roster.Adoption.BorrowedName()
	case Found:
		p.ClusterID, p.ClusterVersion = 1, t.Launch.Version.Minor
		t.Member = p.add(t, false)
		p.start(site, t)
	case Start, Restart, Join:
		p.start(site, t)
	case Stop, Halt:
		p.stop(site, t.Member)
	case AddLearner:
		p.add(t, true)
	case Promote:
		p.Member(t.Member).Learner = false
	case Remove:
		if m := p.Member(t.Member); m != nil && m.Serving {
			p.Learned.Removed = append(slices.Clone(p.Learned.Removed), t.Member)
		}
		p.stop(site, t.Member) // a removed member exits
		p.Members = slices.DeleteFunc(p.Members, func(m cluster.Member) bool { return m.ID == t.Member })
	case MoveLeader:
		p.Leader = t.Member
	case UpdatePeerURL:
		p.Member(t.Member).PeerURL = t.Host.PeerURL()
	case Clear:
		p.clear(site, t.Marker)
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
	return slices.ContainsFunc(p.Sites, func(s cluster.Site) bool { return s.Marker != nil && s.Marker.MemberID == id })
}

func (p *prediction) start(site *cluster.Site, t Target) {
	site.Running, site.Enabled, site.Edited, site.Data, site.Launch = true, true, false, cluster.WholeData, &t.Launch
	site.IgnoresRevocations = false
	p.answer(site, t)
}

// mendRevocationList supposes that the list was all that kept a running member from answering.
func (p *prediction) mendRevocationList(site *cluster.Site, t Target) {
	if site.BrokenRevocationList && site.Running && site.Launch != nil && site.AnswersAs == 0 {
		p.answer(site, Target{Name: t.Name, Member: t.Marker.MemberID, Launch: *site.Launch})
	}
	site.BrokenRevocationList = false
}

func (p *prediction) answer(site *cluster.Site, t Target) {
	site.AnswersAs = t.Member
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

func (p *prediction) stop(site *cluster.Site, id cluster.ID) {
	site.Running, site.Enabled, site.AnswersAs, site.Answer = false, false, 0, cluster.Answer{}
	if m := p.Member(id); m != nil {
		m.Serving, m.Version, m.Problem = false, cluster.Version{}, "it is stopped"
	}
	for i := range p.Sites {
		if p.Sites[i].Machine == site.Machine && site.Launch != nil {
			p.Sites[i].BusyPorts = slices.DeleteFunc(slices.Clone(p.Sites[i].BusyPorts), func(port int) bool { return slices.Contains(site.Launch.Ports(), port) })
		}
	}
}

func (p *prediction) clear(site *cluster.Site, marker cluster.Marker) {
	p.stop(site, 0)
	site.Inspection = cluster.Inspection{Machine: site.Machine, Folder: site.Folder, Staged: site.Staged, Volume: site.Volume, Neighbours: site.Neighbours, Marker: &marker}
	if marker.Roster.Epoch > p.Roster.Epoch {
		p.Roster = marker.Roster
	}
}

func (p *prediction) moveData(from, to Target) {
	source, destination := p.Site(from.Host), p.Site(to.Host)
	p.stop(source, from.Member)
	destination.Data, destination.Launch, destination.Marker = cluster.WholeData, source.Launch, &to.Marker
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
	return slices.ContainsFunc(p.Sites, func(s cluster.Site) bool {
		return s.Running && s.Marker != nil && s.Marker.MemberID == id && s.Data == cluster.WholeData
	})
}
