package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/past"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/recovery"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// Request is what a person asks of a restore.
type Request struct {
	cluster.HostRestore
	// Limit and Identities are as in past.Request.
	Limit      snapshot.Limit
	Identities []age.Identity
}

// Run makes this host's member the first of a restored cluster.
func Run(ctx context.Context, m *local.Member, request Request, confirm Confirm) error {
	h, err := openHost(ctx, m, "etcd-agent restore")
	if err != nil {
		return err
	}
	defer h.unlock()
	v := h.view(ctx)
	if refusal := safety.CheckRestoreOnHost(v, request.HostRestore); refusal != nil {
		return refusal
	}
	from, err := h.findSource(ctx, request)
	if err != nil {
		return err
	}
	if err := confirm(h.describeRestore(v, from)); err != nil {
		return err
	}
	seed, err := h.prepareSeed(ctx, request, from, max(v.Own.Revision, h.Marker.Roster.HighestRevision()))
	if err != nil {
		return errors.Join(err, h.startAsBefore(ctx))
	}
	// The question and the copy may have taken long, and someone else may have restored meanwhile.
	if refusal := safety.CheckRestoreOnHost(h.view(ctx), request.HostRestore); refusal != nil {
		return errors.Join(refusal, h.startAsBefore(ctx))
	}
	if err := h.installSeed(ctx, request, from, seed); err != nil {
		return err
	}
	if err := h.startSeed(ctx); err != nil {
		return err
	}
	log.Printf("Cluster %q serves again, from revision %d.", h.Marker.Roster.Name, seed.Revision)
	if len(v.Others) > 0 {
		log.Print("It has one member. On each of the other hosts, run: etcd-agent rejoin")
	}
	return h.restartBackups(ctx)
}

func (h *ownHost) describeRestore(v cluster.HostView, from source) string {
	text := fmt.Sprintf("Cluster %q will be restored from %s\n\n"+
		"%q stops, and its data is set aside in %s/set-aside. It then starts as the only member.",
		h.Marker.Roster.Name, from.describe(v), h.Name(), h.Dir)
	if len(v.Others) > 0 {
		text += fmt.Sprintf("\nDo not start %s again, except with etcd-agent rejoin or an apply.",
			words.Quoted(lists.Map(v.Others, cluster.Reply.Name)))
	}
	return text
}

// prepareSeed changes nothing that the member uses, though a survivor has to stop for the copy.
// The floor is the highest revision that the cluster is known to have had.
func (h *ownHost) prepareSeed(
	ctx context.Context, request Request, from source, floor int64,
) (seed cluster.Seed, err error) {
	roster, config := h.Marker.Roster, h.Started.Config
	known := snapshot.PastOf(roster.Name, from.beside)
	floor = max(floor, known.HighestRevision)
	prepare := func(data host.SeedSource, revision int64) (err error) {
		log.Print("preparing the restored data")
		bump := cluster.DefaultBump + max(0, floor-revision)
		token := fmt.Sprintf("%s-restored-%d", roster.UID, time.Now().UnixNano())
		seed, err = h.node.PrepareSeed(ctx, config, data, token, bump)
		seed.Source, seed.Revision = cmp.Or(from.snapshot().URL, fmt.Sprintf("the survivor %q", h.Name())), revision+bump
		seed.Floor, seed.EarlierRestores = floor, known.Restores
		return err
	}
	if from.chosen != nil {
		floor = max(floor, from.chosen.HighestRevision)
		err = from.chosen.WithDatabase(ctx, past.Use{Purpose: "seed", EndsMember: true}, func(database host.Forwarded) error {
			err := prepare(database.SeedSource, database.Revision)
			if from.chosen.HasLog() {
				seed.ReplayedTo = database.Revision
			}
			return err
		})
		return seed, err
	}
	if _, err := h.node.CheckReplayRoom(ctx); err != nil {
		return seed, err
	}
	if err := h.stop(ctx); err != nil {
		return seed, err
	}
	err = h.node.WithReplayed(ctx, config, func(data host.SeedSource, revision int64) error {
		if err := from.checkNotBehindBackups(roster, revision); err != nil && !request.AllowOlder {
			return err
		}
		return prepare(data, revision)
	})
	return seed, err
}

// installSeed leaves the same records on the way as an apply's restore does, so an apply can finish it.
func (h *ownHost) installSeed(ctx context.Context, request Request, from source, seed cluster.Seed) error {
	restoring := cluster.Restoring{
		ID: cluster.HostRestoreID(seed.ClusterID), From: request.From, To: cluster.RestorePoint(request.Limit),
		Snapshot: from.snapshot(), Seed: seed,
	}
	marker := h.Marker
	marker.Roster.Restoring = &restoring
	marker.Roster.Epoch++
	if err := h.stop(ctx); err != nil {
		return err
	}
	if err := h.writeMarker(ctx, marker); err != nil {
		return err
	}
	if err := h.node.SwapInSeed(ctx, seed); err != nil {
		return err
	}
	before := safety.ExamineAsItStands(cluster.Observed{At: time.Now(), Roster: marker.Roster})
	marker.ClusterID, marker.MemberID = seed.ClusterID, seed.MemberID
	marker.Roster = recovery.RestoredOnHost(before, restoring, h.Entry().Host)
	return h.writeMarker(ctx, marker)
}

// startSeed demands certificates at first, even of a cluster with password clients: the snapshot may be from
// before auth was enabled, or before this host had a login.
func (h *ownHost) startSeed(ctx context.Context) error {
	config := h.Started.Config
	config.PasswordClients = false
	if err := h.start(ctx, config, cluster.Bootstrap{}); err != nil {
		return err
	}
	if err := h.Etcd.TryWrite(ctx, h.At); err != nil {
		return fmt.Errorf("the data is restored, but the member takes no writes: %w. Run: etcd-agent status", err)
	}
	if config.PasswordClients = h.Marker.Roster.Settings.PasswordClients; !config.PasswordClients {
		return nil
	}
	login, err := h.node.EnsureLogin(ctx)
	if err == nil {
		err = h.Etcd.AddRootUser(ctx, h.At, login)
	}
	if err == nil {
		err = h.Etcd.EnableAuth(ctx, h.At)
	}
	if err == nil {
		err = h.stop(ctx)
	}
	if err != nil {
		return fmt.Errorf("the data is restored, but password clients cannot be let in yet: %w. An apply finishes that", err)
	}
	return h.start(ctx, config, cluster.Bootstrap{})
}
