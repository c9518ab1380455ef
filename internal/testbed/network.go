package testbed

import (
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

// The test process's own addresses, as hosts see them.
const (
	Gateway     = "10.213.0.1"
	GatewayIPv6 = "fd00:213::1"
)

// A slot is a place on the bridge: a name, two addresses and a hardware address. A host
// that takes over a slot therefore matches what its peers' neighbour tables remember.
type slot int

const firstSlot, lastSlot slot = 11, 1500

var slotsTaken atomic.Int32

func nextSlot() (slot, error) {
	s := firstSlot + slot(slotsTaken.Add(1)) - 1
	if s > lastSlot {
		return 0, fmt.Errorf("one run has addresses for %d hosts: split it, or lower -count", lastSlot-firstSlot+1)
	}
	return s, nil
}

func slotOf(address string) (slot, error) {
	if parsed, err := netip.ParseAddr(address); err == nil && parsed.Is4() {
		octets := parsed.As4()
		if s := slot(octets[2])<<8 | slot(octets[3]); (s >= firstSlot && s <= lastSlot || s >= firstBlock) && s.ipv4() == address {
			return s, nil
		}
	}
	return 0, fmt.Errorf("%q is not a test host's address: take one from NewAddress or from a terminated host", address)
}

func (s slot) ipv4() string     { return fmt.Sprintf("10.213.%d.%d", s>>8, s&0xff) }
func (s slot) ipv6() string     { return fmt.Sprintf("fd00:213::%x", int(s)) }
func (s slot) hardware() string { return fmt.Sprintf("02:00:00:d5:%02x:%02x", int(s>>8), int(s&0xff)) }
func (s slot) hostname() string { return fmt.Sprintf("host-%d", s) }
func (s slot) dnsName() string  { return s.hostname() + ".testbed.test" }

// hostNames lists every slot in advance, because resolvers cache /etc/hosts.
func hostNames() string {
	var lines strings.Builder
	for s := firstSlot; s <= lastSlot; s++ {
		fmt.Fprintln(&lines, s.ipv4(), s.dnsName(), s.hostname())
	}
	return lines.String()
}

// NewAddress reserves an IPv4 address for HostOptions.Address. Until a host takes it, nothing answers there.
func NewAddress(t testing.TB) string {
	t.Helper()
	s, err := nextSlot()
	must(t, err)
	return s.ipv4()
}

// Blocks lie above the slots that have names.
const firstBlock, blockSize, blockCount = 2048, 1024, 61

var blocksInUse [blockCount]atomic.Bool

// NewBlock reserves a /22 until the test ends. Its addresses serve as HostOptions.Address, and their DNS names do not resolve.
// A whole soak needs more blocks than there are, so a later test gets the block again. Create it before its hosts.
func NewBlock(t testing.TB) netip.Prefix {
	t.Helper()
	for n := range slot(blockCount) {
		if blocksInUse[n].CompareAndSwap(false, true) {
			t.Cleanup(func() { blocksInUse[n].Store(false) })
			return netip.MustParsePrefix((firstBlock + n*blockSize).ipv4() + "/22")
		}
	}
	t.Fatalf("all %d blocks of addresses are in use at once: lower -parallel", blockCount)
	return netip.Prefix{}
}

// AddAddress gives the test process a further address that hosts can reach, with a name that resolves everywhere.
func AddAddress() (address, dnsName string, err error) {
	s, err := nextSlot()
	if err != nil {
		return "", "", err
	}
	_, err = run("", "ip", "address", "add", s.ipv4()+"/32", "dev", "testbed")
	return s.ipv4(), s.dnsName(), err
}

func createBridge() error {
	_, err := run(fmt.Sprintf(`link set lo up
link add testbed address 02:00:00:d5:00:01 type bridge mcast_snooping 0
address add %s/16 dev testbed
address add %s/64 dev testbed nodad
link set testbed up
`, Gateway, GatewayIPv6), "ip", "-batch", "-")
	return err
}

func (h *Host) createNetwork() error {
	_, err := run(fmt.Sprintf(`netns add %[1]s
link add %[1]s master testbed type veth peer name eth0 address %[2]s netns %[1]s
`, h.id, h.slot.hardware()), "ip", "-batch", "-")
	if err != nil {
		return err
	}
	_, err = run(fmt.Sprintf(`link set lo up
address add %s/16 dev eth0
address add %s/64 dev eth0 nodad
link set eth0 up
`, h.Address, h.IPv6), "ip", "-netns", h.id, "-batch", "-")
	return err
}

func (h *Host) setCable(state string) error {
	_, err := run("", "ip", "link", "set", h.id, state)
	return err
}

// BlockPort silently drops what other machines, the test included, send to a TCP port of the host.
func (h *Host) BlockPort(t testing.TB, port int) {
	t.Helper()
	must(t, h.firewall(dropIncoming(fmt.Sprintf("tcp dport %d", port))))
}

// Partition silently drops all traffic between the host and the others. The test still reaches each.
func (h *Host) Partition(t testing.TB, others ...*Host) {
	t.Helper()
	for _, other := range others {
		must(t, h.firewall(dropIncoming("ip saddr "+other.Address)+dropIncoming("ip6 saddr "+other.IPv6)+
			dropOutgoing("ip daddr "+other.Address)+dropOutgoing("ip6 daddr "+other.IPv6)))
	}
}

// Isolate cuts the running host off from everything, the test included. Run still works.
func (h *Host) Isolate(t testing.TB) {
	t.Helper()
	must(t, h.firewall(dropIncoming("")+dropOutgoing("")))
}

// Heal undoes this host's BlockPort, Partition and Isolate.
func (h *Host) Heal(t testing.TB) {
	t.Helper()
	must(t, h.firewall("delete table inet testbed\n"))
}

// RunInNetwork runs a script with this machine's programs and rights, in the host's network namespace.
func (h *Host) RunInNetwork(t testing.TB, script string, args ...string) {
	t.Helper()
	_, err := run("", "nsenter", append([]string{"--net=/run/netns/" + h.id, "sh", "-ec", script, "sh"}, args...)...)
	must(t, err)
}

func dropIncoming(match string) string {
	return "add rule inet testbed input iifname eth0 " + match + " drop\n"
}

func dropOutgoing(match string) string {
	return "add rule inet testbed output oifname eth0 " + match + " drop\n"
}

// firewall does nothing for a terminated host, which has no network left.
func (h *Host) firewall(commands string) error {
	h.power.Lock()
	defer h.power.Unlock()
	if h.terminated {
		return nil
	}
	const table = `add table inet testbed
add chain inet testbed input { type filter hook input priority 0; }
add chain inet testbed output { type filter hook output priority 0; }
`
	_, err := run(table+commands, "nsenter", "--net=/run/netns/"+h.id, "nft", "-f", "-")
	return err
}
