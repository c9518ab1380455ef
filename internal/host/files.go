package host

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// file is a small file in the member's folder.
type file struct {
	name    string
	content []byte
	// secret files can be read by the service's user alone.
	secret bool
}

const putFiles = `while [ $# -gt 0 ]; do
[ -d "${1%/*}" ] || mkdir -p "${1%/*}"
if [ $# -gt 4 ]; then put "$@"; else put_rest "$@"; fi
shift 4
done
flush "$dir"
`

// write replaces each file as a whole, in order, between two further pieces of script.
func (p *Place) write(ctx context.Context, before, after string, files ...file) error {
	args := []string{p.service.user()}
	var input bytes.Buffer
	for _, f := range files {
		mode, owner := "644", ""
		if f.secret {
			mode, owner = "400", p.service.user()
		}
		args = append(args, p.path(f.name), mode, owner, strconv.Itoa(len(f.content)))
		input.Write(f.content)
	}
	_, err := p.run(ctx, script("write")+before+putFiles+after, &input, args...)
	return err
}

// WriteMarker replaces the marker and, before it, the revocation list that follows from its roster.
func (p *Place) WriteMarker(ctx context.Context, marker cluster.Marker) error {
	stored := marker.Encode()
	if len(stored) > cluster.MaxMarkerSize {
		return fmt.Errorf("the marker would be larger than %d bytes, and could not be read again. Shorten flags, extra_sans or the restore's id, "+
			"or rotate and retire the CA, which empties the list of revoked certificates", cluster.MaxMarkerSize)
	}
	files := []file{{name: "marker.json", content: stored}}
	if !marker.Retired {
		list, err := revocationFile(revocationList, marker.Roster.Ledger)
		if err != nil {
			return err
		}
		files = slices.Insert(files, 0, list)
	}
	return p.write(ctx, "", "", files...)
}

// RecordTrust notes the CAs with which an apply has succeeded.
func (p *Place) RecordTrust(ctx context.Context, applied certs.AppliedTrust) error {
	return p.write(ctx, requireMarker, "", file{name: "tls/applied.json", content: applied.Encode()})
}

// Certify replaces the member's certificates. Each shares a file with its key, so that etcd,
// which reads both on every handshake, never sees one without the other.
func (p *Place) Certify(ctx context.Context, leaves pki.MemberFiles, issuers []pki.CA) error {
	return p.write(ctx, "", "",
		file{name: "tls/issuers.pem", content: bundle(issuers)},
		file{name: "tls/admin.pem", content: leaves.Admin, secret: true},
		file{name: "tls/peer.pem", content: leaves.Peer, secret: true},
		file{name: "tls/server.pem", content: leaves.Server, secret: true})
}

func bundle(cas []pki.CA) []byte {
	var all bytes.Buffer
	for _, ca := range cas {
		all.WriteString(ca.PEM)
	}
	return all.Bytes()
}

// Clear removes the service and its keys, erases the data or sets it aside, and writes the marker last.
func (p *Place) Clear(ctx context.Context, marker cluster.Marker, erase bool) error {
	if err := p.service.stop(ctx, remove); err != nil {
		return err
	}
	if err := p.removeDefrag(ctx); err != nil {
		return err
	}
	if err := p.removeAgent(ctx); err != nil {
		return err
	}
	if _, err := p.run(ctx, script("clear"), nil, strconv.FormatBool(erase), marker.Roster.Name); err != nil {
		return err
	}
	return p.WriteMarker(ctx, marker)
}

// TakeData moves a stopped member's data here from another folder on this machine.
func (p *Place) TakeData(ctx context.Context, from cluster.Host) error {
	_, err := p.run(ctx, script("move"), nil, from.DataDir)
	return err
}
