// Package backups tests snapshots and scheduled backups.
package backups
