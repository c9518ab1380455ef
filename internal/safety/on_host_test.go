package safety_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

const (
	oldCluster, restoredCluster, formerCluster cluster.ID = 1, 2, 3
)

// hostView is that of "a", with the others silent. Each change is a word, or a word and a member.
func hostView(t *testing.T, changes string) (v cluster.HostView, request cluster.HostRestore) {
	roster := cluster.Roster{ClusterID: oldCluster, FormerIDs: []cluster.ID{formerCluster}}
	var members []cluster.Member
	replies := map[string]*cluster.Reply{}
	for _, name := range []string{"a", "b", "c", "x"} {
		entry := cluster.Entry{Voter: name != "x"}
		entry.Name, entry.Host = name, cluster.Host{Address: name + ".test", PeerPort: 2380}
		roster.Entries = append(roster.Entries, entry)
		members = append(members, cluster.Member{PeerURL: entry.Host.PeerURL(), Learner: !entry.Voter})
		replies[name] = &cluster.Reply{Entry: entry, Silence: "no answer"}
	}
	v = cluster.HostView{Log: &cluster.LogHead{ClusterID: oldCluster, Committed: 10, End: cluster.LogEnd{Term: 4, Index: 11}}}
	request.From = cluster.FromBackups
	for change := range strings.FieldsSeq(changes) {
		word, name, _ := strings.Cut(change, "=")
		switch r := replies[name]; word {
		case "survivor":
			request.From = cluster.FromSurvivor
		case "allow-older":
			request.AllowOlder = true
		case "stopped":
			request.Stopped = strings.Split(name, ",")
		case "no-log":
			v.Log = nil
		case "former-log":
			v.Log.ClusterID = formerCluster
		case "serves":
			r.Silence, r.Probe = "", cluster.Probe{ClusterID: oldCluster, Committed: 10, Members: members}
		case "runs":
			r.Silence, r.Probe = "", cluster.Probe{ClusterID: oldCluster, Unreadable: "no leader", Members: members}
		case "restored":
			r.ClusterID, r.Committed = restoredCluster, 1
		case "former":
			r.ClusterID = formerCluster
		case "behind":
			r.Committed--
		case "sole-voter":
			r.Members = []cluster.Member{members[0], members[3]}
		case "two-voters":
			r.Members = members[:2]
		case "stranger":
			r.Members = append(slices.Clone(members), cluster.Member{PeerURL: "https://z.test:2380"})
		default:
			t.Fatalf("unknown word %q", word)
		}
	}
	v.Marker.Roster, v.Own, v.Others = roster, *replies["a"], []cluster.Reply{*replies["b"], *replies["c"], *replies["x"]}
	return v, request
}

func requireRefusal(t *testing.T, got *cluster.Refusal, want string) {
	t.Helper()
	if (got == nil) != (want == "") || got != nil && !strings.Contains(got.Message, want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func TestCheckRestoreOnHost(t *testing.T) {
	for changes, want := range map[string]string{
		"stopped=b,c":                                   "",
		"stopped=b":                                     "",
		"stopped=b no-log":                              "",
		"stopped=b former-log":                          "",
		"stopped=x":                                     `"b", "c", which may still run`,
		"stopped=b,z":                                   `names "z"`,
		"stopped=b,c serves=b restored=b":               "restored already",
		"stopped=b,c serves=b":                          `Stop "b" first`,
		"stopped=b,c runs=x":                            `Stop "x" first`,
		"stopped=b,c runs=a":                            "",
		"stopped=b,c serves=a two-voters=a":             "others still run",
		"stopped=b,c serves=a sole-voter=a":             "",
		"survivor stopped=b,c,x":                        "",
		"survivor stopped=b,c":                          "ends at term 4, index 11",
		"survivor stopped=b,c,x serves=b":               "nothing to rebuild",
		"survivor stopped=b,c,x serves=a":               "nothing to rebuild",
		"survivor stopped=b,c,x no-log":                 "no data",
		"survivor stopped=b,c,x former-log":             "before an earlier restore",
		"survivor stopped=b,c,x former-log allow-older": "",
	} {
		t.Run(changes, func(t *testing.T) { requireRefusal(t, safety.CheckRestoreOnHost(hostView(t, changes)), want) })
	}
}

func TestClusterToRejoin(t *testing.T) {
	for changes, want := range map[string]string{
		"runs=b":                         "nothing to join",
		"serves=b":                       "",
		"serves=b no-log":                "",
		"serves=b serves=c":              "",
		"serves=b stranger=b":            "",
		"serves=b restored=b runs=c":     "",
		"serves=b restored=b serves=c":   "BOTH SIDES",
		"serves=b restored=b serves=a":   "BOTH SIDES",
		"serves=b restored=b stranger=b": "does not know",
		"serves=b behind=b":              "older data",
		"serves=b former=b":              "older data",
		"serves=b behind=b allow-older":  "",
		"serves=b former=b allow-older":  "",
	} {
		t.Run(changes, func(t *testing.T) {
			v, request := hostView(t, changes)
			target, refusal := safety.ClusterToRejoin(v, request.AllowOlder)
			if requireRefusal(t, refusal, want); refusal == nil && target.Name() != "b" {
				t.Errorf("it would join by way of %q", target.Name())
			}
		})
	}
}
