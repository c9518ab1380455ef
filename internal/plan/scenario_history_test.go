package plan_test

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// readLogs takes NAME=ENTRIES, where a letter is a write and a digit is housekeeping. Those after a dot are not marked as committed.
// NAME=ENTRIES/alone is a log from when its member was the only voter, and NAME=ENTRIES/other one with another cluster ID.
func (s *scenario) readLogs(words []string) {
	logs := map[string]cluster.RaftLog{}
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		text, kind, _ := strings.Cut(text, "/")
		committed, rest, _ := strings.Cut(text, ".")
		status := s.hostNamed(name)
		head := cluster.LogHead{ClusterID: s.observed.ClusterID, MemberID: status.Marker.MemberID, Committed: uint64(len(committed))}
		switch head.End = (cluster.LogEnd{Term: 1, Index: uint64(len(committed + rest))}); kind {
		case "alone":
			head.Voters = []cluster.ID{head.MemberID}
		case "other":
			head.ClusterID, head.MemberID = 0xbad, head.MemberID+0x100
		}
		log := cluster.RaftLog{LogHead: head}
		for _, letter := range committed + rest {
			log.Entries = append(log.Entries, cluster.LogEntry{Term: 1, Sum: uint32(letter), Write: unicode.IsLetter(letter)})
		}
		if logs[name] = log; status.Answer.HasQuorum {
			status.Answer.ClusterID, status.Answer.Term, status.Answer.Revision = head.ClusterID, 1, int64(head.End.Index)
		}
	}
	for name, log := range logs {
		report := &cluster.LogReport{LogHead: log.LogHead, At: cluster.Location(name), Lacks: map[cluster.Location]cluster.Shortfall{}}
		for otherName, other := range logs {
			report.Lacks[cluster.Location(otherName)] = log.Lacks(other)
		}
		s.hostNamed(name).Log = report
	}
}

var historyMishaps = map[string]func(*cluster.Observed, *cluster.HostStatus, *cluster.Member){
	// It gives linearizable reads, whatever the others make of it.
	"takes-writes": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Answer.HasQuorum = true
	},
}

// A step's description does not say in which order its members start.
func TestTheFullestLogWinsTheFirstElection(t *testing.T) {
	for logs, want := range map[string][]string{
		"a=0x b=0x c=0x.y":   {"a"},
		"a=0x b=0x.y c=0x.y": nil,
		"a=0x b=0x c=0x.1":   nil,
	} {
		s := parseScenario(t, "have a b c\nbut a,b,c stopped\nlogs "+logs)
		var late []string
		for _, target := range firstStep[step.Start](t, s, s.next).Targets {
			if target.StartsLate {
				late = append(late, target.Name)
			}
		}
		if !slices.Equal(late, want) {
			t.Errorf("with the logs %s, %q start late, want %q", logs, late, want)
		}
	}
}
