package safety_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

func TestGateOnEndingAMachine(t *testing.T) {
	cases{
		{"one of three", "", allowed},
		{"another cluster's member would end", "but b reused", "occupied|running member of another cluster"},
		{"another cluster's member has stopped", "but b reused; b: idle", allowed},
		{"a neighbour would end", "b: shared", "occupied|also holds"},
		{"without a quorum its data may be the last copy", allStopped, "no-quorum"},
		{"it is seen to be blank", allStopped + "b: no-data", allowed},
		{"a process without data may be the last copy", allStopped + "b: no-data running", "no-quorum"},
		{"it cannot be seen", allStopped + "b: unreachable", "no-quorum"},
		{"its machine is gone already", allStopped + "b: unreachable gone", allowed},
		{"its data is on a volume that stays", onVolumes + "but a,b,c stopped", allowed},
		{"its volume is not mounted", onVolumes + "but a,b,c unmounted", allowed},
		{"data lies beneath the volume's mount point", onVolumes + "but a,b,c unmounted; b: covered", "no-quorum"},
		{"its volume is known to be elsewhere", onVolumes + "but a,b,c stopped; b: unreachable detached", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.Gate(g.View, step.Terminate{Target: g.node.Target()})
	})
}

func TestGateOnTakingAVolume(t *testing.T) {
	cases{
		{"a neighbour keeps its machine", onVolumes + "b: shared", allowed},
		{"the data stays on the volume", allStopped, allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		return safety.Gate(g.View, step.Unmount{Target: g.node.Target()})
	})
}

func TestGateSeesNothingToEndOnAHostThatWasNotObserved(t *testing.T) {
	refusal := safety.Gate(parse(t, "").View, step.Terminate{Target: step.Target{Host: scenario.HostOf("z")}})
	if refusal != nil {
		t.Error(refusal)
	}
}

// In besideD, the folder of b is on the machine that the rule is asked about.
const besideD = "want a b c d; d: machine-id=i-b; of d; "

func TestOthersOnMachine(t *testing.T) {
	cases{
		{"only its own folder", "", "[]"},
		{"a member that serves", besideD, `["b" in /data]`},
		{"one that serves, whatever the cloud says", besideD + "b: unreachable gone", `["b" in /data]`},
		{"a stopped member", besideD + "but b stopped", `["b" in /data]`},
		{"its machine is gone", besideD + "but b dead gone", "[]"},
		{"the data of a removed member", besideD + "but b removed", "[]"},
		{"a blank folder", besideD + "but b removed; b: no-marker no-data", "[]"},
		{"another tool's data", besideD + "but b removed; b: other-tool", `["b" in /data]`},
		{"somebody else's data", besideD + "but b removed; b: foreign", `["b" in /data]`},
		{"somebody else's process", besideD + "but b removed; b: foreign no-data running", `["b" in /data]`},
		{"without a quorum, any data", besideD + "but a,b,c stopped; b: never-joined", `["b" in /data]`},
		{"without a quorum, any folder that had a member", besideD + "but a,b,c wiped", `["b" in /data]`},
		{"without a quorum, any folder out of sight",
			besideD + "but a,b,c stopped; b: never-joined unreachable", `["b" in /data]`},
		{"without a quorum, a covered folder",
			besideD + "but a,b,c stopped; b: never-joined no-volume covered", `["b" in /data]`},
		{"without a quorum, a folder that never had one", besideD + "but a,b,c wiped; b: never-joined", "[]"},
		{"its volume is elsewhere", besideD + "but b dead; b: detached", "[]"},
		{"a process runs without that volume", besideD + "but b hung; b: detached", `["b" in /data]`},
		{"data lies beneath the mount point", besideD + "but b stopped; b: detached covered", `["b" in /data]`},
		{"a new volume may hide data on the machine's own disk",
			besideD + "but a,b,c stopped; b: unreachable detached new was-volume=vol-2", `["b" in /data]`},
		{"the machine shows that it does not",
			besideD + "but a,b,c stopped; b: no-volume detached new was-volume=vol-2", "[]"},
		{"the roster has that volume", besideD + "but a,b,c stopped; b: unreachable detached new", "[]"},
		{"the roster has no such host",
			besideD + "but a,b,c stopped; b: unreachable detached new off-roster", `["b" in /data]`},
		{"the host was applied with that volume",
			besideD + "but a,b,c stopped; b: unreachable detached was-volume=vol-2", "[]"},
		{"a create needs no data",
			besideD + "but a,b,c stopped; b: unreachable detached new was-volume=vol-2; cluster: creates", "[]"},
		{"nor does a quorum", besideD + "but b dead; b: detached new was-volume=vol-2", "[]"},
		{"another cluster's member", "b: neighbour=/events", "[another cluster's member in /events]"},
		{"a neighbour that is our own folder", "b: neighbour=/data real-folder=/real", "[]"},
		{"the same behind a link", "b: neighbour=/real real-folder=/real", "[]"},
		{"a stranger at its address", "b: off-roster foreign", `[member "b"]`},
		{"a stranger elsewhere", "but s stranger", "[]"},
		{"a stranger whose address cannot be read", "b: off-roster foreign peer-url=%", "[]"},
	}.outcomes(t, func(g given) string { return fmt.Sprint(safety.OthersOnMachine(g.View, g.host)) })
}

func TestMayDiscardInstance(t *testing.T) {
	cases{
		{"a majority has its data", inGroups + "but b stopped", yes},
		{"without one, its data may be the last copy", inGroups + "but a,b,c stopped", no},
		{"a new group's instance may hold other data", inGroups + "but b stopped; b: was-group=group/old", no},
		{"it is blank", inGroups + "but a,b,c wiped", yes},
		{"its volume goes to the successor", "on group volume fixed; have a b c; but a,b,c stopped", yes},
		{"its volume is elsewhere, though it cannot be seen",
			"on group volume fixed; have a b c; but a,b,c dead; b: detached", yes},
		{"the successor would not mount its volume",
			"on group volume fixed; have a b c; but a,b,c stopped; b: successor-volume=vol-2", no},
		{"a neighbour would end with it", inGroups + "but b stopped shared", no},
		{"another tool's data would", inGroups + "but b wiped; b: other-tool", no},
		{"data under an unreadable marker would", inGroups + "but b stopped newer-marker", no},
		{"an obstacle without data", inGroups + "but b blank; b: obstacle", yes},
		{"another cluster's data would", inGroups + "but b stopped; b: foreign", no},
		{"that data is on a volume", "on group volume fixed; have a b c; but b stopped; b: foreign", yes},
		{"its member runs", "on group volume fixed; have a b c; but b reused", no},
	}.answers(t, ofNode(safety.MayDiscardInstance))
}

func TestCheckGroupLaunchesSuccessor(t *testing.T) {
	cases{
		{"it launches the wanted version", inGroups, allowed},
		{"the group would stay empty", inGroups + "but b barren", "unsupported|would launch no other"},
		{"the successor would be just as stale", inGroups + "want a b c template=2", "unsupported|launches version 1"},
		{"any version will do", inGroups + "want a b c template=0", allowed},
	}.refusals(t, ofNode(safety.CheckGroupLaunchesSuccessor))
}

func TestCheckVolumeCanMove(t *testing.T) {
	cases{
		{"its member can be stopped", onVolumes, allowed},
		{"two machines would write to it", onVolumes + "but b no-ssh", "unreachable"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckVolumeCanMove(g.node, step.Unmount{}) })
}

func TestMayDetachUnseen(t *testing.T) {
	for power, want := range map[cloud.Power]bool{cloud.On: false, cloud.Off: true, cloud.Terminated: true} {
		if safety.MayDetachUnseen(power) != want {
			t.Errorf("from an instance that is %s: want %t", power, want)
		}
	}
}

const protectedInMaintenance = "on protected; have a b c; want a b c maintenance=b; "

func TestMayUnprotect(t *testing.T) {
	cases{
		{"its member is wanted", equipped, no},
		{"the user has switched protection off", equipped + "b: unprotected", yes},
		{"the provider did not set it", "", no},
		{"the roster does not know the host", "want a b c d; of d", no},
		{"another folder's member wants it", equipped + "b: unprotected; c: machine-id=i-b", no},
		{"its member has stopped for maintenance", protectedInMaintenance + "but b stopped; b: disabled", yes},
		{"a reboot would start it", protectedInMaintenance + "but b stopped", no},
		{"it may run unseen", protectedInMaintenance + "but b dead", no},
		{"another folder's member is wanted",
			protectedInMaintenance + "but b,c stopped; b: disabled; c: machine-id=i-b", no},
		{"another folder's member still serves",
			protectedInMaintenance + "but b stopped; b: disabled; c: machine-id=i-b unprotected", no},
	}.answers(t, ofNode(safety.MayUnprotect))
}

func TestWantsProtection(t *testing.T) {
	cases{
		{"a member that stays", equipped, yes},
		{"one that leaves", equipped + "want a c", no},
		{"one whose instance is to be resized", protectedInMaintenance, no},
		{"it was not asked for", "", no},
	}.answers(t, func(g given) bool { return safety.WantsProtection(g.node) })
}

func TestAGroupThatLaunchesNothingLosesNoInstance(t *testing.T) {
	s := scenario.Parse(t, "on group volume fixed\nhave a b c\nbut b barren\nwant a b c template=2")
	s.Observed.Group("group/b").Template.Version = 2
	p := step.Predict(s.Observed)
	outlook := forecast.From(p, s.Wanted)
	if len(outlook.Steps) > 0 || outlook.Refusal == nil ||
		!strings.Contains(outlook.Refusal.Message, "Launch process is suspended") {
		t.Fatalf("got %+v", outlook)
	}
}

func TestTheGateSeesAllOfAnInstance(t *testing.T) {
	for _, c := range []struct{ mishap, edit, want string }{
		{"a", "other_volume=b", `also holds "b" in /data`},
		{"b no-ssh", "other_folder=b", `also holds "b" in /data`},
		{"a,b,c stopped", "other_folder=b", `also holds "b" in /data`},
		{"a,b,c dead", "other_volume=b", "no quorum"},
		{"b stopped shared", "", "take member"},
		{"b removed shared", "", "another cluster's member in /events"},
		{"a,b,c stopped", "", "no quorum"},
	} {
		s := scenario.Parse(t, "on group\nhave a b c\nbut "+c.mishap+"\nwant a b c template=2 "+c.edit)
		v := safety.Examine(s.Wanted, s.Surveyed().Observed)
		next := step.Terminate{
			Target: step.Target{Name: "b", Host: s.Wanted.Members[1].Host.OnInstance(v.Group("group/b").Instances[0])},
		}
		if refusal := safety.Gate(v, next); refusal == nil || !strings.Contains(refusal.Message, c.want) {
			t.Errorf("%+v: got %v", c, refusal)
		}
	}
}

// Such a host is inspected in the place of the old one, so no marker is found.
func TestANewVolumeOverAnOldFolderLosesNoInstance(t *testing.T) {
	for _, answers := range []bool{true, false} {
		s := scenario.Parse(t, "on group\nhave a\nbut a dead\nwant a template=2")
		spec, status := &s.Wanted.Members[0].Host, s.HostNamed("a")
		spec.ID, spec.Volume.CloudID = "a2", "vol-a"
		status.Host, status.Cloud.VolumeDetached = spec.OnMachineOf(status.Host), true
		status.Volume = cloud.VolumeState{Unmounted: answers, Covered: answers}
		if next := plan.Next(s.Wanted, s.Surveyed().Observed).Step; next != nil && scenario.Is[step.Terminate](next) {
			t.Errorf("answers=%t: got %v", answers, next)
		}
	}
}

func TestAnEtcdThatIsNotOursKeepsItsInstance(t *testing.T) {
	for name, settle := range map[string]func(*cluster.Observed, *cluster.HostStatus){
		"a stranger": func(o *cluster.Observed, status *cluster.HostStatus) {
			o.Members = append(o.Members, cluster.Member{
				ID: 0xff, Name: "x", PeerURL: "https://" + status.Host.Address + ":12380", Serving: true,
			})
		},
		"another tool's data": func(_ *cluster.Observed, status *cluster.HostStatus) { status.OtherToolsData = true },
	} {
		s := scenario.Parse(t, "on group\nhave a b c\nbut b wiped\nwant a b c template=2")
		settle(&s.Observed, s.HostNamed("b"))
		if next := plan.Next(s.Wanted, s.Surveyed().Observed).Step; next != nil && scenario.Is[step.Terminate](next) {
			t.Errorf("%s: got %v", name, next)
		}
	}
}

func TestAVolumeIsNotTakenFromAnotherCluster(t *testing.T) {
	s := scenario.Parse(t, "on volume\nhave a b c\nbut b hung\nwant a b' c")
	s.HostNamed("b").Marker = &cluster.Marker{Roster: cluster.Roster{UID: "other", Name: "events"}}
	refusal := forecast.Of(s.Wanted, s.Observed).Refusal
	if refusal == nil || !strings.Contains(refusal.Message, `a running member of another cluster, named "events"`) {
		t.Fatalf("got %v", refusal)
	}
}
