// Package recovery tests restores, survivors and disks that went back in time.
package recovery
