// Command etcd-agent looks after a member between applies, and is an operator's tool on each host.
// The provider or the user data installs it.
package main

import (
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/command"
)

func main() {
	os.Exit(command.Main(os.Args[1:]))
}
