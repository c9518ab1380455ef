package heal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func TestOnlyAMemberThatShouldRunIsRevived(t *testing.T) {
	marker := func(change func(*cluster.Marker)) string {
		m := cluster.Marker{HostID: "own", Roster: cluster.Roster{UID: "u", Phase: cluster.Running, Entries: make([]cluster.Entry, 2)}}
		m.Roster.Entries[0].Host, m.Roster.Entries[1].Host = cluster.Host{ID: "own"}, cluster.Host{ID: "other", Maintenance: true}
		change(&m)
		stored, _ := record.Marker.Encode(m)
		return string(stored)
	}
	// Each case replaces one file of a sound volume, or removes it.
	for name, c := range map[string]struct{ file, content, dormant, misplaced string }{
		"sound":           {},
		"newer marker":    {file: "marker.json", content: `{"format": 99}`},
		"retired":         {file: "marker.json", content: marker(func(m *cluster.Marker) { m.Retired = true }), dormant: "left its cluster"},
		"destroyed":       {file: "marker.json", content: marker(func(m *cluster.Marker) { m.Roster.Phase = cluster.Destroyed }), dormant: "left its cluster"},
		"maintenance":     {file: "marker.json", content: marker(func(m *cluster.Marker) { m.HostID = "other" }), dormant: "maintenance"},
		"no marker":       {file: "marker.json", dormant: "marker cannot be read"},
		"disabled":        {file: "units/MEMBER.service.on", dormant: "on purpose"},
		"no data":         {file: "data/member/wal/0.wal", dormant: "no data"},
		"no program":      {file: "etcd", dormant: "is missing"},
		"no launch":       {file: "launch.json", dormant: "no record of a launch"},
		"never used":      {file: "units/origin", dormant: "none has run"},
		"another folder":  {file: "units/origin", content: "1 /srv/other\n", misplaced: "data_dir is /srv/other"},
		"another address": {file: "launch.json", content: `{"launch": {"address": "192.0.2.1"}, "argv": ["DIR/etcd"]}`, misplaced: "address is 192.0.2.1"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			files := map[string]string{
				"marker.json": marker(func(*cluster.Marker) {}), "launch.json": `{"launch": {"address": "127.0.0.1"}, "argv": ["DIR/etcd"]}`,
				"units/origin": "1 DIR\n", "units/MEMBER.service.on": "\n", "data/member/wal/0.wal": "log", "etcd": "program",
			}
			if files[c.file] = c.content; c.content == "" {
				delete(files, c.file)
			}
			fill := strings.NewReplacer("DIR", dir, "MEMBER", scripts.MemberUnit(dir)).Replace
			for file, content := range files {
				path := filepath.Join(dir, fill(file))
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(fill(content)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			says := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
			if got, err := examine(t.Context(), dir, "localhost"); err != nil || !says(got.dormant, c.dormant) || !says(got.misplaced, c.misplaced) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}
