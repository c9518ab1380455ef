// Package ops wires the engine to real machines, releases, certificates and etcd.
// It is what the Terraform resources call.
package ops

import (
	"fmt"
	"os"
	"os/user"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws"
)

// App lives as long as the provider's process, and is safe for concurrent use.
type App struct {
	config   Config
	machines *machines
	cloud    *aws.Client
	rosters  *rosters
	// recalled also has the rosters of instances whose keys nothing vouches for. Only a host that has no better source reads it.
	recalled *rosters
	turns    *turns
	admins   *admins
}

// New connects to nothing yet.
func New(config Config) *App {
	return &App{
		config: config, machines: newMachines(config.SSH), cloud: aws.New(config.AWS),
		rosters: newRosters(), recalled: newRosters(), turns: newTurns(), admins: newAdmins(),
	}
}

// lockHolder is how another apply names this one.
func lockHolder() string {
	who := "someone"
	if current, err := user.Current(); err == nil {
		who = current.Username
	}
	where, _ := os.Hostname()
	holder := fmt.Sprintf("%s@%s (process %d) since %s", who, where, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
	if run := os.Getenv("TFC_RUN_ID"); run != "" {
		holder += ", in " + run
	}
	return holder
}
