package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

const (
	launchFormat  = 1
	maxLaunchSize = 1 << 20
)

// launchRecord keeps what a launch was rendered to. Drift is measured against this, not against a fresh
// rendering, so a release of the provider that renders differently restarts nobody.
type launchRecord struct {
	Format           int                   `json:"format"`
	Launch           cluster.ProcessConfig `json:"launch"`
	Argv             []string              `json:"argv"`
	DefinitionSHA256 string                `json:"definition_sha256"`
}

func decodeLaunchRecord(stored string) (record launchRecord, ok bool) {
	if len(stored) > maxLaunchSize {
		return record, false
	}
	err := json.Unmarshal([]byte(stored), &record)
	return record, err == nil && record.Format == launchFormat
}

func (r launchRecord) matches(state serviceState) bool {
	return !state.overridden && digest(state.definition) == r.DefinitionSHA256 && (!state.running || state.commandLine == strings.Join(r.Argv, " "))
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// prepareData gives the data to the service's user, whose number may differ on a disk's next machine.
const prepareData = `mkdir -p "$dir/data"
chmod 700 "$dir/data"
[ -z "$user" ] || chown -hR "$user:" "$dir/data"
[ -z "$user" ] || chown -h "$user:" "$dir/tls/server.pem" "$dir/tls/peer.pem" "$dir/tls/admin.pem"
trust=$1 peer_trust=${5-}
`

const dropOldTrust = `for old in "$dir"/tls/trust-*.pem; do
[ "$old" = "$trust" ] || [ "$old" = "$peer_trust" ] || rm -f "$old"
done
`

// Start sets the service up and starts it. Trusted holds the certificates that the launch names.
func (p *Place) Start(ctx context.Context, process cluster.ProcessConfig, trusted []pki.CA, bootstrap cluster.Bootstrap) error {
	etcd, err := p.program(ctx, process, "etcd")
	if err != nil {
		return err
	}
	argv := append([]string{etcd}, p.arguments(process)...)
	definition := p.service.definition(process, argv)
	record, err := json.MarshalIndent(launchRecord{launchFormat, process, argv, digest(definition)}, "", "  ")
	if err != nil {
		return err
	}
	if len(record) > maxLaunchSize {
		return fmt.Errorf("its launch record would be larger than %d bytes, and could not be read again. Shorten flags", maxLaunchSize)
	}
	trust := func(cas []certs.Fingerprint) file {
		others := func(ca pki.CA) bool { return !slices.Contains(cas, certs.Fingerprint(ca.Fingerprint)) }
		return file{name: trustFile(cas), content: bundle(slices.DeleteFunc(slices.Clone(trusted), others))}
	}
	files := []file{trust(process.Trust), {name: "launch.json", content: record}}
	if len(process.PeerTrust) > 0 {
		files = slices.Insert(files, 1, trust(process.PeerTrust))
	}
	empty, err := revocationFile(emptyRevocationList, certs.Ledger{})
	if err != nil {
		return err
	}
	// The list comes before the launch record, which stays the last and largest file.
	files = slices.Insert(files, len(files)-1, empty)
	if err := p.write(ctx, prepareData, dropOldTrust+ensureRevocationList, files...); err != nil {
		return err
	}
	return p.service.start(ctx, definition, argv, bootstrapEnvironment(bootstrap))
}

// Stop ends the member's process. With keepStopped, a reboot does not start it again.
func (p *Place) Stop(ctx context.Context, keepStopped bool) error {
	if keepStopped {
		return p.service.stop(ctx, disable)
	}
	return p.service.stop(ctx, keep)
}

// CheckProcess has etcd read its flags without starting, and checks that its user can get to the program and the folder.
func (p *Place) CheckProcess(ctx context.Context, process cluster.ProcessConfig) error {
	etcd, err := p.program(ctx, process, "etcd")
	if err != nil {
		return err
	}
	source := etcd
	if process.BinaryDir != "" {
		source = "etcd in binary_dir"
	}
	args := append([]string{p.service.user(), process.Version.String(), source, etcd}, p.arguments(process)...)
	_, err = p.run(ctx, script("closed")+script("check-launch"), nil, args...)
	return err
}

const checkV2 = `[ -x "$1" ] || fail "$1 is missing"
said=$(bare "$1" check v2store --data-dir "$dir/data" 2>&1) || fail "$(printf '%s\n' "$said" | tail -n 3)"`

// CheckV2Data fails if a stopped 3.5 member holds keys in the v2 store.
func (p *Place) CheckV2Data(ctx context.Context, process cluster.ProcessConfig) error {
	etcdutl, err := p.program(ctx, process, "etcdutl")
	if err != nil {
		return err
	}
	if _, err := p.run(ctx, checkV2, nil, etcdutl); err != nil {
		return fmt.Errorf("etcd 3.6 cannot start on v2 data, and the check for it failed. Move or delete the v2 keys first: %w", err)
	}
	return nil
}

// Snapshot saves a snapshot of the running member in its own folder, and returns the path.
func (p *Place) Snapshot(ctx context.Context, process cluster.ProcessConfig) (string, error) {
	etcdctl, err := p.program(ctx, process, "etcdctl")
	if err != nil {
		return "", err
	}
	return p.run(ctx, script("snapshot"), nil, etcdctl, "https://"+process.ClientAddress(), p.path(trustFile(process.Trust)), process.Version.String())
}

// program finds one of a release's programs on the machine.
func (p *Place) program(ctx context.Context, process cluster.ProcessConfig, name string) (string, error) {
	if process.BinaryDir != "" {
		return path.Join(process.BinaryDir, name), nil
	}
	dir, err := p.run(ctx, script("find"), nil, append([]string{process.Version.String()}, p.service.programRoots()...)...)
	return path.Join(dir, name), err
}
