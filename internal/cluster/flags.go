package cluster

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Flags are etcd's command-line options, by name without dashes in front.
type Flags map[string]string

var flagPattern = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

// ownedFlags maps a pattern of flags that users may not set to what they should do instead.
var ownedFlags = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^name$`), "the key in members is the name"},
	{regexp.MustCompile(`^(data|wal)-dir$`), "set data_dir on the etcd_host"},
	{regexp.MustCompile(`^(listen-(client|client-http|peer)|advertise-client|initial-advertise-peer)-urls$`),
		"set address, client_port and peer_port on the etcd_host, or extra_client_listeners"},
	{regexp.MustCompile(`^listen-metrics-urls$`), "set metrics_port on the etcd_host, or extra_metrics_listeners"},
	{regexp.MustCompile(`^(initial-cluster.*|discovery.*|proxy.*|strict-reconfig-check|max-learners)$`),
		"membership follows members and etcd_member"},
	{regexp.MustCompile(`^force-new-cluster$`), "use a restore block"},
	{regexp.MustCompile(`^(peer-)?((client-)?(cert|key)-file|trusted-ca-file|client-cert-auth|auto-tls)$`),
		"certificates come from etcd_pki"},
	{regexp.MustCompile(`^(peer-cert-allowed-.*|client-cert-allowed-hostname|peer-skip-client-san-verification)$`),
		"certificates come from etcd_pki"},
	{regexp.MustCompile(`^(log-outputs|enable-log-rotation|log-rotation-config-json)$`),
		"the log goes to the journal, where errors quote it from"},
	{regexp.MustCompile(`^(config-file|version|help|h)$`), "etcd would ignore every other flag"},
}

// ParseFlagName returns a flag's name as etcd spells it, and refuses one that the provider owns.
func ParseFlagName(text string) (string, error) {
	name := strings.TrimLeft(strings.TrimSpace(text), "-")
	if !flagPattern.MatchString(name) {
		return "", fmt.Errorf("%.100q is not the name of an etcd flag, such as quota-backend-bytes", text)
	}
	for _, owned := range ownedFlags {
		if owned.pattern.MatchString(strings.TrimPrefix(name, "experimental-")) {
			return "", fmt.Errorf("the provider owns the flag %q: %s", name, owned.advice)
		}
	}
	return name, nil
}

// ParseFlags checks and normalises the flags that a user wrote.
func ParseFlags(typed map[string]string) (Flags, error) {
	flags := Flags{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		name, err := ParseFlagName(key)
		if err != nil {
			return nil, err
		}
		if _, twice := flags[name]; twice {
			return nil, fmt.Errorf("the flag %q is given twice", name)
		}
		if strings.ContainsFunc(typed[key], unicode.IsControl) {
			return nil, fmt.Errorf("the value of the flag %q holds a line break or another control character", name)
		}
		flags[name] = typed[key]
	}
	return flags, nil
}

// IsOn reads a boolean flag as etcd does.
func (f Flags) IsOn(name string) bool {
	on, _ := strconv.ParseBool(f[name])
	return on
}
