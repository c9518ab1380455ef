// Package restore owns the recovery that a person makes on the hosts, with no Terraform:
// a restore on one host, and a rejoin on each of the others.
//
// As in an apply, a restore makes a cluster of one member, and the others join it as learners with no data,
// so no two can hold different histories. Whatever data a host had is set aside. Either command may be run again
// after it was cut short, and an apply can take over at any point.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

const (
	look = 250 * time.Millisecond
	// startPatience allows for a large database that is loaded or received.
	startPatience = 30 * time.Minute
	// exitPatience is how long a member may be seen not to run before it counts as having failed.
	exitPatience = 10 * time.Second
)

// Confirm shows a person what is about to be done, and fails unless they agree.
type Confirm func(summary string) error

// ownHost is the member on this host, under the host's lock.
type ownHost struct {
	*local.Member
	node   *host.Node
	found  host.Findings
	unlock func()
}

func openHost(ctx context.Context, m *local.Member, holder string) (*ownHost, error) {
	switch entry := m.Entry(); {
	case m.Marker.Retired || entry.Host.Address == "" || entry.Leaving:
		return nil, errors.New("this host has left the cluster, or is leaving it")
	case m.Marker.Roster.Phase != cluster.Running || m.Marker.Roster.Adoption != nil:
		return nil, errors.New("an apply has not finished creating or adopting this cluster. Only an apply can go on from there")
	}
	unlock, err := m.Lock(holder)
	if err != nil {
		return nil, err
	}
	h := &ownHost{Member: m, node: m.Node(), unlock: unlock}
	if h.found, err = h.node.Inspect(ctx, nil); err == nil {
		err = h.checkMounted()
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return h, nil
}

// checkMounted keeps data from being written beneath a mount point, where the real data would hide it.
func (h *ownHost) checkMounted() error {
	recorded := h.Entry().Mount
	if h.found.Volume.Unmounted || h.found.DeclaredMount != "" || recorded != "" && recorded != h.found.Mount {
		return fmt.Errorf("the member's disk is not mounted at %s. Mount it first",
			cmp.Or(h.found.DeclaredMount, recorded, h.Dir))
	}
	return nil
}

// view reads the log before it asks the members, so that a cluster which holds it cannot seem to be behind it.
func (h *ownHost) view(ctx context.Context) cluster.HostView {
	v := cluster.HostView{Marker: h.Marker}
	if segment, err := h.node.LastSegment(ctx); err == nil {
		v.Log = &segment.LogHead
	}
	own := h.Entry().Host.Location()
	for _, reply := range lists.InParallel(h.Marker.Roster.Entries, func(entry cluster.Entry) cluster.Reply {
		if entry.Host.Location() == own {
			return h.ask(ctx, entry, h.At)
		}
		return h.ask(ctx, entry, endpointOf(entry))
	}) {
		if reply.Entry.Host.Location() == own {
			v.Own = reply
		} else {
			v.Others = append(v.Others, reply)
		}
	}
	return v
}

func endpointOf(entry cluster.Entry) cluster.Endpoint {
	return cluster.Endpoint{Address: entry.Host.ClientAddress()}
}

func (h *ownHost) ask(ctx context.Context, entry cluster.Entry, at cluster.Endpoint) cluster.Reply {
	ctx, cancel := context.WithTimeout(ctx, local.RequestTimeout)
	defer cancel()
	probe, err := h.Etcd.Probe(ctx, at)
	if err != nil {
		return cluster.Reply{Entry: entry, Silence: err.Error()}
	}
	return cluster.Reply{Entry: entry, Probe: probe}
}

func (h *ownHost) writeMarker(ctx context.Context, marker cluster.Marker) error {
	if err := h.node.WriteMarker(ctx, marker); err != nil {
		return err
	}
	h.Marker = marker
	return nil
}

// stop keeps the member stopped through a reboot, which would otherwise start it halfway through.
func (h *ownHost) stop(ctx context.Context) error {
	const keepStopped = true
	return h.node.Stop(ctx, keepStopped)
}

// startAsBefore undoes stop, for a command that gives up before it has changed the data.
func (h *ownHost) startAsBefore(ctx context.Context) error {
	if !h.found.Running {
		return nil
	}
	return h.node.Start(context.WithoutCancel(ctx), h.Started.Config, h.found.CAs, cluster.Bootstrap{})
}

// start returns once the member answers, and a voter once it has a quorum.
func (h *ownHost) start(ctx context.Context, config cluster.ProcessConfig, bootstrap cluster.Bootstrap) error {
	log.Printf("starting %q", h.Name())
	if err := h.node.Start(ctx, config, h.found.CAs, bootstrap); err != nil {
		return err
	}
	began := time.Now()
	return wait.Poll{Every: look, Patience: startPatience}.Until(ctx, func() error {
		switch reply := h.ask(ctx, h.Entry(), h.At); {
		case reply.HasQuorum() || reply.Answered() && reply.Learner:
			return nil
		case time.Since(began) > exitPatience && !h.Running(ctx):
			return fmt.Errorf("etcd has exited. Its log ends:\n%s", h.node.Log(ctx).Tail)
		default:
			return wait.NotYet(errors.New(cmp.Or(reply.Silence, reply.Unreadable)))
		}
	})
}

// restartBackups forgets the backups of the history that has ended, so that the new one gets its first at once.
func (h *ownHost) restartBackups(ctx context.Context) error {
	if h.found.Backup == nil || h.found.Backup.Broken {
		return nil
	}
	return h.node.Schedule(ctx, &h.found.Backup.Schedule)
}
