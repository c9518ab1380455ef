package backups

import (
	"encoding/json"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

// backupsOnHosts reads the manifests in a folder of which each machine has its own.
func backupsOnHosts(f *fixture.Fixture, folder string) []snapshot.Manifest {
	f.T.Helper()
	var all []snapshot.Manifest
	for _, m := range f.Machines.Live() {
		for stream := json.NewDecoder(strings.NewReader(m.Host.Run(f.T, `cat "$1"/*.manifest.json 2>/dev/null || true`, folder))); stream.More(); {
			var manifest snapshot.Manifest
			if err := stream.Decode(&manifest); err != nil {
				f.T.Fatal(err)
			}
			all = append(all, manifest)
		}
	}
	return all
}
