package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	probeTimeout = 4 * time.Second
	// reprobeTimeout keeps a dead machine from slowing every observation.
	reprobeTimeout = 750 * time.Millisecond
	// learnerLooks lets a learner apply the writes that were committed while it was being asked.
	learnerLooks = 5
)

// question is a probe to make. Site is the index of the site whose own process is asked, or -1.
type question struct {
	at   cluster.Endpoint
	site int
}

type answer struct {
	question
	cluster.Probe
	err error
}

// probeAll adds etcd's side to an observation of hosts.
func (s *survey) probeAll(ctx context.Context, o *cluster.Observed) {
	o.ClusterID, s.hurried = o.Roster.ClusterID, false
	toOld := s.approach(ctx, o)
	if !o.Roster.Exists() && len(toOld) == 0 {
		return
	}
	answers := s.ask(ctx, append(s.firstQuestions(*o), toOld...))
	answers = s.dropWalledOff(o, answers)
	for _, a := range answers {
		if a.err == nil && a.site >= 0 {
			o.ClusterID, o.Hosts[a.site].Answer = cmp.Or(o.ClusterID, a.ClusterID), a.summary()
		}
	}
	rejectOtherClusters(answers, o.ClusterID)
	o.Members = bestList(answers)
	answers = append(answers, s.ask(ctx, s.laterQuestions(*o, answers))...)
	rejectOtherClusters(answers, o.ClusterID)
	o.Members = bestList(answers)

	var committed uint64
	for _, a := range answers {
		switch {
		case a.site >= 0 && a.err != nil:
			o.Hosts[a.site].Silence = a.err.Error()
		case a.site >= 0:
			o.Hosts[a.site].AnswersAs = a.MemberID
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
	s.audit(ctx, o)
	s.addLogs(ctx, o, answers)
}

// dropWalledOff counts a site as unreachable if its member listens, but cannot be asked. It would otherwise be restarted for its silence.
// With the answer gone, the member is asked again by way of another host.
func (s *survey) dropWalledOff(o *cluster.Observed, answers []answer) []answer {
	return slices.DeleteFunc(answers, func(a answer) bool {
		if a.site < 0 || !errors.Is(a.err, cluster.ErrClientPortBlocked) || s.destroying || o.Roster.Phase != cluster.Running {
			return false
		}
		status := o.Hosts[a.site]
		if a.at.Address != status.Host.ClientAddress() || !slices.Contains(status.BusyPorts, status.Host.ClientPort) {
			return false
		}
		o.Hosts[a.site] = cluster.HostStatus{Host: status.Host, Aliases: status.Aliases, Cloud: status.Cloud, Unreachable: a.err.Error(), ClientPortBlocked: true}
		return true
	})
}

func (a answer) readable() bool { return a.err == nil && !a.Learner && a.Unreadable == "" }

func (a answer) summary() cluster.Answer {
	position := cluster.Position{Term: a.Term, Committed: a.Committed, Revision: a.Revision}
	return cluster.Answer{ClusterID: a.ClusterID, MemberID: a.MemberID, Position: position, HasQuorum: a.readable()}
}

func (s *survey) firstQuestions(o cluster.Observed) []question {
	var questions []question
	for i, status := range o.Hosts {
		listed := slices.ContainsFunc(o.Roster.Entries, func(e cluster.Entry) bool {
			return status.Is(e.Host) && (e.MemberID != 0 || status.Reachable())
		})
		switch {
		case status.Running && (s.marked(status) || status.Marker == nil && listed):
			questions = append(questions, question{ownEndpoint(status), i})
		case !status.Reachable() && listed && !idle(status):
			questions = append(questions, question{cluster.Endpoint{Address: status.Host.ClientAddress(), Via: s.vantage(o)}, -1})
		}
	}
	return questions
}

// laterQuestions covers the listed members that no host of ours accounts for.
func (s *survey) laterQuestions(o cluster.Observed, answers []answer) []question {
	var questions []question
	for _, m := range o.Members {
		address := strings.TrimPrefix(m.ClientURL, "https://")
		asked := slices.ContainsFunc(answers, func(a answer) bool { return a.at.Address == address || a.err == nil && a.MemberID == m.ID })
		if m.Started() && address != "" && !asked && !stoppedHere(o, m) {
			questions = append(questions, question{cluster.Endpoint{Address: address, Via: s.vantage(o)}, -1})
		}
	}
	return questions
}

// idle reports a site that cannot be inspected, but where no member can be running.
func idle(status cluster.HostStatus) bool {
	return status.Cloud.Terminated || status.Volume.Unmounted && !status.Running && len(status.BusyPorts) == 0
}

func stoppedHere(o cluster.Observed, m cluster.Member) bool {
	return slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool {
		// The successor of a terminated instance may have taken its address and its volume.
		if status.Host.ClientURL() == m.ClientURL && idle(status) && !status.Cloud.Terminated {
			return true
		}
		return !status.Running && status.Marker != nil && status.Marker.MemberID == m.ID && len(status.BusyPorts) == 0
	})
}

// ownEndpoint is where a site's process listens, which after a change of port is not yet where its host says.
func ownEndpoint(status cluster.HostStatus) cluster.Endpoint {
	if status.Process != nil {
		return cluster.Endpoint{Address: status.Process.ClientAddress(), Via: status.Host}
	}
	return cluster.Endpoint{Address: status.Host.ClientAddress(), Via: status.Host}
}

// vantage is a host from which to look at members whose own host cannot be asked.
func (s *survey) vantage(o cluster.Observed) cluster.Host {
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

func (s *survey) ask(ctx context.Context, questions []question) []answer {
	brief := func(q question) bool { return q.site < 0 && s.unanswered[q.at.Address] }
	answers := inParallel(questions, func(q question) answer {
		timeout := probeTimeout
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

// confirmsSilence reports whether the last observation gave every member its full time, and has the next do so otherwise.
// A distant member cannot even be connected to within reprobeTimeout, so nothing final may rest on that.
func (s *survey) confirmsSilence() bool {
	if s.hurried {
		clear(s.unanswered)
	}
	return !s.hurried
}

func (e *Engine) probe(ctx context.Context, at cluster.Endpoint, timeout time.Duration) (cluster.Probe, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return e.Etcd.Probe(ctx, at)
}

func rejectOtherClusters(answers []answer, id cluster.ID) {
	for i, a := range answers {
		if a.err == nil && a.ClusterID != id {
			answers[i].err = fmt.Errorf("%s answers for another cluster, with ID %s", a.at.Address, a.ClusterID)
		}
	}
}

// bestList takes the member list from a voter that proved it current, or else from the most advanced one.
func bestList(answers []answer) []cluster.Member {
	var best answer
	for _, a := range answers {
		if a.err != nil || len(a.Members) == 0 || best.Members != nil && best.readable() && !a.readable() {
			continue
		}
		if best.Members == nil || a.readable() && !best.readable() || a.Applied > best.Applied {
			best = a
		}
	}
	members := slices.Clone(best.Members)
	slices.SortFunc(members, func(a, b cluster.Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

func (s *survey) judge(ctx context.Context, o *cluster.Observed, m *cluster.Member, answers []answer, committed uint64) {
	i := slices.IndexFunc(answers, func(a answer) bool { return a.err == nil && a.MemberID == m.ID })
	if i < 0 {
		m.Problem = silence(*o, *m, answers)
		return
	}
	a := answers[i]
	m.Version, m.Storage, m.Applied, m.Alarms, m.Space = a.Version, a.Storage, a.Applied, a.Alarms, a.Space
	switch {
	case !m.Learner && a.Learner:
		m.Problem = "it does not yet know that it was promoted"
	case !m.Learner:
		m.Problem = a.Unreadable
	case committed == 0:
		m.Problem = "there is no leader to follow"
	default:
		m.Problem = s.lag(ctx, a.at, a.Applied, committed)
	}
	m.Serving = m.Problem == ""
}

// lag says how far a learner stays behind an index that was committed before it was asked, or nothing.
func (e *Engine) lag(ctx context.Context, at cluster.Endpoint, applied, committed uint64) string {
	for look := 0; applied < committed; look++ {
		if look == learnerLooks || e.Clock.Pause(ctx, time.Duration(look)*100*time.Millisecond) != nil {
			return fmt.Sprintf("it is %d entries behind the leader", committed-applied)
		}
		probe, err := e.probe(ctx, at, probeTimeout)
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

// endpointOf is where a member that answered the last observation can be asked again.
func (s *survey) endpointOf(o cluster.Observed, m cluster.Member) cluster.Endpoint {
	for _, status := range o.Hosts {
		if status.AnswersAs == m.ID {
			return ownEndpoint(status)
		}
	}
	return cluster.Endpoint{Address: strings.TrimPrefix(m.ClientURL, "https://"), Via: s.vantage(o)}
}
