package cluster

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
)

func TestOnlyAClusterThatNothingCanHoldHasVanished(t *testing.T) {
	terminated := HostStatus{Unreachable: "terminated", Gone: true, Cloud: cloud.MachineState{Terminated: true}}
	withVolume := terminated
	withVolume.Host.Volume.CloudID = "vol-1"
	for name, c := range map[string]struct {
		observed Observed
		vanished bool
	}{
		"destroyed":             {Observed{Roster: Roster{Phase: Destroyed}}, true},
		"blank host":            {Observed{Hosts: []HostStatus{{}}}, true},
		"terminated":            {Observed{Hosts: []HostStatus{terminated}}, true},
		"deleted group":         {Observed{Groups: []cloud.Group{{Trouble: "unknown", Missing: true}}}, true},
		"running":               {Observed{Roster: Roster{Phase: Running}}, false},
		"out of reach":          {Observed{Hosts: []HostStatus{{Unreachable: "no route"}}}, false},
		"volume left":           {Observed{Hosts: []HostStatus{withVolume}}, false},
		"no credentials":        {Observed{Groups: []cloud.Group{{Trouble: "expired"}}}, false},
		"between two instances": {Observed{Groups: []cloud.Group{{}}}, false},
	} {
		if got := c.observed.Vanished(); got != c.vanished {
			t.Errorf("%s: vanished is %t", name, got)
		}
	}
}
