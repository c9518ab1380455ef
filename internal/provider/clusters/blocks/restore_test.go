package blocks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

func TestToTimeNeedsRFC3339(t *testing.T) {
	want := time.Date(2027, 1, 15, 9, 41, 0, 0, time.UTC)
	for _, text := range []string{"2027-01-15T09:41:00Z", "2027-01-15t10:41:00+01:00 "} {
		if got, err := snapshot.ParseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"2027-01-15T09:41:00": "no time zone", "2027-01-15": "RFC 3339", "2027-01-15 09:41:00Z": "a T",
		"yesterday": `"yesterday"`, "": "RFC 3339",
		"0001-01-01T00:00:00Z": "before any snapshot",
	} {
		if _, err := snapshot.ParseTime(text); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q: got %v, want %s", text, err, cause)
		}
	}
}
