package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	labelPattern = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?$`)
	digits       = regexp.MustCompile(`^\d+$`)
)

// CheckName refuses a cluster or member name that etcd's flags, logs and file names cannot carry.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf(
			"%q is not a usable name: use 1 to 63 letters, digits, dots, dashes and underscores, "+
				"starting with a letter or digit", name)
	}
	return nil
}

// ParseAddress returns the canonical form of an IP address, bracketed or not, or of a DNS name.
func ParseAddress(text string) (string, error) {
	address := strings.TrimSpace(text)
	if address == "" {
		return "", errors.New("the address is empty")
	}
	bare := address
	if strings.HasPrefix(bare, "[") && strings.HasSuffix(bare, "]") {
		bare = bare[1 : len(bare)-1]
	}
	if ip, err := netip.ParseAddr(bare); err == nil {
		if ip = ip.Unmap(); ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" {
			return "", fmt.Errorf("%q is not an address at which others can reach one machine", text)
		}
		return ip.String(), nil
	}
	if strings.ContainsAny(address, ":/") {
		return "", fmt.Errorf("%q is not an IP address or DNS name: leave out any scheme, port or prefix length", text)
	}
	name := strings.ToLower(strings.TrimSuffix(address, "."))
	labels := strings.Split(name, ".")
	valid := len(name) <= 253 && !digits.MatchString(labels[len(labels)-1])
	for _, label := range labels {
		valid = valid && labelPattern.MatchString(label)
	}
	if !valid {
		return "", fmt.Errorf("%q is not an IP address or DNS name", text)
	}
	return name, nil
}

// ParseSAN is ParseAddress that also takes a wildcard name.
func ParseSAN(text string) (string, error) {
	domain, wildcard := strings.CutPrefix(strings.TrimSpace(text), "*.")
	name, err := ParseAddress(domain)
	if err != nil || !wildcard {
		return name, err
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return "", fmt.Errorf("%q puts a wildcard before an IP address", text)
	}
	return "*." + name, nil
}

// ParseEndpoint reads a name, a name and port, or an https URL, and returns address:port.
func ParseEndpoint(text string) (string, error) {
	rest := strings.TrimSpace(text)
	if scheme, after, found := strings.Cut(rest, "://"); found {
		if !strings.EqualFold(scheme, "https") {
			return "", fmt.Errorf("%q must use https: members accept only TLS", text)
		}
		rest = strings.TrimSuffix(after, "/")
	}
	port := DefaultClientPort
	if name, portText, err := net.SplitHostPort(rest); err == nil {
		if port, err = strconv.Atoi(portText); err != nil || port < 1 || port > 65535 {
			return "", fmt.Errorf("%q has no valid port", text)
		}
		rest = name
	}
	address, err := ParseAddress(rest)
	if err != nil {
		return "", err
	}
	return hostPort(address, port), nil
}
