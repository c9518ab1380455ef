// Package plan owns which step is next. It is a pure function from what is wanted and what is observed
// to one step or a refusal, with no I/O, clock or randomness.
//
// This package has the order of the rules. The rules themselves are in the folders below it, by subject:
//
//	machines   instances, volumes and their protection
//	members    founding, repair, membership, rolling restarts, versions, and where clients are sent
//	records    the roster, markers, certificates and their revocation, and hosts' logins
//	recovery   restores
//	adoption   clusters that another tool runs
//	backups    scheduled backups
//	healing    what the agents of a shared group do with no apply
//	upkeep     alarms, space, actions, the agent, and the turns that machines take
//
// They share the folders rule and process. The folders forecast and report turn them into what Terraform shows.
package plan

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/adoption"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/backups"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/members"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/records"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/recovery"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/rule"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// Decision is one step, a refusal, or neither when nothing is left to do.
type Decision = rule.Decision

// Next decides what to do now to bring a cluster closer to what is wanted.
func Next(wanted cluster.Wanted, observed cluster.Observed) Decision {
	return decide(safety.Examine(wanted, observed),
		reachTheData,
		checkTheRequest,
		settleWhichData,
		prepareHosts,
		getAQuorum,
		finishWhatWasBegun,
		makeChanges,
		tidyUp,
	)
}

// decide is the only way by which a step leaves the planner, so every step passes the gate.
// The first rule that has work decides. So each rule may take for granted what the earlier ones see to.
func decide(v *view.View, rules ...rule.Rule) Decision {
	decision := rule.FirstOf(rules...)(v)
	if decision.Step == nil {
		return decision
	}
	return rule.Refused(safety.Gate(v, decision.Step)).Or(decision)
}

// reachTheData gets every member a machine with its volume mounted. Until then, its marker cannot be read.
var reachTheData = rule.FirstOf(
	rule.Check(safety.CheckStateIsCurrent),
	upkeep.AwaitHostUpdate,
	rule.Check(adoption.CheckEarly),
	machines.GrowGroups,
	machines.DiscardUnfitInstance,
	machines.AwaitInstances,
	machines.MountVolumes,
	rule.Check(machines.CheckEarlyFailures),
	rule.Check(safety.CheckMountsBeforeWriting),
)

// checkTheRequest refuses what is unsafe or cannot work, before any member is touched.
var checkTheRequest = rule.Check(
	safety.CheckClusterExists,
	adoption.Check,
	safety.CheckHosts,
	adoption.CheckLosses,
	safety.CheckVersionChange,
	safety.CheckQuota,
	safety.CheckVersionGuardsPasswords,
	safety.CheckPKI,
	safety.CheckRevocationsAreRead,
	members.CheckTargets,
)

// settleWhichData leaves the cluster with one history. A restore comes before the refusal of a dispute,
// because that is how the user settles one.
var settleWhichData = rule.FirstOf(
	adoption.FinishTakeOver,
	recovery.AcceptHosts,
	recovery.Restore,
	rule.Check(safety.CheckOneHistory),
	members.AbandonFounding,
)

// prepareHosts does all that disturbs no live member: programs, protection, markers and certificates.
var prepareHosts = rule.FirstOf(
	members.Stage,
	machines.Protect,
	rule.Check(machines.CheckEarlyFailures),
	machines.RemoveSucceeded,
	records.Record,
	backups.CheckBeforeCreate,
	records.Certify,
)

// getAQuorum has the last rules that work without one. Trouble with one host ends the run only after
// the other members have been started.
var getAQuorum = rule.FirstOf(
	members.Found,
	rule.Check(safety.CheckMembersCouldRejoin),
	members.StartStopped,
	rule.Check(safety.CheckMounts, machines.CheckFailures),
	upkeep.HealCorruption,
	rule.Check(safety.CheckQuorum),
)

// finishWhatWasBegun removes the dead, and completes whatever is halfway, before anything new begins.
var finishWhatWasBegun = rule.FirstOf(
	records.SecureLogins,
	adoption.TakeOver,
	adoption.RetireDead,
	members.RemoveDead,
	backups.CarryFromRemoved,
	members.ClearRemoved,
	machines.ShrinkGroups,
	machines.DiscardSpareInstance,
	members.RestartSilent,
	members.UpdatePeerURL,
	members.FinishLearner,
)

// makeChanges disturbs one member at a time.
// Membership goes before settings, so that no member is restarted only to leave.
var makeChanges = rule.FirstOf(
	backups.CheckBeforeReplacement,
	members.PrepareVersion,
	members.TrustSigner,
	members.Change,
	machines.MoveVolume,
	machines.ReplaceInstance,
	machines.BalanceZones,
	members.StopForMaintenance,
	members.BeginDowngrade,
	members.RollSettings,
)

// tidyUp has what no repair should wait for. It ends by refusing to call a half-made change complete.
var tidyUp = rule.FirstOf(
	upkeep.ClearNoSpace,
	recovery.CompareHashes,
	members.UpdateBalancers,
	adoption.RetireOld,
	records.RemoveLogins,
	backups.CheckLast,
	backups.Schedule,
	upkeep.ScheduleDefrag,
	upkeep.InstallAgent,
	upkeep.UpdateHosts,
	upkeep.CheckHealing,
	rule.Check(safety.CheckRotationIsComplete, safety.CheckRevocationIsComplete),
)
