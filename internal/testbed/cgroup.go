package testbed

import (
	"os"
	"path/filepath"
)

// Each host gets a cgroup of its own: nested systemds that share one stop each other's units.
const (
	cgroupVariable = "ETCD_TESTBED_CGROUP"
	cgroupPrefix   = "etcd-testbed-"
)

// cgroupTrees returns the hierarchies in which systemd tracks its units.
func cgroupTrees() []string {
	var trees []string
	for _, tree := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified"} {
		if _, err := os.Stat(filepath.Join(tree, "cgroup.procs")); err == nil {
			trees = append(trees, tree)
		}
	}
	return trees
}

func hostCgroups(name string) []string {
	var dirs []string
	for _, tree := range cgroupTrees() {
		dirs = append(dirs, filepath.Join(tree, os.Getenv(cgroupVariable), name))
	}
	return dirs
}

// freezeHost stops every process of a host where it stands, or lets them go on. They can still be killed.
// systemd-nspawn keeps the host in "payload", apart from itself.
func freezeHost(name string, frozen bool) {
	state := map[bool]string{true: "1", false: "0"}[frozen]
	for _, dir := range hostCgroups(name) {
		// Only version 2 of cgroups has this file, and only while the host runs.
		_ = os.WriteFile(filepath.Join(dir, "payload", "cgroup.freeze"), []byte(state), 0o600)
	}
}

// removeCgroup leaves alone a cgroup that still holds a process: the kernel refuses those.
func removeCgroup(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			removeCgroup(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
}
