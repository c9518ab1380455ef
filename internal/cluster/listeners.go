package cluster

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// The flags that hold listeners.
// In a member's configuration they hold only the extra ones, since users cannot set them as flags.
const (
	ClientListenersFlag  = "listen-client-urls"
	MetricsListenersFlag = "listen-metrics-urls"
)

// Listener is a URL on which etcd listens.
type Listener struct {
	TLS bool
	At  netip.AddrPort
}

// ParseListener reads a URL as etcd takes it: with an IP address or localhost, and a port.
func ParseListener(text string) (Listener, error) {
	parsed, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(text), "/"))
	if err == nil && slices.Contains([]string{"http", "https"}, parsed.Scheme) && parsed.Path == "" {
		socket := strings.Replace(parsed.Host, "localhost:", "127.0.0.1:", 1)
		if strings.HasPrefix(socket, ":") {
			socket = "0.0.0.0" + socket
		}
		if at, err := netip.ParseAddrPort(socket); err == nil && at.Port() != 0 {
			return Listener{TLS: parsed.Scheme == "https", At: at}, nil
		}
	}
	return Listener{}, fmt.Errorf(
		"%q is not a URL to listen on: give a scheme, an IP address and a port, such as https://127.0.0.1:2379", text)
}

// ParseClientListener also refuses one that would give the network access to the data without a certificate.
func ParseClientListener(text string) (Listener, error) {
	l, err := ParseListener(text)
	if err == nil && !l.TLS && !l.At.Addr().IsLoopback() {
		return Listener{}, fmt.Errorf(
			"%q would let the network read and write without a certificate: "+
				"http is allowed only on a loopback address", text)
	}
	return l, err
}

func (l Listener) String() string {
	if l.TLS {
		return "https://" + l.At.String()
	}
	return "http://" + l.At.String()
}

// Covers reports whether l takes every connection that other would. Go listens in both families on either wildcard.
func (l Listener) Covers(other Listener) bool {
	takesItsAddress := l.At.Addr() == other.At.Addr() || l.At.Addr().IsUnspecified()
	return l.TLS == other.TLS && l.At.Port() == other.At.Port() && takesItsAddress
}

// MergeListeners leaves out the URLs that another covers, which could not be bound beside it,
// and those that cannot be read.
func MergeListeners(urls ...string) []Listener {
	var merged []Listener
	for _, text := range urls {
		if l, err := ParseListener(text); err == nil && !slices.ContainsFunc(merged, func(earlier Listener) bool {
			return earlier.Covers(l)
		}) {
			merged = append(slices.DeleteFunc(merged, l.Covers), l)
		}
	}
	return merged
}

// Listeners gives all that a member listens on for clients, and for metrics.
func (c ProcessConfig) Listeners() (clients, metrics []Listener) {
	own := func(scheme string, port int, flag string) []Listener {
		return MergeListeners(append([]string{scheme + "://" + hostPort(c.Host().ListensAt(port).String(), port)},
			strings.Split(c.Flags[flag], ",")...)...)
	}
	return own("https", c.ClientPort, ClientListenersFlag), own("http", c.MetricsPort, MetricsListenersFlag)
}

// PeerListener is where a member listens for the others.
func (c ProcessConfig) PeerListener() Listener {
	return Listener{TLS: true, At: netip.AddrPortFrom(c.Host().ListensAt(c.PeerPort), uint16(c.PeerPort))}
}

// ProcessFlags are the user's flags with the extra listeners, so that both are rolled out, undone and revived alike.
func (s Settings) ProcessFlags() Flags {
	_, hasMode := s.Flags[CompactionModeFlag]
	lacksRetention := hasMode && s.Flags[RetentionFlag] == ""
	if len(s.ClientListeners)+len(s.MetricsListeners) == 0 && !lacksRetention {
		return s.Flags
	}
	flags := Flags{}
	maps.Copy(flags, s.Flags)
	// As part of a member's configuration, this default also reaches members that already run with a mode alone,
	// and so never compact.
	if lacksRetention && s.Flags[CompactionModeFlag] != "revision" {
		flags[RetentionFlag] = DefaultRetention
	}
	for flag, urls := range map[string][]string{ClientListenersFlag: s.ClientListeners,
		MetricsListenersFlag: s.MetricsListeners} {
		if len(urls) > 0 {
			flags[flag] = strings.Join(urls, ",")
		}
	}
	return flags
}
