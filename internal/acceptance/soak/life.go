package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/history"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const (
	appliesPerLife = 20
	livesAtOnce    = 3
)

// TestFaultSoak takes clusters through random changes under random faults. Each life is one cluster
// with a seed of its own, counting up from ETCD_SOAK_SEED.
func TestFaultSoak(t *testing.T) {
	t.Parallel()
	fixture.OnlyInSoak(t)
	seed, applies := numberFromEnv(t, "ETCD_SOAK_SEED", rand.Uint64N(1e9)), int(numberFromEnv(t, "ETCD_SOAK_APPLIES", 200))
	totals := &soakTotals{counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("totals for ETCD_SOAK_SEED=%d ETCD_SOAK_APPLIES=%d:\n%s", seed, applies, totals) })
	room := make(chan struct{}, livesAtOnce)
	for i := 0; i*appliesPerLife < applies; i++ {
		seed, quota := seed+uint64(i), min(appliesPerLife, applies-i*appliesPerLife)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			room <- struct{}{}
			t.Cleanup(func() { <-room })
			newLife(t, seed, totals).live(quota)
		})
	}
}

func numberFromEnv(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		t.Fatalf("%s must be a whole number, and is %q", name, text)
	}
	return number
}

type soakTotals struct {
	mu     sync.Mutex
	counts map[string]int
}

func (s *soakTotals) add(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func (s *soakTotals) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&text, "%8d %s\n", s.counts[what], what)
	}
	return text.String()
}

// life is one cluster, from its creation on.
type life struct {
	*fixture.Fixture
	seed     uint64
	totals   *soakTotals
	saboteur *saboteur
	clients  *history.Recorder
	eras     []history.Era
	// settled is the configuration at the end of the last round.
	settled soakConfig
	// snapshotState is what the latest snapshot holds, and snapshotURL is where.
	snapshotState       history.State
	snapshotURL, folder string
	// restoreBlock stays in the configuration once it has run.
	restoreBlock string
}

// hostsByName takes the hosts' keys from the variable. Taken from the machines, they can include a name that was
// dropped after a failed replacement, and then Terraform's plan fails on each.value.
const hostsByName = `
resource "etcd_host" "node" {
  for_each   = var.images
  address    = testbed_machine.node[each.key].address
  machine_id = testbed_machine.node[each.key].id
}
`

func newLife(t *testing.T, seed uint64, totals *soakTotals) *life {
	l := &life{Fixture: fixture.New(t, machines.SSH), seed: seed, totals: totals, folder: t.TempDir()}
	l.Login += "\nconnect_timeout = \"10s\""
	l.WriteFile("hosts_override.tf", hostsByName)
	l.saboteur = newSaboteur(t, l.Machines, l.note)
	t.Cleanup(func() {
		if l.clients != nil {
			l.clients.Stop()
		}
		if t.Failed() {
			t.Logf("the sequence is above. To repeat it: ETCD_SOAK=1 ETCD_SOAK_SEED=%d ETCD_SOAK_APPLIES=%d go test -timeout 1h -run FaultSoak ./internal/acceptance", seed, appliesPerLife)
		}
	})
	return l
}

// clockTime is how the provider's log and the journals give the time.
const clockTime = "15:04:05.000"

func (l *life) note(format string, args ...any) {
	l.T.Helper()
	l.T.Logf("%s [%d] %s", time.Now().Format(clockTime), l.seed, fmt.Sprintf(format, args...))
}

// live goes on until a fault has struck in quota applies.
func (l *life) live(quota int) {
	script := &soakScript{random: rand.New(rand.NewPCG(l.seed, 0))}
	for struck, tried := 0, 0; struck < quota; {
		var edit soakEdit
		for _, edit = range script.nextRound() {
			if tried++; l.applyUnderFaults(edit) {
				struck++
			}
			if struck == quota {
				break
			}
		}
		l.settle(edit.config)
		if tried > 10+4*quota {
			l.T.Fatalf("faults struck in only %d of %d applies", struck, tried)
		}
	}
	checked, err := history.Check(l.clients.Stop(), l.eras...)
	l.Succeed(err)
	l.note("%d operations in %d eras are linearizable", checked, len(l.eras))
	l.totals.add("operations checked", checked)
	l.totals.add("lives completed", 1)
}

func (l *life) configure(c soakConfig) {
	l.Images, l.Version = c.images, c.version
	l.PKIHCL = fmt.Sprintf("generation = %d\n", c.generation)
	if c.retired {
		l.PKIHCL += fixture.RetiredHCL
	}
	l.ClusterHCL = fmt.Sprintf("flags = { snapshot-count = \"%d\" }\n", c.snapshotCount)
	if c.restores > l.settled.restores {
		l.restoreBlock = fixture.RestoreHCL(fmt.Sprint(c.restores), l.snapshotURL)
	}
	l.ClusterHCL += l.restoreBlock
	if c.snapshots > 0 {
		l.ExtraHCL = fixture.SnapshotHCL(l.folder, fmt.Sprintf("triggers = { count = %d }", c.snapshots))
	}
}

func (l *life) applyUnderFaults(edit soakEdit) (struck bool) {
	l.note("apply: %s", edit)
	l.configure(edit.config)
	apply := l.StartApply()
	faults := l.saboteur.during(apply, edit.strikes)
	result := l.ended(apply)
	for _, fault := range faults {
		l.totals.add("fault: "+string(fault), 1)
	}
	if len(faults) == 0 {
		return false
	}
	l.totals.add("change under a fault: "+string(edit.change), 1)
	l.totals.add("applies in which a fault struck", 1)
	if result.ExitCode == 0 {
		l.totals.add("applies in which a fault struck, and that succeeded", 1)
	}
	return true
}

// No fault excuses these. The last is what ends a command that hangs.
var inexcusable = regexp.MustCompile(`plugin crashed|panic:|Provider produced|Error: Cycle|\nkilled: `)

func (l *life) ended(apply *cli.Command) cli.Result {
	result := apply.Wait()
	l.totals.add("applies", 1)
	var account strings.Builder
	for _, line := range result.Timeline() {
		fmt.Fprintln(&account, line.At.Format(clockTime), line.Text)
	}
	for _, warning := range result.Warnings() {
		fmt.Fprintln(&account, "Warning:", warning)
	}
	if _, failure, failed := strings.Cut(result.Output, "Error: "); failed {
		account.WriteString("Error: " + failure)
	}
	l.note("exit code %d\n%s", result.ExitCode, &account)
	if sign := inexcusable.FindString(result.Output); sign != "" {
		l.T.Errorf("the apply says %q:\n%s", sign, result.Output)
	}
	return result
}

// settle heals all faults. One apply must then bring the cluster to the configuration.
func (l *life) settle(c soakConfig) {
	l.saboteur.healAll()
	l.note("apply: with all faults healed")
	if l.ended(l.StartApply()).ExitCode != 0 {
		l.T.Error("the apply did not converge. Another follows, to tell a setback from a dead end")
		if l.ended(l.StartApply()).ExitCode != 0 {
			l.T.FailNow()
		}
	}
	l.RequireCalmPlan()
	cluster := l.Cluster()
	clusterID, err := strconv.ParseUint(l.OutputString("cluster_id"), 16, 64)
	l.Succeed(err)
	l.followEra(c, clusterID)
	l.awaitClients(cluster)
	l.requireAsConfigured(c, cluster, clusterID)
	if c.snapshots > l.settled.snapshots {
		l.learnSnapshot()
	}
	l.settled = c
	l.totals.add("rounds that converged", 1)
}

// followEra requires that the cluster's ID changed if there was a restore, and only then.
func (l *life) followEra(c soakConfig, clusterID uint64) {
	begins := len(l.eras) == 0 || c.restores > l.settled.restores
	if same := len(l.eras) > 0 && l.eras[len(l.eras)-1].ClusterID == clusterID; same == begins {
		l.T.Fatalf("after %d restores, the cluster's ID is %x; the eras so far are %x", c.restores, clusterID, l.eras)
	}
	if begins {
		l.eras = append(l.eras, history.Era{ClusterID: clusterID, Start: l.snapshotState})
	}
}

// awaitClients hands out the current certificate, and waits until the clients are served.
func (l *life) awaitClients(cluster traffic.Cluster) {
	config, err := cluster.TLS()
	l.Succeed(err)
	if l.clients == nil {
		l.clients = history.Record(l.seed, config, l.Machines.Backends(2379))
	}
	l.clients.SetTLS(config)
	now := l.clients.Now()
	testbed.Eventually(l.T, func() error { return l.clients.AnsweredSince(now) })
}

// requireAsConfigured asks etcd and the machines, not the provider: each machine runs one voter, of one cluster, with the same data.
func (l *life) requireAsConfigured(c soakConfig, cluster traffic.Cluster, clusterID uint64) {
	members, live := cluster.Members(l.T), l.Machines.Live()
	if len(members) != len(c.images) || len(live) != len(c.images) {
		l.T.Fatalf("want %v, but there are %d machines, and the members are %v", c.images, len(live), members)
	}
	client := cluster.Client(l.T)
	defer func() { _ = client.Close() }()
	var revision int64
	hashes := map[uint32]bool{}
	for _, member := range members {
		m := l.Machines.Named(member.Name)
		if member.IsLearner || m.Image != c.images[m.Name] || member.PeerURLs[0] != "https://"+m.Address+":2380" {
			l.T.Fatalf("the member %v is not a voter on %s, or that is not the image %s", member, describeMachine(m), c.images[m.Name])
		}
		arguments := m.Host.Run(l.T, `tr '\0' ' ' <"/proc/$(pgrep -x etcd)/cmdline"`)
		fixture.RequireText(l.T, arguments, fmt.Sprintf("--snapshot-count=%d ", c.snapshotCount))
		testbed.Eventually(l.T, func() error {
			ctx, cancel := context.WithTimeout(l.T.Context(), 10*time.Second)
			defer cancel()
			status, err := client.Status(ctx, member.ClientURLs[0])
			if err != nil {
				return err
			}
			if status.Header.ClusterId != clusterID || status.Header.MemberId != member.ID || status.Version != c.version {
				l.T.Fatalf("%s should be member %x of cluster %x at %s, but says %v", describeMachine(m), member.ID, clusterID, c.version, status)
			}
			// The last revision of a restored snapshot counts as compacted, and has no hash.
			if revision == 0 {
				put, err := client.Put(ctx, "/soak/hashed", "")
				if err != nil {
					return err
				}
				revision = put.Header.Revision
			}
			hash, err := client.HashKV(ctx, member.ClientURLs[0], revision)
			if err == nil {
				hashes[hash.Hash] = true
			}
			return err
		})
	}
	if len(hashes) != 1 {
		l.T.Fatalf("at revision %d the members' data has %d different hashes", revision, len(hashes))
	}
}

// learnSnapshot reads from the cluster, not from the file, what a restore of the snapshot must bring back.
func (l *life) learnSnapshot() {
	taken := l.SnapshotTaken()
	l.snapshotURL = taken.URL
	l.WithClient(func(ctx context.Context, client *clientv3.Client) (err error) {
		l.snapshotState, err = history.StateAt(ctx, pb.NewKVClient(client.ActiveConnection()), taken.Revision)
		return err
	})
}
