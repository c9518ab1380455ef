package soak

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// A style is one way to run a cluster, with what can be asked of it.
type style struct {
	name    string
	newSite func(*life) site
	// begins is the first change, and changes are those that may follow. One that is listed twice is twice as likely.
	begins  changeKind
	changes []changeKind
	mishaps []mishapKind
	faults  []faultKind
	// versions are in ascending order.
	versions []string
	// fromScratch has blank machines and a state key. The other styles spare the CPU time that those take.
	fromScratch bool
	// keepsThree never shrinks the cluster to fewer members.
	keepsThree bool
	// destroysFirst loses one machine in a round at most, since the provider refuses more.
	destroysFirst bool
	// continuous restores the end of the last round from the log, and so needs no etcd_snapshot.
	continuous bool
}

var (
	allVersions = []string{mirror.V35, mirror.V36Previous, mirror.V36, mirror.V37}
	allMishaps  = []mishapKind{mishapRolledBackDisk, mishapOldState}

	usualChanges = []changeKind{
		changeGrow, changeShrink, changeReplaceOne, changeReplaceAll, changeUpgrade, changeDowngrade, changeFlags,
		changeRotate, changeRetire, changeSnapshot, changeRestore, changeRevert, changeRebuild, changePatch,
	}
	usualFaults = []faultKind{
		faultPowerOff, faultPowerOff, faultBlackout, faultReboot, faultReboot, faultPartition, faultPartition,
		faultIsolation, faultFreeze, faultFreeze, faultFullDisk, faultFullDisk, faultDropSSH, faultDropSSH,
		faultSilentSSH, faultKill, faultKill, faultKill, faultInterrupt,
	}
)

func usualChangesBut(unfit ...changeKind) []changeKind { return lists.Without(usualChanges, unfit) }

var usualStyle = style{
	name: "the usual", newSite: func(l *life) site { return newMachineSite(l) },
	begins: changeCreate, changes: usualChanges, mishaps: allMishaps, faults: usualFaults, versions: allVersions,
}

// varied is the usual style with some differences.
func varied(name string, differ func(*style)) style {
	s := usualStyle
	s.name = name
	differ(&s)
	return s
}

func adopted(name string, newSite func(*life) site) style {
	return varied(name, func(s *style) {
		// The CA is the old cluster's own, so no generation rotates it.
		s.newSite, s.begins, s.changes = newSite, changeAdopt, usualChangesBut(changeRotate, changeRetire)
	})
}

// A seed picks its style by its remainder.
var styles = []style{
	usualStyle,
	adopted("adopted in place", newAdoptionInPlace),
	varied("with etcd_member", func(s *style) {
		ofExtras := []changeKind{changeAddExtra, changeDropExtra, changeReplaceExtra, changeRoleOfExtra}
		s.changes = slices.Concat(usualChangesBut(changeRebuild), ofExtras, ofExtras)
		// A learner keeps all others out of etcd 3.5. An old state would declare a second member of the same name.
		s.versions, s.mishaps = allVersions[1:], []mishapKind{mishapRolledBackDisk}
	}),
	varied("destroy_before_create", func(s *style) {
		s.changes = append(usualChangesBut(changeReplaceAll, changeRevert, changeRebuild), changeReplaceOne, changeReplaceOne)
		s.destroysFirst, s.keepsThree, s.mishaps = true, true, nil
	}),
	varied("continuous backup", func(s *style) {
		s.continuous, s.changes = true, append(usualChangesBut(changeSnapshot), changeRestore)
	}),
	varied("one group", func(s *style) {
		s.newSite, s.keepsThree, s.mishaps = newGroupSite, true, nil
		s.changes = usualChangesBut(changeReplaceOne, changeSnapshot, changeRestore, changeRebuild, changePatch)
		// The emulator decides which instances have power, and gives them no disk that could fill up.
		s.faults = append(lists.Without(usualFaults, []faultKind{faultPowerOff, faultBlackout, faultFullDisk}),
			faultTerminate, faultTerminate, faultTerminate, faultTerminate)
	}),
	adopted("adopted onto new hosts", newAdoptionOntoNewHosts),
	varied("the usual, from scratch", func(s *style) { s.fromScratch = true }),
}
