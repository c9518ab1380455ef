package tfkit

import (
	"strings"
	"testing"
	"time"
)

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"30d":              30 * day,
		"365d":             365 * day,
		"2w":               14 * day,
		"1d12h":            36 * time.Hour,
		"90 days":          90 * day,
		" 1 hour 30 min\n": 90 * time.Minute,
		"1.5h":             90 * time.Minute, "8760h0m0s": 365 * day, "500ms": time.Second / 2,
		"": 0, "30": 0, "0s": 0, "-1h": 0, "1M": 0, "1 month": 0, "1y": 0, "1,5h": 0, "999999999d": 0,
		"30d and more": 0,
	} {
		if got, err := ParseDuration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestMinutesThatMayBeMeantAsMonthsAreRefused(t *testing.T) {
	for _, text := range []string{"1m", "12m", " 6 m", "120m"} {
		if err := CheckNotMonths(text); err == nil || !strings.Contains(err.Error(), "m is minutes") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	for _, text := range []string{"12min", "1h30m", "525600m", "30s"} {
		if err := CheckNotMonths(text); err != nil {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
