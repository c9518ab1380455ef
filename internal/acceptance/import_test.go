package acceptance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

// oddlySpelt holds arguments that the roster keeps in another form, or not at all.
const oddlySpelt = `
flags                = { "--snapshot-count" = 20000 }
extra_sans           = ["Etcd.Example.Test."]
stable_endpoint      = "https://LB.example.test/"
certificate_validity = "525600m"
timeouts { update = "30m" }
`

func importHCL(address, id string) string {
	return fmt.Sprintf("\nimport {\n  to = %s\n  id = %q\n}\n", address, id)
}

func hostAddress(name string) string { return fmt.Sprintf("etcd_host.node[%q]", name) }

func (f *fixture) localID(name string) string { return "local:" + f.Machines.Named(name).Directory }

func (f *fixture) forget(addresses ...string) {
	f.t.Helper()
	f.Run(append([]string{"state", "rm"}, addresses...)...)
}

// loseState keeps only the machines, which another provider would import.
func (f *fixture) loseState(more ...string) {
	f.t.Helper()
	f.forget(append(more, "etcd_pki.main", "etcd_host.node", clusterAddress, "etcd_client_certificate.writer")...)
}

// applyImports applies a plan in which exactly these resources change, and none takes a step.
func (f *fixture) applyImports(changed ...string) {
	f.t.Helper()
	plan := f.Plan()
	if got := plan.Changed(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(changed))) {
		f.t.Fatalf("the plan changes %q, want %q:\n%s", got, changed, plan.Output)
	}
	for _, address := range changed {
		if actions := plan.Change(address).Actions; actions.Replace() {
			f.t.Fatalf("the plan replaces %s:\n%s", address, plan.Output)
		}
	}
	if steps := f.Apply(plan.File).Steps(); len(steps) > 0 {
		f.t.Fatalf("the import took the steps %q", steps)
	}
}

// authorityInState is the cluster's pki, in JSON.
func (f *fixture) authorityInState() string {
	f.t.Helper()
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct{ Attributes struct{ PKI json.RawMessage } }
		}
	}
	f.succeed(json.Unmarshal([]byte(f.Run("state", "pull").Stdout), &state))
	for _, resource := range state.Resources {
		if resource.Type == "etcd_cluster" {
			return string(resource.Instances[0].Attributes.PKI)
		}
	}
	f.t.Fatal("the state has no cluster")
	return ""
}

func TestImportLeavesAnEmptyPlan(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Version = "v" + f.Version
	usual := followerHCL + snapshotHCL("./snapshots/", "")
	f.ClusterHCL, f.ExtraHCL = oddlySpelt, usual
	f.start()
	f.ClusterHCL += restoreHCL("done", "survivor")
	f.Apply()
	pids, snapshot := f.localPIDs("a", "d"), f.snapshotTaken()

	t.Log("every resource, by import blocks")
	f.WriteFile("authority.json", f.authorityInState())
	f.forget("etcd_pki.main", "etcd_host.node", "etcd_host.follower", clusterAddress, "etcd_member.follower", "etcd_snapshot.main")
	f.ExtraHCL += importHCL("etcd_pki.main", "authority=authority.json") + importHCL(hostAddress("a"), f.localID("a")) +
		importHCL("etcd_host.follower", f.localID("a")+",d") + importHCL(clusterAddress, f.localID("d")) +
		importHCL("etcd_member.follower", f.localID("d")+"/2379") + importHCL("etcd_snapshot.main", snapshot.URL)
	f.ClusterHCL = oddlySpelt + restoreHCL("never done", snapshot.URL)
	requireText(t, f.PlanError(), `Refusing to restore cluster "main" while importing it`)
	f.ClusterHCL = oddlySpelt + restoreHCL("done", "survivor")
	f.applyImports()

	t.Log("a second resource for the same cluster")
	f.ExtraHCL = usual + importHCL("etcd_cluster.twin", f.localID("a")) +
		"resource \"etcd_cluster\" \"twin\" {\nname = \"main\"\nversion = var.etcd_version\npki = etcd_pki.main.authority\nmembers = etcd_host.node\n}"
	requireText(t, f.PlanError(), `Two resources stand for cluster "main"`)

	t.Log("the command, which refreshes no other resource")
	f.ExtraHCL = usual
	f.render()
	f.forget(clusterAddress)
	f.Run("import", clusterAddress, f.localID("a"))
	f.requireCalmPlan()
	f.requireLocalPIDs(pids, "a", "d")
	f.writer.Check(t)

	t.Log("the imported objects hold the token, and so can destroy")
	f.Destroy("-target=" + clusterAddress)
	f.requireNoMemberRuns()
}

// moveToNewCA follows the guide after a loss of state. A client that trusts both CAs, and takes its new certificate halfway, writes throughout.
func (f *fixture) moveToNewCA(old traffic.Cluster, imports string) (steps []string) {
	f.t.Helper()
	f.Apply("-target=etcd_client_certificate.writer")
	renewed := old
	renewed.CertPEM, renewed.KeyPEM = f.OutputString("cert_pem"), f.OutputString("key_pem")
	renewed.CAPEM += f.OutputString("ca_pem")
	old.CAPEM = renewed.CAPEM
	before := old.StartWriter(f.t)

	f.ExtraHCL += imports
	requireText(f.t, f.PlanError(), "to an unrelated CA", "allow_pki_change = true")
	f.ClusterHCL += "\nallow_pki_change = true"
	apply := f.StartApply()
	if !apply.AwaitLog("because the CA has changed", 1) {
		f.t.Fatal(apply.Wait().Output)
	}
	f.writer = renewed.StartWriter(f.t, traffic.WriterOptions{Watch: true})
	report, result := before.Stop(), apply.Wait()
	if result.ExitCode != 0 {
		f.t.Fatal(result.Output)
	}
	current := f.Cluster()
	f.t.Log("the writer with the old certificate:", report)
	if held := keysHeld(f.t, current, before.Prefix); held < report.Acknowledged || report.Unbroken() != nil {
		f.t.Fatalf("the cluster holds %d keys of the writer with the old certificate: %s", held, report)
	}
	requireShutOut(f.t, old, current)
	return result.Steps()
}

func TestImportAfterTheCAKeyIsLost(t *testing.T) {
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.ExtraHCL = followerHCL
	f.Apply()
	old, clusterID := f.Cluster(), f.OutputString("cluster_id")
	f.loseState("etcd_host.follower", "etcd_member.follower")
	imports := importHCL(clusterAddress, f.localID("b")) + importHCL("etcd_host.follower", f.localID("d")) + importHCL("etcd_member.follower", f.localID("d"))
	for name := range f.Images {
		imports += importHCL(hostAddress(name), f.localID(name))
	}
	steps := f.moveToNewCA(old, imports)
	requireSequence(t, steps, "restart", "restart", "restart", "restart", `issue certificates to "a", "b", "c", "d"`, "restart", "restart", "restart", "restart")
	if len(stepsStarting(steps, "restart")) != 8 || len(stepsStarting(steps, "remove")) > 0 || f.OutputString("cluster_id") != clusterID {
		t.Fatalf("want the same cluster, and two restarts of each member:\n%s", strings.Join(steps, "\n"))
	}
	f.requireRoles("a", "b", "c", "d?")
	f.finishUnbroken()
}

// With no cross-certificate, the newcomer can join only after the two that are left have restarted.
func TestImportAfterTheCAKeyAndAMachineAreLost(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a", "b", "c")
	f.Apply()
	old, ids := f.Cluster(), f.requireVoters("a", "b", "c")
	f.loseState()
	imports := importHCL(clusterAddress, f.localID("a"))
	for name := range f.Images {
		imports += importHCL(hostAddress(name), f.localID("a")+","+name)
	}
	f.crashLocal("c")
	f.succeed(os.RemoveAll(f.memberPath("c")))
	f.setImage("v2", "c")
	requireSequence(t, f.moveToNewCA(old, imports), `remove "c"`, "to trust the new CA", "to trust the new CA", `add "c" as a learner`)
	f.requireRenewed(ids, "c")
	f.finishUnbroken()
}

func TestImportOfAnOwnCA(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	for name, key := range map[string]string{"readable": "ca_key_pem", "sealed": "ca_key_pem_wo"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, machines.Local, "a")
			if name == "readable" {
				f.Unsetenv(workspace.StateKeyVariable)
				f.ProviderHCL = "allow_readable_keys = true"
			}
			for _, file := range []string{"ca", "peer", "other"} {
				ca := newCompanyCA(t, "company "+file, nil)
				f.WriteFile(file+".pem", ca.certPEM())
				f.WriteFile(file+"-key.pem", keyPEMOf(t, ca))
			}
			f.PKIHCL = fmt.Sprintf("ca_cert_pem = file(\"ca.pem\")\n%s = file(\"ca-key.pem\")", key)
			files := ",ca_cert_pem=%s.pem," + key + "=%s-key.pem"
			if name == "sealed" {
				f.PKIHCL += "\npeer_ca_cert_pem = file(\"peer.pem\")\npeer_ca_key_pem_wo = file(\"peer-key.pem\")"
				files += ",peer_ca_cert_pem=peer.pem,peer_ca_key_pem_wo=peer-key.pem"
			}
			f.start()
			pids, id := f.localPIDs("a"), f.localID("a")+files
			f.loseState()
			requireText(t, f.RunError("import", "etcd_pki.main", fmt.Sprintf(id, "other", "other")), "do not trust this CA")
			requireText(t, f.RunError("import", "etcd_pki.main", fmt.Sprintf(id, "ca", "other")), "does not match")
			f.Run("import", clusterAddress, f.localID("a"))
			f.Run("import", hostAddress("a"), f.localID("a"))
			f.Run("import", "etcd_pki.main", fmt.Sprintf(id, "ca", "ca"))
			if readable := strings.Contains(f.Run("state", "pull").Stdout, "PRIVATE KEY"); readable != (name == "readable") {
				t.Fatalf("the state holds a readable key: %t", readable)
			}
			f.applyImports("etcd_client_certificate.writer")
			f.requireLocalPIDs(pids, "a")
			f.finishUnbroken()
		})
	}
}

func keyPEMOf(t *testing.T, ca *companyCA) (key string) {
	t.Helper()
	_, quoted, _ := strings.Cut(ca.arguments(t), "ca_key_pem_wo = ")
	noError(t, json.Unmarshal([]byte(quoted), &key))
	return key
}

func TestImportFromTheRosterAlone(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.ClusterHCL, f.ExtraHCL = oddlySpelt, followerHCL+snapshotHCL("snapshots", `triggers = { release = 1 }`)
	f.Apply()
	f.ClusterHCL += restoreHCL("done", f.snapshotTaken().URL)
	f.start()
	pids, snapshot := f.localPIDs("a", "d"), f.snapshotTaken()
	for _, name := range []string{"a", "d"} {
		f.succeed(os.Remove(f.memberPath(name, "declared.json")))
	}
	f.forget("etcd_host.node", "etcd_host.follower", clusterAddress, "etcd_member.follower", "etcd_snapshot.main")
	requireText(t, f.RunError("import", "etcd_member.follower", f.localID("a")), `"a" is in the members of cluster "main"`)
	requireText(t, f.RunError("import", "etcd_snapshot.main", filepath.Join(f.Dir, "main.tf")), "has no manifest")
	for address, id := range map[string]string{
		hostAddress("a"): f.localID("a"), "etcd_host.follower": f.localID("d"), clusterAddress: f.localID("a"),
		"etcd_member.follower": f.localID("d"), "etcd_snapshot.main": snapshot.URL,
	} {
		f.Run("import", address, id)
	}
	requireText(t, f.DestroyError(), "It has deletion_protection")
	f.applyImports(clusterAddress, "etcd_snapshot.main")
	f.requireLocalPIDs(pids, "a", "d")
	f.finishUnbroken()

	f.ExtraHCL = followerHCL + snapshotHCL("snapshots", `triggers = { release = 2 }`)
	if plan := f.Plan(); f.snapshotTaken() != snapshot || !plan.Change("etcd_snapshot.main").Actions.Replace() {
		t.Fatalf("want the imported snapshot kept until its triggers change:\n%s", plan.Output)
	}
}

func TestImportOverSSH(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.SSH, "a", "b", "c")
	f.bootMachines()
	f.hostOf("a").ConfigureSSHD(t, "Port 2222")
	f.Login = "user = \"nobody\"\nprivate_key = var.ssh_key\nconnect_timeout = \"5s\""
	f.HostHCL = fmt.Sprintf("data_dir = %s\nssh {\nuser = %q\nport = each.key == \"a\" ? 2222 : null\nhost_key = each.key == \"b\" ? each.value.host_key : null\n}",
		byName(t, map[string]string{"b": "/srv/etcd/"}), testbed.User)
	f.ClusterHCL = "backup {\ndestination = \"/var/backups/etcd/\"\nevery = \"60m\"\nkeep = 48\n}"
	f.start()
	const mainPID = "systemctl show --property MainPID etcd-member-*"
	pids := func() string { return f.hostOf("a").Run(t, mainPID) + f.hostOf("b").Run(t, mainPID) }
	before := pids()
	f.hostOf("c").PowerOff(t)

	f.forget("etcd_host.node", clusterAddress)
	id := func(name string) string { return testbed.User + "@" + f.hostOf(name).Address }
	requireText(t, f.RunError("import", hostAddress("c"), id("c")), "Any other host of the cluster will do")
	requireText(t, f.RunError("import", hostAddress("b"), id("b")), "If the member has another data_dir")
	f.ExtraHCL = importHCL(hostAddress("a"), id("a")+":2222") + importHCL(hostAddress("b"), id("b")+"/srv/etcd") +
		importHCL(hostAddress("c"), id("a")+":2222,c") + importHCL(clusterAddress, id("b")+"/srv/etcd")
	f.applyImports()
	requireText(t, f.Run("state", "show", hostAddress("c")).Stdout, strings.Fields(f.hostOf("c").HostKey.Public)[1])

	t.Log("an imported host is pinned")
	f.hostOf("c").Boot(t)
	f.ExtraHCL, f.NoLifecycle = "", true
	f.Apply()
	f.setImage("v2", "c")
	requireText(t, f.ApplyError(), "Refusing to release")
	if after := pids(); after != before || !strings.Contains(before, "MainPID=") {
		t.Fatalf("the processes were %q, and are %q", before, after)
	}
	f.writer.Check(t)
}

func TestImportOnAWS(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newAWSFixture(t)
	f.addInstances(awsTraits{protect: true, volume: true}, "a")
	f.addGroup("b", awsTraits{volume: true})
	f.addBalancer("instance")
	ids := f.begin()
	f.forget("etcd_host.aws", clusterAddress)
	f.ExtraHCL += importHCL(clusterAddress, f.instanceOf("b").Address)
	for name := range f.hosts {
		f.ExtraHCL += importHCL(fmt.Sprintf("etcd_host.aws[%q]", name), f.instanceOf(name).Address)
	}
	f.applyImports()
	f.requireSettledAs(ids)
	f.checkWriter()
}
