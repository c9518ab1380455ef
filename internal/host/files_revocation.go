package host

import (
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

// revocationList is read by etcd for every new connection, on both ports. While it is missing, etcd refuses them all.
const revocationList = "tls/revoked.crl"

// emptyRevocationList is what a start falls back on, by ensureRevocationList.
const emptyRevocationList = "tls/empty.crl"

// ensureRevocationList keeps a member from starting without a list.
// If the marker has revocations, the next inspection finds them missing.
const ensureRevocationList = `[ -f "$dir/` + revocationList + `" ] || mv -f "$dir/` + emptyRevocationList + `" "$dir/` + revocationList + `"
rm -f "$dir/` + emptyRevocationList + `"
`

func revocationFile(name string, ledger certs.Ledger) (file, error) {
	content, err := pki.EncodeRevocationList(certs.Retyped[string](ledger.RevokedSerials()), time.Now())
	return file{name: name, content: content}, err
}

// namesRevocationLists is false for a member that a release without revocation started.
func namesRevocationLists(argv []string) bool {
	has := func(flag string) bool {
		return slices.ContainsFunc(argv, func(arg string) bool { return strings.HasPrefix(arg, "--"+flag+"=") })
	}
	return has(cluster.ClientRevocationFlag) && has(cluster.PeerRevocationFlag)
}

// readRevocationList compares the list with the marker, from which it was written.
func (f *Findings) readRevocationList(found sections) {
	if f.Marker == nil || f.Marker.Retired {
		return
	}
	wanted := certs.Retyped[string](f.Marker.Roster.Ledger.RevokedSerials())
	if !found.has("revoked") {
		f.BrokenRevocationList = len(wanted) > 0 || f.Process != nil && !f.IgnoresRevocations
		return
	}
	listed, err := pki.ReadRevocationList([]byte(found["revoked"]))
	f.BrokenRevocationList = err != nil || !slices.Equal(listed, wanted)
}

func issuedOf(leaves []pki.Leaf) (issued certs.Issued) {
	for _, leaf := range leaves {
		issued.Serials = append(issued.Serials, certs.Serial(leaf.Serial))
		issued.Issuers = append(issued.Issuers, certs.Retyped[certs.IssuerName](leaf.IssuerNames)...)
		if leaf.NotAfter.After(issued.Expires) {
			issued.Expires = leaf.NotAfter
		}
	}
	slices.Sort(issued.Issuers)
	issued.Issuers = slices.Compact(issued.Issuers)
	return issued
}
