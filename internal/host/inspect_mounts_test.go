package host

import "testing"

func TestMountsOnTheWayToTheData(t *testing.T) {
	const plain = "/srv/etcd\n/srv/etcd/data/member/wal\n"
	for name, c := range map[string]struct{ paths, mounted, holding, declared string }{
		"the root disk":             {plain + "/\n/boot\n", "/\n/srv/etcd2\n", "/", ""},
		"the innermost":             {plain + "/srv\n", "/srv/etcd/data\n/\n/srv\n", "/srv/etcd/data", ""},
		"a space":                   {"/my disk\n/my disk/data/member/wal\n/my disk\n", "/\n/my\\040disk\n", "/my disk", ""},
		"declared above":            {plain + "/srv\n", "/\n", "/", "/srv"},
		"declared below":            {plain + "/srv/etcd/data\n", "/\n/srv\n", "/srv", "/srv/etcd/data"},
		"declared beside":           {plain + "/srv/et\n/srv/etcd/snapshots\n", "/\n", "/", ""},
		"declared above a link":     {"/srv/etcd\n/fast/data/member/wal\n/srv\n", "/\n/fast\n", "/fast", "/srv"},
		"a machine that cannot say": {"", "", "", ""},
	} {
		if holding, declared := readMounts(sections{"real-paths": c.paths, "mounted": c.mounted}); holding != c.holding || declared != c.declared {
			t.Errorf("%s: got %q and %q, want %q and %q", name, holding, declared, c.holding, c.declared)
		}
	}
}
