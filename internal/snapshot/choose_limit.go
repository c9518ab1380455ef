package snapshot

import (
	"fmt"
	"time"
)

// Limit asks for data from no later than a time or a revision. The zero value is no limit.
type Limit struct {
	Time     time.Time
	Revision int64
}

// IsZero reports that there is no limit.
func (l Limit) IsZero() bool { return l.Time.IsZero() && l.Revision == 0 }

func (l Limit) String() string {
	if l.Time.IsZero() {
		return fmt.Sprintf("revision %d", l.Revision)
	}
	return l.Time.UTC().Format(time.RFC3339Nano)
}

// excludes reports a snapshot that is known to be beyond the limit.
func (l Limit) excludes(s Snapshot) bool {
	taken := s.Origin().Time
	if l.Time.Nanosecond() == 0 {
		// Times are shown in whole seconds, and a snapshot's own must select it.
		taken = taken.Truncate(time.Second)
	}
	pastRevision := l.Revision != 0 && s.Contents().Revision > l.Revision
	return pastRevision || !l.Time.IsZero() && taken.After(l.Time)
}

// Check fails unless an examined snapshot is known to be within the limit.
func (l Limit) Check(s Snapshot) error {
	switch {
	case l.excludes(s):
		return fmt.Errorf("%s is from after %s", s, l)
	case !l.Time.IsZero() && s.Origin().Time.IsZero():
		return fmt.Errorf("%s does not record when it was taken, and a file's time is not the age of its data, "+
			"so only a revision can select it", s.Name)
	}
	return nil
}
