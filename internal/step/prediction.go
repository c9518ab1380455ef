package step

import (
	"cmp"
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// Prediction is an observation that steps change as if they had succeeded. A plan's list of steps comes from one.
type Prediction struct {
	cluster.Observed
	// trust is where the step at hand gets certificates from.
	trust             certs.Trust
	lastMemberID      cluster.ID
	instancesLaunched int
	unmountedVolumes  map[string]cluster.Inspection
}

// Predict leaves the observation as it is. It copies the lists, and replaces what their elements point to.
func Predict(o cluster.Observed) *Prediction {
	o.Hosts, o.Members = slices.Clone(o.Hosts), slices.Clone(o.Members)
	o.Groups, o.TargetGroups = slices.Clone(o.Groups), slices.Clone(o.TargetGroups)
	return &Prediction{Observed: o, unmountedVolumes: map[string]cluster.Inspection{}}
}

// Apply supposes that a step has succeeded, in an apply that issues certificates with this trust.
func (p *Prediction) Apply(s Step, trust certs.Trust) {
	hadQuorum := p.HasQuorum()
	p.trust = trust
	s.predict(p)
	p.elect(hadQuorum)
}

// AddBlankHost adds a host that holds nothing. Without a machine, it has one to itself.
func (p *Prediction) AddBlankHost(h cluster.Host, machine string) {
	status := cluster.HostStatus{Host: h}
	status.Machine, status.Folder = cmp.Or(machine, string(h.Location())), h.DataDir
	if h.Volume.Exists() {
		ShowUnmounted(&status)
	}
	p.Hosts = append(p.Hosts, status)
}

// LoseMachine supposes that a host's machine is destroyed. Its volume outlives it.
func (p *Prediction) LoseMachine(status *cluster.HostStatus, how string) {
	p.rememberVolume(status)
	status.Unreachable, status.Inspection = how, cluster.Inspection{}
}

func (p *Prediction) addMember(h cluster.Host, learner bool) cluster.ID {
	// Markers have IDs too, when the observation is itself a prediction.
	inMarker := func(status cluster.HostStatus) bool {
		return status.Marker != nil && status.Marker.MemberID == p.lastMemberID
	}
	for p.lastMemberID++; p.Member(p.lastMemberID) != nil || slices.ContainsFunc(p.Hosts, inMarker); {
		p.lastMemberID++
	}
	p.Members = append(p.Members, cluster.Member{
		ID: p.lastMemberID, PeerURL: h.PeerURL(), Learner: learner, Problem: "it has not started",
	})
	return p.lastMemberID
}

func (p *Prediction) start(t Process) {
	status := p.StatusOf(t.Host)
	status.Running, status.Enabled, status.Data, status.Process = true, true, cluster.WholeData, &t.Config
	status.Edited, status.Undoing, status.IgnoresRevocations = false, nil, false
	p.answers(status, t.Name, t.Member)
}

// answersAgain supposes that a step has removed all that kept a running member from answering.
func (p *Prediction) answersAgain(status *cluster.HostStatus, name string, marker *cluster.Marker) {
	if status.Running && status.Process != nil {
		p.answers(status, name, marker.MemberID)
	}
}

func (p *Prediction) answers(status *cluster.HostStatus, name string, id cluster.ID) {
	status.AnswersAs = id
	if len(p.Members) == 0 { // none was running to give the list
		joined := lists.Filter(p.Roster.Entries, func(e cluster.Entry) bool { return e.MemberID != 0 })
		p.Members = lists.Map(joined, func(e cluster.Entry) cluster.Member {
			return cluster.Member{
				ID: e.MemberID, Name: e.Name, PeerURL: e.Host.PeerURL(), Learner: !e.Voter, Problem: "it is stopped",
			}
		})
	}
	if m := p.Member(id); m != nil {
		m.Name, m.Version, m.Serving, m.Problem = name, status.Process.Version, true, ""
	}
}

func (p *Prediction) stop(status *cluster.HostStatus, id cluster.ID) {
	var freed []int
	if status.Process != nil {
		freed = status.Process.Ports()
	} else if status.Running { // its folder was wiped under it
		freed = status.Host.Ports()
	}
	status.Running, status.Enabled, status.AnswersAs, status.Answer = false, false, 0, cluster.Answer{}
	if m := p.Member(id); m != nil {
		m.Serving, m.Version, m.Problem = false, cluster.Version{}, "it is stopped"
	}
	for i, other := range p.Hosts {
		if other.Machine == status.Machine {
			p.Hosts[i].BusyPorts = lists.Without(other.BusyPorts, freed)
		}
	}
}

func (p *Prediction) writeMarker(t MarkerWrite) {
	status := p.StatusOf(t.Host)
	status.Marker, p.Roster = &t.Marker, t.Marker.Roster
	for _, id := range p.Roster.Settings.TargetGroups {
		if p.TargetGroup(id) == nil {
			p.TargetGroups = append(p.TargetGroups, cloud.TargetGroup{ID: id})
		}
	}
	if status.BrokenRevocationList && status.AnswersAs == 0 {
		p.answersAgain(status, t.Name, &t.Marker)
	}
	status.BrokenRevocationList = false
	if id := p.Roster.ClusterID; id != 0 && id != p.ClusterID { // a restore has switched over
		p.ClusterID, p.Members, p.Leader, p.ClusterVersion, p.Downgrade = id, nil, 0, 0, 0
		p.Auth = cluster.Auth{}
	}
	p.LastSeen = p.LastSeen.Including(p.Observed)
}

func (p *Prediction) clear(t MarkerWrite) {
	status := p.StatusOf(t.Host)
	p.stop(status, 0)
	status.Inspection = cluster.Inspection{
		Machine: status.Machine, Folder: status.Folder, Neighbours: status.Neighbours,
		Staged: status.Staged, Volume: status.Volume, Marker: &t.Marker,
	}
	if t.Marker.Roster.Epoch > p.Roster.Epoch {
		p.Roster = t.Marker.Roster
	}
}

// elect makes members serve exactly when enough voters are up. Those that ran without a quorum were waiting for one.
func (p *Prediction) elect(hadQuorum bool) {
	for i, m := range p.Members {
		p.Members[i].Serving = m.Serving || !hadQuorum && p.runs(m.ID)
	}
	if !p.Tally().HasMajority() {
		for i := range p.Members {
			p.Members[i].Serving = false
		}
	}
}

func (p *Prediction) runs(id cluster.ID) bool {
	return slices.ContainsFunc(p.Hosts, func(status cluster.HostStatus) bool {
		hasItsData := status.Marker != nil && status.Marker.MemberID == id && status.Data == cluster.WholeData
		return status.Running && hasItsData
	})
}
