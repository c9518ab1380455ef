package acceptance_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// accessHCL lets the fixture's client certificate do everything with keys, and nothing else.
const accessHCL = `
resource "etcd_role" "writer" {
  cluster = local.ref
  name    = "writer"
  permission {
    access = "readwrite"
    prefix = ""
  }
}

resource "etcd_user" "writer" {
  cluster = local.ref
  name    = "writer"
  roles   = [etcd_role.writer.name]
}

resource "etcd_auth" "main" {
  cluster    = local.ref
  depends_on = [etcd_user.writer]
}

resource "etcd_key" "setting" {
  cluster = local.ref
  key     = "/setting"
  value   = "first"
  lifecycle { create_before_destroy = true }
}
`

const (
	mainRefHCL = "locals { ref = etcd_cluster.main.ref }\n"
	statusHCL  = `
data "etcd_cluster_status" "main" { cluster = local.ref }
locals { status = data.etcd_cluster_status.main }
output "status" { value = { for name, value in local.status : name => value if name != "cluster" } }
`
)

// rootWriterHCL enables auth, and lets the fixture's client certificate do everything.
var rootWriterHCL = mainRefHCL + strings.Replace(accessHCL, "[etcd_role.writer.name]", `["root"]`, 1)

var accessUpdates = []string{"etcd_auth.main update", "etcd_key.setting update", "etcd_role.writer update", "etcd_user.writer update"}

type statusOutput struct {
	Reachable, Healthy bool
	Leader             string
	Versions, Problems []string
	FailuresTolerated  int       `json:"failures_tolerated"`
	CertificateExpiry  time.Time `json:"certificate_expiry"`
	LastBackup         time.Time `json:"last_backup"`
	Members            []struct {
		DBSize  int64 `json:"db_size"`
		DBQuota int64 `json:"db_quota"`
	}
}

func (f *fixture) clusterStatus() (status statusOutput) {
	f.t.Helper()
	f.Output("status", &status)
	return status
}

// requireAuthOn checks that the writer has its own permissions, and no others.
func (f *fixture) requireAuthOn(setting string) {
	f.t.Helper()
	client := f.Cluster().Client(f.t)
	defer func() { _ = client.Close() }()
	requireStored(f.t, client, "/setting", setting)
	if _, err := client.UserList(f.t.Context()); err == nil || !strings.Contains(err.Error(), "permission denied") {
		f.t.Fatalf("the writer should be denied the list of users: %v", err)
	}
}

// applyWithStatus keeps what changes by itself, such as a database's size, out of the plans that must be empty.
func (f *fixture) applyWithStatus() statusOutput {
	f.t.Helper()
	without := f.ExtraHCL
	f.ExtraHCL += statusHCL
	f.Apply()
	f.ExtraHCL = without
	return f.clusterStatus()
}

func TestAuthLocksOutNeitherProviderNorAgent(t *testing.T) {
	t.Parallel()
	upgrades := map[string]string{mirror.V35: mirror.V36, mirror.V36: mirror.V37, mirror.V37: mirror.V36}
	onMinors(t, mirror.V35, func(t *testing.T, version string) {
		names := []string{"a"}
		if testbed.Soak() {
			names = append(names, "b", "c")
		}
		f, folder := newBackupFixture(t, names...), t.TempDir()
		backup := backupHCL("/srv/backups", backupPeriod)
		f.Version, f.ClusterHCL, f.ExtraHCL = version, backup, mainRefHCL+accessHCL
		f.start()
		f.requireAuthOn("first")

		t.Log("a roll, and a scheduled backup from the new machines")
		f.setImage("v2", names...)
		plan := f.Plan()
		requireActions(t, plan, accessUpdates...)
		f.Apply(plan.File)
		awaitNewBackup(f)

		t.Log("a verified snapshot, and the status")
		f.ExtraHCL += snapshotHCL(folder, "verify = true")
		status := f.applyWithStatus()
		if !status.Healthy || !slices.Equal(status.Versions, []string{version}) || !slices.Contains(names, status.Leader) || status.FailuresTolerated != len(names)/2 ||
			status.LastBackup.IsZero() || !status.CertificateExpiry.After(time.Now()) || status.Members[0].DBSize == 0 || status.Members[0].DBQuota != 2<<30 {
			t.Fatalf("the status is %+v", status)
		}
		f.writer.Check(t)

		t.Log("a restore brings back an older value, which is drift")
		f.ExtraHCL = strings.Replace(f.ExtraHCL, `"first"`, `"second"`, 1)
		f.Apply()
		f.ClusterHCL = backup + "\n" + restoreHCL("once", f.snapshotTaken().URL)
		f.Apply()
		f.requireAuthOn("first")

		t.Log("another minor version")
		f.startWriter()
		f.Version = upgrades[version]
		f.Apply()
		f.requireAuthOn("second")
		awaitNewBackup(f)
		f.finish()

		if !testbed.Soak() {
			return
		}
		t.Log("a new CA, and a restore from a survivor")
		f.PKIHCL = "generation = 2"
		f.Apply()
		f.ClusterHCL = backup + "\n" + restoreHCL("twice", "survivor")
		f.Apply()
		f.requireAuthOn("second")
		f.RequireEmptyPlan()

		t.Log("out of reach is not gone")
		sshd := func(verb string) {
			for _, name := range names {
				f.hostOf(name).Run(t, `systemctl "$1" ssh`, verb)
			}
		}
		sshd("stop")
		f.ProviderHCL, f.ExtraHCL = `request_timeout = "1s"`, f.ExtraHCL+statusHCL
		f.Apply("-refresh-only")
		if status := f.clusterStatus(); status.Reachable || status.Healthy || !strings.Contains(strings.Join(status.Problems, ""), "cannot be reached") {
			t.Fatalf("the status is %+v", status)
		}
		requireText(t, f.DestroyError("-target=etcd_key.setting"), `Cannot delete the key "/setting"`, "gone_machines")
		sshd("start")
		f.ProviderHCL = ""
		f.render()
		f.Destroy()
	})
}

const secondClusterHCL = `
resource "testbed_machine" "second" {
  name  = "second"
  image = "v1"
  kind  = "local"
}

resource "etcd_host" "second" {
  address = testbed_machine.second.address
  local { directory = testbed_machine.second.directory }
}

resource "etcd_cluster" "second" {
  name                = "second"
  version             = var.etcd_version
  pki                 = etcd_pki.main.authority
  members             = { only = etcd_host.second }
  deletion_protection = false
}

output "second" { value = etcd_cluster.second.endpoints[0] }
`

func TestAccessFollowsItsRef(t *testing.T) {
	if !testbed.Soak() {
		t.Skip("part of the soak")
	}
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.ProviderHCL, f.ExtraHCL = `request_timeout = "20s"`, secondClusterHCL+mainRefHCL+accessHCL
	f.Apply()
	first, second := f.Cluster().Client(t), f.Cluster().At(f.OutputString("second")).Client(t)
	requireText(t, f.ApplyError("-replace=etcd_key.setting"), "create_before_destroy")
	f.requireAuthOn("first")

	t.Log("import")
	f.Run("state", "rm", "etcd_auth.main", "etcd_key.setting", "etcd_role.writer", "etcd_user.writer")
	f.Run("import", "etcd_role.writer", "writer")
	f.putKey("/setting", "by hand")
	base := f.ExtraHCL
	f.ExtraHCL += importsHCL(map[string]string{"etcd_auth.main": "auth", "etcd_key.setting": "ref:/setting", "etcd_user.writer": "writer"})
	plan := f.Plan()
	requireActions(t, plan, accessUpdates...)
	if len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], `The import changes the key "/setting"`) {
		t.Fatalf("only the key differs, and the warnings are %q", plan.Warnings)
	}
	f.Apply(plan.File)
	f.requireAuthOn("first")

	t.Log("a wholly unknown ref turns out to be another cluster's, where the key is taken")
	_, err := second.Put(t.Context(), "/setting", "theirs")
	f.succeed(err)
	f.ExtraHCL = strings.Replace(base, mainRefHCL, `resource "terraform_data" "choice" { input = "second" }
locals { ref = terraform_data.choice.output == "second" ? etcd_cluster.second.ref : etcd_cluster.main.ref }
`, 1)
	requireText(t, f.ApplyError(), "this resource did not create it", `"ref:/setting"`, "The old cluster keeps the auth setting")
	requireStored(t, second, "/setting", "theirs")
	if _, err := first.Get(t.Context(), "/setting", clientv3.WithCountOnly()); err == nil {
		t.Fatal("the writer should have left the first cluster")
	}
	_, err = second.Delete(t.Context(), "/setting")
	f.succeed(err)
	f.Apply()
	requireStored(t, second, "/setting", "first")

	t.Log("a cluster that is down deletes nothing, and its status is data")
	f.succeed(f.processOf("second").Signal(os.Kill))
	f.ExtraHCL += statusHCL
	refreshed := f.Apply("-refresh-only")
	requireText(t, refreshed.Output, "Cannot refresh what is stored in a cluster")
	requireText(t, f.Run("state", "list").Stdout, "etcd_auth.main", "etcd_key.setting", "etcd_role.writer", "etcd_user.writer")
	if status := f.clusterStatus(); status.Healthy || len(status.Problems) == 0 {
		t.Fatalf("the status is %+v", status)
	}

	t.Log("the cluster is destroyed first")
	state, err := os.ReadFile(f.stateFile())
	f.succeed(err)
	f.Run("state", "rm", "etcd_auth.main", "etcd_key.setting", "etcd_role.writer", "etcd_user.writer")
	f.Destroy("-target=etcd_cluster.second")
	f.WriteFile("terraform.tfstate", string(state))
	requireText(t, f.Destroy().Output, "Nothing is left to delete")
}
