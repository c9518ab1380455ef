package host

import (
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

func TestWhatAStartUndoes(t *testing.T) {
	const written = "[Service]\nExecStart=\"/bin/etcd\" \\\n  \"--name=a\" \\\n  \"--quota-backend-bytes=1\"\nRestartSec=3\n"
	const commandLine = "/bin/etcd --name=a --quota-backend-bytes=1"
	started := record.StartedProcess{Argv: strings.Fields(commandLine), DefinitionSHA256: digest(written)}
	for name, c := range map[string]struct {
		edit func(*serviceState)
		want []string
	}{
		"nothing":   {func(*serviceState) {}, nil},
		"a comment": {func(s *serviceState) { s.definition += "# looked at by the on-call\n" }, nil},
		"a flag, in the unit and in the process": {func(s *serviceState) {
			s.definition = strings.Replace(written, "bytes=1", "bytes=8", 1)
			s.commandLine = strings.Replace(commandLine, "bytes=1", "bytes=8", 1)
		}, []string{"drops --quota-backend-bytes=8", "puts back --quota-backend-bytes=1"}},
		"a flag with its value apart": {
			func(s *serviceState) { s.commandLine += " --log-level debug" }, []string{"drops --log-level debug"},
		},
		"a drop-in": {
			func(s *serviceState) { s.overrides = "fix.conf with Environment=\"ETCD_QUOTA_BACKEND_BYTES=8\"\n" },
			[]string{"sets aside the drop-in fix.conf with Environment=ETCD_QUOTA_BACKEND_BYTES=8"},
		},
		"secrets": {func(s *serviceState) {
			s.definition += "Environment=AWS_SECRET_ACCESS_KEY=hunter2\nEnvironment=PROXY=http://me:hunter2@proxy\n"
		}, []string{"drops Environment=AWS_SECRET_ACCESS_KEY=(hidden)", "drops Environment=PROXY=http://(hidden)proxy"}},
		"disabled": {func(s *serviceState) { s.enabled = false }, []string{"enables the service again"}},
	} {
		state := serviceState{running: true, enabled: true, commandLine: commandLine, definition: written}
		c.edit(&state)
		if got := state.undoing(started, written); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
