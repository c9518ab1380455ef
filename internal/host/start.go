package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/logtail"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// matches reports whether the service is still as it was started.
func (s serviceState) matches(started record.StartedProcess) bool {
	sameDefinition := s.overrides == "" && digest(s.definition) == started.DefinitionSHA256
	sameArguments := !s.running || s.commandLine == strings.Join(started.Argv, " ")
	return sameDefinition && sameArguments
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// prepareData gives the data to the service's user, whose number may differ on a disk's next machine.
const prepareData = `mkdir -p "$dir/data"
chmod 700 "$dir/data"
[ -z "$user" ] || chown -hR "$user:" "$dir/data"
[ -z "$user" ] || chown -h "$user:" "$dir/tls/server.pem" "$dir/tls/peer.pem" "$dir/tls/admin.pem"
[ -z "$user" ] || [ ! -e "$dir/tls/login.json" ] || chown -h "$user:" "$dir/tls/login.json"
trust=$1 peer_trust=${5-}
`

const dropOldTrust = `for old in "$dir"/tls/trust-*.pem; do
[ "$old" = "$trust" ] || [ "$old" = "$peer_trust" ] || rm -f "$old"
done
`

// Start sets the service up and starts it. Trusted holds the certificates that the configuration names.
func (n *Node) Start(
	ctx context.Context, process cluster.ProcessConfig, trusted []pki.CA, bootstrap cluster.Bootstrap,
) error {
	etcd, err := n.program(ctx, process, "etcd")
	if err != nil {
		return err
	}
	argv := append([]string{etcd}, n.arguments(process)...)
	definition := n.service.definition(process, argv)
	started, err := record.Process.Encode(record.StartedProcess{
		Config: process, Argv: argv, DefinitionSHA256: digest(definition),
	})
	if err != nil {
		return err
	}
	trust := func(cas []certs.Fingerprint) file {
		others := func(ca pki.CA) bool { return !slices.Contains(cas, certs.Fingerprint(ca.Fingerprint)) }
		return file{name: trustFile(cas), content: []byte(pki.Bundle(slices.DeleteFunc(slices.Clone(trusted), others)))}
	}
	files := []file{trust(process.Trust), {name: record.Process.Name, content: started}}
	if len(process.PeerTrust) > 0 {
		files = slices.Insert(files, 1, trust(process.PeerTrust))
	}
	empty, err := revocationFile(emptyRevocationList, certs.Ledger{})
	if err != nil {
		return err
	}
	// The list comes before the record of the process, which stays the last and largest file.
	files = slices.Insert(files, len(files)-1, empty)
	if err := n.write(ctx, prepareData, dropOldTrust+ensureRevocationList, files...); err != nil {
		return err
	}
	return n.service.start(ctx, definition, argv, bootstrapEnvironment(bootstrap))
}

// Stop ends the member's process. With keepStopped, a reboot does not start it again.
func (n *Node) Stop(ctx context.Context, keepStopped bool) error {
	if keepStopped {
		return n.service.stop(ctx, disable)
	}
	return n.service.stop(ctx, keep)
}

// Drain tells the member to shut down, and returns at once. systemd then starts it again, unless Kill comes first.
func (n *Node) Drain(ctx context.Context) error { return n.service.drain(ctx) }

// Kill ends the member's process at once.
func (n *Node) Kill(ctx context.Context) error { return n.service.kill(ctx) }

// CheckProcess has etcd read its flags without starting,
// and checks that its user can get to the program and the folder.
func (n *Node) CheckProcess(ctx context.Context, process cluster.ProcessConfig) error {
	etcd, err := n.program(ctx, process, "etcd")
	if err != nil {
		return err
	}
	source := etcd
	if process.BinaryDir != "" {
		source = "etcd in binary_dir"
	}
	args := append([]string{n.service.user(), process.Version.String(), source, etcd}, n.arguments(process)...)
	return n.do(ctx, script("closed")+checkAddresses(process)+script("check-process"), nil, args...)
}

// checkAddresses is a piece of script that fails unless the machine has the addresses that the member would bind.
func checkAddresses(process cluster.ProcessConfig) string {
	text := script("check-address")
	need := func(l cluster.Listener, advice string) {
		if address := l.At.Addr(); !address.IsUnspecified() && !address.IsLoopback() {
			text += "need_address " + shellescape.QuoteCommand([]string{address.String(), advice}) + "\n"
		}
	}
	advice := "If it is a floating or NAT address, set listen_address in the etcd_host, " +
		"to the machine's own address or to 0.0.0.0"
	if process.ToListenOn != "" {
		advice = "Correct listen_address"
	}
	need(process.PeerListener(), advice)
	clients, metrics := process.Listeners()
	for _, l := range slices.Concat(clients, metrics) {
		if l.At.Addr() == process.Host().ListensAt(process.ClientPort) {
			need(l, advice)
		} else {
			need(l, "Every member gets the extra listeners, so give them a loopback address or 0.0.0.0")
		}
	}
	return text
}

const checkV2 = `[ -x "$1" ] || fail "$1 is missing"
said=$(bare "$1" check v2store --data-dir "$dir/data" 2>&1) || fail "$(printf '%s\n' "$said" | tail -n 3)"`

// CheckV2Data fails if a stopped 3.5 member holds keys in the v2 store.
func (n *Node) CheckV2Data(ctx context.Context, process cluster.ProcessConfig) error {
	etcdutl, err := n.program(ctx, process, "etcdutl")
	if err != nil {
		return err
	}
	if err := n.do(ctx, checkV2, nil, etcdutl); err != nil {
		return fmt.Errorf("etcd 3.6 cannot start on v2 data, and the check for it failed. "+
			"Move or delete the v2 keys first: %w", err)
	}
	return nil
}

// Snapshot saves a snapshot of the running member in its own folder, and returns the path.
func (n *Node) Snapshot(ctx context.Context, process cluster.ProcessConfig) (string, error) {
	return n.snapshot(ctx, process, "https://"+process.Host().ClientAddress(), trustFile(process.Trust), process.Version)
}

// snapshot uses the etcdctl of process on the etcd at url, which has a version and is verified by the CAs in caFile.
func (n *Node) snapshot(
	ctx context.Context, process cluster.ProcessConfig, url, caFile string, version cluster.Version,
) (string, error) {
	etcdctl, err := n.program(ctx, process, "etcdctl")
	if err != nil {
		return "", err
	}
	// Behind NAT, a machine may be unable to reach itself at the address that it advertises.
	urls := []string{url}
	if socket := process.Host().Endpoint().Socket; socket != "" {
		urls = []string{"https://" + socket, url}
	}
	var user string
	if process.PasswordClients {
		login, err := n.readLogin(ctx)
		if err != nil {
			return "", err
		}
		user = login.User + ":" + login.Password
	}
	return n.run(ctx, script("snapshot"), strings.NewReader(user+"\n"),
		append([]string{etcdctl, n.path(caFile), version.String()}, urls...)...)
}

// program finds one of a release's programs on the machine.
func (n *Node) program(ctx context.Context, process cluster.ProcessConfig, name string) (string, error) {
	if process.BinaryDir != "" {
		return path.Join(process.BinaryDir, name), nil
	}
	dir, err := n.run(ctx, script("find"), nil, append([]string{process.Version.String()}, n.service.programRoots()...)...)
	return path.Join(dir, name), err
}

// Log returns the end of what the member has logged since it was last started by the provider.
func (n *Node) Log(ctx context.Context) cluster.Log {
	text, err := n.service.log(ctx)
	if err != nil {
		return cluster.Log{Tail: "(the log cannot be read: " + err.Error() + ")", BlamesHost: true}
	}
	return logtail.Summarize(text)
}
