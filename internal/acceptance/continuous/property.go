package continuous

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// state is what a cluster held just after one write.
type state struct {
	revision int64
	keys     []string
	hash     uint32
	// leases are the long ones. A short one may expire before a clone is asked, and shows in the keys.
	leases []string
	auth   []string
}

// randomTraffic makes random requests, one at a time, so that it knows the state between them.
type randomTraffic struct {
	site
	random *rand.Rand
	root   *clientv3.Client
	leases []clientv3.LeaseID
}

const longLease, firstLease = 3600, 1000

func (r *randomTraffic) key() string {
	return fmt.Sprintf("/%d/%d", r.random.IntN(3), r.random.IntN(12))
}

// request makes one. Many fail, as intended: the log has those too, and a replay must fail them again.
func (r *randomTraffic) request(ctx context.Context) {
	etcd, value := r.root, strconv.Itoa(r.random.Int())
	lease := r.leases[r.random.IntN(len(r.leases))]
	user, role := fmt.Sprint("user", r.random.IntN(3)), fmt.Sprint("role", r.random.IntN(3))
	switch r.random.IntN(20) {
	case 0, 1, 2:
		_, _ = etcd.Put(ctx, r.key(), value)
	case 3, 4:
		_, _ = etcd.Put(ctx, r.key(), value, clientv3.WithLease(lease))
	case 5, 6, 7:
		_, _ = etcd.Txn(ctx).If(clientv3.Compare(clientv3.Version(r.key()), ">", r.random.IntN(3))).
			Then(clientv3.OpPut(r.key(), value), clientv3.OpDelete("/gone"), clientv3.OpPut("/both", value)).Commit()
	case 8, 9:
		_, _ = etcd.Delete(ctx, r.key())
	case 10:
		_, _ = etcd.Delete(ctx, r.key()[:4], clientv3.WithPrefix())
	case 11, 12:
		id, ttl := firstLease+int64(len(r.leases)), []int64{2, longLease}[r.random.IntN(2)]
		_, _ = pb.NewLeaseClient(etcd.ActiveConnection()).LeaseGrant(ctx, &pb.LeaseGrantRequest{ID: id, TTL: ttl})
		r.leases = append(r.leases, clientv3.LeaseID(id))
	case 13:
		_, _ = etcd.Revoke(ctx, lease)
	case 14:
		if reply, err := etcd.Get(ctx, "none"); err == nil {
			_, _ = etcd.Compact(ctx, reply.Header.Revision-r.random.Int64N(3), clientv3.WithCompactPhysical())
		}
	case 15:
		_, _ = etcd.UserAddWithOptions(ctx, user, "", &clientv3.UserAddOptions{NoPassword: true})
		_, _ = etcd.UserGrantRole(ctx, user, role)
	case 16:
		_, _ = etcd.RoleAdd(ctx, role)
		_, _ = etcd.RoleGrantPermission(ctx, role, r.key(), "/9", clientv3.PermissionType(clientv3.PermReadWrite))
	case 17:
		_, _ = etcd.UserDelete(ctx, user)
		_, _ = etcd.RoleDelete(ctx, fmt.Sprint("role", r.random.IntN(9)))
	default:
		// Once auth is enabled, this client may write only a third of the keys.
		limited := r.Cluster().Client(r.T)
		_, _ = limited.Put(ctx, r.key(), value)
		_ = limited.Close()
	}
}

func (r *randomTraffic) enableAuth() {
	r.RequireExit(0, "a", `set -e; for command in 'user add root --no-password' 'user grant-role root root' 'role add limited' \
'role grant-permission limited readwrite /1/ --prefix' 'user add writer --no-password' 'user grant-role writer limited' 'auth enable'
do etcd-agent ctl $command; done`)
}

func (r *randomTraffic) changeMembership() {
	var added uint64
	r.Retry(func(ctx context.Context) error {
		reply, err := r.root.MemberAddAsLearner(ctx, []string{"https://127.0.0.1:9"})
		if err == nil {
			added = reply.Member.ID
		}
		return err
	})
	r.Retry(func(ctx context.Context) error { _, err := r.root.MemberRemove(ctx, added); return err })
	r.RequireExit(0, r.Cluster().Leader(r.T).Name, "systemctl restart "+fixture.UsualUnit)
}

// read asks a cluster what it held at a revision. Only the keys have a history, so nothing else may have changed since.
func read(f *fixture.Fixture, etcd *clientv3.Client, revision int64) (s state) {
	f.T.Helper()
	f.Retry(func(ctx context.Context) error {
		s = state{revision: revision}
		keys, keysErr := etcd.Get(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(revision))
		hash, hashErr := etcd.HashKV(ctx, etcd.Endpoints()[0], revision)
		leases, leasesErr := etcd.Leases(ctx)
		auth, authErr := readAuth(ctx, etcd)
		if err := errors.Join(keysErr, hashErr, leasesErr, authErr); err != nil {
			return err
		}
		s.hash, s.auth = hash.Hash, auth
		for _, key := range keys.Kvs {
			s.keys = append(s.keys, fmt.Sprintln(string(key.Key), string(key.Value), key.CreateRevision, key.ModRevision, key.Version, key.Lease))
		}
		for _, lease := range leases.Leases {
			if life, err := etcd.TimeToLive(ctx, lease.ID); err != nil {
				return err
			} else if life.GrantedTTL == longLease {
				s.leases = append(s.leases, fmt.Sprint(lease.ID))
			}
		}
		slices.Sort(s.leases)
		return nil
	})
	return s
}

func readAuth(ctx context.Context, etcd *clientv3.Client) ([]string, error) {
	status, statusErr := etcd.AuthStatus(ctx)
	users, usersErr := etcd.UserList(ctx)
	roles, rolesErr := etcd.RoleList(ctx)
	if err := errors.Join(statusErr, usersErr, rolesErr); err != nil {
		return nil, err
	}
	facts := []string{fmt.Sprint(status.Enabled, status.AuthRevision)}
	for _, name := range users.Users {
		user, err := etcd.UserGet(ctx, name)
		if err != nil {
			return nil, err
		}
		facts = append(facts, fmt.Sprint(name, user.Roles))
	}
	for _, name := range roles.Roles {
		role, err := etcd.RoleGet(ctx, name)
		if err != nil {
			return nil, err
		}
		facts = append(facts, fmt.Sprint(name, role.Perm))
	}
	return facts, nil
}

const rootHCL = `
resource "etcd_client_certificate" "root" {
  pki         = etcd_pki.main.authority
  common_name = "root"
}
output "root" {
  value     = [etcd_client_certificate.root.cert_pem, etcd_client_certificate.root.key_pem]
  sensitive = true
}
`

const clonesHCL = `
resource "testbed_machine" "clone" {
  for_each = toset([%s])
  name     = "clone-${each.key}"
  image    = "v1"
  kind     = "local"
}
resource "etcd_host" "clone" {
  for_each = testbed_machine.clone
  address  = each.value.address
  local { directory = each.value.directory }
}
resource "etcd_cluster" "clone" {
  for_each            = etcd_host.clone
  name                = "clone"
  version             = var.etcd_version
  pki                 = etcd_pki.main.authority
  members             = { a = each.value }
  deletion_protection = false
  restore {
    id            = "clone"
    from          = %q
    to_revision   = tonumber(each.key)
    bump_revision = 0
  }
  lifecycle { create_before_destroy = true }
}
output "clones" {
  value = { for revision, c in etcd_cluster.clone : revision => { endpoints = c.endpoints, reached = c.last_restore.replayed_to_revision } }
}
`

// ETCD_SOAK_SEED repeats a run's requests, though not the moments at which leases expire.
func TestARestoreToARandomRevisionHasWhatTheClusterHad(t *testing.T) {
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		seed, err := strconv.ParseUint(cmp.Or(os.Getenv("ETCD_SOAK_SEED"), fmt.Sprint(rand.Uint32())), 10, 64)
		fixture.NoError(t, err)
		t.Log("ETCD_SOAK_SEED is", seed)
		r := randomTraffic{site: newSite(fixture.NewWithBackups(t, three...)), random: rand.New(rand.NewPCG(seed, 0)), leases: []clientv3.LeaseID{firstLease}}
		r.Version, r.ExtraHCL = version, rootHCL
		r.Apply()
		r.AwaitShipped(r.PutKey("first", ""))
		var root []string
		r.Output("root", &root)
		asRoot := r.Cluster()
		asRoot.CertPEM, asRoot.KeyPEM = root[0], root[1]
		r.root = asRoot.Client(t)

		phases := []func(){func() {}, r.changeMembership, r.enableAuth}
		if testbed.Soak() {
			phases = append(phases, phases[0], phases[0], phases[0])
		}
		states := lists.Map(phases, r.runPhase)
		last := r.runPhase(phases[0])
		r.AwaitShipped(last.revision)
		r.requireNoGap()

		revisions := lists.Map(states, func(s state) string { return fmt.Sprintf(`"%d"`, s.revision) })
		r.ExtraHCL += fmt.Sprintf(clonesHCL, strings.Join(revisions, ", "), r.from)
		r.Apply()
		var clones map[int64]struct {
			Endpoints []string
			Reached   int64
		}
		r.Output("clones", &clones)
		for _, want := range states {
			clone := clones[want.revision]
			if got := read(r.Fixture, asRoot.At(clone.Endpoints...).Client(t), want.revision); clone.Reached != want.revision ||
				!reflect.DeepEqual(got, want) {
				t.Errorf("the replay reached %d, and the clone has\n%v\nwhere the cluster had\n%v", clone.Reached, got, want)
			}
		}
	})
}

// runPhase makes requests on both sides of an event, and gives the state after a last write.
func (r *randomTraffic) runPhase(event func()) state {
	burst := func() {
		for range 40 + r.random.IntN(80) {
			ctx, cancel := context.WithTimeout(r.T.Context(), time.Minute)
			r.request(ctx)
			cancel()
		}
	}
	burst()
	event()
	burst()
	var revision int64
	r.Retry(func(ctx context.Context) error {
		reply, err := r.root.Put(ctx, "/last", "")
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return read(r.Fixture, r.root, revision)
}
