package continuous

import (
	"fmt"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/daemon"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/kube"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/seaweed"
)

// The secrets are encrypted, so they come back only under their own keys. The backups are in SeaweedFS.
func TestANamespacesObjectsComeBackUnderARunningAPIServer(t *testing.T) {
	f := fixture.NewWithActions(t, "a")
	t.Parallel()
	kube.Require(t)
	f.UseHostsWithBackups()
	s := shipTo(f, seaweed.Start(t, "backups"), "backups")
	s.Apply()
	encryption := daemon.WriteFile(t, t.TempDir(), "encryption.yaml", `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{ resources: [secrets], providers: [{ aesgcm: { keys: [{ name: test, secret: MDEyMzQ1Njc4OWFiY2RlZg== }] } }] }]`)
	api := kube.Start(t, s.Machines.NewAddress(machines.Local), s.Cluster(), "--encryption-provider-config="+encryption)
	s.AwaitShipped(s.RequireKey("none", ""))
	const processOfMember = "systemctl show --value --property MainPID " + fixture.UsualUnit
	process := s.RequireExit(0, "a", processOfMember)

	api.Create(t, kube.ConfigMaps, "settings")
	api.Create(t, kube.Secrets, "password")
	before := s.RequireKey("none", "")
	api.DeleteAll(t, kube.ConfigMaps)
	api.DeleteAll(t, kube.Secrets)
	api.Create(t, kube.ConfigMaps, "newer")
	s.AwaitShipped(s.RequireKey("none", ""))

	invoke := func(preview bool) string {
		s.ExtraHCL = fmt.Sprintf("action \"etcd_restore_keys\" \"main\" {\nconfig {\ncluster = etcd_cluster.main.ref\n"+
			"prefixes = [%q, %q]\nfrom = %q\nto_revision = %d\npreview = %t\n}\n}",
			kube.ConfigMaps.EtcdPrefix(), kube.Secrets.EtcdPrefix(), s.from, before, preview)
		return s.Apply("-invoke=action.etcd_restore_keys.main").Output
	}
	fixture.RequireText(t, invoke(true), "2 keys missing", "/password", "1 created since", "nothing was written")
	api.AwaitNames(t, kube.Secrets)
	fixture.RequireText(t, invoke(false), "Brought back 2 keys")
	api.AwaitNames(t, kube.ConfigMaps, "newer", "settings")
	api.AwaitNames(t, kube.Secrets, "password")
	s.RequireExit(0, "a", processOfMember, process)
}
