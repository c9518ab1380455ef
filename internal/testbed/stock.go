package testbed

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cli"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/mirror"
)

// Stock puts links to each minor's programs in root, as the provider would have installed them.
// Installing is much of the cost of a short test, so most machines of the quick suite start with them.
func Stock(root string) error { return stock(root, os.Symlink) }

func stock(root string, place func(from, to string) error) error {
	if _, err := os.Stat(root); err == nil {
		return nil // a kept disk
	}
	folders, err := programFolders()
	if err != nil {
		return err
	}
	for version, built := range folders {
		if err := os.MkdirAll(filepath.Join(root, version), 0o755); err != nil {
			return err
		}
		for _, program := range []string{"etcd", "etcdctl", "etcdutl"} {
			if err := place(filepath.Join(built, program), filepath.Join(root, version, program)); err != nil {
				return err
			}
		}
	}
	return nil
}

// programFolders maps each minor's version to the folder with its programs.
var programFolders = sync.OnceValues(func() (map[string]string, error) {
	folders := map[string]string{}
	for _, version := range mirror.Minors() {
		etcd, err := mirror.Binary(context.Background(), version, "etcd")
		if err != nil {
			return nil, err
		}
		folders[version] = filepath.Dir(etcd)
	}
	return folders, nil
})

// stockLayer goes over the image of a stocked host.
var stockLayer = sync.OnceValues(func() (string, error) {
	layer := filepath.Join(scratch, "stock")
	root := filepath.Join(layer, "opt", "etcd-member")
	err := stock(root, func(from, to string) error {
		_, err := run("", "cp", from, to)
		return err
	})
	if err != nil {
		return "", err
	}
	return layer, stockAgent(filepath.Join(root, "agent-2379", "etcd-agent"))
})

// stockAgent puts the agent where the provider would upload it for a member on the usual port.
func stockAgent(program string) error {
	built, err := cli.Agent(context.Background())
	if err != nil {
		return err
	}
	_, err = run("", "install", "-D", built, program)
	return err
}
