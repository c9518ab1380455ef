package settings

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
)

// restartByHand starts a local member again as an operator might, with further arguments.
func restartByHand(f *fixture.Fixture, name string, more ...string) {
	f.T.Helper()
	args := slices.DeleteFunc(f.ProcessOf(name).Args, func(arg string) bool { return arg == "" })
	f.RestartAs(name, append(args, more...))
}

type memberStatus struct{ Condition, Version string }

// refreshedStatus is what the provider reports of a member after a refresh.
func refreshedStatus(f *fixture.Fixture, name string) memberStatus {
	f.T.Helper()
	f.Apply("-refresh-only")
	var statuses map[string]memberStatus
	f.Output("member_status", &statuses)
	return statuses[name]
}
