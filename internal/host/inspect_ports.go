package host

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/machine"
)

func busyPorts(h cluster.Host, found sections) []int {
	listeners := parseListeners(found["listeners"])
	return slices.DeleteFunc(h.Ports(), func(port int) bool {
		own := h.ListensAt(port)
		if h.IsLocal() {
			return !bindFails(netip.AddrPortFrom(own, uint16(port)))
		}
		return !slices.ContainsFunc(listeners, func(l netip.AddrPort) bool {
			everywhere := l.Addr().IsUnspecified() && (l.Addr().Is6() || own.Is4())
			overlaps := l.Addr() == own || everywhere || own.IsUnspecified()
			return int(l.Port()) == port && overlaps
		})
	})
}

// parseListeners reads lines of ss, or of /proc/net/tcp, where addresses are little-endian 32-bit words.
func parseListeners(table string) []netip.AddrPort {
	var listeners []netip.AddrPort
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) >= 4 && fields[0] == "LISTEN" {
			if socket, ok := parseSocket(fields[3]); ok {
				listeners = append(listeners, socket)
			}
		}
		if len(fields) < 4 || fields[3] != "0A" {
			continue
		}
		addressHex, portHex, _ := strings.Cut(fields[1], ":")
		raw, _ := hex.DecodeString(addressHex)
		for word := range slices.Chunk(raw, 4) {
			slices.Reverse(word)
		}
		address, valid := netip.AddrFromSlice(raw)
		if port, err := strconv.ParseUint(portHex, 16, 16); valid && err == nil {
			listeners = append(listeners, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		}
	}
	return listeners
}

// parseSocket reads an address as ss prints it: 10.0.0.1:22, [::]:22, :::22, *:22 or 127.0.0.53%lo:53.
func parseSocket(text string) (netip.AddrPort, bool) {
	colon := strings.LastIndex(text, ":")
	name, _, _ := strings.Cut(text[:max(0, colon)], "%")
	address, err := netip.ParseAddr(strings.Replace(strings.Trim(name, "[]"), "*", "::", 1))
	port, portErr := strconv.ParseUint(text[colon+1:], 10, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), err == nil && portErr == nil
}

// connectWithBash passes when the machine has no bash, since nothing else on it can tell.
const connectWithBash = `command -v bash >/dev/null || exit 0
said=$(LC_ALL=C timeout 5 bash -c 'exec 3<>"/dev/tcp/$1/$2"' bash "$1" "$2" 2>&1) ||
fail "$(printf '%s\n' "${said:-no connection within 5s}" | head -n 1)"`

// Reaches fails if this machine is known to be unable to connect to an address.
func (n *Node) Reaches(ctx context.Context, address string) error {
	err := n.connect(ctx, address)
	// sshd and bash pass on only the text of the error. A transient one is about the way to this machine.
	isRefusal := err != nil && strings.Contains(strings.ToLower(err.Error()), "connection refused")
	if isRefusal && !errors.Is(err, cluster.ErrTransient) {
		return fmt.Errorf("%w: %w", cluster.ErrNothingListens, err)
	}
	return err
}

func (n *Node) connect(ctx context.Context, address string) error {
	conn, err := n.machine.Dial(ctx, address)
	if err == nil {
		_ = conn.Close()
		return nil
	}
	if errors.Is(err, machine.ErrForwardingDisabled) {
		name, port, _ := net.SplitHostPort(address)
		return n.do(ctx, connectWithBash, nil, name, port)
	}
	if own := n.do(ctx, ":", nil); own != nil {
		return own // the fault is on this side
	}
	return err
}
