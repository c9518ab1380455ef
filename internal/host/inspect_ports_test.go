package host

import (
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func TestBusyPorts(t *testing.T) {
	const (
		loopback   = "0: 0100007F:094B 00000000:0000 0A 0\n"
		anyIPv4    = "0: 00000000:094C 00000000:0000 0A 0\n"
		anyIPv6    = "0: 00000000000000000000000000000000:094B 0:0000 0A 0\n"
		oneIPv6    = "0: 000000FD000000000000000001000000:094C 0:0000 0A 0\n"
		mapped     = "0: 0000000000000000FFFF00000100000A:094B 0:0000 0A 0\n"
		connection = "0: 0100000A:094B 0200000A:8000 01 0\n"
	)
	for _, c := range []struct {
		address, table string
		want           []int
	}{
		{"127.0.0.1", loopback, []int{2379}},
		{"10.0.0.1", loopback + connection + oneIPv6 + "garbage\n0: zz:zz 0 0A\n", nil},
		{"10.0.0.1", anyIPv4 + anyIPv6, []int{2379, 2380}},
		{"10.0.0.1", mapped, []int{2379}},
		{"fd00::1", anyIPv4, nil},
		{"fd00::1", oneIPv6, []int{2380}},
		{"10.0.0.1", "State Recv-Q Send-Q Local Peer\nLISTEN 0 9 *:2379 *:*\nLISTEN 0 9 127.0.0.53%lo:2380 0.0.0.0:*\n", []int{2379}},
		{"fd00::1", "LISTEN 0 9 [fd00::1]:2379 [::]:*\nLISTEN 0 9 :::2380 :::*\nLISTEN 0 9 nonsense *\n", []int{2379, 2380}},
		{"a.example", loopback + oneIPv6, []int{2379, 2380}},
	} {
		h := cluster.Host{Address: c.address, ClientPort: 2379, PeerPort: 2380}
		if got := busyPorts(h, sections{"listeners": c.table}); !slices.Equal(got, c.want) {
			t.Errorf("at %s, got %v and want %v from:\n%s", c.address, got, c.want, c.table)
		}
	}
}
