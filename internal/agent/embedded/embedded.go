// Package embedded holds the builds of etcd-agent that the provider installs on hosts.
// `make agents` puts them in the folder programs. The provider compiles without them.
package embedded

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
)

//go:embed all:programs
var programs embed.FS

// Architectures are those for which a release has an agent.
var Architectures = []string{"amd64", "arm64"}

const howToBuild = "Use a release, or build it with `make build` or `make install`, which embed the agent"

// Source gives the builds to package host.
type Source struct{}

// For implements host.AgentSource.
func (Source) For(arch string) (host.AgentBuild, error) { return For(arch) }

// FileName names a build in the folder programs. The comment in its gzip header is the program's SHA-256.
func FileName(arch string) string { return "etcd-agent-linux-" + arch + ".gz" }

// Check fails if there is no build at all.
func Check() error {
	if found, _ := fs.Glob(programs, "programs/"+FileName("*")); len(found) == 0 {
		return errors.New("this provider was built without etcd-agent, which takes backups, " +
			"defragments and heals on the hosts. " + howToBuild)
	}
	return nil
}

// For returns the build for Linux on an architecture.
func For(arch string) (host.AgentBuild, error) {
	if !slices.Contains(Architectures, arch) {
		return host.AgentBuild{}, fmt.Errorf("the agent needs a host with %s, and this one has %s. "+
			"Set enabled = false in the backup block, remove any defragment, reboots or host_update block, and use etcd_snapshot",
			strings.Join(Architectures, " or "), arch)
	}
	return builds[arch]()
}

// builds reads each program once. Reading copies it, and every inspection of a blank host asks for one.
var builds = func() map[string]func() (host.AgentBuild, error) {
	once := map[string]func() (host.AgentBuild, error){}
	for _, arch := range Architectures {
		once[arch] = sync.OnceValues(func() (host.AgentBuild, error) { return read(arch) })
	}
	return once
}()

func read(arch string) (host.AgentBuild, error) {
	packed, err := programs.ReadFile("programs/" + FileName(arch))
	if err != nil {
		return host.AgentBuild{}, fmt.Errorf("this provider was built without etcd-agent for linux/%s. %s",
			arch, howToBuild)
	}
	header, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return host.AgentBuild{}, fmt.Errorf("the embedded etcd-agent is damaged: %w. %s", err, howToBuild)
	}
	// A gzip file ends with the size of its content.
	return host.AgentBuild{
		Gzipped: packed, SHA256: header.Comment, Size: int64(binary.LittleEndian.Uint32(packed[len(packed)-4:])),
	}, nil
}

// sums reads the builds once, since every inspection asks.
var sums = sync.OnceValue(func() (found []string) {
	for _, arch := range Architectures {
		if program, err := For(arch); err == nil {
			found = append(found, program.SHA256)
		}
	}
	return found
})

// Replaces reports whether this provider has an agent to install in the place of the one with this SHA-256.
func (Source) Replaces(sha256 string) bool {
	return len(sums()) > 0 && !slices.Contains(sums(), sha256)
}
