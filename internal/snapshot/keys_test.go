package snapshot

import (
	"fmt"
	"strings"
	"testing"
)

func TestAgeKeysWithTheTextAroundThem(t *testing.T) {
	key := newIdentity(t)
	fill := strings.NewReplacer("PUBLIC", key.Recipient().String(), "SECRET", key.String(), "HALF", key.String()[:60]).Replace
	const file = "# created: today\r\n# public key: PUBLIC\r\nSECRET\r\n"
	for _, form := range []string{"Public key: PUBLIC\n", `PUBLIC\n`, `# ops\r\nPUBLIC\r\n`, "PUBLIC # ops", "# ops\rPUBLIC\r", "# C:\\new\r\nPUBLIC\r\n"} {
		if found, err := ParseRecipients(fill(form)); err != nil || len(found) != 1 || fmt.Sprint(found[0]) != key.Recipient().String() {
			t.Errorf("the recipient %q gave %v, %v", form, found, err)
		}
	}
	for _, form := range []string{file, strings.ReplaceAll(file, "\r\n", `\n`), "Public key: PUBLIC\nSECRET", "SECRET # ops", `SECRET\n`} {
		if found, err := ParseIdentities(fill(form)); err != nil || len(found) != 1 || fmt.Sprint(found[0]) != key.String() {
			t.Errorf("the identity %q gave %d keys, %v", form, len(found), err)
		}
	}
	requireCause := func(form, cause string, err error) {
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), key.String()[20:40]) {
			t.Errorf("%q gave %v, want %q", form, err, cause)
		}
	}
	for form, cause := range map[string]string{file: "holds a private key", "PUBLIC # SECRET": "holds a private key", "# public key: PUBLIC": "only comments"} {
		_, err := ParseRecipients(fill(form))
		requireCause(form, cause, err)
	}
	for form, cause := range map[string]string{"HALF": "cut short", `"SECRET"`: "other text around it", "PUBLIC": "not a private key"} {
		_, err := ParseIdentities(fill(form))
		requireCause(form, cause, err)
	}
}
