package ops

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const hostForms = "A host is written as [USER@]ADDRESS[:SSH_PORT][/DATA_DIR], or as local:DIRECTORY"

// ParseHostID reads a host and, after a comma, the name of a member of the cluster that is found there.
func ParseHostID(id string) (first cluster.Host, member string, err error) {
	if comma := strings.LastIndex(id, ","); comma >= 0 && !strings.Contains(id[comma:], "/") {
		id, member = id[:comma], strings.TrimSpace(id[comma+1:])
		if err := cluster.CheckName(member); err != nil {
			return first, "", err
		}
	}
	if first, err = parseLogin(strings.TrimSpace(id)); err != nil {
		return first, "", fmt.Errorf("%w.\n\n%s", err, hostForms)
	}
	return first, member, nil
}

func parseLogin(text string) (h cluster.Host, err error) {
	if directory, local := strings.CutPrefix(text, "local:"); local {
		h.LocalDirectory, err = ParseLocalPath(directory)
		h.Address, h.DataDir = "localhost", h.LocalDirectory
		return h, err
	}
	if strings.Contains(text, "://") {
		return h, errors.New("the ID is a URL, but an import logs in by SSH and does not use etcd's endpoints")
	}
	login, folder, _ := strings.Cut(text, "/")
	if at := strings.LastIndex(login, "@"); at == 0 {
		return h, errors.New("the user is empty")
	} else if at > 0 {
		h.SSH.User, login = login[:at], login[at+1:]
	}
	if address, port, err := net.SplitHostPort(login); err == nil && port == "" { // as scp writes a path
		login = address
	} else if err == nil {
		if h.SSH.Port, err = strconv.Atoi(port); err != nil || h.SSH.Port < 1 || h.SSH.Port > 65535 {
			return h, fmt.Errorf("%q is not a port", port)
		}
		login = address
	}
	if h.Address, err = cluster.ParseAddress(login); err != nil {
		return h, err
	}
	h.DataDir, err = ParseRemotePath("/" + cmp.Or(folder, DefaultRoot))
	return h, err
}
