// Package ops wires the engine to real machines, releases, certificates and etcd.
// It is what the Terraform resources call.
package ops

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"time"

	"filippo.io/age"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// Config is the provider's configuration.
type Config struct {
	// SSH holds the defaults for every host. Its address and host key are unused.
	SSH          machine.SSHConfig
	Releases     release.Source
	GoneMachines []string
	S3           S3Config
	AWS          aws.Config
	// SnapshotIdentities decrypt snapshots.
	SnapshotIdentities []age.Identity
	// RequestPatience is how long a request about keys, users or roles is repeated.
	RequestPatience time.Duration
	// Progress receives a line for each step.
	Progress func(ctx context.Context, line string)
}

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
