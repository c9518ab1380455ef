package heal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/mount"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// contents says why the member on a volume must not start here. It is zero for one that may.
type contents struct {
	// misplaced is set when its units would not work on this machine or in this folder.
	misplaced string
	dormant   string
}

// examine is for a machine that is known to have an address.
func examine(ctx context.Context, dir, address string) (contents, error) {
	origin, err := mount.Origin(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return contents{dormant: "none has run from it"}, nil
	case err != nil:
		return contents{}, err
	case origin != dir:
		return contents{misplaced: fmt.Sprintf("its member's data_dir is %s, and the user data gives %s", origin, dir)}, nil
	}
	started, err := record.AnyProcessOutline.Read(dir)
	// A disk that fails to read may do better next time, but a file that is missing or damaged will not.
	if _, failed := errors.AsType[*fs.PathError](err); failed && !errors.Is(err, fs.ErrNotExist) {
		return contents{}, err
	}
	if len(started.Argv) == 0 {
		return contents{dormant: "it holds no record of a launch"}, nil
	}
	if started.Config.Address != address && !hasAddress(ctx, started.Config.Address) {
		return contents{
			misplaced: "its member's address is " + started.Config.Address + ", which this machine does not have",
		}, nil
	}
	return contents{dormant: whyDormant(dir, started.Argv[0])}, nil
}

func whyDormant(dir, program string) string {
	marker, err := record.Marker.Read(dir)
	inMaintenance := func(e cluster.Entry) bool { return e.Host.ID == marker.HostID && e.Host.Maintenance }
	logs, _ := os.ReadDir(filepath.Join(dir, "data/member/wal")) // none is an answer too
	switch {
	// A later provider still disables the unit of a member that is to stay down.
	case err != nil && !errors.Is(err, cluster.ErrNewerFormat):
		return "its marker cannot be read: " + err.Error()
	case marker.Retired || marker.Roster.Phase == cluster.Destroyed:
		return "it has left its cluster"
	case slices.ContainsFunc(marker.Roster.Entries, inMaintenance):
		return "its host is in maintenance"
	case !exists(filepath.Join(dir, "units", scripts.MemberUnit(dir)+".service.on")):
		return "it was stopped on purpose"
	case !slices.ContainsFunc(logs, func(log fs.DirEntry) bool { return strings.HasSuffix(log.Name(), ".wal") }):
		return "it has no data"
	case !exists(program):
		return program + " is missing, as after a change of architecture. An apply installs it"
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// hasAddress reports whether an IP address, or one that a name leads to, is on an interface of this machine.
func hasAddress(ctx context.Context, address string) bool {
	// After either failure the answer is no, for now.
	wanted, _ := net.DefaultResolver.LookupIP(ctx, "ip", address)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, isIP := a.(*net.IPNet)
		return isIP && slices.ContainsFunc(wanted, network.IP.Equal)
	})
}
