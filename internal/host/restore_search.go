package host

// revisionSearch finds the request that makes a revision, in few rounds.
//
// The log records no revisions. But a request raises the revision by one at most, so a round with as many
// requests as there are revisions missing cannot go too far. Where most requests raise nothing, as with
// transactions that fail, that would take many rounds. The search then tries more, and discards what overshoots.
type revisionSearch struct {
	missing int64
	// within is how many requests are known to be enough, or zero. bold is how many to try, or zero for a safe round.
	within, bold int64
}

// step is how many requests that may raise the revision the next round is to apply.
func (s *revisionSearch) step() int64 {
	if s.within != 0 {
		return max(s.missing, min(s.bold, (s.missing+s.within)/2))
	}
	return max(s.missing, s.bold)
}

// keeps takes in a round's outcome. It is false if the round may have gone beyond the request that is looked for.
func (s *revisionSearch) keeps(applied, gained int64) bool {
	if applied > s.missing && gained >= s.missing {
		s.within = applied
		return false
	}
	s.missing, s.within, s.bold = s.missing-gained, max(0, s.within-applied), 0
	if 2*gained < applied {
		s.bold = 2 * applied
	}
	return true
}
