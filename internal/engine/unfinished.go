package engine

import (
	"slices"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// unfinished keeps an apply from succeeding while work on a host was left undone.
func (r *run) unfinished() *cluster.Refusal {
	for _, s := range r.cutShort {
		if refusal := safety.CheckNoMemberIsLeftStopped(r.observed, s); refusal != nil {
			return refusal
		}
	}
	skipped := slices.Concat(lists.Without(r.Promised, r.startedOrStopped), r.toRejoin)
	return safety.CheckNoHostWasSkipped(r.observed, skipped, r.survey.IsWantedButUnwritable)
}

// noteTaken keeps the accounts that unfinished goes by. A member that was removed to join again is still owed its return.
func (r *run) noteTaken(s step.Step) {
	r.startedOrStopped = append(r.startedOrStopped, step.StartsOrStops(s)...)
	switch s := s.(type) {
	case step.Remove:
		status := r.observed.StatusOf(s.Host)
		stays := slices.ContainsFunc(r.observed.Roster.Entries, func(e cluster.Entry) bool {
			return e.MemberID == s.Member && !e.Leaving
		})
		if stays && status != nil && status.Reachable() {
			r.toRejoin = append(r.toRejoin, s.Host.ID)
		}
	case step.Join:
		r.toRejoin = lists.Without(r.toRejoin, []string{s.Host.ID})
	}
}
