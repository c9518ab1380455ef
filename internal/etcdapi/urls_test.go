package etcdapi

import (
	"strings"
	"testing"
)

func TestTheURLByWhichAMemberIsKnown(t *testing.T) {
	for listed, want := range map[string]string{
		"":                            "",
		"https://DB-1.Corp.test:2380": "https://db-1.corp.test:2380",
		"https://db-1.test.:2380":     "https://db-1.test:2380",
		"https://[FD00:0:0::1]:2380":  "https://[fd00::1]:2380",
		"unix://etcd.sock":            "unix://etcd.sock",

		"https://127.0.0.1:2379 https://db-1.test:2379":                              "https://db-1.test:2379",
		"https://0.0.0.0:2379 https://LOCALHOST:2379 https://[::1]:2379 https://z:1": "https://z:1",
		"http://db-1.test:2379 https://db-1.test:2381":                               "https://db-1.test:2381",
		"https://127.0.0.1:2379 https://127.0.0.2:2379":                              "https://127.0.0.1:2379",
	} {
		if got := canonical(bestOf(strings.Fields(listed))); got != want {
			t.Errorf("%s: got %q, want %q", listed, got, want)
		}
	}
}
