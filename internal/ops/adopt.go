package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/plan"
)

// ScoutAdoption says what a Create with an adopt block would do to the cluster as it is now, or why it would be refused.
// Only the seats in existing are looked at. Of several authorities, it goes by the first that is not turned down.
func (a *App) ScoutAdoption(ctx context.Context, wanted cluster.Wanted, existing []string, inState []cluster.Host, authorities []*pki.Authority) (preview Preview) {
	wanted.MayFound, wanted.Members = true, slices.Clone(wanted.Members)
	var specs []cluster.MemberSpec
	for i, spec := range wanted.Members {
		if slices.Contains(existing, spec.Name) {
			if spec.Host.ID == "" {
				wanted.Members[i].Host.ID = "planned-" + spec.Name
			}
			specs = append(specs, wanted.Members[i])
		}
	}
	for _, authority := range authorities {
		wanted.Trust = TrustOf(authority.Public())
		looked := wanted
		looked.Members = specs
		s := a.begin(ctx, authority)
		uid, observed := s.engine.ProbeAdoption(ctx, looked)
		s.end()
		wanted.UID, looked.UID = uid, uid
		preview = previewAdoption(wanted, looked, observed)
		if preview.Refusal = cmp.Or(preview.Refusal, plan.CheckFormerHosts(wanted, observed, inState)); observed.ClusterID != 0 {
			break
		}
	}
	return preview
}

func previewAdoption(wanted, looked cluster.Wanted, observed cluster.Observed) (preview Preview) {
	outlook := plan.Forecast(wanted, observed)
	members := plan.DescribeAdoption(looked, observed)
	switch refusal := outlook.Refusal; {
	case refusal != nil && !refusal.MayPass():
		preview.Refusal = refusal
	case refusal != nil:
		preview.warn("The adoption will be refused unless this clears up first", refusal.Message)
	case members != "":
		preview.warn(fmt.Sprintf("Cluster %q adopts a running cluster", wanted.Name), members+"\nAs things stand, the steps are:\n  "+strings.Join(outlook.Steps, "\n  "))
		if outlook.Pauses {
			preview.warnOfPause(wanted.Name)
		}
	}
	return preview
}

func (s *session) Examine(ctx context.Context, h cluster.Host) (cluster.Predecessor, error) {
	var found host.Examination
	err := s.at(ctx, h, func(p *host.Place) (err error) {
		ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
		defer cancel()
		found, err = p.Examine(ctx)
		return err
	})
	if file := found.Flags["trusted-ca-file"]; err == nil && file != "" && s.authority != nil {
		var unreadable error
		if found.OtherCAs, unreadable = s.authority.Untrusted(found.ClientCAs, time.Now()); unreadable != nil {
			found.Hindrance = fmt.Sprintf("the CAs of its clients, in %s, cannot be read: %s", file, unreadable)
		}
	}
	return found.Predecessor, err
}

func (s *session) Evict(ctx context.Context, h cluster.Host, unit string) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.Evict(ctx, unit) })
}

func (s *session) HandBack(ctx context.Context, h cluster.Host) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.HandBack(ctx) })
}

func (s *session) EndHandover(ctx context.Context, h cluster.Host) error {
	return s.at(ctx, h, func(p *host.Place) error { return p.EndHandover(ctx) })
}

func (s *session) SnapshotOld(ctx context.Context, h cluster.Host, process cluster.ProcessConfig, old cluster.Member) (where string, err error) {
	err = s.at(ctx, h, func(p *host.Place) error {
		where, err = p.SnapshotOld(ctx, process, old)
		return err
	})
	return where, err
}
