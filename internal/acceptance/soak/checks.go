package soak

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/history"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

type wantedMember struct {
	host *testbed.Host
	// name is empty where the provider chooses it.
	name    string
	learner bool
}

// beyondAnApply matches true warnings that may last: the zones that a group has chosen for its successors,
// and a defragmentation that met a full disk.
var beyondAnApply = regexp.MustCompile(`would lose its quorum with one zone|a second copy of the database would leave`)

// requireCalmPlan requires an empty plan with no warning. Only a backup that a fault has made fail gets time to recover,
// since that is the agent's work and not an apply's.
func (l *life) requireCalmPlan() {
	testbed.Eventually(l.t, func() error {
		plan := l.site.workspace().Try("plan", "-detailed-exitcode")
		warnings := slices.DeleteFunc(plan.Warnings(), beyondAnApply.MatchString)
		if plan.ExitCode == 0 && len(warnings) == 0 {
			return nil
		}
		isAboutBackups := func(warning string) bool {
			title, _, _ := strings.Cut(warning, "\n")
			return strings.Contains(title, "backup")
		}
		if len(warnings) == 0 || len(lists.Filter(warnings, isAboutBackups)) < len(warnings) {
			l.t.Fatalf("the plan should be empty and calm; exit code %d\n%s", plan.ExitCode, plan.Output)
		}
		time.Sleep(5 * time.Second) // a plan is costly
		return errors.New(plan.Output)
	})
}

// followEra requires that the cluster's ID changed if there was a restore or a rebuild, and only then.
func (l *life) followEra(c soakConfig, clusterID uint64) {
	begins := len(l.eras) == 0 || c.era() > l.settled.era()
	if same := len(l.eras) > 0 && l.eras[len(l.eras)-1].ClusterID == clusterID; same == begins {
		l.t.Fatalf("after %d restores, the cluster's ID is %x; the eras so far are %x", c.era(), clusterID, l.eras)
	}
	if begins {
		l.eras = append(l.eras, history.Era{ClusterID: clusterID, Start: l.nextEra})
	}
}

// awaitClients hands out the current certificate, and waits until the clients are served.
func (l *life) awaitClients(cluster traffic.Cluster) {
	config, err := cluster.TLS()
	fixture.NoError(l.t, err)
	if l.clients == nil {
		l.clients = history.Record(l.seed, config, l.clientAddresses)
	}
	l.clients.SetTLS(config)
	now := l.clients.Now()
	testbed.Eventually(l.t, func() error { return l.clients.AnsweredSince(now) })
}

// requireAsConfigured asks etcd and the machines, not the provider: each machine runs one member, of one cluster,
// with the same data. It returns that cluster's ID.
func (l *life) requireAsConfigured(c soakConfig, cluster traffic.Cluster) (clusterID uint64) {
	members, wanted := cluster.Members(l.t), l.site.members(c)
	if len(members) != len(wanted) || len(wanted) != len(c.images)+len(c.extras) {
		l.t.Fatalf("want %v and %v, but there are %d machines, and the members are %v", c.images, c.extras, len(wanted), members)
	}
	client := cluster.Client(l.t)
	defer func() { _ = client.Close() }()
	var revision int64
	// The last revision of a restored snapshot counts as compacted, and has no hash.
	l.retry(func(ctx context.Context) error {
		put, err := client.Put(ctx, "/soak/hashed", "")
		if err == nil {
			clusterID, revision = put.Header.ClusterId, put.Header.Revision
		}
		return err
	})
	hashes := map[uint32]bool{}
	for _, want := range wanted {
		member := l.memberOn(want, members)
		arguments := want.host.Run(l.t, `tr '\0' ' ' <"/proc/$(pgrep -x etcd)/cmdline"`)
		fixture.RequireText(l.t, arguments, fmt.Sprintf("--snapshot-count=%d ", c.snapshotCount))
		l.retry(func(ctx context.Context) error {
			status, err := client.Status(ctx, member.ClientURLs[0])
			if err != nil {
				return err
			}
			if status.Header.ClusterId != clusterID || status.Header.MemberId != member.ID || status.Version != c.version {
				l.t.Fatalf("%s should be member %x of cluster %x at %s, but says %v", want.host.Address, member.ID, clusterID, c.version, status)
			}
			if member.IsLearner { // it gives no hash
				return nil
			}
			hash, err := client.HashKV(ctx, member.ClientURLs[0], revision)
			if err == nil {
				hashes[hash.Hash] = true
			}
			return err
		})
	}
	if len(hashes) != 1 {
		l.t.Fatalf("at revision %d the members' data has %d different hashes", revision, len(hashes))
	}
	return clusterID
}

func (l *life) memberOn(want wantedMember, members []*pb.Member) *pb.Member {
	i := slices.IndexFunc(members, func(m *pb.Member) bool {
		hasTheName := want.name == "" || m.Name == want.name
		return hasTheName && m.IsLearner == want.learner && m.PeerURLs[0] == "https://"+want.host.Address+":2380"
	})
	if i < 0 {
		l.t.Fatalf("want %q at %s (learner: %t), but the members are %v", want.name, want.host.Address, want.learner, members)
	}
	return members[i]
}

func (l *life) retry(request func(context.Context) error) {
	l.t.Helper()
	testbed.Eventually(l.t, func() error {
		ctx, cancel := context.WithTimeout(l.t.Context(), 10*time.Second)
		defer cancel()
		return request(ctx)
	})
}

// stateAt reads the clients' keys from the cluster, as they were at a revision. Zero is the present.
func (l *life) stateAt(cluster traffic.Cluster, revision int64) (state history.State) {
	client := cluster.Client(l.t)
	defer func() { _ = client.Close() }()
	l.retry(func(ctx context.Context) (err error) {
		state, err = history.StateAt(ctx, pb.NewKVClient(client.ActiveConnection()), revision)
		return err
	})
	return state
}
