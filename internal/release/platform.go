package release

import (
	"fmt"
	"slices"
	"strings"
)

// Platform is an operating system and architecture, in Go's names.
type Platform struct {
	OS, Arch string
}

var architectures = map[string][]string{
	"linux":  {"amd64", "arm64", "ppc64le", "s390x"},
	"darwin": {"amd64", "arm64"},
}

// PlatformOf translates the output of `uname -s` and `uname -m`. It also
// accepts runtime.GOOS and runtime.GOARCH.
func PlatformOf(unameS, unameM string) (Platform, error) {
	p := Platform{
		OS:   strings.ToLower(strings.TrimSpace(unameS)),
		Arch: strings.ToLower(strings.TrimSpace(unameM)),
	}
	switch p.Arch {
	case "x86_64":
		p.Arch = "amd64"
	case "aarch64":
		p.Arch = "arm64"
	}
	if err := p.validate(); err != nil {
		return Platform{}, err
	}
	return p, nil
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

func (p Platform) validate() error {
	if !slices.Contains(architectures[p.OS], p.Arch) {
		return fmt.Errorf("cannot run etcd on %q: use a host with 64-bit Linux (%s) or macOS", p,
			strings.Join(architectures["linux"], ", "))
	}
	return nil
}

func (p Platform) archiveName(tag string) string {
	extension := ".tar.gz"
	if p.OS == "darwin" {
		extension = ".zip"
	}
	return "etcd-" + tag + "-" + p.OS + "-" + p.Arch + extension
}
