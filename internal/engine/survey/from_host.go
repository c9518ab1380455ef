package survey

import (
	"cmp"
	"context"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// ObserveFromHost is how an agent sees its cluster. It cannot log in to the other hosts, so it asks only their members.
// The status is that of its own host, and has a marker and a process.
func (w World) ObserveFromHost(ctx context.Context, own cluster.HostStatus) cluster.Observed {
	roster := own.Marker.Roster
	o := cluster.Observed{
		At: w.Clock.Now(), Roster: roster, ClusterID: roster.ClusterID, Hosts: []cluster.HostStatus{own},
	}
	for _, entry := range roster.Entries {
		if !own.Is(entry.Host) {
			o.Hosts = append(o.Hosts,
				cluster.HostStatus{Host: entry.Host, Unreachable: "an agent sees only its own host"})
		}
	}
	w.Survey(roster.UID, nil, nil).probeMembers(ctx, &o, nil)
	for i, m := range o.Members {
		// etcd 3.5 does not tell its quota, and all members have the same flags.
		o.Members[i].Space.Quota = cmp.Or(m.Space.Quota, own.Process.Flags.Quota())
	}
	return o
}
