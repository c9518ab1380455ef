// Package hosts tests logins, systemd, mounts and disks.
package hosts
