package machine

import (
	"io"
	"testing"
	"time"
)

func TestPacerPatience(t *testing.T) {
	const anHour = time.Hour
	for name, c := range map[string]struct {
		err               error
		shortest, longest time.Duration
		mostAttempts      int
	}{
		"unreachable":    {io.EOF, anHour, 2 * anHour, 1300},
		"booting":        {errStillBooting, anHour, 2 * anHour, 700},
		"key not yet in": {ErrAuthentication, time.Minute, provisioningPatience, 4},
		"no sudo yet":    {ErrNoRoot, time.Minute, provisioningPatience, 10},
		"mismatch":       {permanentError{ErrHostKeyMismatch}, 0, 0, 1},
	} {
		var pace pacer
		var waited time.Duration
		attempts := 1
		for start := time.Now(); waited < anHour; attempts++ {
			pause, again := pace.after(c.err, start.Add(waited))
			if !again {
				break
			}
			waited += pause
		}
		if waited < c.shortest || waited > c.longest || attempts > c.mostAttempts {
			t.Errorf("%s: %d attempts in %s", name, attempts, waited)
		}
	}
}
