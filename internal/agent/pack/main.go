// Command pack builds etcd-agent for Linux and puts it where the provider embeds it.
// Run it in the repository's top folder.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/embedded"
)

const (
	buildDir = ".cache/agent"
	embedDir = "internal/agent/embedded/programs"
)

func main() {
	quick := flag.Bool("quick", false, "for tests: build for this machine only, with Go's default settings, "+
		"which reuses packages already compiled")
	flag.Parse()
	architectures := embedded.Architectures
	if *quick {
		architectures = []string{runtime.GOARCH}
	}
	for _, arch := range architectures {
		program, err := build(arch, *quick)
		if err == nil {
			err = pack(program, embedded.FileName(arch))
		}
		if err != nil {
			log.Fatalf("building etcd-agent for linux/%s: %v", arch, err)
		}
	}
}

func build(arch string, quick bool) ([]byte, error) {
	output := filepath.Join(buildDir, "etcd-agent-"+arch)
	// gRPC's tracing brings in templates, whose reflection keeps the linker from dropping unused methods.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags=grpcnotrace", "-o", output)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch)
	if !quick {
		cmd.Args, cmd.Env = append(cmd.Args, "-trimpath"), append(cmd.Env, "CGO_ENABLED=0")
	}
	cmd.Args, cmd.Stderr = append(cmd.Args, "./cmd/etcd-agent"), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// pack leaves a file that is up to date alone, and replaces any other at once, since a build may be reading it.
func pack(program []byte, name string) error {
	sum, target := fmt.Sprintf("%x", sha256.Sum256(program)), filepath.Join(embedDir, name)
	present, _ := os.ReadFile(target)
	if header, err := gzip.NewReader(bytes.NewReader(present)); err == nil && header.Comment == sum {
		return nil
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	packer.Comment = sum
	_, err := packer.Write(program)
	partial := filepath.Join(buildDir, name)
	if err := errors.Join(err, packer.Close(), os.WriteFile(partial, packed.Bytes(), 0o644)); err != nil {
		return err
	}
	return os.Rename(partial, target)
}
