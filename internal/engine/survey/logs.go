package survey

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const (
	// endOfLog is beyond every index.
	endOfLog = math.MaxInt64
	// logMemory is how long a comparison of logs is reused while nothing that it rests on changes.
	// A file is up to 64 MB.
	logMemory = 10 * time.Second
	// logTimeout ends the wait for a disk that hangs.
	logTimeout = 2 * time.Minute
)

// comparison is the last comparison of logs, and the circumstances in which it was made.
type comparison struct {
	circumstances string
	at            time.Time
	readings      []Reading
	// reused is set once an observation has gone by it without reading the logs.
	reused bool
}

// Reading is one member's log, or why it cannot be had.
type Reading struct {
	host   cluster.HostStatus
	log    cluster.RaftLog
	Report cluster.LogReport
	Err    error
}

// addLogs gives the planner the evidence on whether all members hold one history. The logs of members
// that follow one leader are read only if their data differs.
func (s *Survey) addLogs(ctx context.Context, o *cluster.Observed, answers []answer) {
	if o.Roster.Phase != cluster.Running || o.Roster.Adoption.HasOld() || s.Destroying {
		return
	}
	doubtful, forQuorum := s.hostsToCompare(ctx, *o, answers)
	if len(doubtful) == 0 {
		s.compared = comparison{}
		return
	}
	statuses := slices.Concat(doubtful, forQuorum)
	var circumstances string
	for _, status := range statuses {
		hasOldMarker := status.Marker != nil && status.Marker.Roster.Epoch < o.Roster.Epoch
		circumstances += fmt.Sprintln(status.Host.Location(), status.Running, status.Answer.HasQuorum,
			status.RestoredFor, hasOldMarker)
	}
	if circumstances != s.compared.circumstances || s.Clock.Now().Sub(s.compared.at) > logMemory {
		s.compared = comparison{circumstances: circumstances, readings: s.compareLogs(ctx, statuses), at: s.Clock.Now()}
	} else {
		s.compared.reused = true
	}
	for i, r := range s.compared.readings {
		r.Report.ForQuorum = i >= len(doubtful)
		switch status := o.StatusOf(r.host.Host); {
		case r.Err == nil:
			status.Log, status.Answer.HasQuorum = &r.Report, r.host.Answer.HasQuorum
		case errors.Is(r.Err, cluster.ErrTransient):
			// Its member must not be started unseen. One with a damaged log may be, since etcd then refuses to start.
			*status = unreachable(*status, "its log could not be read: "+r.Err.Error())
			s.compared.circumstances = ""
		}
	}
}

// ConfirmsLogs reports whether the last observation read the logs itself, and has the next do so otherwise.
// No member may start on the strength of an earlier Reading, since its data may have been swapped since.
func (s *Survey) ConfirmsLogs() bool {
	if s.compared.reused {
		s.compared = comparison{}
		return false
	}
	return true
}

// hostsToCompare lists the members with data that are not known to follow the quorum,
// and one that stands for those that do.
func (s *Survey) hostsToCompare(
	ctx context.Context, o cluster.Observed, answers []answer,
) (doubtful, forQuorum []cluster.HostStatus) {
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
	if voter := slices.IndexFunc(following, func(status cluster.HostStatus) bool {
		return status.Answer.HasQuorum
	}); voter >= 0 {
		return doubtful, following[voter : voter+1]
	}
	return doubtful, nil
}

func (s *Survey) holdsData(o cluster.Observed, status cluster.HostStatus) bool {
	if !status.Reachable() || status.Data != cluster.WholeData {
		return false
	}
	if status.Marker == nil {
		return slices.ContainsFunc(o.Roster.Hosts(), status.Is)
	}
	justRemoved := slices.Contains(s.Removed, status.Marker.MemberID) && o.HasQuorum() &&
		o.Member(status.Marker.MemberID) == nil
	return s.InUse(status) && !justRemoved
}

func followsLeader(o cluster.Observed, host int, answers []answer) bool {
	m := o.Member(o.Hosts[host].AnswersAs)
	namesTheLeader := func(a answer) bool { return a.host == host && a.err == nil && a.Leader == o.Leader }
	return m != nil && m.Serving && slices.ContainsFunc(answers, namesTheLeader)
}

// CompareLogsOn reads the logs on some hosts afresh, and compares them.
func (w World) CompareLogsOn(ctx context.Context, hosts []cluster.Host) []Reading {
	return w.compareLogs(ctx, lists.Map(hosts, func(h cluster.Host) cluster.HostStatus {
		return cluster.HostStatus{Host: h}
	}))
}

// compareLogs finds what each log lacks of each other.
func (w World) compareLogs(ctx context.Context, statuses []cluster.HostStatus) []Reading {
	first := lists.InParallel(statuses, func(status cluster.HostStatus) Reading {
		return w.readLog(ctx, status, endOfLog)
	})
	anyServes := slices.ContainsFunc(statuses, func(status cluster.HostStatus) bool { return status.Answer.HasQuorum })
	return lists.InParallel(first, func(r Reading) Reading {
		if r.Err != nil {
			return r
		}
		// The logs were not read at one instant. What was committed by the first reading must be there in a second.
		behind := slices.ContainsFunc(first, func(other Reading) bool {
			return r.comparable(other) && r.log.Lacks(other.log).Committed
		})
		if mayHaveGrown := r.host.Running || !anyServes; behind && mayHaveGrown {
			r = w.readAgain(ctx, r.host)
		}
		r.Report = cluster.LogReport{
			LogHead: r.log.LogHead, At: r.host.Host.Location(), Lacks: map[cluster.Location]cluster.Shortfall{},
		}
		for _, other := range first {
			if r.comparable(other) {
				r.Report.Lacks[other.host.Host.Location()] = w.shortfall(ctx, r, other.log)
			}
		}
		return r
	})
}

func (r Reading) comparable(other Reading) bool {
	bothWereRead := r.Err == nil && other.Err == nil
	return bothWereRead && r.log.ClusterID == other.log.ClusterID &&
		r.host.Host.Location() != other.host.Host.Location()
}

func (w World) readLog(ctx context.Context, status cluster.HostStatus, index uint64) Reading {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := w.Hosts.ReadLog(ctx, status.Host, index)
	if ctx.Err() != nil {
		err = cluster.Transient(err)
	}
	// The file learns of a commit only with the next entry, and a member that runs knows better.
	log.Committed = max(log.Committed, min(status.Answer.Committed, log.End.Index))
	return Reading{host: status, log: log, Err: err}
}

// readAgain first has a member that serves give a linearizable read,
// after which its log holds all that was committed before.
func (w World) readAgain(ctx context.Context, status cluster.HostStatus) Reading {
	if status.Answer.HasQuorum {
		probe, err := w.Probe(ctx, status.Endpoint())
		status.Answer.HasQuorum = err == nil && probe.Unreadable == ""
	}
	return w.readLog(ctx, status, endOfLog)
}

// shortfall goes back to an earlier file where the last one begins after the other log's last commit.
func (w World) shortfall(ctx context.Context, r Reading, other cluster.RaftLog) cluster.Shortfall {
	if r.log.First() <= other.Committed {
		return r.log.Lacks(other)
	}
	// etcd deletes old files, so a failure only means that there is no evidence.
	earlier, lacks := w.readLog(ctx, cluster.HostStatus{Host: r.host.Host}, other.Committed), r.log.Lacks(other)
	switch {
	case earlier.Err != nil || earlier.log.First() > other.Committed:
	case earlier.log.Contradicts(other):
		return earlier.log.Lacks(other)
	default:
		lacks.Unseen = false
	}
	return lacks
}
