package local

import "syscall"

// SameDisk reports two paths on one file system.
func SameDisk(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Dev == second.Dev
}

// FreeBytes leaves out the blocks reserved for root, which etcd cannot use.
func FreeBytes(dir string) (free int64, known bool) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err == nil && disk.Blocks > 0
}
