// Command etcd-agent looks after a member between applies. The provider or the user data installs it on each host, where systemd runs it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/heal"
)

const usage = `usage: etcd-agent COMMAND DATA_DIR
       etcd-agent heal DATA_DIR VOLUME_ID ADDRESS

  scheduled  take this period's backup, unless another member does
  safety     take a snapshot now, which retention never deletes
  check      try whether a backup could be stored
  defrag     defragment the member, if that is due, worthwhile and safe
  heal       attach and mount an EBS volume, and revive the member that it holds
`

var commands = map[string]func(ctx context.Context, dir string) error{
	"scheduled": agent.Scheduled, "safety": agent.Safety, "check": agent.Check, "defrag": agent.Defrag,
}

// parse returns nil for arguments that make no command.
func parse(args []string) func(context.Context) error {
	switch {
	case len(args) == 4 && args[0] == "heal":
		return func(ctx context.Context) error {
			if err := agent.LoadEnvironment(agent.EnvironmentFile); err != nil {
				log.Print(err) // the instance's role may do, and a member is waiting
			}
			return heal.Run(ctx, args[1], args[2], args[3])
		}
	case len(args) == 2 && commands[args[0]] != nil:
		return func(ctx context.Context) error { return commands[args[0]](ctx, args[1]) }
	}
	return nil
}

func main() {
	command := parse(os.Args[1:])
	if command == nil {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	log.SetFlags(0) // the journal adds the time
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
