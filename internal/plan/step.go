package plan

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// Kind is what a step does.
type Kind string

// The kinds of step.
const (
	// Stage makes a release ready to run on hosts.
	Stage Kind = "stage"
	// Record writes markers.
	Record Kind = "record"
	// Accept writes the markers by which data that was restored by hand, or rolled back, becomes the cluster's own.
	Accept Kind = "accept"
	// Certify gives members new certificates, which takes no restart.
	Certify Kind = "certify"
	// Found starts the first members of a cluster.
	Found Kind = "found"
	// Start starts stopped members on their data.
	Start Kind = "start"
	// Restart stops one member and starts it again.
	Restart Kind = "restart"
	// Stop stops one member and keeps it stopped.
	Stop Kind = "stop"
	// AddLearner lists a new learner.
	AddLearner Kind = "add-learner"
	// Join starts a listed learner for the first time, and waits until it has caught up.
	Join Kind = "join"
	// Promote makes a learner a voter.
	Promote Kind = "promote"
	// Remove takes a member off the list.
	Remove Kind = "remove"
	// MoveLeader makes its target the leader.
	MoveLeader Kind = "move-leader"
	// UpdatePeerURL lists the URL at which a member now listens.
	UpdatePeerURL Kind = "update-peer-url"
	// MoveData stops the first target and gives its data to the second, on the same machine.
	MoveData Kind = "move-data"
	// Clear stops whatever runs on hosts, puts their data away and writes their markers.
	Clear Kind = "clear"
	// AwaitEndpoint waits until the stable endpoint reaches one of the targets.
	AwaitEndpoint Kind = "await-endpoint"
	// Snapshot saves a snapshot, taken from the target.
	Snapshot Kind = "snapshot"
	// EnableDowngrade begins etcd's downgrade procedure.
	EnableDowngrade Kind = "enable-downgrade"
	// CancelDowngrade ends it unfinished.
	CancelDowngrade Kind = "cancel-downgrade"
	// AwaitVersion waits until the cluster and its members' storage are at a minor version.
	AwaitVersion Kind = "await-version"
	// PrepareSeed makes restored data beside the first target's own. Further targets are survivors to choose from.
	PrepareSeed Kind = "prepare-seed"
	// KeepPresent saves a safety snapshot for a restore. Its targets are the members that could give it, best first.
	KeepPresent Kind = "keep-present"
	// Halt stops every member, for a restore.
	Halt Kind = "halt"
	// InstallSeed sets the target's data aside, and gives it the restored data.
	InstallSeed Kind = "install-seed"
	// CompareHashes fails unless its targets hold the same keys.
	CompareHashes Kind = "compare-hashes"
	// Schedule sets up or removes the backup agent.
	Schedule Kind = "schedule"
)

// Target is a host that a step acts on, with what the step needs to know about it.
type Target struct {
	Name   string
	Host   cluster.Host
	Member cluster.ID
	Launch cluster.ProcessConfig
	// Undo puts the member back as it was when a change fails. A repair has none.
	Undo *cluster.ProcessConfig
	// Fallback is what a repair tries when the member exits on Launch.
	Fallback *cluster.ProcessConfig
	// Rebuildable means that the others serve, or run this launch, so an exit points at this member's data.
	Rebuildable bool
	// StartsLate keeps a member out of the first election, in which it could help an older log to win.
	StartsLate bool
	// PassedOver marks a survivor whose data is not to be used, because the user has named another.
	PassedOver bool
	// Marker is written by Record, Clear and MoveData, and when a failed newcomer is taken back.
	Marker cluster.Marker
	// Erase lets Clear delete the data. Otherwise it is set aside.
	Erase       bool
	ServerNames []string
	// Serials are those that the roster has reserved for the certificates that Certify issues.
	Serials []certs.Serial
}

// Step is one thing to do, as data.
type Step struct {
	Kind    Kind
	Targets []Target
	// Why completes the step's description.
	Why       string
	Bootstrap cluster.Bootstrap
	Minor     cluster.Minor
	Restore   cluster.Restore
	// Backup is nil to end backups.
	Backup *cluster.Backup
	// Defrag is nil to end scheduled defragmentation.
	Defrag *cluster.Defrag
	// Listings are the targets to register or take out.
	Listings []cloud.BalancerTarget
	// HostLeaves means that a snapshot which stays on the target's machine may go with it.
	HostLeaves bool
	// Keepers are the hosts that outlast the apply, and so may hold a safety snapshot that does not reach S3.
	Keepers []cluster.Host
	// FromDisk means that no member answers, so the snapshot is made from a copy of one's data.
	FromDisk bool
	// Unilateral steps need the locks of the hosts that are left, but no majority.
	Unilateral bool
	// BestEffort steps may fail without ending the apply.
	BestEffort bool
	// Deferrable steps that fail on one host end the apply only once the other members have been started.
	Deferrable bool
	// Hesitant steps answer a condition that often passes, so the loop takes them only if it lasts.
	Hesitant bool
	// Incidental steps are worth taking during an apply, but not worth an apply of their own.
	Incidental bool
}

// Target returns the first target.
func (s Step) Target() Target { return s.Targets[0] }

// String describes the step by member name, with no value that is unknown when Terraform plans.
func (s Step) String() string {
	names := make([]string, len(s.Targets))
	for i, target := range s.Targets {
		names[i] = target.Name
	}
	return strings.TrimSpace(s.action(quoted(names)) + " " + s.Why)
}

func (s Step) action(who string) string {
	switch s.Kind {
	case Stage:
		return fmt.Sprintf("prepare etcd %s for %s", s.Target().Launch.Version, who)
	case Record:
		return "record the roster on the hosts"
	case Accept:
		return "accept the data that is on the hosts of " + who
	case Certify:
		return "issue certificates to " + who
	case Found:
		return "found the cluster with " + who
	case AddLearner:
		return "add " + who + " as a learner"
	case Join:
		return "start the learner " + who + " and wait until it has caught up"
	case Promote:
		return "promote " + who + " to voter"
	case MoveLeader:
		return "move leadership to " + who
	case UpdatePeerURL:
		return "update the peer URL of " + who
	case MoveData:
		return fmt.Sprintf("stop %q and move its data to the new data_dir", s.Target().Name)
	case Clear:
		if len(s.Targets) > 1 {
			return "clear the hosts of " + who
		}
		return "clear the host of " + who
	case AwaitEndpoint:
		return "wait until stable_endpoint reaches one of " + who
	case Snapshot, KeepPresent:
		return "take a snapshot"
	case PrepareSeed:
		return fmt.Sprintf("prepare restored data for %q", s.Target().Name)
	case Halt:
		return "stop " + who + " for the restore"
	case InstallSeed:
		return "give " + who + " the restored data, and set any other aside"
	case CompareHashes:
		return "compare the hashes of " + who
	case CheckBackup:
		return "check that " + who + " can store backups"
	case CarryBackup:
		return "carry the newest backup from " + who + " to a host that stays"
	case Schedule:
		if s.Backup == nil {
			return "end the backups on " + who
		}
		return "schedule backups on " + who
	case EnableDowngrade:
		return fmt.Sprintf("enable the downgrade to %s", s.Minor)
	case CancelDowngrade:
		return "cancel the downgrade"
	case AwaitVersion:
		return fmt.Sprintf("wait until the cluster is at version %s", s.Minor)
	default:
		return cmp.Or(s.adoptionAction(who), s.cloudAction(who), s.upkeepAction(who), string(s.Kind)+" "+who)
	}
}

func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = strconv.Quote(name)
	}
	return strings.Join(list, ", ")
}

// StartsOrStops gives the IDs of the hosts whose members the step starts, restarts or stops.
func (s Step) StartsOrStops() (hostIDs []string) {
	if s.Kind == Start || s.Kind == Restart || s.Kind == Stop {
		for _, t := range s.Targets {
			hostIDs = append(hostIDs, t.Host.ID)
		}
	}
	return hostIDs
}
