package safety_test

import (
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// In skipsAMinor, b alone is two minor versions behind the wanted one.
const skipsAMinor = "want a b c version=3.7.5; but b stopped; b: ran=3.5.37; "

func TestCheckVersionChange(t *testing.T) {
	cases{
		{"the next minor version", "want a b c version=3.7.5", allowed},
		{"one member would skip a minor version", skipsAMinor, `unsupported|"b" runs 3.5.37`},
		{"without a quorum any data may be a member's", skipsAMinor + "but a,c stopped", `"b" runs 3.5.37`},
		{"a rebuild starts on that data", skipsAMinor + "want a b c restore=survivor", `"b" runs 3.5.37`},
		{"a snapshot replaces it", skipsAMinor + "want a b c restore=file.db", allowed},
		{"so does a founding", skipsAMinor + "cluster: founding", allowed},
		{"it has been removed", skipsAMinor + "b: unlisted", allowed},
		{"it has no data", skipsAMinor + "but a,c stopped; b: no-data", allowed},
		{"its data has gone back in time", skipsAMinor + "but a,c stopped; logs a=0xy b=0x/alone", allowed},
		{"its version is not on record", skipsAMinor + "b: no-process", allowed},
		{"an etcd_member changes no version",
			"have a b x:voter version=3.7.5; want x:voter; but b stopped; b: ran=3.5.37", allowed},
	}.refusals(t, ofCluster(safety.CheckVersionChange))
}

func TestCheckNobodyIsLeftBehind(t *testing.T) {
	cases{
		{"all are there", "want a b c version=3.7.5 cas=12", allowed},
		{"a member that is down would miss a minor version",
			"but c stopped; want a b c version=3.7.5", "quorum-at-risk"},
		{"so would one out of reach", "but c no-ssh; want a b c version=3.7.5", "unreachable|left behind"},
		{"it would miss a new CA", "but c no-ssh; want a b c cas=12", "unreachable|left behind"},
		{"it can do without a patch", "but c dead; want a b c version=3.6.19", allowed},
		{"nothing is known to change", "but c dead; b: no-process", allowed},
	}.refusals(t, func(g given) *cluster.Refusal {
		restart := restartOf(g.node)
		restart.Undo, restart.Config.Version, restart.Config.Trust = g.node.Process, g.Settings().Version,
			g.Wanted.Trust.CAs
		return safety.CheckNobodyIsLeftBehind(g.View, restart)
	})
}

func TestCheckDowngrade(t *testing.T) {
	cases{
		{"all are there", "", allowed},
		{"a stranger would keep it from ending", "but s stranger", "unsupported"},
		{"so would a member that is down", "but c dead", "quorum-at-risk"},
		{"so would one out of reach", "but c no-ssh", "unreachable"},
	}.refusals(t, func(g given) *cluster.Refusal { return safety.CheckDowngrade(g.View, step.EnableDowngrade{}) })
}

func TestCheckQuota(t *testing.T) {
	cases{
		{"all writes would stop", "cluster: full quota-mib=1024", "unsupported|no room for writes"},
		{"there is room below the lower quota", "cluster: size-mib=100 quota-mib=1024", allowed},
		{"a full cluster must be able to apply", "cluster: full", allowed},
		{"the size is not known", "cluster: quota-mib=1", allowed},
		{"an etcd_member sets no quota", asMember + "cluster: full recorded-quota=1048576", allowed},
	}.refusals(t, ofCluster(safety.CheckQuota))
}
