// Package settings tests changes of flags, ports and version, and bad input.
package settings
