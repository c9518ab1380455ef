package clusters

import (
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
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// everySetting has no zero field, so that a new setting fails the test until an import knows it.
var everySetting = cluster.Settings{
	Version:             cluster.Version{Minor: 6, Patch: 18},
	Flags:               cluster.Flags{"snapshot-count": "5"},
	ExtraSANs:           []string{"*.a.test", "b.test"},
	StableEndpoint:      "[fd00::1]:443",
	StableEndpointDelay: 5 * time.Minute,
	Replacement:         cluster.DestroyBeforeCreate,
	CertificateValidity: 90 * time.Minute,
	TargetGroups:        []string{"arn:a", "arn:b"},
	PasswordClients:     true,
	HostUpdate:          &cluster.HostUpdate{ID: "2027-01", Command: "true", Reboot: true},
	Reboots:             &cluster.Reboots{Window: cluster.Window{From: time.Hour, Until: 3 * time.Hour}, AllowPause: true},
	AgentMetricsPort:    2382,
	RebootWait:          cluster.NoRebootWait,
	ClientListeners:     []string{"https://127.0.0.1:2379"}, MetricsListeners: []string{"http://127.0.0.1:2381"},
	Backup: &cluster.Backup{
		Destination: "s3://backups/main",
		Every:       10 * time.Second,
		Keep:        48,
		MaxAge:      time.Hour,
		Recipients:  []string{"age1"},
		Bucket:      cloud.Bucket{EncryptionKey: "key", Endpoint: "https://s3.test", Region: "region", PathStyle: true},
		MetricsDir:  "/metrics",
	},
	Defrag: &cluster.Defrag{Every: 48 * time.Hour, MinUnusedPercent: 10, MinUnusedMiB: 10},
}

func TestImportKeepsEverySetting(t *testing.T) {
	for field, value := range reflect.ValueOf(everySetting).Fields() {
		if value.IsZero() {
			t.Errorf("add %s to everySetting and to settingTable", field.Name)
		}
	}
	given := []cluster.Host{
		{
			ID:         "a",
			Address:    "a.test",
			MachineID:  "i-0a",
			ClientPort: 1,
			PeerPort:   2,
			DataDir:    "/a",
			Placement: cloud.Placement{
				Instance: cloud.InstanceRef{InCloud: true}, Volume: cloud.Volume{CloudID: "vol-0a", GiB: 8},
			},
		},
		{
			ID:         "b",
			ClientPort: 1,
			PeerPort:   2,
			DataDir:    "/b",
			Placement: cloud.Placement{
				Instance: cloud.InstanceRef{InCloud: true}, Group: cloud.GroupRef{ID: "arn:group", Version: 3},
			},
		},
	}
	roster := cluster.Roster{Entries: []cluster.Entry{
		{
			MemberSpec: cluster.MemberSpec{Name: "a", Host: given[0]},
		}, {MemberSpec: cluster.MemberSpec{Name: "b", Host: given[1]}},
		{
			MemberSpec: cluster.MemberSpec{Name: "b", Host: given[0]}, Leaving: true,
		}, {MemberSpec: cluster.MemberSpec{Name: "x"}, Owner: "member/x"},
	}}
	ctx, diags, state := t.Context(), &diag.Diagnostics{}, tfsdk.State{Schema: new(clusterResource).Schema(t.Context())}
	model, _ := tfkit.LoadArguments[clusterModel](ctx, nil, state, diags)
	model.setMembers(ctx, roster, diags)
	model.setSettings(ctx, everySetting, diags)
	model.PKI, model.ClusterID = handles.Authority{Material: types.StringValue("secret")}.Object(),
		types.StringValue("computed")
	diags.Append(state.Set(ctx, model)...)

	arguments, err := tfkit.EncodeArguments(ctx, state)
	if err != nil || strings.Contains(string(arguments), "secret") || strings.Contains(string(arguments), "computed") {
		t.Fatalf("the declaration is %s (%v)", arguments, err)
	}
	model, loaded := tfkit.LoadArguments[clusterModel](ctx,
		append([]byte(`{"of_a_later_release":1,`), arguments[1:]...), state, diags)
	if got := model.settings(ctx, cluster.Settings{}, diags); !loaded || !reflect.DeepEqual(got, everySetting) {
		t.Errorf("the settings came back as %+v", got)
	}
	if got := ops.HostsOf(hosts.OfMembers(ctx, model.Members, diags).Specs); !reflect.DeepEqual(got, given) {
		t.Errorf("the members came back as %+v", got)
	}
	var hostSchema resource.SchemaResponse
	hosts.NewResource(nil).Schema(ctx, resource.SchemaRequest{}, &hostSchema)
	for _, want := range given {
		declared, loaded := tfkit.LoadArguments[hosts.ResourceModel](ctx, hosts.DeclaredHost(arguments, want.ID),
			tfsdk.State{Schema: hostSchema.Schema}, diags)
		if !loaded || !reflect.DeepEqual(declared.Model, hosts.ModelOf(want)) {
			t.Errorf("the host %s came back as %+v", want.ID, declared)
		}
	}
	if diags.HasError() {
		t.Error(diags)
	}
}
