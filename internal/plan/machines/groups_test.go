package machines_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/forecast"
	"github.com/quorumkeep/terraform-provider-etcd/internal/sim/scenario"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// A member that fails its probe may still acknowledge writes, and so be what the quorum rests on.
func TestASilentMemberIsNotTerminatedWhileAnotherIsDown(t *testing.T) {
	s := scenario.Parse(t, "on group\nhave a b c maintenance=b\nwant a b c maintenance=b template=2")
	p := step.Predict(s.Observed)
	for _, spec := range s.Wanted.Members {
		p.UpdateGroup(spec.Host)
	}
	p.Member(s.HostNamed("a").Marker.MemberID).Serving = false
	if next := plan.Next(s.Wanted, p.Observed).Step; next != nil && scenario.Is[step.Terminate](next) {
		t.Fatalf("got %v", next)
	}
}

// It counts for itself, by instance, so that it does not share a fault with the planner.
func TestNoChangeOfHostTerminatesWhatIsNeeded(t *testing.T) {
	for _, equipment := range []string{"", "fixed", "volume", "volume fixed"} {
		for _, edit := range []string{"other_folder", "other_volume", "other_address"} {
			for mishap, converges := range map[string]bool{
				"a": true, "b stopped": true, "b dead": true, "a,b,c stopped": true, "b no-ssh": false,
				"b,c dead": false, "a,b,c dead": false, "a,b,c no-ssh": false,
			} {
				input := fmt.Sprintf("on group %s\nhave a b c\nbut %s\nwant a b c %s=a,b,c template=2", equipment,
					mishap, edit)
				s := scenario.Parse(t, input)
				p := s.Surveyed()
				decision := plan.Next(s.Wanted, p.Observed)
				for range forecast.MaxSteps {
					if decision.Step == nil {
						break
					}
					next := decision.Step
					if scenario.Is[step.Terminate](next) && endsWhatIsNeeded(next.On()[0].Host.MachineID, p.Observed) {
						t.Fatalf("%s\nwould %s", input, next)
					}
					p.Apply(decision.Step, s.Wanted.Trust)
					decision = plan.Next(s.Wanted, p.Observed)
				}
				arrived := !slices.ContainsFunc(p.Roster.Entries, func(e cluster.Entry) bool {
					return !slices.ContainsFunc(s.Wanted.Members, func(spec cluster.MemberSpec) bool {
						return spec.Host.OnMachineOf(e.Host) == e.Host
					})
				})
				if decision.Step != nil || converges && !decision.Done() ||
					decision.Done() && (!arrived || p.Tally() != quorum.Tally{Voters: 3, Serving: 3}) {
					t.Errorf("%s\nends with %v, %v and %+v", input, decision.Step, decision.Refusal, p.Tally())
				}
			}
		}
	}
}

func endsWhatIsNeeded(instance string, o cluster.Observed) bool {
	return slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool {
		serves := slices.ContainsFunc(o.Members, func(m cluster.Member) bool {
			return m.Serving && m.PeerURL == status.Host.PeerURL() && (status.Running || !status.Answers())
		})
		mayHaveData := status.Data != cluster.NoData && status.Host.Volume.CloudID == "" ||
			!status.Answers() && !status.Cloud.VolumeDetached
		return status.Host.MachineID == instance && (serves || mayHaveData && !o.HasQuorum())
	})
}
