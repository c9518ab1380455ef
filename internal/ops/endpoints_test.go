package ops

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
)

func TestEndpointsComeFromTheBlockAndTheEnvironment(t *testing.T) {
	authority, err := pki.New(pki.Spec{}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	client, _ := authority.IssueClient(t.Context(), pki.ClientRequest{CommonName: "app", Validity: time.Hour})
	another, _ := authority.IssueClient(t.Context(), pki.ClientRequest{CommonName: "other", Validity: time.Hour})
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian,
		unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(client.CertPEM, "\n", "\r\n"))
	ca := authority.Public().Signer.PEM
	type environment map[string]string
	for _, c := range []struct {
		block EndpointSettings
		env   environment
		want  string
	}{
		{
			env:  environment{"ENDPOINTS": "a:1, HTTP://b:2/,a:1", "CACERT": file(ca)},
			want: `["a:1" "b:2"] tls=false {   }`,
		},
		{
			env:  environment{"ENDPOINTS": "[::1]:5,b", "CERT": file(utf16), "KEY": file(client.KeyPEM)},
			want: `["[::1]:5" "b:2379"] tls=true {   app}`,
		},
		{env: environment{"USER": "root:p:w"}, want: "tls=false {root p:w  }"},
		{
			env:  environment{"USERNAME": "root", "PASSWORD": "pw", "INSECURE_SKIP_TLS_VERIFY": "true"},
			want: "tls=true {root pw  }",
		},
		{
			block: EndpointSettings{
				Endpoints:      []string{"https://c:3"},
				EndpointsGiven: true,
				Cert:           new(client.CertPEM),
				Key:            new(client.KeyPEM),
			},
			want: `["c:3"] tls=true {   app}`,
		},
		{
			block: EndpointSettings{Username: new("me"), Password: "mine"},
			env:   environment{"USER": "root:hidden"},
			want:  "{me mine  }",
		},

		{block: EndpointSettings{Username: new("me")}, env: environment{"USER": "root:hidden"}, want: "no password"},
		{env: environment{"USER": "root:hidden", "PASSWORD": "pw"}, want: "holds a colon"},
		{env: environment{"ENDPOINTS": ""}, want: "no cluster is given"},
		{env: environment{"ENDPOINTS": "http://a,https://b"}, want: "only one kind"},
		{env: environment{"ENDPOINTS": "https://root:hidden@a"}, want: "holds a user or a password"},
		{env: environment{"ENDPOINTS": "unix://a"}, want: "must use http or https"},
		{
			env:  environment{"CACERT": "missing.pem"},
			want: "ETCDCTL_CACERT is neither PEM nor a file that can be read: open missing.pem",
		},
		{env: environment{"CACERT": file("0\x82")}, want: "holds no PEM"},
		{env: environment{"CACERT": file("")}, want: "is empty"},
		{env: environment{"CACERT": file(ca + strings.Repeat("\n", 1<<20))}, want: "is larger than 1024 KiB"},
		{block: EndpointSettings{Cert: new(client.CertPEM)}, want: "go together"},
		{block: EndpointSettings{Cert: new(client.KeyPEM), Key: new(client.CertPEM)}, want: "swapped"},
		{block: EndpointSettings{Cert: new(client.CertPEM), Key: new(another.KeyPEM)}, want: "does not match"},
		{
			block: EndpointSettings{
				Cert: new(client.CertPEM),
				Key:  new("hidden" + base64.StdEncoding.EncodeToString([]byte(client.KeyPEM))),
			},
			want: "base64decode",
		},
	} {
		e, err := c.block.Resolve(func(name string) string {
			value, set := c.env[strings.TrimPrefix(name, "ETCDCTL_")]
			if !set && name == "ETCDCTL_ENDPOINTS" {
				return "a:1"
			}
			return value
		})
		got := fmt.Sprintf("%q tls=%t %v", e.Addresses, e.TLS != nil, e.Identity)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hidden") {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}
