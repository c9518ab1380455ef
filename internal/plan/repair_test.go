package plan_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// A move of data_dir that was cut short leaves the data in both folders.
func TestOnlyOneCopyOfAMembersDataIsStarted(t *testing.T) {
	s := parseScenario(t, "have a\nbut a stopped\nwant a data_dir=a")
	moved := *s.hostNamed("a")
	moved.Host, moved.Folder = s.wanted.Members[0].Host, s.wanted.Members[0].Host.DataDir
	s.observed.Hosts = append(s.observed.Hosts, moved)
	started := firstStep[step.Start](t, s, s.next).Targets
	if len(started) != 1 || started[0].Host.Location() != moved.Host.Location() {
		t.Errorf("got %+v", started)
	}
}
