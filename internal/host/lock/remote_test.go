package lock

import (
	"testing"
	"time"
)

func TestHolderGivesUpBeforeTheHostDoes(t *testing.T) {
	t.Parallel()
	lock := &sessionLock{ended: make(chan struct{})}
	for age, want := range map[time.Duration]bool{0: true, lockExpiry - lockMargin: false} {
		confirmed := time.Now().Add(-age)
		if lock.confirmed.Store(&confirmed); lock.Held() != want {
			t.Errorf("%s after the last heartbeat, Held is %t", age, !want)
		}
	}
}
