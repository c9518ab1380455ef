package snapshot

import (
	"fmt"
	"strings"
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

// CheckPast refuses a time that has not come, which would bring back the very damage that is to be undone.
// It allows a minute for clocks that differ.
func (l Limit) CheckPast(now time.Time) error {
	if l.Time.After(now.Add(time.Minute)) {
		return fmt.Errorf("%s is in the future: it is now %s. Check the date and the time zone", l, now.UTC().Format(time.RFC3339))
	}
	return nil
}

// ParseTime reads the time of a Limit.
func ParseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	at, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	switch _, zoneErr := time.Parse(time.RFC3339, strings.ToUpper(text)+"Z"); {
	case zoneErr == nil:
		return time.Time{},
			fmt.Errorf("%s has no time zone. Write %[1]sZ for UTC, or add an offset such as +01:00", text)
	case err != nil:
		return time.Time{}, fmt.Errorf("%q is not an RFC 3339 time, which has a date, a T, "+
			"a time with seconds and a zone, such as 2027-01-15T09:41:00Z", text)
	case at.Unix() <= 0:
		return time.Time{}, fmt.Errorf("%s is before any snapshot. Give the time to go back to, or none", text)
	}
	return at.UTC(), nil
}
