package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	// ProbeTimeout is how long a member gets to answer.
	ProbeTimeout = 4 * time.Second
	// reprobeTimeout keeps a dead machine from slowing every observation.
	reprobeTimeout = 750 * time.Millisecond
	// learnerLooks lets a learner apply the writes that were committed while it was being asked.
	learnerLooks = 5
)

// question is a probe to make. Host is the index of the host whose own process is asked, or -1.
type question struct {
	at   cluster.Endpoint
	host int
}

type answer struct {
	question
	cluster.Probe
	err error
}

// probeAll adds etcd's side to an observation of hosts.
func (s *Survey) probeAll(ctx context.Context, o *cluster.Observed) {
	o.ClusterID, s.hurried = o.Roster.ClusterID, false
	toOld := s.approach(ctx, o)
	if !o.Roster.Exists() && len(toOld) == 0 {
		return
	}
	answers := s.probeMembers(ctx, o, toOld)
	s.addAuth(ctx, o)
	s.audit(ctx, o)
	s.addLogs(ctx, o, answers)
}

// probeMembers asks the members on the hosts, and those of the questions, and then any others that these list.
func (s *Survey) probeMembers(ctx context.Context, o *cluster.Observed, questions []question) []answer {
	answers := s.ask(ctx, append(s.firstQuestions(*o), questions...))
	answers = s.dropBlockedPorts(o, answers)
	for _, a := range answers {
		if a.err == nil && a.host >= 0 {
			o.ClusterID, o.Hosts[a.host].Answer = cmp.Or(o.ClusterID, a.ClusterID), a.summary()
		}
	}
	rejectOtherClusters(answers, o.ClusterID)
	if mayHaveOldMembers := s.adopting != nil && !o.Roster.Exists() || o.Roster.Adoption.HasOld(); !mayHaveOldMembers {
		rejectWithoutClusterVersion(answers)
	}
	o.Members = bestList(answers)
	answers = append(answers, s.ask(ctx, s.laterQuestions(*o, answers))...)
	rejectOtherClusters(answers, o.ClusterID)
	o.Members = bestList(answers)

	var committed uint64
	for _, a := range answers {
		switch {
		case a.host >= 0 && a.err != nil:
			o.Hosts[a.host].Silence = a.err.Error()
		case a.host >= 0:
			o.Hosts[a.host].AnswersAs = a.MemberID
		}
		if a.readable() {
			committed = max(committed, a.Committed)
			if a.Leader == a.MemberID || o.Leader == 0 {
				o.Leader, o.ClusterVersion, o.Downgrade = a.Leader, a.ClusterVersion, a.Downgrade
			}
		}
	}
	for i := range o.Members {
		s.judge(ctx, o, &o.Members[i], answers, committed)
	}
	return answers
}

// dropBlockedPorts counts a host as unreachable if its member listens, but cannot be asked.
// It would otherwise be restarted for its silence.
// With the answer gone, the member is asked again by way of another host.
func (s *Survey) dropBlockedPorts(o *cluster.Observed, answers []answer) []answer {
	return slices.DeleteFunc(answers, func(a answer) bool {
		isBlocked := a.host >= 0 && errors.Is(a.err, cluster.ErrClientPortBlocked)
		if !isBlocked || s.Destroying || o.Roster.Phase != cluster.Running {
			return false
		}
		status := o.Hosts[a.host]
		if a.at.Address != status.Host.ClientAddress() || !slices.Contains(status.BusyPorts, status.Host.ClientPort) {
			return false
		}
		o.Hosts[a.host] = unreachable(status, a.err.Error())
		o.Hosts[a.host].ClientPortBlocked = true
		return true
	})
}

func (a answer) readable() bool { return a.err == nil && !a.Learner && a.Unreadable == "" }

func (a answer) summary() cluster.Answer {
	position := cluster.Position{Term: a.Term, Committed: a.Committed, Revision: a.Revision}
	return cluster.Answer{ClusterID: a.ClusterID, MemberID: a.MemberID, Position: position, HasQuorum: a.readable()}
}

func (s *Survey) firstQuestions(o cluster.Observed) []question {
	var questions []question
	for i, status := range o.Hosts {
		listed := slices.ContainsFunc(o.Roster.Entries, func(e cluster.Entry) bool {
			return status.Is(e.Host) && (e.MemberID != 0 || status.Reachable())
		})
		isOurs := s.marked(status) || status.Marker == nil && listed
		switch {
		case status.Running && isOurs:
			questions = append(questions, question{status.Endpoint(), i})
		case !status.Reachable() && listed && !idle(status):
			questions = append(questions,
				question{cluster.Endpoint{Address: status.Host.ClientAddress(), Via: s.vantage(o)}, -1})
		}
	}
	return questions
}

// laterQuestions covers the listed members that no host of ours accounts for.
func (s *Survey) laterQuestions(o cluster.Observed, answers []answer) []question {
	var questions []question
	for _, m := range o.Members {
		address := m.Endpoint().Address
		asked := slices.ContainsFunc(answers, func(a answer) bool {
			return a.at.Address == address || a.err == nil && a.MemberID == m.ID
		})
		canBeAsked := m.Started() && address != ""
		if canBeAsked && !asked && !stoppedHere(o, m) {
			questions = append(questions, question{cluster.Endpoint{Address: address, Via: s.vantage(o)}, -1})
		}
	}
	return questions
}

// idle reports a host that cannot be inspected, but where no member can be running.
func idle(status cluster.HostStatus) bool {
	return status.Cloud.Terminated || status.Volume.Unmounted && nothingListens(status)
}

func nothingListens(status cluster.HostStatus) bool {
	return !status.Running && len(status.BusyPorts) == 0
}

func stoppedHere(o cluster.Observed, m cluster.Member) bool {
	return slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool {
		// The successor of a terminated instance may have taken its address and its volume.
		if status.Host.ClientURL() == m.ClientURL && idle(status) && !status.Cloud.Terminated {
			return true
		}
		return status.Marker != nil && status.Marker.MemberID == m.ID && nothingListens(status)
	})
}

// vantage is a host from which to look at members whose own host cannot be asked.
func (s *Survey) vantage(o cluster.Observed) cluster.Host {
	var via cluster.Host
	for _, status := range o.Hosts {
		if s.marked(status) && status.Running {
			return status.Host
		} else if status.Reachable() {
			via = status.Host
		}
	}
	return via
}

func (s *Survey) ask(ctx context.Context, questions []question) []answer {
	brief := func(q question) bool { return q.host < 0 && s.unanswered[q.at.Address] }
	answers := lists.InParallel(questions, func(q question) answer {
		if probe, usable := s.earlyAnswer(q.at); usable {
			return answer{q, probe, nil}
		}
		timeout := ProbeTimeout
		if brief(q) {
			timeout = reprobeTimeout
		}
		probe, err := s.probe(ctx, q.at, timeout)
		return answer{q, probe, err}
	})
	for _, a := range answers {
		s.hurried = s.hurried || a.err != nil && brief(a.question)
		s.unanswered[a.at.Address] = a.err != nil
	}
	return answers
}

// ConfirmsSilence reports whether the last observation gave every member its full time,
// and has the next do so otherwise.
// A distant member cannot even be connected to within reprobeTimeout, so nothing final may rest on that.
func (s *Survey) ConfirmsSilence() bool {
	if s.hurried {
		clear(s.unanswered)
	}
	return !s.hurried
}

// Probe asks one member.
func (w World) Probe(ctx context.Context, at cluster.Endpoint) (cluster.Probe, error) {
	return w.probe(ctx, at, ProbeTimeout)
}

func (w World) probe(ctx context.Context, at cluster.Endpoint, timeout time.Duration) (cluster.Probe, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return w.Etcd.Probe(ctx, at)
}

func rejectOtherClusters(answers []answer, id cluster.ID) {
	for i, a := range answers {
		if a.err == nil && a.ClusterID != id {
			answers[i].err = fmt.Errorf("%s answers for another cluster, with ID %s", a.at.Address, a.ClusterID)
		}
	}
}

// rejectWithoutClusterVersion keeps a change of version from going on blind. Every member of ours gives that version.
// Another tool's may not, since listen-client-http-urls leaves its client port with gRPC alone.
func rejectWithoutClusterVersion(answers []answer) {
	for i, a := range answers {
		answers[i].err = cmp.Or(a.err, a.NoClusterVersion)
	}
}

// bestList takes the member list from a voter that proved it current, or else from the most advanced one.
func bestList(answers []answer) []cluster.Member {
	listing := lists.Filter(answers, func(a answer) bool { return a.err == nil && len(a.Members) > 0 })
	if len(listing) == 0 {
		return nil
	}
	best := slices.MinFunc(listing, func(a, b answer) int {
		return cmp.Or(lists.TrueFirst(a.readable(), b.readable()), cmp.Compare(b.Applied, a.Applied))
	})
	return slices.SortedFunc(slices.Values(best.Members), func(a, b cluster.Member) int {
		return cmp.Compare(a.ID, b.ID)
	})
}

func (s *Survey) judge(
	ctx context.Context, o *cluster.Observed, m *cluster.Member, answers []answer, committed uint64,
) {
	i := slices.IndexFunc(answers, func(a answer) bool { return a.err == nil && a.MemberID == m.ID })
	if i < 0 {
		m.Problem = silence(*o, *m, answers)
		return
	}
	a := answers[i]
	m.Version, m.Storage, m.Applied, m.Alarms, m.Space = a.Version, a.Storage, a.Applied, a.Alarms, a.Space
	m.TookPassword = a.TookPassword
	switch {
	case !m.Learner && a.Learner:
		m.Problem = "it does not yet know that it was promoted"
	case !m.Learner:
		m.Problem = a.Unreadable
	case committed == 0:
		m.Problem = "there is no leader to follow"
	default:
		m.Problem = s.Lag(ctx, a.at, a.Applied, committed)
	}
	m.Serving = m.Problem == ""
}

// Lag says how far a learner stays behind an index that was committed before it was asked, or nothing.
func (w World) Lag(ctx context.Context, at cluster.Endpoint, applied, committed uint64) string {
	for look := 0; applied < committed; look++ {
		if look == learnerLooks || w.Clock.Pause(ctx, time.Duration(look)*100*time.Millisecond) != nil {
			return fmt.Sprintf("it is %d entries behind the leader", committed-applied)
		}
		probe, err := w.Probe(ctx, at)
		if err != nil {
			return err.Error()
		}
		applied = probe.Applied
	}
	return ""
}

func silence(o cluster.Observed, m cluster.Member, answers []answer) string {
	switch {
	case !m.Started():
		return "it has never started"
	case stoppedHere(o, m):
		return "it is stopped"
	}
	for _, a := range answers {
		if a.err != nil && "https://"+a.at.Address == m.ClientURL {
			return fmt.Sprintf("no answer at %s: %s", a.at.Address, a.err)
		}
	}
	return "it does not answer at " + m.ClientURL
}

// EndpointOf is where a member that answered an observation can be asked again.
func (s *Survey) EndpointOf(o cluster.Observed, id cluster.ID) cluster.Endpoint {
	status := lists.Find(o.Hosts, func(status cluster.HostStatus) bool {
		return status.AnswersAs == id
	})
	if status != nil {
		return status.Endpoint()
	}
	return cluster.Endpoint{Address: o.Member(id).Endpoint().Address, Via: s.vantage(o)}
}
