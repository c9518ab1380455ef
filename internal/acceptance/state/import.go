package state

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// oddlySpelt holds arguments that the roster keeps in another form, or not at all.
const oddlySpelt = `
flags                = { "--snapshot-count" = 20000 }
extra_sans           = ["Etcd.Example.Test."]
stable_endpoint      = "https://LB.example.test/"
certificate_validity = "525600m"
timeouts { update = "30m" }
`

func localID(f *fixture.Fixture, name string) string {
	return "local:" + f.Machines.Named(name).Directory
}

// loseState keeps only the machines, which another provider would import.
func loseState(f *fixture.Fixture, more ...string) {
	f.T.Helper()
	f.Forget(append(more, "etcd_pki.main", "etcd_host.node", fixture.ClusterAddress, "etcd_client_certificate.writer")...)
}

// authorityInState is the cluster's pki, in JSON.
func authorityInState(f *fixture.Fixture) string {
	f.T.Helper()
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct{ Attributes struct{ PKI json.RawMessage } }
		}
	}
	f.Succeed(json.Unmarshal([]byte(f.Run("state", "pull").Stdout), &state))
	for _, resource := range state.Resources {
		if resource.Type == "etcd_cluster" {
			return string(resource.Instances[0].Attributes.PKI)
		}
	}
	f.T.Fatal("the state has no cluster")
	return ""
}

func TestImportLeavesAnEmptyPlan(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.SealKeys(true)
	f.Version = "v" + f.Version
	usual := fixture.FollowerHCL + fixture.SnapshotHCL("./snapshots/", "")
	f.ClusterHCL, f.ExtraHCL = oddlySpelt, usual
	f.StartCluster()
	f.ClusterHCL += fixture.RestoreHCL("done", "survivor")
	f.Apply()
	pids, snapshot := f.LocalPIDs("a", "d"), f.SnapshotTaken()

	t.Log("every resource, by import blocks")
	f.WriteFile("authority.json", authorityInState(f))
	f.Forget("etcd_pki.main", "etcd_host.node", "etcd_host.follower", fixture.ClusterAddress, "etcd_member.follower", "etcd_snapshot.main")
	f.ExtraHCL += fixture.ImportHCL("etcd_pki.main", "authority=authority.json") + fixture.ImportHCL(fixture.HostAddress("a"), localID(f, "a")) +
		fixture.ImportHCL("etcd_host.follower", localID(f, "a")+",d") + fixture.ImportHCL(fixture.ClusterAddress, localID(f, "d")) +
		fixture.ImportHCL("etcd_member.follower", localID(f, "d")+"/2379") + fixture.ImportHCL("etcd_snapshot.main", snapshot.URL)
	f.ClusterHCL = oddlySpelt + fixture.RestoreHCL("never done", snapshot.URL)
	fixture.RequireText(t, f.PlanError(), `Refusing to restore cluster "main" while importing it`)
	f.ClusterHCL = oddlySpelt + fixture.RestoreHCL("done", "survivor")
	f.ApplyImports()

	t.Log("a second resource for the same cluster")
	f.ExtraHCL = usual + fixture.ImportHCL("etcd_cluster.twin", localID(f, "a")) +
		"resource \"etcd_cluster\" \"twin\" {\nname = \"main\"\nversion = var.etcd_version\npki = etcd_pki.main.authority\nmembers = etcd_host.node\n}"
	fixture.RequireText(t, f.PlanError(), `Two resources stand for cluster "main"`)

	t.Log("the command, which refreshes no other resource")
	f.ExtraHCL = usual
	f.Render()
	f.Forget(fixture.ClusterAddress)
	f.Run("import", fixture.ClusterAddress, localID(f, "a"))
	f.RequireCalmPlan()
	f.RequireLocalPIDs(pids, "a", "d")
	f.Writer.Check(t)

	t.Log("the imported objects hold the token, and so can destroy")
	f.Destroy("-target=" + fixture.ClusterAddress)
	f.RequireNoMemberRuns()
}

// moveToNewCA follows the guide after a loss of state. A client that trusts both CAs, and takes its new certificate halfway, writes throughout.
func moveToNewCA(f *fixture.Fixture, old traffic.Cluster, imports string) (steps []string) {
	f.T.Helper()
	f.Apply("-target=etcd_client_certificate.writer")
	renewed := old
	renewed.CertPEM, renewed.KeyPEM = f.OutputString("cert_pem"), f.OutputString("key_pem")
	renewed.CAPEM += f.OutputString("ca_pem")
	old.CAPEM = renewed.CAPEM
	before := old.StartWriter(f.T)

	f.ExtraHCL += imports
	fixture.RequireText(f.T, f.PlanError(), "to an unrelated CA", "allow_pki_change = true")
	f.ClusterHCL += "\nallow_pki_change = true"
	apply := f.StartApply()
	if !apply.AwaitLog("because the CA has changed", 1) {
		f.T.Fatal(apply.Wait().Output)
	}
	f.Writer = renewed.StartWriter(f.T, traffic.WriterOptions{Watch: true})
	report, result := before.Stop(), apply.Wait()
	if result.ExitCode != 0 {
		f.T.Fatal(result.Output)
	}
	current := f.Cluster()
	f.T.Log("the writer with the old certificate:", report)
	if held := fixture.KeysHeld(f.T, current, before.Prefix); held < report.Acknowledged || report.Unbroken() != nil {
		f.T.Fatalf("the cluster holds %d keys of the writer with the old certificate: %s", held, report)
	}
	fixture.RequireShutOut(f.T, old, current)
	return result.Steps()
}

func TestImportAfterTheCAKeyIsLost(t *testing.T) {
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.SealKeys(true)
	f.ExtraHCL = fixture.FollowerHCL
	f.Apply()
	old, clusterID := f.Cluster(), f.OutputString("cluster_id")
	loseState(f, "etcd_host.follower", "etcd_member.follower")
	imports := fixture.ImportHCL(fixture.ClusterAddress, localID(f, "b")) + fixture.ImportHCL("etcd_host.follower", localID(f, "d")) + fixture.ImportHCL("etcd_member.follower", localID(f, "d"))
	for name := range f.Images {
		imports += fixture.ImportHCL(fixture.HostAddress(name), localID(f, name))
	}
	steps := moveToNewCA(f, old, imports)
	fixture.RequireSequence(t, steps, "restart", "restart", "restart", "restart", `issue certificates to "a", "b", "c", "d"`, "restart", "restart", "restart", "restart")
	if len(fixture.StepsStarting(steps, "restart")) != 8 || len(fixture.StepsStarting(steps, "remove")) > 0 || f.OutputString("cluster_id") != clusterID {
		t.Fatalf("want the same cluster, and two restarts of each member:\n%s", strings.Join(steps, "\n"))
	}
	f.RequireRoles("a", "b", "c", "d?")
	f.FinishUnbroken()
}

// With no cross-certificate, the newcomer can join only after the two that are left have restarted.
func TestImportAfterTheCAKeyAndAMachineAreLost(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a", "b", "c")
	f.Apply()
	old, ids := f.Cluster(), f.RequireVoters("a", "b", "c")
	loseState(f)
	imports := fixture.ImportHCL(fixture.ClusterAddress, localID(f, "a"))
	for name := range f.Images {
		imports += fixture.ImportHCL(fixture.HostAddress(name), localID(f, "a")+","+name)
	}
	f.CrashLocal("c")
	f.Succeed(os.RemoveAll(f.MemberPath("c")))
	f.SetImage("v2", "c")
	fixture.RequireSequence(t, moveToNewCA(f, old, imports), `remove "c"`, "to trust the new CA", "to trust the new CA", `add "c" as a learner`)
	f.RequireRenewed(ids, "c")
	f.FinishUnbroken()
}

func TestImportOfAnOwnCA(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	for name, key := range map[string]string{"readable": "ca_key_pem", "sealed": "ca_key_pem_wo"} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t, machines.Local, "a")
			f.SealKeys(name == "sealed")
			for _, file := range []string{"ca", "peer", "other"} {
				ca := fixture.NewCompanyCA(t, "company "+file, nil)
				f.WriteFile(file+".pem", ca.CertPEM())
				f.WriteFile(file+"-key.pem", keyPEMOf(t, ca))
			}
			f.PKIHCL = fmt.Sprintf("ca_cert_pem = file(\"ca.pem\")\n%s = file(\"ca-key.pem\")", key)
			files := ",ca_cert_pem=%s.pem," + key + "=%s-key.pem"
			if name == "sealed" {
				f.PKIHCL += "\npeer_ca_cert_pem = file(\"peer.pem\")\npeer_ca_key_pem_wo = file(\"peer-key.pem\")"
				files += ",peer_ca_cert_pem=peer.pem,peer_ca_key_pem_wo=peer-key.pem"
			}
			f.StartCluster()
			pids, id := f.LocalPIDs("a"), localID(f, "a")+files
			loseState(f)
			fixture.RequireText(t, f.RunError("import", "etcd_pki.main", fmt.Sprintf(id, "other", "other")), "do not trust this CA")
			fixture.RequireText(t, f.RunError("import", "etcd_pki.main", fmt.Sprintf(id, "ca", "other")), "does not match")
			f.Run("import", fixture.ClusterAddress, localID(f, "a"))
			f.Run("import", fixture.HostAddress("a"), localID(f, "a"))
			f.Run("import", "etcd_pki.main", fmt.Sprintf(id, "ca", "ca"))
			if readable := strings.Contains(f.Run("state", "pull").Stdout, "PRIVATE KEY"); readable != (name == "readable") {
				t.Fatalf("the state holds a readable key: %t", readable)
			}
			f.ApplyImports("etcd_client_certificate.writer")
			f.RequireLocalPIDs(pids, "a")
			f.FinishUnbroken()
		})
	}
}

func keyPEMOf(t *testing.T, ca *fixture.CompanyCA) (key string) {
	t.Helper()
	_, quoted, _ := strings.Cut(ca.Arguments(t), "ca_key_pem_wo = ")
	fixture.NoError(t, json.Unmarshal([]byte(quoted), &key))
	return key
}

func TestImportFromTheRosterAlone(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.ClusterHCL, f.ExtraHCL = oddlySpelt, fixture.FollowerHCL+fixture.SnapshotHCL("snapshots", `triggers = { release = 1 }`)
	f.Apply()
	f.ClusterHCL += fixture.RestoreHCL("done", f.SnapshotTaken().URL)
	f.StartCluster()
	pids, snapshot := f.LocalPIDs("a", "d"), f.SnapshotTaken()
	for _, name := range []string{"a", "d"} {
		f.Succeed(os.Remove(f.MemberPath(name, "declared.json")))
	}
	f.Forget("etcd_host.node", "etcd_host.follower", fixture.ClusterAddress, "etcd_member.follower", "etcd_snapshot.main")
	fixture.RequireText(t, f.RunError("import", "etcd_member.follower", localID(f, "a")), `"a" is in the members of cluster "main"`)
	fixture.RequireText(t, f.RunError("import", "etcd_snapshot.main", filepath.Join(f.Dir, "main.tf")), "has no manifest")
	for address, id := range map[string]string{
		fixture.HostAddress("a"): localID(f, "a"), "etcd_host.follower": localID(f, "d"), fixture.ClusterAddress: localID(f, "a"),
		"etcd_member.follower": localID(f, "d"), "etcd_snapshot.main": snapshot.URL,
	} {
		f.Run("import", address, id)
	}
	fixture.RequireText(t, f.DestroyError(), "It has deletion_protection")
	f.ApplyImports(fixture.ClusterAddress, "etcd_snapshot.main")
	f.RequireLocalPIDs(pids, "a", "d")
	f.FinishUnbroken()

	f.ExtraHCL = fixture.FollowerHCL + fixture.SnapshotHCL("snapshots", `triggers = { release = 2 }`)
	if plan := f.Plan(); f.SnapshotTaken() != snapshot || !plan.Change("etcd_snapshot.main").Actions.Replace() {
		t.Fatalf("want the imported snapshot kept until its triggers change:\n%s", plan.Output)
	}
}

var changedAttribute = regexp.MustCompile(`(?m)^ +[~+-] \w+ +[={]`)

func TestImportOverSSH(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.SSH, "a", "b", "c")
	f.BootMachines()
	f.HostOf("a").ConfigureSSHD(t, "Port 2222")
	f.Login = "user = \"nobody\"\nprivate_key = var.ssh_key\nconnect_timeout = \"5s\""
	f.HostHCL = fmt.Sprintf("data_dir = %s\nssh {\nuser = %q\nport = each.key == \"a\" ? 2222 : null\nhost_key = each.key == \"b\" ? each.value.host_key : null\n}",
		fixture.ByName(t, map[string]string{"b": "/srv/etcd/"}), testbed.User)
	f.ClusterHCL = "backup {\ndestination = \"/var/backups/etcd/\"\nevery = \"60m\"\nkeep = 48\n}"
	f.StartCluster()
	const mainPID = "systemctl show --property MainPID etcd-member-*"
	pids := func() string { return f.HostOf("a").Run(t, mainPID) + f.HostOf("b").Run(t, mainPID) }
	before := pids()
	f.HostOf("c").PowerOff(t)

	f.Forget("etcd_host.node", fixture.ClusterAddress)
	id := func(name string) string { return testbed.User + "@" + f.HostOf(name).Address }
	fixture.RequireText(t, f.RunError("import", fixture.HostAddress("c"), id("c")), "Any other host of the cluster will do")
	fixture.RequireText(t, f.RunError("import", fixture.HostAddress("b"), id("b")), "If the member has another data_dir")
	f.ExtraHCL = fixture.ImportHCL(fixture.HostAddress("a"), id("a")+":2222") + fixture.ImportHCL(fixture.HostAddress("b"), id("b")+"/srv/etcd") +
		fixture.ImportHCL(fixture.HostAddress("c"), id("a")+":2222,c") + fixture.ImportHCL(fixture.ClusterAddress, id("b")+"/srv/etcd")
	resources, _, _ := strings.Cut(f.Plan().Output, "Changes to Outputs")
	if changed := changedAttribute.FindAllString(resources, -1); len(changed) != 1 || !strings.Contains(changed[0], "steps") {
		t.Fatalf("only the steps may change, to say that c needs attention:\n%s", resources)
	}
	f.ApplyImports(fixture.ClusterAddress)
	fixture.RequireText(t, f.Run("state", "show", fixture.HostAddress("c")).Stdout, strings.Fields(f.HostOf("c").HostKey.Public)[1])

	t.Log("an imported host is pinned")
	f.HostOf("c").Boot(t)
	f.ExtraHCL, f.NoLifecycle = "", true
	f.Apply()
	f.SetImage("v2", "c")
	fixture.RequireText(t, f.ApplyError(), "Refusing to release")
	if after := pids(); after != before || !strings.Contains(before, "MainPID=") {
		t.Fatalf("the processes were %q, and are %q", before, after)
	}
	f.Writer.Check(t)
}
