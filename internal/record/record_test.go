package record

import (
	"strings"
	"testing"
	"time"
)

// Agents stay on hosts when the provider is upgraded, so format 1 has to stay readable.
func TestFormat1(t *testing.T) {
	got, err := Decode[Status]([]byte(`{"format": 1, "record": {"last_success": "2030-01-02T12:00:00Z", "failure": "denied", "later": true}}`))
	if want := (Status{LastSuccess: time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC), Failure: "denied"}); err != nil || got != want {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestOtherFormatsAndDamageAreRefused(t *testing.T) {
	stored := string(Encode(Outcome{URL: "s3://backups/one.db"}))
	for _, text := range []string{"", "{}", stored[:len(stored)-4], strings.Replace(stored, `"format": 1`, `"format": 2`, 1)} {
		if got, err := Decode[Outcome]([]byte(text)); err == nil || got != (Outcome{}) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}
