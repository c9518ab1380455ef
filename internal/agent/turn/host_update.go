package turn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

const (
	// updatePatience lets another cluster's update go through all of its machines first.
	updatePatience = time.Hour
	// shownOutput is how much of a failed command's output the apply quotes. The journal has all of it.
	shownOutput = 4 << 10
	// endPatience is how long a command gets to end after SIGTERM, and what it leaves running to let go of its output.
	endPatience = 10 * time.Second
)

// hostUpdate is one attempt at an update, for the cluster of the member in dir.
type hostUpdate struct {
	cluster.HostUpdate
	clusterUID, boot string
	// folder has the request, and gets the outcome.
	folder string
}

// UpdateHost carries out the request that an apply has left for the member in dir, and leaves the outcome beside it.
func UpdateHost(ctx context.Context, dir string) error {
	u := hostUpdate{folder: scripts.RuntimeDir + "/update-" + scripts.Suffix(dir)}
	marker, err := record.Marker.Read(dir)
	if u.clusterUID = marker.Roster.UID; err == nil {
		u.HostUpdate, err = record.UpdateRequest.Read(u.folder)
	}
	if err == nil {
		u.boot, err = local.BootID()
	}
	if err == nil {
		err = u.run(ctx)
	}
	var outcome cluster.UpdateOutcome
	// The shutdown may be another cluster's update, and then the apply asks again.
	if err != nil && local.PresentShutdown(context.WithoutCancel(ctx)) == local.NoShutdown {
		outcome.Failure = err.Error()
	}
	return errors.Join(err, local.Write(u.folder, record.UpdateOutcome, outcome))
}

func (u hostUpdate) run(ctx context.Context) error {
	waiting := func(reason string) {
		_ = local.Write(u.folder, record.UpdateOutcome, cluster.UpdateOutcome{Waiting: reason}) // it is only for show
	}
	machine, err := Begin(ctx, Options{
		Holder: fmt.Sprintf("the host update %q", u.ID), Patience: updatePatience,
		Wish: func(cluster.Settings) upkeep.Turn { return upkeep.Turn{AllowPause: true} },
		Waiting: func(reason string) {
			LogWait(reason)
			waiting(reason)
		},
		IsNeedless: func() bool { return u.stage() == cluster.UpdateDone },
	})
	if errors.Is(err, errNeedless) {
		return nil
	} else if err != nil {
		return fmt.Errorf("the machine's turn did not come: %w", err)
	}
	waiting("")
	err = u.runStages(ctx, machine)
	if ending := machine.End(ctx); ending != nil || err == nil {
		return errors.Join(err, ending)
	}
	return fmt.Errorf("%w\nIts member was started again", err)
}

func (u hostUpdate) runStages(ctx context.Context, machine *Machine) error {
	if u.stage() != cluster.AwaitsReboot {
		if err := u.reach(cluster.CommandBegun); err != nil {
			return err
		}
		if err := runScript(ctx, u.Command); err != nil {
			return err
		}
	}
	if !u.Reboot {
		return u.reach(cluster.UpdateDone)
	}
	if err := u.reach(cluster.AwaitsReboot); err != nil {
		return err
	}
	return machine.Reboot(ctx)
}

func (u hostUpdate) history() cluster.UpdateHistory {
	history, _ := record.UpdateHistory.Read(record.MachineFolder) // in doubt, the update runs again
	return history.AsOfBoot(u.boot)
}

func (u hostUpdate) stage() cluster.UpdateStage {
	return u.history().Of(u.HostUpdate, u.clusterUID).Stage
}

// reach records a stage on the disk itself, since a reboot may follow at once.
func (u hostUpdate) reach(stage cluster.UpdateStage) error {
	reached := cluster.UpdateRecord{ClusterUID: u.clusterUID, Stage: stage, Boot: u.boot, At: time.Now().UTC()}
	err := local.MakeFolder(record.MachineFolder)
	if err == nil {
		err = local.WriteToDisk(record.MachineFolder, record.UpdateHistory, u.history().With(u.HostUpdate, reached))
	}
	if err != nil {
		return fmt.Errorf("cannot record the update: %w", err)
	}
	return nil
}

// runScript gives the script to the shell as one argument, so nothing but that shell reads it.
func runScript(ctx context.Context, script string) error {
	var output tail
	command := exec.CommandContext(ctx, "/bin/sh", "-ec", script)
	command.Dir, command.WaitDelay = "/", endPatience
	command.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	command.Stdout = io.MultiWriter(os.Stdout, &output)
	command.Stderr = command.Stdout
	endWithChildren(command)
	// A daemon that the command has started may keep its output open.
	if err := command.Run(); err != nil && (command.ProcessState == nil || !command.ProcessState.Success()) {
		return fmt.Errorf("the command failed (%w). Its output ends:\n\n%s", err, output.String()+"\n")
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-shownOutput):]
	return len(p), nil
}

// String leaves out what would act on the terminal of the person who reads the error.
func (t *tail) String() string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			return r
		}
		return -1
	}, string(t.kept)))
}
