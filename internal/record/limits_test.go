package record

import (
	"bytes"
	"strings"
	"testing"
)

func TestSizeLimit(t *testing.T) {
	full := Encode(Outcome{URL: "s3://backups/one.db"})
	full = append(full, bytes.Repeat([]byte(" "), maxSize-len(full))...)
	if _, err := Decode[Outcome](full); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Decode[Outcome](append(full, ' ')); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("over the limit: got %v", err)
	}
}
