package singlegroup

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

// backUp stops the writer, so that the backup has all that it wrote.
func (s *Site) backUp() {
	s.t.Helper()
	s.writer.Stop()
	// An agent that looked during the apply may hold the lock for a moment, to look again.
	testbed.Eventually(s.t, func() error {
		_, err := s.leader().Host().Exec("etcd-agent snapshot")
		return err
	})
}

// requireWrites is Writer.Check for a cluster that has another ID since its restore.
func (s *Site) requireWrites() {
	s.t.Helper()
	want := s.writer.Report().Acknowledged
	found, err := s.clients.Client(s.t).Get(s.t.Context(), s.writer.Prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	if fixture.NoError(s.t, err); want == 0 || found.Count < int64(want) {
		s.t.Fatalf("%d writes were acknowledged, and the cluster has %d", want, found.Count)
	}
}

func TestOneGroupWaitsAfterLosingTwoOfThree(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	recoveries := map[string]func(s *Site, survivor *awsbed.Instance){
		"apply": func(s *Site, _ *awsbed.Instance) {
			s.configure("restore {\nid = \"1\"\nfrom = \"s3://${var.bucket}/main/\"\n}")
			s.Apply()
			s.awaitHealed(3)
			s.requireSettled()
		},
		"host commands": func(s *Site, survivor *awsbed.Instance) {
			// The refusal names the lost members.
			survivor.Host().Run(s.t, `systemctl disable --now etcd-member-2379
lost=$(etcd-agent restore --from backups --yes 2>&1 | sed -n 's/^Then add: --stopped //p')
etcd-agent restore --from backups --yes --stopped "$lost"`)
			s.awaitHealed(3)
			s.Apply()
			s.requireSettled()
		},
	}
	for name, recoverCluster := range recoveries {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := Start(t, 3)
			s.backUp()
			first, survivor := s.Instances(), s.leader()
			before := s.memberIDs(survivor)
			s.Cloud.Kill(s.followers()...)

			successors := s.awaitSuccessors(2, first...)
			s.awaitAgentSays("the cluster has no quorum, so no member is removed or added", survivor)
			s.requireNoMemberOn(successors...)
			if after := s.memberIDs(survivor); after != before {
				t.Fatalf("the members went from %q to %q", before, after)
			}
			fixture.RequireText(t, s.Plan().Output, "has no quorum", "restore {")

			recoverCluster(s, survivor)
			s.requireWrites()
		})
	}
}

func TestOneGroupFoundsNothingWhenAllInstancesLaunchTogether(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	s := Start(t, 3)
	s.backUp()
	first := s.Instances()
	s.Cloud.Kill(first...)
	successors := s.awaitSuccessors(3, first...)
	fixture.RequireText(t, s.Plan().Output, "never founds an empty cluster")
	s.awaitAgentSays("never founds or restores a cluster itself", successors[0])
	s.requireNoMemberOn(successors...)

	s.configure("restore {\nid = \"1\"\nfrom = \"s3://${var.bucket}/main/\"\n}")
	s.Apply()
	s.awaitHealed(3)
	s.requireWrites()
	s.requireSettled()
}
