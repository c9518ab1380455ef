package host

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

const printLogin = `[ ! -f "$dir/tls/login.json" ] || head -c 4096 "$dir/tls/login.json"`

// readLogin gives the zero Login if the host has none that can be read.
func (n *Node) readLogin(ctx context.Context) (cluster.Login, error) {
	stored, err := n.run(ctx, printLogin, nil)
	login, _ := record.Login.Decode([]byte(stored))
	return login, err
}

// EnsureLogin gives the host's login, and makes one up if it has none. It does not tell etcd.
func (n *Node) EnsureLogin(ctx context.Context) (cluster.Login, error) {
	if login, err := n.readLogin(ctx); err != nil || login.User != "" {
		return login, err
	}
	login := cluster.Login{User: cluster.HostLoginPrefix + strings.ToLower(rand.Text()[:10]), Password: rand.Text()}
	stored, err := record.Login.Encode(login)
	if err != nil {
		return login, err
	}
	return login, n.write(ctx, requireMarker, "", file{name: record.Login.Name, content: stored, secret: true})
}

// ForgetLogin deletes the host's login.
func (n *Node) ForgetLogin(ctx context.Context) error {
	return n.do(ctx, `rm -f "$dir/tls/login.json"`, nil)
}
