package cluster

import (
	"testing"
	"time"
)

func TestAWindowMaySpanMidnight(t *testing.T) {
	window, err := ParseWindow(" 22:00 - 4:30")
	if err != nil || window.String() != "22:00-04:30" {
		t.Fatalf("got %q, %v", window, err)
	}
	for moment, want := range map[string]bool{"21:59:59Z": false, "22:00:00Z": true, "00:00:00Z": true, "04:29:59Z": true, "04:30:00Z": false, "08:00:00+09:00": true} {
		at, err := time.Parse(time.RFC3339, "2026-03-01T"+moment)
		if err != nil || window.Holds(at) != want || !(Window{}).Holds(at) {
			t.Errorf("%s: want %t (%v)", moment, want, err)
		}
	}
	for _, text := range []string{"", "22:00", "22-04", "25:00-02:00", "22:00-04:00 CET", "Sat 22:00-04:00", "02:00-02:00", "23:50-00:10", "01:00-02:00-03:00"} {
		if window, err := ParseWindow(text); err == nil {
			t.Errorf("%q was read as %q", text, window)
		}
	}
}

func TestWhatIsWorthDefragmenting(t *testing.T) {
	schedule := Defrag{MinUnusedPercent: 50, MinUnusedMiB: 100}
	for mebibytes, want := range map[Space]bool{
		{Size: 200, InUse: 100, Quota: 2048}:   true,
		{Size: 150, InUse: 51, Quota: 2048}:    false,
		{Size: 1000, InUse: 501, Quota: 2048}:  false,
		{Size: 1700, InUse: 1500, Quota: 2048}: true,
		{Size: 1700, InUse: 1600, Quota: 2048}: false,
		{Size: 1700, InUse: 1500, Quota: -1}:   false,
		{}:                                     false,
	} {
		if got := schedule.Worthwhile(Space{mebibytes.Size << 20, mebibytes.InUse << 20, mebibytes.Quota << 20}); got != want {
			t.Errorf("%+v: got %t", mebibytes, got)
		}
	}
}

func TestWindowsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"22:00–04:30": "22:00-04:30", "22:00 to 04:30 UTC": "22:00-04:30", "10 PM - 4:30am": "22:00-04:30", "22:00Z-24:00Z": "22:00-00:00",
	} {
		if window, err := ParseWindow(text); err != nil || window.String() != want {
			t.Errorf("%q gave %q, %v; want %q", text, window, err, want)
		}
	}
}
