package soak

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/history"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// machineSite has a machine of Terraform's for each member.
type machineSite struct {
	*fixture.Fixture
	life *life
	// pkiHCL, clusterHCL and flagsHCL are in every configuration of the life.
	pkiHCL, clusterHCL, flagsHCL string
	// restoreBlock stays in the configuration once it has run.
	restoreBlock string
	folder       string
	// restorable is the latest snapshot, or the latest moment of a continuous backup.
	restorable struct {
		from, to string
		state    history.State
	}
	past past
}

// hostsByName takes the hosts' keys from the variable. Taken from the machines, they can include a name that was
// dropped after a failed replacement, and then Terraform's plan fails on each.value.
const hostsByName = `
resource "etcd_host" "node" {
  for_each   = var.images
  address    = testbed_machine.node[each.key].address
  machine_id = testbed_machine.node[each.key].id
}
`

const (
	machinesOutput      = `output "machines" { value = [for name, _ in var.images : testbed_machine.node[name].id] }` + "\n"
	extraMachinesOutput = `output "extra_machines" { value = [for name, _ in var.extras : testbed_machine.extra[name].id] }` + "\n"
)

func newMachineSite(l *life) *machineSite {
	s := &machineSite{Fixture: fixture.New(l.t, machines.SSH), life: l, folder: l.t.TempDir(), clusterHCL: busyAgents}
	s.Login += "\nconnect_timeout = \"10s\""
	s.WriteFile("hosts_override.tf", hostsByName)
	s.SealKeys(l.style.fromScratch)
	s.Machines.SetBlank(l.style.fromScratch)
	if l.style.destroysFirst {
		s.NoLifecycle = true
		s.clusterHCL += `host_replacement = "destroy_before_create"` + "\n"
	}
	if l.style.continuous {
		var backupHCL string
		name := fmt.Sprint("soak-", l.seed)
		s.restorable.from, backupHCL = s.ShipTo(fixture.NewBackupBucket(l.t, name).Endpoint, name, time.Minute)
		s.clusterHCL += backupHCL
	} else {
		s.clusterHCL += `backup { every = "30s" }` + "\n"
	}
	s.equipMachines()
	return s
}

func (s *machineSite) workspace() *workspace.Workspace { return s.Workspace }

func (s *machineSite) hosts() []*testbed.Host {
	return lists.Map(s.Machines.Live(), func(m *machines.Machine) *testbed.Host { return m.Host })
}

func (s *machineSite) hasExtras() bool { return slices.Contains(s.life.style.changes, changeAddExtra) }

func (s *machineSite) configure(c soakConfig) {
	s.Images, s.Version, s.PKIHCL = c.images, c.version, s.pkiHCL+c.pkiHCL()
	if settled := s.life.settled; c.restores > settled.restores {
		s.restoreBlock = fixture.RestoreHCL(fmt.Sprint("restore ", c.restores), s.restorable.from, s.restorable.to)
		s.life.nextEra = s.restorable.state
	} else if c.rebuilds > settled.rebuilds {
		s.restoreBlock = fixture.RestoreHCL(fmt.Sprint("rebuild ", c.rebuilds), "survivor")
	}
	s.ClusterHCL = s.clusterHCL + c.flagsHCL(s.flagsHCL) + s.restoreBlock + "\n"
	if c.patches > 0 {
		s.ClusterHCL += fixture.HostUpdateHCL(fmt.Sprint(c.patches), "sleep 1", true)
	}
	s.ExtraHCL = machinesOutput
	if c.snapshots > 0 {
		s.ExtraHCL += fixture.SnapshotHCL(s.folder, fmt.Sprintf("triggers = { count = %d }", c.snapshots))
	}
	if s.hasExtras() {
		s.ExtraHCL += fixture.ExtraMembersHCL(machines.SSH, "etcd_cluster.main.ref") + extraMachinesOutput
		s.Set("extras", c.extras)
	}
	// Nothing would lead to a cluster on machines that are all forgotten.
	if isNew := s.life.tried == 0; isNew && forgetsMachinesWhenKilled() {
		s.CreateHosts()
	}
	s.Render()
}

func (c soakConfig) pkiHCL() string {
	hcl := fmt.Sprintf("generation = %d\n", c.generation)
	if c.retired {
		hcl += fixture.RetiredHCL
	}
	return hcl
}

func (c soakConfig) flagsHCL(more string) string {
	return fmt.Sprintf("flags = {\nsnapshot-count = \"%d\"\n%s}\n", c.snapshotCount, more)
}

// forgetsMachinesWhenKilled reports OpenTofu, which saves its state only every 20 seconds.
func forgetsMachinesWhenKilled() bool {
	program, _ := cli.Find() // the workspace has reported a failure
	return filepath.Base(program) == "tofu"
}

// members also ends the machines that an old state or a kill has made Terraform forget. They must have left the cluster.
func (s *machineSite) members(c soakConfig) (wanted []wantedMember) {
	var declared, extras []string
	if s.Output("machines", &declared); s.hasExtras() {
		s.Output("extra_machines", &extras)
	}
	for _, m := range s.Machines.Live() {
		switch {
		case slices.Contains(declared, m.ID) && m.Image == c.images[m.Name]:
			wanted = append(wanted, wantedMember{host: m.Host, name: m.Name})
		case slices.Contains(extras, m.ID) && m.Image == c.extras[m.Name].Image:
			wanted = append(wanted, wantedMember{host: m.Host, name: m.Name, learner: c.extras[m.Name].Learner})
		case slices.Contains(s.past.forgotten, m) || forgetsMachinesWhenKilled():
			m.Host.Run(s.T, "! pgrep -ax etcd >&2")
			s.Machines.Vanish(m)
		default:
			s.T.Fatalf("the machine %s %s at %s is left over", m.Name, m.Image, m.Address)
		}
	}
	return wanted
}

// endRound reads from the cluster, not from the backup, what a restore must bring back.
func (s *machineSite) endRound(c soakConfig) {
	if s.life.style.continuous {
		revision := s.PutKey("/soak/restorable", "")
		s.AwaitShipped(revision)
		s.restorable.to, s.restorable.state = fixture.ToRevision(revision), s.life.stateAt(s.Cluster(), revision)
	} else if c.snapshots > s.life.settled.snapshots {
		taken := s.SnapshotTaken()
		s.restorable.from, s.restorable.state = taken.URL, s.life.stateAt(s.Cluster(), taken.Revision)
	}
	s.keepThePast(c)
}
