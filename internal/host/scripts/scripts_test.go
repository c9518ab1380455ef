package scripts

import (
	"strings"
	"testing"
)

func TestTheInspectionLooksForTheFileThatTheAgentLeaves(t *testing.T) {
	const folder = "/var/lib/etcd-member/2379"
	script := strings.ReplaceAll(Text("agent-inspect"), "$suffix", Suffix(folder))
	if file := AgentSoundFile(folder); !strings.Contains(script, `"`+file+`"`) {
		t.Errorf("the script does not name %s", file)
	}
}
