//go:build !linux

package local

// The agent is only installed on Linux. These let the module compile elsewhere.

// SameDisk reports two paths on one file system.
func SameDisk(_, _ string) bool { return false }

// FreeBytes is the room that is left on a file system.
func FreeBytes(string) (free int64, known bool) { return 0, false }
