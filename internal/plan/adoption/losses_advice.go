package adoption

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// advice gives whole arguments, with what they hold already, so that they can be pasted over the present ones.
func (l *losses) advice() string {
	var lines, paragraphs []string
	if len(l.flags) > 0 {
		flags := cluster.Flags{}
		maps.Copy(flags, l.settings.Flags)
		maps.Copy(flags, l.flags)
		lines = append(lines, "flags = {")
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			lines = append(lines, "  "+name+" = "+hclString(flags[name]))
		}
		lines = append(lines, "}")
	}
	lines = slices.Concat(lines, hclList("extra_sans", l.settings.ExtraSANs, l.names),
		hclList("extra_client_listeners", l.settings.ClientListeners, l.clients),
		hclList("extra_metrics_listeners", l.settings.MetricsListeners, l.metrics),
	)
	if l.passwordClients {
		lines = append(lines, `client_auth = "password"`)
	}
	if l.backup {
		lines = append(lines, "backup {", `  destination = "/var/backups/etcd-member" # better: `+cloud.ExampleBucket,
			"}")
	}
	if l.defragment {
		lines = append(lines, "defragment {}")
	}
	for _, part := range []struct {
		heading string
		lines   []string
	}{
		{"To keep things as they are, put this in the etcd_cluster:", lines},
		{"Put this in the etcd_host:", l.hostLines},
		{"Put this in the etcd_pki:", l.pkiLines},
		{"To accept what cannot be kept, put this in the adopt block:", hclList("drop", l.adopt.Drop, l.drops)},
	} {
		if len(part.lines) > 0 {
			paragraphs = append(paragraphs, part.heading+"\n\n  "+strings.Join(part.lines, "\n  "))
		}
	}
	return strings.Join(append(paragraphs,
		"To do without a flag, listener, name or timer, list it in drop in the adopt block."), "\n\n")
}

// hclList is empty unless something is added.
func hclList(argument string, present, added []string) []string {
	if len(added) == 0 {
		return nil
	}
	return []string{argument + " = [" + strings.Join(lists.Map(lists.Union(present, added), hclString), ", ") + "]"}
}

// hclString quotes text so that Terraform reads no template in it.
func hclString(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(text))
}
