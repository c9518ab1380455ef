package testbed

import (
	"context"
	"os"
	"syscall"
	"time"
)

// keepAwake is for nsenter, which stops itself when its child is stopped. A host that shuts down stops and wakes all
// its processes, but cannot wake nsenter outside, and would wait for minutes for the child to be reaped.
func keepAwake(ctx context.Context, process *os.Process) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			_ = process.Signal(syscall.SIGCONT) // it may have exited
		}
	}
}
