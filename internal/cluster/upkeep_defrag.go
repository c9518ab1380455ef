package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Defrag is a schedule of defragmentation that the hosts follow by themselves.
type Defrag struct {
	// Every is the least time between two defragmentations of one member.
	Every            time.Duration `json:"every_ns"`
	MinUnusedPercent int64         `json:"min_unused_percent"`
	MinUnusedMiB     int64         `json:"min_unused_mib"`
	Window           Window        `json:"window,omitzero"`
	AllowPause       bool          `json:"allow_pause,omitempty"`
}

// Worthwhile reports a database that passes both thresholds, or that is near its quota with a tenth of it unused.
func (d Defrag) Worthwhile(s Space) bool {
	unused := s.Unused()
	passesThresholds := unused > 0 && unused>>20 >= d.MinUnusedMiB && unused*100 >= s.Size*d.MinUnusedPercent
	avertsNoSpace := s.NearQuota() && unused >= s.Size/10
	return passesThresholds || avertsNoSpace
}

// DefragState is the scheduled defragmentation of one host.
type DefragState struct {
	Schedule Defrag `json:"schedule"`
	// Broken is set when the schedule cannot be read.
	Broken bool `json:"broken,omitempty"`
	DefragStatus
}

// DefragStatus is what the agent on one host reports of its member.
type DefragStatus struct {
	// LastAttempt is when the agent last had etcd defragment, with or without success.
	LastAttempt time.Time `json:"last_attempt,omitzero"`
	// Failure says why the last attempt failed. It is cleared by a success, or when none is needed any more.
	Failure  string    `json:"failure,omitempty"`
	FailedAt time.Time `json:"failed_at,omitzero"`
	// Postponed says why a defragmentation that has been worthwhile since DueSince was last put off.
	Postponed string    `json:"postponed,omitempty"`
	DueSince  time.Time `json:"due_since,omitzero"`
}

// Window is a part of each day, as times after midnight UTC. It may span midnight. The zero value is the whole day.
type Window struct {
	From  time.Duration `json:"from_ns"`
	Until time.Duration `json:"until_ns"`
}

const (
	wholeDay = 24 * time.Hour
	// shortestWindow gives every host several looks.
	shortestWindow = 30 * time.Minute
	clockLayout    = "15:04"
)

// windowForm splits a window into its two times, which are in lower case and have no spaces.
var windowForm = regexp.MustCompile(`^(.+?)(?:utc|z)?(?:-|–|—|to)(.+?)(?:utc|z)?$`)

// parseClock gives the time after midnight. A bare number is refused, since 2 could be either half of the day.
func parseClock(text string) (time.Duration, bool) {
	for _, layout := range []string{clockLayout, "3pm", "3:04pm"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return sinceMidnight(clock), true
		}
	}
	return 0, text == "24:00"
}

// ParseWindow reads forms such as 22:00-04:30, and 10pm to 4:30am UTC.
func ParseWindow(text string) (Window, error) {
	var ends [2]time.Duration
	parts := windowForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), "")))
	for i := range ends {
		ok := parts != nil
		if ok {
			ends[i], ok = parseClock(parts[i+1])
		}
		if !ok {
			return Window{}, fmt.Errorf(
				"%q is not two times of day in UTC, such as 22:00-04:30 or 10pm-4:30am. "+
					"It takes no other time zone, and no days", text)
		}
	}
	w := Window{ends[0], ends[1]}
	if w.offset(w.Until) < shortestWindow {
		return Window{}, fmt.Errorf(
			"%q is shorter than %.0f minutes. Widen it, or leave it out for any time of day",
			text, shortestWindow.Minutes())
	}
	return w, nil
}

func sinceMidnight(t time.Time) time.Duration { return t.Sub(t.Truncate(wholeDay)) }

func (w Window) offset(clock time.Duration) time.Duration {
	return (clock - w.From + wholeDay) % wholeDay
}

// Holds reports whether a moment is inside the window.
func (w Window) Holds(t time.Time) bool {
	return w == Window{} || w.offset(sinceMidnight(t)) < w.offset(w.Until)
}

// String gives the form that ParseWindow reads, or nothing for the whole day.
func (w Window) String() string {
	if w == (Window{}) {
		return ""
	}
	return time.Time{}.Add(w.From).Format(clockLayout) + "-" + time.Time{}.Add(w.Until).Format(clockLayout)
}
