package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
)

func TestMayAcceptPasswords(t *testing.T) {
	const user = cluster.HostLoginPrefix + "a"
	ready := cluster.Auth{Enabled: true, HostUsers: []string{user}, Roots: []string{user}}
	for name, test := range map[string]struct {
		auth    cluster.Auth
		process *cluster.ProcessConfig
		want    bool
	}{
		"auth is enabled, and a host can log in": {auth: ready, want: true},
		"auth is disabled":                       {auth: cluster.Auth{Roots: ready.Roots}, process: &cluster.ProcessConfig{}},
		"the provider would be locked out":       {auth: cluster.Auth{Enabled: true, HostUsers: ready.HostUsers}},
		"restored data has never run":            {},
		"it runs so, and there is no quorum":     {process: &cluster.ProcessConfig{PasswordClients: true}, want: true},
	} {
		s := scenario.Parse(t, "have a b c")
		s.Observed.Auth, s.HostNamed("a").LoginUser, s.HostNamed("b").Process = test.auth, user, test.process
		v := safety.Examine(s.Wanted, s.Observed)
		if got := safety.MayAcceptPasswords(v, v.NodeAt(s.HostNamed("b").Host)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestCheckVersionGuardsPasswords(t *testing.T) {
	cases{
		{"the first release that guards every request", "want a b c version=3.6.9", allowed},
		{"the one before", "want a b c version=3.6.8", "unsupported|3.6.9 or later"},
	}.refusals(t, func(g given) *cluster.Refusal {
		if safety.CheckVersionGuardsPasswords(g.View) != nil {
			t.Error("clients with certificates need no such release")
		}
		g.Wanted.Settings.PasswordClients = true
		return safety.CheckVersionGuardsPasswords(g.View)
	})
}
