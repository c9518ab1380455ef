package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
)

// Status is a cluster's health at one moment. Whatever is wrong is in Problems.
type Status struct {
	Observed cluster.Observed
	Healthy  bool
	Problems []string
	// Expiries holds the end of each member's certificate, where it was seen.
	Expiries   map[cluster.ID]time.Time
	LastBackup time.Time
}

// Alarms lists what any member reports.
func (s Status) Alarms() []string {
	var alarms []string
	for _, m := range s.Observed.Members {
		alarms = append(alarms, m.Alarms...)
	}
	slices.Sort(alarms)
	return slices.Compact(alarms)
}

// Versions lists what the members run, the oldest first.
func (s Status) Versions() []string {
	var versions []string
	for _, m := range slices.SortedFunc(slices.Values(s.Observed.Members),
		func(a, b cluster.Member) int { return a.Version.Compare(b.Version) }) {
		if m.Version.Minor != 0 {
			versions = append(versions, m.Version.String())
		}
	}
	return slices.Compact(versions)
}

// FirstExpiry is zero if no certificate was seen.
func (s Status) FirstExpiry() (first time.Time) {
	for _, expiry := range s.Expiries {
		if first.IsZero() || !expiry.IsZero() && expiry.Before(first) {
			first = expiry
		}
	}
	return first
}

// Status asks the endpoints, and then the members that they did not lead to, at the URLs which those advertise.
// It fails only with ErrMixed.
func (d *Direct) Status(ctx context.Context) (Status, error) {
	replies := d.askAll(ctx, d.addresses, 0, etcdapi.Caller.Probe)
	id, err := d.clusterOf(replies)
	if errors.Is(err, ErrMixed) {
		return Status{}, err
	} else if err != nil {
		return Status{Problems: []string{err.Error()}}, nil
	}
	status := Status{Observed: cluster.Observed{ClusterID: id}, Expiries: map[cluster.ID]time.Time{}}
	o := &status.Observed
	for _, r := range replies {
		listsMembers := r.err == nil && len(r.Members) > 0
		if current := r.Unreadable == ""; listsMembers && (current || o.Members == nil) {
			if o.Members = slices.Clone(r.Members); current {
				o.Leader = r.Leader
			}
		}
	}
	var further []string
	for _, m := range o.Members {
		if address := addressOf(m); address != "" && answerOf(replies, m) == nil && !slices.Contains(d.addresses, address) {
			further = append(further, address)
		}
	}
	replies = append(replies, d.askAll(ctx, further, id, etcdapi.Caller.Probe)...)
	for i := range o.Members {
		status.judge(&o.Members[i], replies)
	}
	if !o.HasQuorum() {
		status.Problems = append(status.Problems, "no voter gives a linearizable read, so there is no quorum")
	}
	if alarms := status.Alarms(); len(alarms) > 0 {
		status.Problems = append(status.Problems, "etcd reports "+strings.Join(alarms, ", "))
	}
	status.Healthy = len(status.Problems) == 0
	return status, nil
}

func addressOf(m cluster.Member) string {
	_, address, _ := strings.Cut(m.ClientURL, "://")
	return address
}

func answerOf(replies []reply, m cluster.Member) *reply {
	if i := slices.IndexFunc(replies, func(r reply) bool { return r.err == nil && r.MemberID == m.ID }); i >= 0 {
		return &replies[i]
	}
	return nil
}

func (s *Status) judge(m *cluster.Member, replies []reply) {
	switch r := answerOf(replies, *m); {
	case r != nil:
		m.Version, m.Alarms, m.Space, m.Problem = r.Version, r.Alarms, r.Space, r.Unreadable
		if s.Expiries[m.ID] = r.CertificateExpiry; m.Learner && r.Leader == 0 {
			m.Problem = "it has no leader"
		}
	case !m.Started():
		m.Problem = "it has never started"
	default:
		m.Problem = "it does not answer at " + m.ClientURL
		if i := slices.IndexFunc(replies, func(r reply) bool {
			return r.err != nil &&
				r.at.Address == addressOf(*m)
		}); i >= 0 {
			m.Problem += ": " + replies[i].err.Error()
		}
	}
	if m.Serving = m.Problem == ""; !m.Serving {
		s.Problems = append(s.Problems, fmt.Sprintf("member %q is not serving: %s",
			cmp.Or(m.Name, m.ID.String()), m.Problem))
	}
}
