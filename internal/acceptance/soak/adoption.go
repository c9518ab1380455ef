package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/foreign"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/history"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// adoptedVersion is the one that foreign.Etcdadm runs.
const adoptedVersion = mirror.V35

var adoptedNames = []string{"a", "b", "c"}

// adoptionSite begins with a cluster that is set up as etcdadm does it, and that already has its clients.
type adoptionSite struct {
	*machineSite
	// oldHosts are not Terraform's, and end with the first round.
	oldHosts []*testbed.Host
	adopted  atomic.Bool
}

func newAdoptionInPlace(l *life) site {
	s := &adoptionSite{machineSite: newMachineSite(l)}
	s.SetImage("v0", adoptedNames...)
	s.BootMachines()
	return s.startOldCluster(s.HostOf)
}

func newAdoptionOntoNewHosts(l *life) site {
	s := &adoptionSite{machineSite: newMachineSite(l), oldHosts: testbed.NewHosts(l.t, len(adoptedNames))}
	return s.startOldCluster(func(name string) *testbed.Host { return s.oldHosts[slices.Index(adoptedNames, name)] })
}

func (s *adoptionSite) startOldCluster(hostOf func(name string) *testbed.Host) site {
	tool, hosts := foreign.Etcdadm, map[string]*testbed.Host{}
	tool.DataDir = fixture.UsualFolder
	for _, name := range adoptedNames {
		hosts[name] = hostOf(name)
	}
	old := tool.Start(s.T, hosts)
	s.pkiHCL = s.OwnCAHCL("ca", old.CA)
	s.clusterHCL += fmt.Sprintf("adopt {\nendpoints = [\"%s\"]\nretire = true\n}\n", strings.Join(old.Client.Endpoints, `", "`))
	s.clusterHCL += `extra_sans = ["old-a", "old-b", "old-c"]` + "\n" + `extra_client_listeners = ["https://127.0.0.1:2379"]` + "\n"
	s.flagsHCL = `auto-compaction-retention = "0"` + "\n"

	l, client := s.life, old.Client.Client(s.T)
	defer func() { _ = client.Close() }()
	l.retry(func(ctx context.Context) error {
		list, err := client.MemberList(ctx)
		if err == nil {
			l.eras = []history.Era{{ClusterID: list.Header.ClusterId}}
		}
		return err
	})
	l.site = s // the clients ask it for their addresses
	l.awaitClients(old.Client)
	return s
}

func (s *adoptionSite) hosts() []*testbed.Host {
	if s.adopted.Load() {
		return s.machineSite.hosts()
	}
	return slices.Concat(s.oldHosts, s.machineSite.hosts())
}

func (s *adoptionSite) endRound(c soakConfig) {
	s.adopted.Store(true)
	for _, h := range s.oldHosts {
		h.Terminate(s.T)
	}
	s.machineSite.endRound(c)
}
