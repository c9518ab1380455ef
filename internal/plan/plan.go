// Package plan owns every decision: it is a pure function from what is wanted and what is observed
// to the next step or a refusal. It has no I/O, clock or randomness.
package plan

import "github.com/quorumkeep/terraform-provider-etcd/internal/cluster"

// Decision is one step, a refusal, or neither when nothing is left to do.
type Decision struct {
	Step    *Step
	Refusal *cluster.Refusal
}

// Done reports whether nothing is left to do.
func (d Decision) Done() bool { return d.Step == nil && d.Refusal == nil }

func take(step Step) Decision { return Decision{Step: &step} }

func refuse(reason cluster.Reason, format string, args ...any) Decision {
	return Decision{Refusal: cluster.Refuse(reason, format, args...)}
}

// phases are asked in order, and the first with work decides.
var phases = []func(*view) Decision{
	refuseOldState,
	checkAdoptionEarly,
	unlessDisputed(discardUnfit),
	awaitInstances,
	mountVolumes,
	refuseEarlySetbacks,
	refuseMissingMountsEarly,
	checkCluster,
	checkAdoption,
	checkHosts,
	checkLosses,
	checkVersion,
	checkQuota,
	checkPKI,
	checkRevocationList,
	finishTakeOver,
	acceptHosts,
	restore,
	refuseDispute,
	abandonFounding,
	stage,
	protect,
	refuseEarlySetbacks,
	record,
	checkBackupsFirst,
	certify,
	found,
	refuseExpiredPeerTrust,
	startStopped,
	refuseMissingMounts,
	refuseSetbacks,
	healCorruption,
	requireQuorum,
	takeOver,
	retireDead,
	removeDead,
	carryBackups,
	retire,
	discardSpares,
	restartSilent,
	updatePeerURL,
	finishLearner,
	checkBackupsBeforeSwap,
	prepareVersion,
	trustSigner,
	changeMembers,
	moveVolumes,
	replaceInstances,
	stopForMaintenance,
	beginDowngrade,
	rollSettings,
	clearNoSpace,
	finishRestore,
	balance,
	retireOld,
	checkBackupsLast,
	scheduleBackups,
	scheduleDefrag,
	refuseHalfRotation,
	refuseHalfRevocation,
}

// Next decides what to do now to bring a cluster closer to what is wanted.
func Next(wanted cluster.Wanted, observed cluster.Observed) Decision {
	v := newView(wanted, observed)
	for _, phase := range phases {
		if decision := phase(v); !decision.Done() {
			return v.gated(decision)
		}
	}
	return Decision{}
}
