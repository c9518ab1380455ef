package scenario

import (
	"strings"
	"unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// readLogs takes NAME=ENTRIES, where a letter is a write and a digit is housekeeping.
// Those after a dot are not marked as committed.
// NAME=ENTRIES/alone is a log from when its member was the only voter, and NAME=ENTRIES/other one with another cluster ID.
func (s *Scenario) readLogs(words []string) {
	logs := map[string]cluster.RaftLog{}
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		text, kind, _ := strings.Cut(text, "/")
		committed, rest, _ := strings.Cut(text, ".")
		status := s.HostNamed(name)
		head := cluster.LogHead{
			ClusterID: s.Observed.ClusterID, MemberID: status.Marker.MemberID, Committed: uint64(len(committed)),
		}
		switch head.End = (cluster.LogEnd{Term: 1, Index: uint64(len(committed + rest))}); kind {
		case "alone":
			head.Voters = []cluster.ID{head.MemberID}
		case "other":
			head.ClusterID, head.MemberID = 0xbad, head.MemberID+0x100
		}
		log := cluster.RaftLog{LogHead: head}
		for _, letter := range committed + rest {
			log.Entries = append(log.Entries, cluster.LogEntry{
				Term: 1, Sum: uint32(letter), Write: unicode.IsLetter(letter),
			})
		}
		if logs[name] = log; status.Answer.HasQuorum {
			status.Answer.ClusterID, status.Answer.Term, status.Answer.Revision = head.ClusterID, 1, int64(head.End.Index)
		}
	}
	for name, log := range logs {
		report := &cluster.LogReport{
			LogHead: log.LogHead, At: cluster.Location(name), Lacks: map[cluster.Location]cluster.Shortfall{},
		}
		for otherName, other := range logs {
			report.Lacks[cluster.Location(otherName)] = log.Lacks(other)
		}
		s.HostNamed(name).Log = report
	}
}

var historyMishaps = map[string]mishap{
	// It gives linearizable reads, whatever the others make of it.
	"takes-writes": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Answer.HasQuorum = true
	},
}
