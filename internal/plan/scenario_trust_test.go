package plan

import "github.com/quorumkeep/terraform-provider-etcd/internal/cluster"

var trustMishaps = map[string]func(*cluster.Observed, *cluster.Site, *cluster.Member){
	// Certificates end with their CA.
	"ca-expired": func(o *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		mishaps["expired"](o, site, m)
		site.ExpiredCAs = []cluster.Fingerprint{site.Certificates.Issuer}
	},
	"peer-ca-expired": func(o *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Certificates.NotAfter, site.ExpiredCAs = o.At, site.Launch.PeerCAs()
	},
	// It was started by a release that had no revocation lists.
	"no-list-flags": func(_ *cluster.Observed, site *cluster.Site, _ *cluster.Member) { site.IgnoresRevocations = true },
	"unrecorded": func(o *cluster.Observed, _ *cluster.Site, _ *cluster.Member) {
		o.Roster.Ledger, o.LastSeen.Ledger = cluster.Ledger{}, cluster.Ledger{}
	},
	"list-deleted": func(_ *cluster.Observed, site *cluster.Site, m *cluster.Member) {
		silence(site, m, "the connection is closed")
		site.BrokenRevocationList = true
	},
	// An earlier apply gave it certificates from the CA 2.
	"reissued": func(o *cluster.Observed, site *cluster.Site, _ *cluster.Member) {
		site.Certificates.Issuer, site.Certificates.NotAfter = "2", o.At.Add(90*day)
	},
}
