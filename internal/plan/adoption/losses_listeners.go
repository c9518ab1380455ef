package adoption

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
)

func (l *losses) compareListeners(n *view.Node, config cluster.ProcessConfig) {
	clients, metrics := config.Listeners()
	peers, own := []cluster.Listener{config.PeerListener()}, n.Host.ListensAt(n.Host.ClientPort)
	for _, text := range uncovered(n.Predecessor.Flags["listen-peer-urls"], peers) {
		// Peers use the listed URL alone.
		old, err := cluster.ParseListener(text)
		if err != nil || !old.At.Addr().IsUnspecified() && !old.At.Addr().IsLoopback() {
			l.loseForGood(text, "%q listens for peers on %s", n.Name, text)
		}
	}
	for _, text := range uncovered(n.Predecessor.Flags[cluster.ClientListenersFlag], clients) {
		old, err := cluster.ParseClientListener(text)
		clashes := slices.ContainsFunc(clients, func(ours cluster.Listener) bool {
			return !old.TLS && ours.At.Port() == old.At.Port() && ours.At.Addr().IsUnspecified()
		})
		switch {
		case err != nil || clashes:
			l.loseForGood(text, "the old members listen for clients on %s", text)
		case !l.lose(text, "the listener %s would be dropped", text):
		case old.TLS && old.At.Addr() == own:
			l.moveOrAdd(n, "client_port", old, &l.clients)
		default:
			l.clients = append(l.clients, onEveryHost(old))
		}
	}
	for _, text := range uncovered(n.Predecessor.Flags[cluster.MetricsListenersFlag], metrics) {
		switch old, err := cluster.ParseListener(text); {
		case err != nil:
			l.loseForGood(text, "the old members serve metrics on %s", text)
		case !l.lose(text, "the metrics listener %s would be dropped", text):
		case !old.TLS && old.At.Addr() == own:
			l.moveOrAdd(n, "metrics_port", old, &l.metrics)
		default:
			l.metrics = append(l.metrics, onEveryHost(old))
		}
	}
}

// moveOrAdd keeps a listener on the host's own address by the host's port, unless that port already keeps another.
func (l *losses) moveOrAdd(n *view.Node, attribute string, old cluster.Listener, extra *[]string) {
	flag, port := cluster.ClientListenersFlag, n.Host.ClientPort
	if attribute == "metrics_port" {
		flag, port = cluster.MetricsListenersFlag, n.Host.MetricsPort
	}
	own := cluster.Listener{TLS: old.TLS, At: netip.AddrPortFrom(old.At.Addr(), uint16(port))}.String()
	line := fmt.Sprintf("%s = %d # for %q", attribute, old.At.Port(), n.Name)
	taken := slices.ContainsFunc(l.hostLines, func(other string) bool {
		return strings.HasPrefix(other, attribute) && strings.HasSuffix(other, strconv.Quote(n.Name))
	})
	if taken || slices.Contains(strings.Split(n.Predecessor.Flags[flag], ","), own) {
		*extra = append(*extra, onEveryHost(old))
	} else {
		l.hostLines = append(l.hostLines, line)
	}
}

// uncovered gives those of a flag's URLs that no listener takes the place of.
func uncovered(urls string, ours []cluster.Listener) []string {
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(urls, " ", ""), ","), func(text string) bool {
		old, err := cluster.ParseListener(text)
		return text == "" || err == nil && slices.ContainsFunc(ours, func(l cluster.Listener) bool {
			return l.Covers(old)
		})
	})
}

// onEveryHost widens an address that only one machine has.
func onEveryHost(l cluster.Listener) string {
	if address := l.At.Addr(); !address.IsLoopback() && !address.IsUnspecified() {
		l.At = netip.AddrPortFrom(netip.IPv4Unspecified(), l.At.Port())
	}
	return l.String()
}
