package provider

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
)

func TestImportIDsOfHosts(t *testing.T) {
	type parsed struct {
		user, address  string
		port           int
		folder, member string
	}
	for id, want := range map[string]parsed{
		"10.0.0.5":                          {"", "10.0.0.5", 0, ops.DefaultRoot, ""},
		"Node.Test/ , b":                    {"", "node.test", 0, ops.DefaultRoot, "b"},
		"admin@10.0.0.5:2222/srv/etcd/,b":   {"admin", "10.0.0.5", 2222, "/srv/etcd", "b"},
		"me@corp.test@node.test:/srv/a,b/c": {"me@corp.test", "node.test", 0, "/srv/a,b/c", ""},
		"fd00::5":                           {"", "fd00::5", 0, ops.DefaultRoot, ""},
		"[fd00::5]:22/srv/a@b":              {"", "fd00::5", 22, "/srv/a@b", ""},
		"local:/srv/etcd,a":                 {"", "localhost", 0, "/srv/etcd", "a"},
	} {
		h, member, err := parseHostID(id)
		if got := (parsed{h.SSH.User, h.Address, h.SSH.Port, h.DataDir, member}); err != nil || got != want {
			t.Errorf("%q gave %+v, %v; want %+v", id, got, err, want)
		}
	}
	for id, want := range map[string]string{
		"": "address is empty", "/srv/etcd": "address is empty", "@node.test": "user is empty", "local:": "it is empty", "node.test,": "not a usable name",
		"node.test:ssh": "not a port", "node.test:70000": "not a port", "https://10.0.0.5:2379": "is a URL", "10.0.0.5,10.0.0.6,10.0.0.7": "not an IP address",
	} {
		if _, _, err := parseHostID(id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", id, err, want)
		}
	}
}

func TestBadImportIDsOfAPKI(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, size := range map[string]int{"small": 1, "large": maxImportedFile + 1} {
		if err := os.WriteFile(name, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := &pkiResource{provider: &providerData{}}
	for id, want := range map[string]string{
		"node.test":                                "If the key is lost",
		"ca_cert_pem=small":                        "HOST,ca_cert_pem=FILE",
		"node.test,authority=small":                "HOST,ca_cert_pem=FILE",
		"node.test,ca.pem":                         "is not ARGUMENT=FILE",
		"node.test,cert_pem=small":                 "is not ARGUMENT=FILE",
		"authority=small,authority=small":          "repeats",
		"authority=absent":                         "no such file",
		"authority=large":                          "larger than",
		"authority=small":                          "not an authority",
		`{"material":"secret"}`:                    "name of a file",
		"a,ca_key_pem=-----BEGIN PRIVATE KEY-----": "name of a file",
	} {
		resp := resource.ImportStateResponse{State: blankState(t, r)}
		r.ImportState(t.Context(), resource.ImportStateRequest{ID: id}, &resp)
		if errs := resp.Diagnostics.Errors(); len(errs) != 1 || !strings.Contains(errs[0].Detail(), want) || strings.Contains(errs[0].Summary(), "secret") {
			t.Errorf("%q gave %v, want %q", id, errs, want)
		}
	}
}

func blankState(t *testing.T, r resource.Resource) tfsdk.State {
	t.Helper()
	var resp resource.SchemaResponse
	r.Schema(t.Context(), resource.SchemaRequest{}, &resp)
	return tfsdk.State{Schema: resp.Schema}
}

// everySetting has no zero field, so that a new setting fails the test until an import knows it.
var everySetting = cluster.Settings{
	Version: cluster.Version{Minor: 6, Patch: 18}, Flags: cluster.Flags{"snapshot-count": "5"}, ExtraSANs: []string{"*.a.test", "b.test"}, StableEndpoint: "[fd00::1]:443",
	Replacement: cluster.DestroyBeforeCreate, CertificateValidity: 90 * time.Minute, TargetGroups: []string{"arn:a", "arn:b"},
	ClientListeners: []string{"https://127.0.0.1:2379"}, MetricsListeners: []string{"http://127.0.0.1:2381"},
	Backup: &cluster.Backup{
		Destination: "s3://backups/main", Every: 10 * time.Second, Keep: defaultBackupsKept, MaxAge: time.Hour, Recipients: []string{"age1"},
		Bucket: cloud.Bucket{EncryptionKey: "key", Endpoint: "https://s3.test", Region: "region", PathStyle: true}, MetricsDir: "/metrics",
	},
	Defrag: &cluster.Defrag{Every: 48 * time.Hour, MinUnusedPercent: 10, MinUnusedMiB: 10},
}

func TestImportKeepsEverySetting(t *testing.T) {
	for field, value := range reflect.ValueOf(everySetting).Fields() {
		if value.IsZero() {
			t.Errorf("add %s to everySetting and to setSettings", field.Name)
		}
	}
	hosts := []cluster.Host{
		{ID: "a", Address: "a.test", MachineID: "i-0a", ClientPort: 1, PeerPort: 2, DataDir: "/a", Placement: cloud.Placement{Instance: cloud.InstanceRef{InCloud: true}, Volume: cloud.Volume{CloudID: "vol-0a", GiB: 8}}},
		{ID: "b", ClientPort: 1, PeerPort: 2, DataDir: "/b", Placement: cloud.Placement{Instance: cloud.InstanceRef{InCloud: true}, Group: cloud.GroupRef{ID: "arn:group", Version: 3}}},
	}
	roster := cluster.Roster{Entries: []cluster.Entry{
		{MemberSpec: cluster.MemberSpec{Name: "a", Host: hosts[0]}}, {MemberSpec: cluster.MemberSpec{Name: "b", Host: hosts[1]}},
		{MemberSpec: cluster.MemberSpec{Name: "b", Host: hosts[0]}, Leaving: true}, {MemberSpec: cluster.MemberSpec{Name: "x"}, Owner: "member/x"},
	}}
	ctx, diags, state := t.Context(), &diag.Diagnostics{}, blankState(t, &clusterResource{})
	model, _ := loadArguments[clusterModel](ctx, nil, state, diags)
	model.setMembers(ctx, roster, diags)
	model.setSettings(ctx, everySetting, diags)
	model.PKI, model.ClusterID = authorityModel{Material: types.StringValue("secret")}.object(), types.StringValue("computed")
	diags.Append(state.Set(ctx, model)...)

	arguments, err := encodeArguments(ctx, state)
	if err != nil || strings.Contains(string(arguments), "secret") || strings.Contains(string(arguments), "computed") {
		t.Fatalf("the declaration is %s (%v)", arguments, err)
	}
	model, loaded := loadArguments[clusterModel](ctx, append([]byte(`{"of_a_later_release":1,`), arguments[1:]...), state, diags)
	if got := model.settings(ctx, cluster.Settings{}, diags); !loaded || !reflect.DeepEqual(got, everySetting) {
		t.Errorf("the settings came back as %+v", got)
	}
	if got := hostsOf(seatingOf(ctx, model.Members, diags).seats); !reflect.DeepEqual(got, hosts) {
		t.Errorf("the members came back as %+v", got)
	}
	for _, want := range hosts {
		declared, loaded := loadArguments[hostResourceModel](ctx, declaredHost(arguments, want.ID), blankState(t, &hostResource{}), diags)
		if !loaded || !reflect.DeepEqual(declared.hostModel, hostModelOf(ctx, want)) {
			t.Errorf("the host %s came back as %+v", want.ID, declared)
		}
	}
	if diags.HasError() {
		t.Error(diags)
	}
}
