package record

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
)

// Agents stay on hosts when the provider is upgraded, so format 1 has to stay readable.
func TestFormat1(t *testing.T) {
	got, err := BackupStatus.Decode([]byte(`{"format": 1, "record": {"last_success": "2030-01-02T12:00:00Z", "failure": "denied", "later": true}}`))
	if want := (Status{LastSuccess: time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC), Failure: "denied"}); err != nil || got != want {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestOtherFormatsAndDamageAreRefused(t *testing.T) {
	stored := string(encode(t, SafetyOutcome, Outcome{URL: "s3://backups/one.db"}))
	for _, text := range []string{"", "{}", stored[:len(stored)-4], strings.Replace(stored, `"format": 1`, `"format": 2`, 1)} {
		if got, err := SafetyOutcome.Decode([]byte(text)); err == nil || got != (Outcome{}) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func encode[T Content](t testing.TB, file File[T], content T) []byte {
	t.Helper()
	stored, err := file.Encode(content)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// expect wants an error that contains the text, or none if the text is empty.
func expect(t *testing.T, input string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%q: got the error %v, want %q", input, err, text)
	}
}

func TestBytesStayAsReleased(t *testing.T) {
	for _, c := range []struct {
		got            []byte
		starts, ending string
	}{
		{encode(t, Marker, formatOne), "{\n  \"format\": 1,\n  \"host_id\": \"host-1\",\n", "\n  }\n}\n"},
		{encode(t, Process, StartedProcess{}), "{\n  \"format\": 1,\n  \"launch\": {\n", "\"definition_sha256\": \"\"\n}"},
		{encode(t, Declaration, cluster.Declaration{UID: "u", Arguments: []byte("{ }")}), `{"format":1,"uid":"u",`, `"arguments":{}}`},
		{encode(t, AppliedTrust, certs.AppliedTrust{PKI: "p"}), `{"format":1,"pki":"p",`, "\"cas\":null}\n"},
		{encode(t, BackupStatus, Status{}), "{\n  \"format\": 1,\n  \"record\": {}\n}\n", ""},
		{encode(t, DefragSchedule, DefragSetup{}), "{\n  \"format\": 1,\n  \"record\": {\n    \"schedule\": {", ""},
	} {
		if got := string(c.got); !strings.HasPrefix(got, c.starts) || !strings.HasSuffix(got, c.ending) {
			t.Errorf("got %q, want %q ... %q", got, c.starts, c.ending)
		}
	}
}

func TestOnlyTheAgentReadsANewerProcess(t *testing.T) {
	stored := []byte(`{"format": 2, "launch": {"address": "10.0.0.1", "version": "9.0.0"}, "argv": ["etcd"]}`)
	if _, err := Process.Decode(stored); !errors.Is(err, cluster.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
	if got, err := AnyProcessOutline.Decode(stored); err != nil || got.Config.Address != "10.0.0.1" {
		t.Errorf("got %+v, %v", got, err)
	}
}
