// Command etcd-agent looks after a member between applies, and is an operator's tool on each host.
// The provider or the user data installs it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/command"
)

func main() {
	// A turn has to start its members again, also when its terminal or its reader goes away.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	status := command.Main(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}
