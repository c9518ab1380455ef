package host

import (
	"slices"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

func TestCAsExpireByTheHostsClock(t *testing.T) {
	cas := []pki.CA{{Fingerprint: "old", NotAfter: time.Unix(1000, 0)}, {Fingerprint: "new", NotAfter: time.Unix(2000, 0)}}
	for clock, want := range map[string][]certs.Fingerprint{"1000\n": nil, "1001\n": {"old"}, "": nil, "%s\n": nil, "99999999999999999999": nil} {
		if got := expiredBy(clock, cas); !slices.Equal(got, want) {
			t.Errorf("at %q: got %q, want %q", clock, got, want)
		}
	}
}
