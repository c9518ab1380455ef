package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	// endOfLog is beyond every index.
	endOfLog = math.MaxInt64
	// logMemory is how long a comparison of logs is reused while nothing that it rests on changes. A file is up to 64 MB.
	logMemory = 10 * time.Second
	// logTimeout ends the wait for a disk that hangs.
	logTimeout = 2 * time.Minute
)

// comparison is the last comparison of logs, and the circumstances in which it was made.
type comparison struct {
	circumstances string
	at            time.Time
	readings      []reading
	// reused is set once an observation has gone by it without reading the logs.
	reused bool
}

// reading is one member's log, or why it cannot be had.
type reading struct {
	site   cluster.HostStatus
	log    cluster.RaftLog
	report cluster.LogReport
	err    error
}

// addLogs gives the planner the evidence on whether all members hold one history. The logs of members
// that follow one leader are read only if their data differs.
func (s *survey) addLogs(ctx context.Context, o *cluster.Observed, answers []answer) {
	if o.Roster.Phase != cluster.Running || o.Roster.Adoption.HasOld() || s.destroying {
		return
	}
	doubtful, forQuorum := s.sitesToCompare(ctx, *o, answers)
	if len(doubtful) == 0 {
		s.compared = comparison{}
		return
	}
	statuses := slices.Concat(doubtful, forQuorum)
	var circumstances string
	for _, status := range statuses {
		circumstances += fmt.Sprintln(status.Host.Location(), status.Running, status.Answer.HasQuorum, status.RestoredFor, status.Marker != nil && status.Marker.Roster.Epoch < o.Roster.Epoch)
	}
	if circumstances != s.compared.circumstances || s.since(s.compared.at) > logMemory {
		s.compared = comparison{circumstances: circumstances, readings: s.compareLogs(ctx, statuses), at: s.Clock.Now()}
	} else {
		s.compared.reused = true
	}
	for i, r := range s.compared.readings {
		r.report.ForQuorum = i >= len(doubtful)
		switch status := o.StatusOf(r.site.Host); {
		case r.err == nil:
			status.Log, status.Answer.HasQuorum = &r.report, r.site.Answer.HasQuorum
		case errors.Is(r.err, cluster.ErrTransient):
			// Its member must not be started unseen. One with a damaged log may be, since etcd then refuses to start.
			*status = cluster.HostStatus{Host: status.Host, Aliases: status.Aliases, Cloud: status.Cloud, Unreachable: "its log could not be read: " + r.err.Error()}
			s.compared.circumstances = ""
		}
	}
}

// confirmsLogs reports whether the last observation read the logs itself, and has the next do so otherwise.
// No member may start on the strength of an earlier reading, since its data may have been swapped since.
func (s *survey) confirmsLogs() bool {
	if s.compared.reused {
		s.compared = comparison{}
		return false
	}
	return true
}

// sitesToCompare lists the members with data that are not known to follow the quorum, and one that stands for those that do.
func (s *survey) sitesToCompare(ctx context.Context, o cluster.Observed, answers []answer) (doubtful, forQuorum []cluster.HostStatus) {
	var following []cluster.HostStatus
	for i, status := range o.Hosts {
		switch {
		case !s.holdsData(o, status):
		case followsLeader(o, i, answers):
			following = append(following, status)
		default:
			doubtful = append(doubtful, status)
		}
	}
	if !s.dataAgrees(ctx, o, following) {
		return slices.Concat(doubtful, following), nil
	}
	if voter := slices.IndexFunc(following, func(status cluster.HostStatus) bool { return status.Answer.HasQuorum }); voter >= 0 {
		return doubtful, following[voter : voter+1]
	}
	return doubtful, nil
}

func (s *survey) holdsData(o cluster.Observed, status cluster.HostStatus) bool {
	if !status.Reachable() || status.Data != cluster.WholeData {
		return false
	}
	if status.Marker == nil {
		return slices.ContainsFunc(o.Roster.Hosts(), status.Is)
	}
	justRemoved := slices.Contains(s.removed, status.Marker.MemberID) && o.HasQuorum() && o.Member(status.Marker.MemberID) == nil
	return s.marked(status) && !status.Marker.Retired && !justRemoved
}

func followsLeader(o cluster.Observed, site int, answers []answer) bool {
	m := o.Member(o.Hosts[site].AnswersAs)
	namesTheLeader := func(a answer) bool { return a.site == site && a.err == nil && a.Leader == o.Leader }
	return m != nil && m.Serving && slices.ContainsFunc(answers, namesTheLeader)
}

// compareLogs finds what each log lacks of each other.
func (e *Engine) compareLogs(ctx context.Context, statuses []cluster.HostStatus) []reading {
	first := inParallel(statuses, func(status cluster.HostStatus) reading { return e.readLog(ctx, status, endOfLog) })
	anyServes := slices.ContainsFunc(statuses, func(status cluster.HostStatus) bool { return status.Answer.HasQuorum })
	return inParallel(first, func(r reading) reading {
		if r.err != nil {
			return r
		}
		// The logs were not read at one instant. What was committed by the first reading must be there in a second.
		behind := slices.ContainsFunc(first, func(other reading) bool { return r.comparable(other) && r.log.Lacks(other.log).Committed })
		if mayHaveGrown := r.site.Running || !anyServes; behind && mayHaveGrown {
			r = e.readAgain(ctx, r.site)
		}
		r.report = cluster.LogReport{LogHead: r.log.LogHead, At: r.site.Host.Location(), Lacks: map[cluster.Location]cluster.Shortfall{}}
		for _, other := range first {
			if r.comparable(other) {
				r.report.Lacks[other.site.Host.Location()] = e.shortfall(ctx, r, other.log)
			}
		}
		return r
	})
}

func (r reading) comparable(other reading) bool {
	return r.err == nil && other.err == nil && r.log.ClusterID == other.log.ClusterID && r.site.Host.Location() != other.site.Host.Location()
}

func (e *Engine) readLog(ctx context.Context, status cluster.HostStatus, index uint64) reading {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := e.Hosts.ReadLog(ctx, status.Host, index)
	if ctx.Err() != nil {
		err = cluster.Transient(err)
	}
	// The file learns of a commit only with the next entry, and a member that runs knows better.
	log.Committed = max(log.Committed, min(status.Answer.Committed, log.End.Index))
	return reading{site: status, log: log, err: err}
}

// readAgain first has a member that serves give a linearizable read, after which its log holds all that was committed before.
func (e *Engine) readAgain(ctx context.Context, status cluster.HostStatus) reading {
	if status.Answer.HasQuorum {
		probe, err := e.probe(ctx, ownEndpoint(status), probeTimeout)
		status.Answer.HasQuorum = err == nil && probe.Unreadable == ""
	}
	return e.readLog(ctx, status, endOfLog)
}

// shortfall goes back to an earlier file where the last one begins after the other log's last commit.
func (e *Engine) shortfall(ctx context.Context, r reading, other cluster.RaftLog) cluster.Shortfall {
	if r.log.First() <= other.Committed {
		return r.log.Lacks(other)
	}
	// etcd deletes old files, so a failure only means that there is no evidence.
	earlier, lacks := e.readLog(ctx, cluster.HostStatus{Host: r.site.Host}, other.Committed), r.log.Lacks(other)
	switch {
	case earlier.err != nil || earlier.log.First() > other.Committed:
	case earlier.log.Contradicts(other):
		return earlier.log.Lacks(other)
	default:
		lacks.Unseen = false
	}
	return lacks
}
