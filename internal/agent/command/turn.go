package command

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/turn"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/upkeep"
)

var turnCommand = command{
	name: "turn", arguments: "-- COMMAND [ARGUMENTS...]", forMachine: true,
	summary: "Run a command while this machine's members are safely stopped",
	details: "Waits until every other voter serves and no apply runs, hands leadership over, and stops all members on\n" +
		"this machine. It then runs the command, starts the members again, and waits until they have caught up.\n" +
		"You can run it on all machines at once: they go one at a time. If the command reboots the machine, the\n" +
		"members start at boot.\n\n" +
		"It exits with the command's status, or with 75 if the turn did not come and nothing was run. For example:\n\n" +
		"  etcd-agent turn -- sh -c 'apt-get -y upgrade && reboot'",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		patience := options.Duration("timeout", time.Hour, "how long to wait for the turn, as a `DURATION` such as 10m (default 1h)")
		allowPause := options.Bool("allow-pause", false, allowPauseHelp)
		return func(ctx context.Context, c call) error {
			return runInTurn(ctx, c.arguments, *patience, *allowPause)
		}
	},
}

func runInTurn(ctx context.Context, arguments []string, patience time.Duration, allowPause bool) error {
	program := exec.Command(arguments[0], arguments[1:]...)
	if _, err := exec.LookPath(arguments[0]); err != nil {
		return fmt.Errorf("%w. To run a line of shell, put sh -c before it", err)
	}
	machine, err := turn.Begin(ctx, turn.Options{
		// The arguments may hold a secret, and applies show this name.
		Holder: "etcd-agent turn -- " + filepath.Base(arguments[0]), Patience: patience,
		Wish:    func(cluster.Settings) upkeep.Turn { return upkeep.Turn{AllowPause: allowPause} },
		Waiting: turn.LogWait,
	})
	if err != nil {
		return inWordsOfOptions(err)
	}
	outcome := runInForeground(ctx, program)
	return cmp.Or(machine.End(ctx), outcome)
}
