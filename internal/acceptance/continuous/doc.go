// Package continuous tests the continuous backup: shipping the log, restores to a moment, and bringing keys back.
package continuous
