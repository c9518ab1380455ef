package sshkey

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/quorumkeep/terraform-provider-etcd/internal/textfile"
)

// UsualKnownHosts lists those of OpenSSH's default known_hosts files that exist.
func UsualKnownHosts() (files []string) {
	for _, name := range []string{"~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"} {
		file, err := ExpandHome(name)
		if err != nil {
			continue // there is no home folder
		}
		// One that is there but cannot be read is listed, so that the login fails with the cause.
		if _, err := os.Stat(file); !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			files = append(files, file)
		}
	}
	return files
}

// KnownHostsTrust looks address up in known_hosts files. A file that cannot be read, or a damaged
// entry, is an error: skipping it would silently fall back to trust on first use.
func KnownHostsTrust(files []string, address string) (HostTrust, error) {
	var lines []string
	for _, file := range files {
		path, err := ExpandHome(file)
		if err != nil {
			return HostTrust{}, err
		}
		content, err := textfile.Read(path, maxKnownHostsSize)
		if err != nil {
			return HostTrust{}, fmt.Errorf("cannot read a known_hosts file: %w; "+
				"correct its path or its permissions, or name another in known_hosts_file", err)
		}
		lines = append(lines, cleanLines(content)...)
	}
	if lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#") }); len(lines) == 0 {
		return HostTrust{}, nil
	}
	names := strings.Join(files, ", ")
	db, err := loadKnownHosts(lines)
	if err != nil {
		return HostTrust{}, fmt.Errorf("cannot use %s as known_hosts: %w", names, err)
	}
	trust := HostTrust{source: "its entry in " + names}
	entries := db.HostKeys(address)
	if host, _, _ := net.SplitHostPort(address); len(entries) == 0 {
		// As in OpenSSH, an entry without a port serves where there is none with it.
		entries, trust.source = db.HostKeys(net.JoinHostPort(host, "22")),
			"the entry for its address without a port in "+names
	}
	for _, known := range entries {
		switch {
		case AuthorizedForm(known.PublicKey) == damagedKey:
		case known.Cert:
			trust.authorities = append(trust.authorities, known.PublicKey)
		default:
			trust.keys = append(trust.keys, known.PublicKey)
		}
	}
	if len(entries) > 0 && trust.FirstUse() {
		return HostTrust{}, fmt.Errorf("the line for %s in %s is damaged; "+
			"replace it with one from ssh-keyscan, unwrapped", address, names)
	}
	trust.revoked = func(key ssh.PublicKey) bool {
		_, revoked := errors.AsType[*xknownhosts.RevokedError](db.HostKeyCallback()(address, &net.TCPAddr{}, key))
		return revoked
	}
	return trust, nil
}

// maxKnownHostsSize holds the keys of some 100,000 hosts.
const maxKnownHostsSize = 64 << 20

// damagedKey stands in on a line whose key cannot be read, which the library would skip.
// It is all zeros, and never trusted.
const damagedKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

// tidyEntry puts host names in lower case, as OpenSSH compares them, and reports whether the line's key can be read.
func tidyEntry(line string) (entry string, sound bool) {
	marker, fields := "", strings.Fields(line)
	if len(fields) > 1 && strings.HasPrefix(line, "@") {
		marker, fields = fields[0]+" ", fields[1:]
	}
	if len(fields) == 0 {
		return "", false
	}
	hosts := fields[0]
	if hashed := strings.HasPrefix(hosts, "|"); !hashed {
		hosts = strings.ToLower(hosts)
	}
	key := findKey(fields[1:min(3, len(fields))])
	if key == nil || !slices.Contains([]string{"", "@cert-authority ", "@revoked "}, marker) {
		return hosts + " " + damagedKey, false
	}
	return marker + hosts + " " + AuthorizedForm(key), true
}

var errNoEntry = errors.New("no line has the form that ssh-keyscan prints: host, key type, key")

// loadKnownHosts goes through a file because the library reads nothing else,
// and would take a byte order mark for part of the first host's name.
func loadKnownHosts(lines []string) (*knownhosts.HostKeyDB, error) {
	entries, anySound := make([]string, len(lines)), false
	for i, line := range lines {
		entry, sound := tidyEntry(line)
		entries[i], anySound = entry, anySound || sound
	}
	if !anySound {
		return nil, errNoEntry
	}
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It holds only public keys.
	_, err = file.WriteString(strings.Join(entries, "\n"))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	db, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, errNoEntry
	}
	return db, nil
}
