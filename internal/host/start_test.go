package host

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
)

func TestLaunchNeedsAWayToItsFolderAndProgram(t *testing.T) {
	t.Parallel()
	h := testbed.NewHost(t)
	connected := nodeOn(t, h).machine
	h.Run(t, `cd /srv; mkdir open a=b; mkdir -m 700 closed own; mkdir closed/bin closed/deep; ln -s closed/deep link
for dir in open a=b closed/bin; do cp /bin/true "$dir/etcd"; done; mkdir private; install -m 700 /bin/true private/etcd
groupadd --system etcd; install -d -m 750 -g etcd group`)
	check := func(dataDir, binaryDir, want string) {
		t.Helper()
		err := At(cluster.Host{Address: h.Address, DataDir: dataDir}, connected).CheckProcess(t.Context(), cluster.ProcessConfig{Address: h.Address, BinaryDir: binaryDir})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s with %s: got %v, want %q", dataDir, binaryDir, err, want)
		}
	}
	check("/srv/own", "/srv/open", "")
	check("/srv/group/member", "/srv/a=b", "")
	check("/srv/closed/new/member", "/srv/open", "data_dir /srv/closed/new/member: /srv/closed is closed")
	check("/srv/link", "/srv/open", "data_dir /srv/link: /srv/closed is closed")
	check("/srv/own", "/srv/closed/bin", "binary_dir: /srv/closed is closed")
	check("/srv/own", "/srv/private", "binary_dir: /srv/private/etcd is closed")
	h.Run(t, "useradd --system --gid etcd etcd; chown etcd /srv/closed")
	check("/srv/closed/new/member", "/srv/closed/bin", "")
}

func TestProgramPathIsNoVariable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir() + "/a=b"
	node := At(cluster.Host{DataDir: dir, LocalDirectory: dir}, machine.Local())
	output, err := node.run(t.Context(), `mkdir "$dir"; printf '#!/bin/sh\necho "$$ ${HOME-} $1"\n' >"$dir/etcd"; chmod +x "$dir/etcd"
export HOME=/inherited; bare "$dir/etcd" argument & wait; echo "$!"`, nil)
	if got := strings.Fields(output); err != nil || len(got) != 3 || got[0] != got[2] || got[1] != "argument" {
		t.Errorf("want the process ID, the argument and that ID again, got %q (%v)", output, err)
	}
}
