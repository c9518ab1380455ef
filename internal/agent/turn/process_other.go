//go:build !linux

package turn

import "os/exec"

// The agent is only installed on Linux. This lets the module compile elsewhere.
func endWithChildren(*exec.Cmd) {}
