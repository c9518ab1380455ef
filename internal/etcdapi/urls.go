package etcdapi

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
)

// bestOf picks the URL by which others are most likely to reach a member that has several.
// etcd sorts them, which puts http before https, and 127.0.0.1 before a name.
func bestOf(urls []string) string {
	if len(urls) == 0 {
		return ""
	}
	secure := func(text string) bool { return strings.HasPrefix(text, "https://") }
	return slices.MinFunc(urls, func(a, b string) int {
		return cmp.Or(lists.TrueFirst(secure(a), secure(b)), lists.TrueFirst(namesOneMachine(a), namesOneMachine(b)))
	})
}

// namesOneMachine is false for a URL that leads every machine to itself.
func namesOneMachine(text string) bool {
	parsed, err := url.Parse(canonical(text))
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Hostname() != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified()
}

// canonical spells a URL's address as an etcd_host does, so that the two can be compared as text.
// etcd keeps whatever it was given, such as capitals, a final dot or a long form of IPv6.
func canonical(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return text
	}
	address, err := cluster.ParseAddress(parsed.Hostname())
	if err != nil || parsed.Port() == "" {
		return text
	}
	return parsed.Scheme + "://" + net.JoinHostPort(address, parsed.Port())
}
