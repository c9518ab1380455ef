package adoption

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

// withAddressesOfOldMember records the addresses that a host has to be given for its member to stay where it is.
// It returns the node as it will be with them, so that the same loss is not reported again as a listener and a name.
func (l *losses) withAddressesOfOldMember(n *view.Node) *view.Node {
	advised, flags := *n, n.Predecessor.Flags
	advise := func(attribute, address string) {
		l.hostLines = append(l.hostLines, fmt.Sprintf("%s = %s # for %q", attribute, hclString(address), n.Name))
	}
	names := advertisedNames(flags["advertise-client-urls"])
	if len(names) > 0 && !slices.Contains(names, n.Host.NameForClients()) && l.lose(names[0],
		"%q would advertise %s to clients in the place of %s", n.Name, n.Host.NameForClients(), names[0]) {
		advised.Host.ForClients = names[0]
		advise("client_address", names[0])
	}
	// A member that listens for peers at one address and is known by another is behind NAT.
	peers, ours := cluster.MergeListeners(strings.Split(flags["listen-peer-urls"], ",")...), n.Host.ListensAt(n.Host.PeerPort)
	peers = slices.DeleteFunc(peers, func(old cluster.Listener) bool { return old.At.Addr().IsLoopback() })
	listensThere := slices.ContainsFunc(peers, func(old cluster.Listener) bool {
		return old.At.Addr() == ours || old.At.Addr().IsUnspecified()
	})
	if len(peers) > 0 && !listensThere && !ours.IsUnspecified() && l.lose(peers[0].String(),
		"%q would listen for peers on %s in the place of %s", n.Name, ours, peers[0].At.Addr()) {
		advised.Host.ToListenOn = peers[0].At.Addr().String()
		advise("listen_address", advised.Host.ToListenOn)
	}
	return &advised
}

// advertisedNames leaves out the addresses that lead every client to its own machine.
func advertisedNames(urls string) (names []string) {
	for text := range strings.SplitSeq(urls, ",") {
		parsed, err := url.Parse(strings.TrimSpace(text))
		if err != nil {
			continue
		}
		name, err := cluster.ParseAddress(parsed.Hostname())
		if ip, _ := netip.ParseAddr(name); err == nil && name != "localhost" && !ip.IsLoopback() {
			names = append(names, name)
		}
	}
	return names
}
