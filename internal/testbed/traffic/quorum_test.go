//go:build unix

package traffic_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

func awaitReport(t *testing.T, writer *traffic.Writer, wanted func(traffic.Report) bool) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if report := writer.Report(); !wanted(report) {
			return fmt.Errorf("the writer has seen: %s", report)
		}
		return nil
	})
}

func (c *plainCluster) kill(t *testing.T, addresses ...string) {
	t.Helper()
	for _, address := range addresses {
		must(t, process.KillMembers(filepath.Join(c.dir, address)))
	}
}

func (c *plainCluster) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	members, err := process.Members(c.dir)
	must(t, err)
	for _, member := range members {
		must(t, syscall.Kill(member.PID, signal))
	}
}

func TestAShortOutageBreaksTheService(t *testing.T) {
	t.Parallel()
	for _, killed := range []int{2, 3} {
		t.Run(fmt.Sprintf("%d of 3", killed), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3)
			writer, victims := c.StartWriter(t), c.addresses[:killed]
			awaitReport(t, writer, func(r traffic.Report) bool { return r.Acknowledged > 5 })

			c.kill(t, victims...)
			awaitReport(t, writer, func(r traffic.Report) bool { return len(r.Outages) > 0 })
			c.start(t, "first", victims...)

			report := writer.Check(t)
			// The outage ended as soon as it was seen, so retries alone would have hidden it.
			report.Failed = 0
			if report.Unbroken() == nil || !slices.Contains(report.Outages[0].Down, victims[0]) {
				t.Errorf("after the death of %q, the writer saw: %s", victims, report)
			}
		})
	}
}

// Frozen members are what the slowest of machines looks like.
func TestSlowMembersAreNoOutage(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	writer := c.StartWriter(t)
	awaitReport(t, writer, func(r traffic.Report) bool { return r.Acknowledged > 5 })

	c.signal(t, syscall.SIGSTOP)
	awaitReport(t, writer, func(r traffic.Report) bool { return r.Failed > 0 })
	c.signal(t, syscall.SIGCONT)

	if report := writer.Check(t); len(report.Outages) > 0 || report.LeadersLost > 0 {
		t.Error(report)
	}
}

func TestAHandoverIsATermAndNoLostLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	writer := c.StartWriter(t)
	var former string
	testbed.Eventually(t, func() error {
		leader, members := c.Leader(t), c.Members(t)
		heir := members[0]
		if heir.ID == leader.ID {
			heir = members[1]
		}
		former = leader.Name
		_, err := c.At(leader.ClientURLs...).Client(t).MoveLeader(t.Context(), heir.ID)
		return err
	})
	c.kill(t, former)

	if report := writer.CheckUnbroken(t); report.Terms == 0 || report.LeadersLost > 0 {
		t.Error(report)
	}
}

func TestAKilledLeaderIsLost(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	writer := c.StartWriter(t)
	// An election can end before a slow witness has looked, and then the next leader is killed.
	testbed.Eventually(t, func() error {
		leader, before := c.Leader(t).Name, writer.Report()
		c.kill(t, leader)
		awaitReport(t, writer, func(r traffic.Report) bool { return r.Terms > before.Terms })
		c.start(t, "first", leader)
		c.At("https://" + leader + ":2379").Members(t)
		if report := writer.Report(); report.LeadersLost == 0 {
			return fmt.Errorf("the writer has seen: %s", report)
		}
		return nil
	})
	writer.CheckUnbroken(t)
}
