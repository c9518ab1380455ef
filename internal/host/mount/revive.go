package mount

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
)

// Standing is what a machine has done with a volume so far.
type Standing string

// The standings.
const (
	// New means that the machine has never mounted it.
	New Standing = "new"
	// Known means that it has, but the volume is not mounted now, or would not be after a reboot.
	Known   Standing = "known"
	Mounted Standing = "mounted"
	// Released means that the volume was unmounted for good, or serves another data_dir.
	Released Standing = "released"
)

// Standing changes nothing.
func (p Point) Standing(ctx context.Context) (Standing, error) {
	output, err := p.run(ctx, scripts.Text("volume-find", "volume-standing"), nil)
	return Standing(strings.TrimSpace(output)), err
}

// Revive installs the units that the volume holds, and starts those that were enabled:
// the member's only if member is set.
// It leaves alone a unit that is there, and restarts nothing.
func (p Point) Revive(ctx context.Context, member bool) error {
	_, err := p.run(ctx, scripts.Text("write", "volume-revive"), nil, scripts.User, strconv.FormatBool(member))
	return err
}

// Origin reads, from a volume mounted on this machine, the data_dir for which its units were written.
func Origin(dir string) (string, error) {
	stored, err := os.ReadFile(filepath.Join(dir, "units/origin"))
	if err != nil {
		return "", err
	}
	format, origin, _ := strings.Cut(strings.TrimSuffix(string(stored), "\n"), " ")
	if format != "1" {
		return "", fmt.Errorf("its units are kept in format %.10q, and this agent reads format 1", format)
	}
	return origin, nil
}
