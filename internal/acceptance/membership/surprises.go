package membership

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestSurpriseVanishedMachines(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.Login += "\nconnect_timeout = \"5s\""
	f.StartCluster()
	ids := f.RequireVoters("a", "b", "c")

	f.Machines.Vanish(f.Machines.Named("b"))
	f.Apply()
	ids = f.RequireRenewed(ids, "b")

	// The plan was made while all was well, and replaces another member than the one that dies.
	f.SetImage("v2", "a")
	saved := f.Plan()
	f.Machines.Vanish(f.Machines.Named("c"))
	if result := f.Try("apply", saved.File); result.ExitCode != 0 {
		fixture.RequireText(t, result.Output, "Cannot update", `"c"`)
		f.RequireDestroyed()
	}
	f.Apply()
	f.RequireRenewed(ids, "a", "c")
	f.RequireOnNewestMachines()
	f.RequireDestroyed("a v1")
	f.FinishUnbroken()
}

func TestSurpriseHostsOutOfReach(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a")
	f.Login = "user = terraform_data.login.output.user\nprivate_key = var.ssh_key\nconnect_timeout = \"5s\""
	const login = `resource "terraform_data" "login" { input = { user = %q, serial = %d } }`
	f.ExtraHCL = fmt.Sprintf(login, testbed.User, 1)
	f.StartCluster()
	resources := f.Run("state", "list").Stdout

	f.ExtraHCL = fmt.Sprintf(login, testbed.User, 2)
	f.SetImage("v2", "a")
	plan := f.Plan()
	fixture.RequireText(t, plan.Output, "Cannot refresh", "not known until the apply")
	fixture.RequireSequence(t, f.Steps(plan), `add "a" as a learner`, `remove "a"`)
	f.Apply(plan.File)
	f.RequireDestroyed("a v1")

	f.HostOf("a").BlockPort(t, 22)
	fixture.RequireText(t, f.Apply().Output, "Warning", "be reached", "The apply did not repair this", "0 added, 1 changed, 0 destroyed")
	if now := f.Run("state", "list").Stdout; now != resources {
		t.Fatalf("state holds\n%s\nwant\n%s", now, resources)
	}
	f.HostOf("a").Heal(t)
	f.Apply()
	f.RequireOnNewestMachines()
	f.FinishUnbroken()
}

func TestSurpriseMembersChangedByHand(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.StartCluster()
	ids, credentials := f.RequireVoters("a", "b", "c"), f.Cluster()
	f.WriteFile("ca.pem", credentials.CAPEM)
	f.WriteFile("client.pem", credentials.CertPEM)
	f.WriteFile("client.key", credentials.KeyPEM)
	etcdctl := func(args ...string) {
		testbed.Eventually(t, func() error {
			command := exec.Command(testbed.Binary(t, f.Version, "etcdctl"), slices.Concat([]string{
				"--endpoints", credentials.Endpoints[0], "--cacert", "ca.pem", "--cert", "client.pem", "--key", "client.key",
			}, args)...)
			command.Dir = f.Dir
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}

	etcdctl("member", "remove", fmt.Sprintf("%x", ids["c"]))
	f.Apply()
	f.RequireRenewed(ids, "c")

	// With a fourth voter that never starts, the quorum needs all three of ours.
	etcdctl("member", "add", "stranger", "--peer-urls", "https://"+f.Machines.NewAddress(f.Kind)+":2380")
	stranger := f.Cluster().Members(t)[0]
	removal := fmt.Sprintf("%x", stranger.ID)
	fixture.RequireText(t, f.Apply().Output, "has a member that the provider did not add", "counts towards the quorum", "etcdctl member remove "+removal)
	pids := f.LocalPIDs("a", "b", "c")
	f.ClusterHCL = `flags = { snapshot-count = "5000" }`
	fixture.RequireText(t, f.ApplyError(), "annot restart", removal)
	f.RequireLocalPIDs(pids, "a", "b", "c")
	f.RequireVoters("", "a", "b", "c")

	etcdctl("member", "remove", removal)
	f.Apply()
	if arguments := strings.Join(f.ProcessOf("a").Args, " "); !strings.Contains(arguments, "snapshot-count=5000") {
		t.Fatalf("the flag was not rolled out: %s", arguments)
	}
	f.FinishUnbroken()
}
