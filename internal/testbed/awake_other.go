//go:build !linux

package testbed

import (
	"context"
	"os"
)

// keepAwake has nothing to do where there are no hosts.
func keepAwake(context.Context, *os.Process) {}
