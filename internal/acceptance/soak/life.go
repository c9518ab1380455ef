package soak

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/history"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// A site is the machines and the configuration of one life.
type site interface {
	workspace() *workspace.Workspace
	configure(soakConfig)
	// hosts are those that exist now, whether or not they have a member. Any goroutine may ask.
	hosts() []*testbed.Host
	// beginRound does to a sound cluster what has to happen before the round's first apply.
	beginRound(round)
	// members are those that the cluster must have, once the configuration is applied.
	members(soakConfig) []wantedMember
	// endRound is called when the cluster has proved to be as configured.
	endRound(soakConfig)
}

// life is one cluster, from its creation on.
type life struct {
	t      *testing.T
	seed   uint64
	style  style
	totals *soakTotals

	site     site
	saboteur *saboteur
	clients  *history.Recorder
	eras     []history.Era
	// tried counts the applies for which faults were drawn, and struck those in which one struck.
	tried, struck int
	// settled is the configuration at the end of the last round.
	settled soakConfig
	// nextEra is what a restore or a rebuild in this round has to begin with.
	nextEra history.State
}

func newLife(t *testing.T, seed uint64, totals *soakTotals) *life {
	l := &life{t: t, seed: seed, style: styles[seed%uint64(len(styles))], totals: totals}
	l.note("style: %s", l.style.name)
	l.saboteur = newSaboteur(l)
	l.site = l.style.newSite(l)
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
	l.t.Helper()
	l.t.Logf("%s [%d] %s", time.Now().Format(clockTime), l.seed, fmt.Sprintf(format, args...))
}

// live goes on until a fault has struck in quota applies.
func (l *life) live(quota int) {
	script := &soakScript{style: l.style, random: rand.New(rand.NewPCG(l.seed, 0))}
	for l.struck < quota {
		next := script.nextRound()
		l.site.beginRound(next)
		var edit soakEdit
		for _, edit = range next.edits {
			if l.applyAndRetry(edit, quota); l.struck == quota {
				break
			}
		}
		l.settle(edit.config)
		if l.tried > 10+4*quota {
			l.t.Fatalf("faults struck in only %d of %d applies", l.struck, l.tried)
		}
	}
	checked, err := history.Check(l.clients.Stop(), l.eras...)
	fixture.NoError(l.t, err)
	l.note("%d operations in %d eras are linearizable", checked, len(l.eras))
	l.totals.add("operations checked", checked)
	l.totals.add("lives completed: "+l.style.name, 1)
}

func (l *life) applyAndRetry(edit soakEdit, quota int) {
	l.note("apply: %s", edit)
	l.site.configure(edit.config)
	wasCutShort := l.applyUnderFaults(edit.change, edit.strikes)
	for _, strikes := range edit.retries {
		if !wasCutShort || l.struck == quota {
			return
		}
		l.note("apply: the same again under %v", strikes)
		wasCutShort = l.applyUnderFaults(edit.change, strikes)
	}
}

func (l *life) applyUnderFaults(change changeKind, strikes []strike) (wasCutShort bool) {
	apply := l.site.workspace().StartApply()
	faults := l.saboteur.during(apply, strikes)
	succeeded := l.ended(apply).ExitCode == 0
	if l.tried++; len(faults) == 0 {
		return false
	}
	l.struck++
	for _, fault := range faults {
		l.totals.add("fault: "+string(fault), 1)
	}
	l.totals.add("change under a fault: "+string(change), 1)
	l.totals.add("applies in which a fault struck", 1)
	if succeeded {
		l.totals.add("applies in which a fault struck, and that succeeded", 1)
	}
	return !succeeded
}

// No fault excuses these. The last is what ends a command that hangs. A panic of etcd is quoted with an indent.
var inexcusable = regexp.MustCompile(`plugin crashed|\npanic:|Provider produced|Error: Cycle|\nkilled: `)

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
		l.t.Errorf("the apply says %q:\n%s", sign, result.Output)
	}
	return result
}

// settle heals all faults. One apply must then bring the cluster to the configuration.
func (l *life) settle(c soakConfig) {
	l.saboteur.healAll()
	l.note("apply: with all faults healed")
	w := l.site.workspace()
	if l.ended(w.StartApply()).ExitCode != 0 {
		l.t.Error("the apply did not converge. Another follows, to tell a setback from a dead end")
		if l.ended(w.StartApply()).ExitCode != 0 {
			l.t.FailNow()
		}
	}
	l.requireCalmPlan()
	cluster := w.Cluster()
	l.followEra(c, l.requireAsConfigured(c, cluster))
	l.awaitClients(cluster)
	l.site.endRound(c)
	l.leaveUnusedSpace(cluster)
	l.settled = c
	l.totals.add("rounds that converged", 1)
}

// clientAddresses has one for each host, so the clients also try those that should not serve.
func (l *life) clientAddresses() []string {
	return lists.Map(l.site.hosts(), func(h *testbed.Host) string { return h.Address + ":2379" })
}
