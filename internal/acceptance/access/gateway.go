package access

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

const gatewayClientHCL = `
resource "etcd_user" "patroni" {
  cluster             = local.ref
  name                = "patroni"
  password_wo         = "secret"
  password_wo_version = 1
  roles               = [etcd_role.writer.name]
}

resource "etcd_client_certificate" "nameless" { pki = etcd_pki.main.authority }
ephemeral "etcd_client_certificate" "nameless" { pki = etcd_pki.main.authority }

output "nameless" {
  value     = "${etcd_client_certificate.nameless.cert_pem}${etcd_client_certificate.nameless.key_pem}"
  sensitive = true
}
`

var gatewayRefusal = regexp.MustCompile("permission denied|user name is empty|user (name )?not found")

// postToGateway returns the body of the answer, whatever its status.
func postToGateway(t *testing.T, client traffic.Cluster, path, token, body string) string {
	t.Helper()
	config, err := client.TLS()
	fixture.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, client.Endpoints[0]+path, strings.NewReader(body))
	fixture.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", token)
	}
	web := &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := web.Do(request)
	fixture.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	fixture.NoError(t, err)
	return string(answer)
}

func TestCertificateWithoutACommonNameLogsInThroughTheGateway(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		f := fixture.New(t, machines.Local, "a")
		f.Version, f.ExtraHCL = version, fixture.MainRefHCL+fixture.AccessHCL+gatewayClientHCL
		f.Apply()
		named, nameless := f.Cluster(), f.Cluster()
		nameless.CertPEM = f.OutputString("nameless")
		nameless.KeyPEM = nameless.CertPEM

		const login = `{"name": "patroni", "password": "secret"}`
		fixture.RequireText(t, postToGateway(t, named, "/v3/auth/authenticate", "", login), "CommonName of client")
		var session struct{ Token string }
		fixture.NoError(t, json.Unmarshal([]byte(postToGateway(t, nameless, "/v3/auth/authenticate", "", login)), &session))
		encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		setting := `{"key": "` + encode("/setting") + `"}`
		fixture.RequireText(t, postToGateway(t, nameless, "/v3/kv/range", session.Token, setting), encode("first"))

		// The certificate alone is nobody: on the gateway, over gRPC, and on the peer port.
		// The gateway passes such a request on under the name in the member's own certificate, which is no user's.
		for path, body := range map[string]string{
			"/v3/kv/range": setting, "/v3/kv/put": setting, "/v3/kv/deleterange": setting,
			"/v3/auth/user/list": "{}", "/v3/auth/disable": "{}", "/v3/maintenance/snapshot": "{}",
			"/v3/cluster/member/remove": `{"ID": 1}`,
		} {
			if answer := postToGateway(t, nameless, path, "", body); !gatewayRefusal.MatchString(answer) {
				t.Errorf("%s answers %.200s, want a refusal", path, answer)
			}
		}
		client := nameless.Client(t)
		_, readErr := client.Get(t.Context(), "/setting")
		_, writeErr := client.Put(t.Context(), "/setting", "second")
		_, adminErr := client.AuthDisable(t.Context())
		for _, err := range []error{readErr, writeErr, adminErr} {
			if !errors.Is(err, rpctypes.ErrUserEmpty) && !errors.Is(err, rpctypes.ErrPermissionDenied) {
				t.Errorf("got %v, want a refusal", err)
			}
		}
		peerURL := named.Members(t)[0].PeerURLs[0]
		if _, err := fixture.Handshake(nameless, peerURL); err == nil || !strings.Contains(err.Error(), "bad certificate") {
			t.Errorf("the peer port answers %v, want a refusal of the certificate", err)
		}
		f.RequireKey("/setting", "first")

		f.ExtraHCL = strings.Replace(f.ExtraHCL, `= "patroni"`, `= "etcd-server"`, 1)
		fixture.RequireText(t, strings.Join(f.Plan().Warnings, "\n"), "without a password")
	})
}
