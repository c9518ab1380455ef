package host

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

const fuzzedLaunch = `{"format":1,"launch":{"name":"a","version":"3.6.18","address":"10.0.0.1","client_port":2379,"peer_port":2380,` +
	`"flags":{"snapshot-count":"5"},"trust":["ab"]},"argv":["etcd","--name=a"],"definition_sha256":"00"}`

// replaying is a machine that answers an inspection with the given text, in which a line that starts with @ opens a section.
type replaying struct {
	machine.Machine
	output string
}

func (r replaying) Run(_ context.Context, command machine.Command) ([]byte, error) {
	return []byte(strings.ReplaceAll(r.output, "\n@", "\n"+command.Args[1]+" ")), nil
}

func FuzzInspection(f *testing.F) {
	marker, _ := record.Marker.Encode(cluster.Marker{HostID: "h", MemberID: 7, Roster: cluster.Roster{UID: "uid", Phase: cluster.Running}})
	f.Add("\n@folder\n/data\n\n@marker\n" + string(marker) + "\n@launch\n" + fuzzedLaunch +
		"\n@data\nwhole\n\n@size\n12\t/data/data\n\n@staged\n3.6.18\n\n@seeded\nabc\n@enabled\n\n@argv\netcd\x00--name=a\x00")
	f.Add("\n@listeners\nLISTEN 0 4096 *:2379 *:*\nLISTEN 0 1 127.0.0.53%lo:53 x\n 0: 0100000A:094C 00000000:0000 0A\n" +
		"\n@agent-units\n\n@agent-setup\n{\"format\":1,\"record\":{}}\n@agent-status\n{\"format\":1,\"record\":{\"failure\":\"denied\"}}")
	f.Add("\n@marker\n{\"format\":99}\n@cas\n-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n")
	h := cluster.Host{ID: "h", Address: "10.0.0.1", ClientPort: 2379, PeerPort: 2380, DataDir: "/data"}
	at := folder{host: h}
	f.Fuzz(func(t *testing.T, output string) {
		at.machine = replaying{output: output}
		found, err := (&Node{folder: at, service: unit{at}}).Inspect(t.Context(), nil)
		switch {
		case err != nil:
		case found.Running && !strings.Contains(output, "\n@argv"), found.Data != cluster.NoData && !strings.Contains(output, "\n@data"):
			t.Fatalf("one section passed for another: %+v", found)
		case found.Marker != nil && (found.Marker.Roster.UID == "" || !found.Marker.Roster.Exists()):
			t.Fatalf("accepted the marker %+v", found.Marker)
		case slices.ContainsFunc(found.BusyPorts, func(port int) bool { return !slices.Contains(h.Ports(), port) }):
			t.Fatalf("the busy ports are %v", found.BusyPorts)
		case found.Certificates != nil, found.Admin != nil:
			t.Fatalf("found certificates without a key: %+v", found)
		}
	})
}
