package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/cache"
)

var motoURL = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)

// Moto starts an imitation of AWS's APIs on loopback until the test ends, and returns its
// URL, for AWS_ENDPOINT_URL. It takes any credentials. A start takes seconds: share it among subtests.
func Moto(t testing.TB) string {
	t.Helper()
	RequireMoto(t)
	url, stop, err := StartMoto(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	return url
}

// RequireMoto skips the test where there is no moto.
func RequireMoto(t testing.TB) {
	t.Helper()
	if _, err := findMoto(); err != nil {
		Skip(t, "moto_server is not on PATH, and `make test` fetches it only where micromamba is")
	}
}

// StartMoto is Moto for a server that outlives one test. It logs to moto.txt in dir, and gets env added to its environment.
func StartMoto(dir string, env ...string) (url string, stop func(), err error) {
	program, err := findMoto()
	if err != nil {
		return "", nil, err
	}
	log, err := os.Create(filepath.Join(dir, "moto.txt"))
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = log.Close() }()
	// Every test's calls queue at this one process, and would time out if it had only its share of a busy machine. Without root, nice warns and goes on.
	cmd := exec.Command("nice", "-n", "-10", program, "--host", "127.0.0.1", "--port", "0")
	cmd.Env = append(append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "NO_COLOR=1"), env...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	err = poll(func() error {
		output, _ := os.ReadFile(log.Name())
		match := motoURL.FindSubmatch(output)
		if match == nil {
			return fmt.Errorf("moto has not started:\n%s", output)
		}
		url = string(match[1])
		return nil
	})
	if err != nil {
		stop()
		return "", nil, err
	}
	return url, stop, nil
}

func findMoto() (string, error) {
	tools, err := cache.Dir("tools")
	if err != nil {
		return "", err
	}
	if fetched, _ := filepath.Glob(filepath.Join(tools, "moto-*", "bin", "moto_server")); len(fetched) > 0 {
		return fetched[len(fetched)-1], nil
	}
	return exec.LookPath("moto_server")
}
