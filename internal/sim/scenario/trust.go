package scenario

import (
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

var trustMishaps = map[string]mishap{
	// Certificates end with their CA.
	"ca-expired": func(o *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		mishaps["expired"](o, status, m)
		status.ExpiredCAs = []certs.Fingerprint{status.Certificates.Issuer}
	},
	"peer-ca-expired": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Certificates.NotAfter, status.ExpiredCAs = o.At, status.Process.PeerCAs()
	},
	// It was started by a release that had no revocation lists.
	"no-list-flags": func(_ *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.IgnoresRevocations = true
	},
	"unrecorded": func(o *cluster.Observed, _ *cluster.HostStatus, _ *cluster.Member) {
		o.Roster.Ledger, o.LastSeen.Ledger = certs.Ledger{}, certs.Ledger{}
	},
	"list-deleted": func(_ *cluster.Observed, status *cluster.HostStatus, m *cluster.Member) {
		silence(status, m, "the connection is closed")
		status.BrokenRevocationList = true
	},
	// An earlier apply gave it certificates from the CA 2.
	"reissued": func(o *cluster.Observed, status *cluster.HostStatus, _ *cluster.Member) {
		status.Certificates.Issuer, status.Certificates.NotAfter = "2", o.At.Add(90*Day)
	},
}
