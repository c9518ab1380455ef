package turn

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// rebootSpacing keeps a machine whose wish for a reboot outlasts the reboot from going down again and again.
const rebootSpacing = 12 * time.Hour

// LogWait is the usual Options.Waiting.
func LogWait(reason string) { log.Print("waiting for this machine's turn: ", reason) }

// BeforeShutdown holds a reboot back until it is this machine's turn, or until waiting has lasted too long.
// systemd runs it before it stops the member in dir.
func BeforeShutdown(ctx context.Context, dir string) error {
	m, _ := local.Open(dir) // without a marker, the default applies
	m.Close()
	patience := m.Marker.Roster.Settings.RebootPatience()
	if patience == 0 || local.PresentShutdown(ctx) != local.Rebooting || !m.Running(ctx) {
		return nil
	}
	machine, err := Begin(ctx, Options{
		Holder: "a reboot", Patience: patience, Waiting: LogWait,
		Wish: func(cluster.Settings) upkeep.Turn { return upkeep.Turn{Unavoidable: true} },
	})
	if err != nil {
		return fmt.Errorf("rebooting without a turn: %w", err)
	}
	return machine.End(ctx)
}

// RebootIsDue reports that the member in dir asks for its machine to be rebooted now.
func RebootIsDue(dir string, now time.Time) bool {
	if !local.RebootPending() {
		return false
	}
	marker, _ := record.Marker.Read(dir)
	last, _ := record.LastReboot.Read(dir) // there is none before the first
	reboots := marker.Roster.Settings.Reboots
	return reboots != nil && reboots.Window.Holds(now) && now.Sub(last.At).Abs() >= rebootSpacing
}

// RebootUnattended reboots the machine if that is due and its turn can be had now. Otherwise the next look tries again.
func RebootUnattended(ctx context.Context, dir string) error {
	m, err := local.Open(dir)
	m.Close()
	// A member that is stopped may be so because someone is working on the machine.
	if err != nil || !RebootIsDue(dir, time.Now()) || !m.InService() || !m.Running(ctx) {
		return err
	}
	machine, err := Begin(ctx, Options{
		Holder: "an unattended reboot", Waiting: LogWait,
		Wish: func(settings cluster.Settings) upkeep.Turn {
			return upkeep.Turn{Unattended: true, AllowPause: settings.Reboots != nil && settings.Reboots.AllowPause}
		},
	})
	if local.IsPostponement(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err = local.Write(dir, record.LastReboot, record.RebootStatus{At: time.Now().UTC()}); err == nil {
		err = machine.Reboot(ctx)
	}
	return errors.Join(err, machine.End(ctx))
}
