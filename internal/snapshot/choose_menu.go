package snapshot

import (
	"fmt"
	"strings"
	"time"
)

// menuLength is how many snapshots of each history a menu shows.
const menuLength = 12

// String gives the URL and what is known of the data.
func (s Snapshot) String() string {
	o, facts := s.Origin(), []string{}
	if revision := s.Contents().Revision; revision != 0 {
		facts = append(facts, fmt.Sprintf("revision %d", revision))
	}
	if o.Time.IsZero() {
		facts = append(facts, "no recorded time or cluster", "file modified "+s.Time.UTC().Format(time.RFC3339))
	} else {
		facts = append(facts, "taken "+o.Time.UTC().Format(time.RFC3339), fmt.Sprintf("cluster %q", o.ClusterName))
	}
	if o.ClusterUID != "" {
		facts = append(facts, "UID "+o.ClusterUID)
	}
	if o.Lineage.length() > 0 {
		facts = append(facts, fmt.Sprintf("after restore %q", o.Lineage.Restores[len(o.Lineage.Restores)-1]))
	}
	return fmt.Sprintf("%s (%s)", s.URL, strings.Join(facts, ", "))
}

// Menu lists snapshots for a user to choose from, one a line. It shows the first few of every history.
func Menu(newestFirst []Snapshot) string {
	all, shown := historiesOf(newestFirst), map[*history]int{}
	var lines []string
	for _, s := range newestFirst {
		var h *history
		if s.Manifest != nil {
			h = all.of(s.Manifest)
		}
		if shown[h]++; shown[h] <= menuLength {
			lines = append(lines, "  - "+s.String())
		}
	}
	if rest := len(newestFirst) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more, which the etcd_snapshots data source lists", rest))
	}
	return strings.Join(lines, "\n")
}
