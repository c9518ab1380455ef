package state

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
)

func TestAnOldStateDoesNotUndoARotation(t *testing.T) {
	t.Parallel()
	const older, revives, locksOut = "state is older than cluster", "has been retired", "would be locked out"
	names := fixture.SizeBySoak()
	f := fixture.New(t, machines.Local, names...)
	f.ExtraHCL = "output \"authority\" {\nvalue = etcd_pki.main.authority\nsensitive = true\n}"
	f.Apply()
	old, backToFirst := f.Cluster(), f.KeepState()
	f.PKIHCL = fixture.RotatedHCL
	f.Apply()
	backToRotated := f.KeepState()

	t.Log("from before a rotation")
	backToFirst()
	fixture.RequireText(t, f.PlanError(), older, locksOut)

	backToRotated()
	f.PKIHCL = fixture.RotatedHCL + fixture.RetiredHCL
	f.Apply()
	current, pids, backToNewest := f.Cluster(), f.LocalPIDs(names...), f.KeepState()

	t.Log("from before the retirement")
	backToRotated()
	fixture.RequireText(t, f.PlanError(), older, revives)

	t.Log("from before both")
	backToFirst()
	fixture.RequireText(t, f.ApplyError(), older, revives, locksOut, "allow_pki_change = true")
	f.PKIHCL = fixture.RotatedHCL
	fixture.RequireText(t, f.PlanError(), older, revives, locksOut)
	f.PKIHCL, f.ClusterHCL = "", `extra_sans = ["etcd.test"]`
	fixture.RequireText(t, f.ApplyError("-refresh=false"), "Cannot update", older)
	f.RequireLocalPIDs(pids, names...)
	fixture.RequireShutOut(t, old, current)

	t.Log("the ways out")
	backToNewest()
	f.ClusterHCL = ""
	f.RequireEmptyPlan()
	if testbed.Soak() {
		newest := f.Run("output", "-json", "authority").Stdout
		backToRotated()
		f.PKIHCL = fixture.RotatedHCL + fixture.RetiredHCL
		f.Apply()

		backToFirst()
		f.PKIHCL = fixture.RotatedHCL + fixture.RetiredHCL
		f.WriteFile("authority.json", newest)
		f.Run("state", "rm", "etcd_pki.main")
		f.Run("import", "etcd_pki.main", "authority=authority.json")
		f.Apply()
		f.RequireLocalPIDs(pids, names...)

		backToFirst()
		f.ClusterHCL = "allow_pki_change = true"
		f.Apply()
		fixture.RequireIssuer(t, old, "etcd CA 1")
		f.ClusterHCL = ""
		f.Apply()
		f.RequireEmptyPlan()
	}
}

func TestAnOwnCAIsImportedAfterARotation(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	f := fixture.New(t, machines.Local, "a")
	f.Apply()
	generated, backToFirst := f.Cluster(), f.KeepState()
	ca := fixture.NewCompanyCA(t, "company root", nil)
	f.WriteFile("ca.pem", ca.CertPEM())
	f.WriteFile("ca-key.pem", keyPEMOf(t, ca))
	f.PKIHCL = ca.Arguments(t)
	f.Apply()

	f.Run("state", "rm", "etcd_pki.main", fixture.ClusterAddress)
	f.Run("import", fixture.ClusterAddress, localID(f, "a"))
	fixture.RequireText(t, f.Run("import", "etcd_pki.main", localID(f, "a")+",ca_cert_pem=ca.pem,ca_key_pem=ca-key.pem").Output, "trust another CA too")
	f.Apply()
	fixture.RequireShutOut(t, generated, f.Cluster())
	f.RequireEmptyPlan()

	backToFirst()
	fixture.RequireText(t, f.PlanError(), "state is older than cluster")
	f.Destroy("-refresh=false")
}
