package clients

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/machines"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/traffic"
)

// beginWrite leaves a Put under way on one member. It sends the rest once the member takes no more requests,
// and gives the outcome.
func beginWrite(s site, member, key string) <-chan error {
	s.T.Helper()
	ctx := s.T.Context()
	conn := s.Cluster().At("https://" + s.Machines.Named(member).Address + ":2379").Client(s.T).ActiveConnection()
	put, err := conn.NewStream(ctx, &grpc.StreamDesc{}, "/etcdserverpb.KV/Put", grpc.WaitForReady(true))
	s.Succeed(err)
	outcome := make(chan error, 1)
	go func() {
		conn.WaitForStateChange(ctx, connectivity.Ready)
		sent := put.SendMsg(&pb.PutRequest{Key: []byte(key), Value: []byte("finished")})
		outcome <- errors.Join(sent, put.RecvMsg(&pb.PutResponse{}))
	}()
	return outcome
}

func TestLeavingMemberFinishesItsRequests(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	fixture.OnMinors(t, mirror.V36, func(t *testing.T, version string) {
		s := newSite(t, machines.SSH)
		s.Version = version
		s.ClusterHCL += shortDelayHCL + "backup { enabled = false }"
		s.create()
		s.Writer = s.throughBalancer().StartWriter(t, traffic.WriterOptions{Pinned: true, Watch: true})
		outcome := beginWrite(s, "b", "slow")

		s.SetImage("v2", "b")
		plan := s.Plan()
		fixture.RequireText(t, plan.Output, "and 1s more for clients to follow", "its clients get time to finish their requests")
		s.Apply(plan.File)
		if err := <-outcome; err != nil {
			t.Fatalf("the request was cut off: %v", err)
		}
		s.RequireKey("slow", "finished")
		s.RequireOnNewestMachines()
		s.FinishUnbroken()
	})
}

func TestMemberComesBackIfTheApplyDiesAsItDrains(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := newSite(t, machines.SSH)
	s.ClusterHCL += shortDelayHCL
	s.create()
	s.Writer = s.throughBalancer().StartWriter(t, traffic.WriterOptions{Pinned: true, Watch: true})
	old := s.HostOf("b")
	const processID = "systemctl show --value --property MainPID etcd-member-2379"
	before := old.Run(t, processID)

	outcome := beginWrite(s, "b", "slow")
	s.SetImage("v2", "b")
	// This gets the new machine into the state. OpenTofu would forget one that the killed apply had created.
	if !s.InterruptAt(syscall.SIGINT, fixture.AnyStep, 1) {
		t.Fatal("the apply ended before it could be interrupted")
	}
	apply := s.StartApply()
	s.Succeed(<-outcome)
	s.Succeed(apply.SignalGroup(syscall.SIGKILL))
	apply.Wait()
	if len(s.Cluster().Members(t)) == 4 { // on a starved machine the kill can come after the removal
		testbed.Eventually(t, func() error {
			if now := old.Run(t, processID); now == before || strings.TrimSpace(now) == "0" {
				return errors.New("the member has not started again")
			}
			return nil
		})
	}
	s.Apply()
	s.RequireOnNewestMachines()
	s.FinishUnbroken()
}

func TestReplacementBehindABalancerThatDoesNotSpread(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	// Either sends all of this test's connections to one member. A # takes a server out.
	for name, oldNew := range map[string][]string{
		"by source":    {"balance roundrobin", "balance source", "server a1", "#", "server b1", "#", "server c1", "#"},
		"to the first": {"balance roundrobin", "balance first", "server a1", "#", "server a2", "#", "server b1", "#"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, machines.Local, oldNew...)
			s.StartCluster()
			s.replaceAll()
			s.FinishUnbroken()
			s.throughBalancer().Leader(t)
		})
	}
}
