// Package plantext lets tests compare the steps of a plan with those in the provider's log.
package plantext

import (
	"regexp"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

var (
	newHosts = regexp.MustCompile(`[\w.-]+(, [\w.-]+)+ \(new hosts\)`)
	oneHost  = regexp.MustCompile(`([\w.-]+) \((new host|present host|[\w-]+(\.[\w-]+)+(:\d+)?|\[?[0-9a-f]*:[0-9a-f:]+(\]:\d+)?|localhost(:\d+)?)\)`)
	costs    = regexp.MustCompile(`(?m); (its clients|this|it then|all clients) .*?( \[.*\])?$`)
)

// Brief gives steps as the log names them: with quoted names in the place of addresses, and without their costs.
func Brief(steps string) string {
	steps = newHosts.ReplaceAllStringFunc(costs.ReplaceAllString(steps, "$2"), func(names string) string {
		return words.Quoted(strings.Split(strings.TrimSuffix(names, " (new hosts)"), ", "))
	})
	return oneHost.ReplaceAllString(steps, `"$1"`)
}
