package sim

import (
	"slices"
	"strings"
	"testing"
)

// Each case lets a fault strike, and then takes a step as a careless provider would.
func TestARaceExcusesOnlyWhatItCaused(t *testing.T) {
	const quorum, unconcerned, unlocked = "took away the quorum", "no change concerns it", "without its lock"
	stop := func(seat int) func(*rig) {
		return func(r *rig) { r.folderAt(seat).exit("stopped", false) }
	}
	loseMarker := func(r *rig) { r.folderAt(2).marker = nil }
	for name, c := range map[string]struct {
		earlier, fault func(*rig)
		// promise is what stopping the member in seat 0 may break.
		promise string
		broken  bool
	}{
		"the fault took the voter that the step counted on": {fault: stop(1), promise: quorum},
		"that voter was down before an unrelated fault":     {earlier: stop(1), fault: loseMarker, promise: quorum, broken: true},
		"the fault struck another member":                   {fault: loseMarker, promise: unconcerned, broken: true},
		"the fault struck the member itself":                {fault: func(r *rig) { r.folderAt(0).marker = nil }, promise: unconcerned},
		"the fault took no lock":                            {fault: stop(1), promise: unlocked, broken: true},
	} {
		t.Run(name, func(t *testing.T) {
			after(t, "apply", func(r *rig) {
				if c.earlier != nil {
					c.earlier(r)
				}
				r.strike(func() { c.fault(r) })
				if err := r.Stop(r.t.Context(), r.seat(0).Host, false); err != nil {
					r.t.Fatal(err)
				}
				broken := slices.ContainsFunc(r.violations, func(v string) bool { return strings.Contains(v, c.promise) })
				if broken != c.broken {
					r.t.Errorf("%q is among the violations: %t, want %t. They are %q", c.promise, broken, c.broken, r.violations)
				}
			})
		})
	}
}
