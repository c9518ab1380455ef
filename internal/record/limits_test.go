package record

import (
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

func testSizeLimit[T Content](t *testing.T, file File[T], stored string) {
	t.Helper()
	full := stored + strings.Repeat(" ", MaxSize-len(stored))
	_, err := file.Decode([]byte(full))
	expect(t, file.Name+" at the limit", err, "")
	_, err = file.Decode([]byte(full + " "))
	expect(t, file.Name+" over the limit", err, "larger than")
}

func TestSizeLimit(t *testing.T) {
	testSizeLimit(t, SafetyOutcome, string(encode(t, SafetyOutcome, Outcome{URL: "s3://backups/one.db"})))
	testSizeLimit(t, Declaration, `{"format":1,"uid":"u","arguments":{}}`)
	testSizeLimit(t, Process, `{"format":1}`)
	testSizeLimit(t, AppliedTrust, `{"format":1,"cas":["ab"]}`)
}

func TestWhatCannotBeReadIsNotEncoded(t *testing.T) {
	_, err := Declaration.Encode(cluster.Declaration{UID: "u", Arguments: []byte(`"` + strings.Repeat("x", MaxSize) + `"`)})
	expect(t, "writing over the limit", err, "larger than")
}
