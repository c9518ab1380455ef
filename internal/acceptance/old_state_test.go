package acceptance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

// keepState copies the state and the etcd_pki's arguments, and returns what puts both back.
func (f *fixture) keepState() (putBack func()) {
	f.t.Helper()
	file, arguments := filepath.Join(f.Dir, "terraform.tfstate"), f.PKIHCL
	saved, err := os.ReadFile(file)
	f.succeed(err)
	return func() {
		f.t.Helper()
		f.succeed(os.WriteFile(file, saved, 0o600))
		f.PKIHCL = arguments
	}
}

func TestAnOldStateDoesNotUndoARotation(t *testing.T) {
	t.Parallel()
	const older, revives, locksOut = "state is older than cluster", "has been retired", "would be locked out"
	names := sizeBySoak()
	f := newFixture(t, machines.Local, names...)
	f.ExtraHCL = "output \"authority\" {\nvalue = etcd_pki.main.authority\nsensitive = true\n}"
	f.Apply()
	old, backToFirst := f.Cluster(), f.keepState()
	f.PKIHCL = rotatedHCL
	f.Apply()
	backToRotated := f.keepState()

	t.Log("from before a rotation")
	backToFirst()
	requireText(t, f.PlanError(), older, locksOut)

	backToRotated()
	f.PKIHCL = rotatedHCL + retiredHCL
	f.Apply()
	current, pids, backToNewest := f.Cluster(), f.localPIDs(names...), f.keepState()

	t.Log("from before the retirement")
	backToRotated()
	requireText(t, f.PlanError(), older, revives)

	t.Log("from before both")
	backToFirst()
	requireText(t, f.ApplyError(), older, revives, locksOut, "allow_pki_change = true")
	f.PKIHCL = rotatedHCL
	requireText(t, f.PlanError(), older, revives, locksOut)
	f.PKIHCL, f.ClusterHCL = "", `extra_sans = ["etcd.test"]`
	requireText(t, f.ApplyError("-refresh=false"), "Cannot update", older)
	f.requireLocalPIDs(pids, names...)
	requireShutOut(t, old, current)

	t.Log("the ways out")
	backToNewest()
	f.ClusterHCL = ""
	f.RequireEmptyPlan()
	if testbed.Soak() {
		newest := f.Run("output", "-json", "authority").Stdout
		backToRotated()
		f.PKIHCL = rotatedHCL + retiredHCL
		f.Apply()

		backToFirst()
		f.PKIHCL = rotatedHCL + retiredHCL
		f.WriteFile("authority.json", newest)
		f.Run("state", "rm", "etcd_pki.main")
		f.Run("import", "etcd_pki.main", "authority=authority.json")
		f.Apply()
		f.requireLocalPIDs(pids, names...)

		backToFirst()
		f.ClusterHCL = "allow_pki_change = true"
		f.Apply()
		requireIssuer(t, old, "etcd CA 1")
		f.ClusterHCL = ""
		f.Apply()
		f.RequireEmptyPlan()
	}
}

func TestAnOwnCAIsImportedAfterARotation(t *testing.T) {
	onlyInSoak(t)
	t.Parallel()
	f := newFixture(t, machines.Local, "a")
	f.Apply()
	generated, backToFirst := f.Cluster(), f.keepState()
	ca := newCompanyCA(t, "company root", nil)
	f.WriteFile("ca.pem", ca.certPEM())
	f.WriteFile("ca-key.pem", keyPEMOf(t, ca))
	f.PKIHCL = ca.arguments(t)
	f.Apply()

	f.Run("state", "rm", "etcd_pki.main", clusterAddress)
	f.Run("import", clusterAddress, f.localID("a"))
	requireText(t, f.Run("import", "etcd_pki.main", f.localID("a")+",ca_cert_pem=ca.pem,ca_key_pem=ca-key.pem").Output, "trust another CA too")
	f.Apply()
	requireShutOut(t, generated, f.Cluster())
	f.RequireEmptyPlan()

	backToFirst()
	requireText(t, f.PlanError(), "state is older than cluster")
	f.Destroy("-refresh=false")
}
