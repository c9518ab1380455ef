package clients

import (
	"regexp"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/kube"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// lostToANewLeader matches the writes that etcd drops when leadership moves, which no order of steps can save.
var lostToANewLeader = regexp.MustCompile("request timed out|raft proposal dropped|leader changed|no leader")

// controller is a workload, and the cluster that is to hold its objects.
type controller struct {
	*kube.Workload
	kind kube.Kind
	etcd func() traffic.Cluster
}

func startController(s site, api *kube.Server, kind kube.Kind, port string) controller {
	s.T.Helper()
	etcd := func() traffic.Cluster { return s.Cluster().At("https://" + s.name + ":" + port) }
	return controller{Workload: api.StartWorkload(s.T, kind), kind: kind, etcd: etcd}
}

// stored asks etcd, since the API server answers from its cache.
func (c controller) stored(t *testing.T) (names []string) {
	t.Helper()
	client := c.etcd().Client(t)
	testbed.Eventually(t, func() error {
		found, err := client.Get(t.Context(), c.kind.EtcdPrefix(), clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil {
			return err
		}
		for _, pair := range found.Kvs {
			names = append(names, strings.TrimPrefix(string(pair.Key), c.kind.EtcdPrefix()))
		}
		return client.Close()
	})
	return names
}

// requireHeld wants the objects both in etcd and known to the watcher.
func (c controller) requireHeld(t *testing.T, names []string) {
	t.Helper()
	if lost := lists.Without(names, c.stored(t)); len(lost) > 0 {
		t.Fatalf("etcd has lost %d of %d %s", len(lost), len(names), c.kind)
	}
	if missed := lists.Without(names, c.Known()); len(missed) > 0 {
		t.Fatalf("the watch has missed %d of %d %s", len(missed), len(names), c.kind)
	}
}

// requireUndisturbed returns the objects that have been acknowledged.
func (c controller) requireUndisturbed(t *testing.T) []string {
	t.Helper()
	report := c.CatchUp(t)
	t.Logf("%s: %d acknowledged, and the failures %q", c.kind, len(report.Acknowledged), report.Failures)
	c.requireHeld(t, report.Acknowledged)
	if report.Relists > 0 {
		t.Fatalf("the watch of %s had to begin again %d times", c.kind, report.Relists)
	}
	for _, failure := range report.Failures {
		if !lostToANewLeader.MatchString(failure) {
			t.Fatalf("a write was cut off: %s", failure)
		}
	}
	return report.Acknowledged
}

func TestKubernetesThroughAReplacement(t *testing.T) {
	t.Parallel()
	kube.Require(t)
	s := newSite(t, machines.Local)
	s.ClusterHCL += shortDelayHCL
	s.create()
	api := kube.Start(t, s.Machines.NewAddress(machines.Local), s.throughBalancer())
	objects := startController(s, api, kube.ConfigMaps, "2379")
	outcome := beginWrite(s, "b", "slow")
	s.replaceAll()
	objects.requireUndisturbed(t)
	if err := <-outcome; err != nil {
		t.Fatalf("a request that was under way was cut off: %v", err)
	}
}

// TestKubernetesThroughEveryChange follows the guide, with its second cluster for events and the default delay.
func TestKubernetesThroughEveryChange(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	kube.Require(t)
	s := newSite(t, machines.SSH)
	s.Version = mirror.V35
	s.ExtraHCL = strings.NewReplacer(guideName, s.name, `"`+mirror.V36+`"`, "var.etcd_version").
		Replace(guideBlock(t, "kubernetes", "terraform", `"etcd_cluster" "events"`))
	overrides := strings.TrimSpace(guideBlock(t, "kubernetes", "text", "--etcd-servers-overrides"))
	s.create()
	var api *kube.Server
	var objects, events controller
	startAPIServer := func() {
		address := s.Machines.NewAddress(machines.Local)
		api = kube.Start(t, address, s.throughBalancer(), strings.ReplaceAll(overrides, guideName, s.name))
		objects, events = startController(s, api, kube.ConfigMaps, "2379"), startController(s, api, kube.Events, "2479")
	}
	check := func(change string) (_, _ []string) {
		t.Log("after " + change)
		return objects.requireUndisturbed(t), events.requireUndisturbed(t)
	}
	startAPIServer()

	s.replaceAll()
	check("a replacement")
	if n := s.CountKeys(kube.Events.EtcdPrefix()); n > 0 {
		t.Errorf("the main cluster holds %d events", n)
	}

	s.Version = mirror.V36
	s.Apply()
	s.RequireAllRun(mirror.V36)
	check("an upgrade")

	s.PKIHCL = fixture.RotatedHCL
	s.Apply()
	earlierObjects, earlierEvents := check("a rotation")
	objects.Stop()
	events.Stop()
	api.Stop()
	startAPIServer()
	s.PKIHCL += fixture.RetiredHCL
	s.Apply()
	inSnapshot, _ := check("the old CA's retirement")
	objects.requireHeld(t, earlierObjects)
	events.requireHeld(t, earlierEvents)

	restore := s.snapshot()
	acknowledged := objects.CatchUp(t).Acknowledged
	tooLate := acknowledged[len(acknowledged)-1:]
	restore()
	objects.CatchUp(t)
	objects.requireHeld(t, append(earlierObjects, inSnapshot...))
	known := objects.Known()
	if ghosts := lists.Without(known, objects.stored(t)); len(ghosts) > 0 || len(lists.Common(known, tooLate)) > 0 {
		t.Errorf("the watcher still believes in objects that the restore took away: %q, or %q", ghosts, tooLate)
	}
	events.requireUndisturbed(t)
	s.RequireEmptyPlan()
}
