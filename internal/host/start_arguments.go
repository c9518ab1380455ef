package host

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// arguments gives etcd its whole configuration as flags, the only form in which a mistake is always fatal.
func (f folder) arguments(process cluster.ProcessConfig) []string {
	clients, metrics := process.Listeners()
	flags := withDefaults(process.Flags, process.Version)
	maps.Copy(flags, cluster.Flags{
		"name":                        process.Name,
		"data-dir":                    f.path("data"),
		"listen-client-urls":          joinListeners(clients),
		"advertise-client-urls":       process.Host().ClientURL(),
		"listen-peer-urls":            process.PeerListener().String(),
		"initial-advertise-peer-urls": process.Host().PeerURL(),
		"cert-file":                   f.path(record.ServerFile),
		"key-file":                    f.path(record.ServerFile),
		"peer-cert-file":              f.path(record.PeerFile),
		"peer-key-file":               f.path(record.PeerFile),
		"peer-trusted-ca-file":        f.path(trustFile(process.PeerCAs())),
		"peer-client-cert-auth":       "true",
	})
	// Either flag makes etcd demand a certificate of every client.
	if !process.PasswordClients {
		flags["trusted-ca-file"], flags["client-cert-auth"] = f.path(trustFile(process.Trust)), "true"
	}
	for _, name := range []string{cluster.ClientRevocationFlag, cluster.PeerRevocationFlag} {
		if _, own := flags[name]; !own {
			flags[name] = f.path(revocationList)
		}
	}
	if process.OtherPeerNames != cluster.AnyPeerName {
		flags["peer-cert-allowed-cn"] = strings.TrimSuffix(pki.PeerCommonName+","+process.OtherPeerNames, ",")
	}
	// The common name tells peers from clients.
	// Matching the source address as well would break behind NAT and with several interfaces.
	if process.Version.Minor == 5 {
		flags["experimental-peer-skip-client-san-verification"] = "true"
	} else {
		flags["peer-skip-client-san-verification"] = "true"
		flags["max-learners"] = strconv.Itoa(process.Version.Minor.MaxLearners())
	}
	if len(metrics) > 0 {
		flags["listen-metrics-urls"] = joinListeners(metrics)
	}
	var args []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, "--"+name+"="+flags[name])
	}
	return args
}

func joinListeners(listeners []cluster.Listener) string {
	urls := make([]string, len(listeners))
	for i, listener := range listeners {
		urls[i] = listener.String()
	}
	return strings.Join(urls, ",")
}

// corruptionChecks are on unless the user says otherwise, in either spelling.
var corruptionChecks = []struct {
	gate, flag string
	since      cluster.Version
}{
	{"InitialCorruptCheck", "experimental-initial-corrupt-check", cluster.Version{Minor: 5}},
	{"CompactHashCheck", "experimental-compact-hash-check-enabled", cluster.SoundHashCheck.FirstFor(5)},
}

func withDefaults(user cluster.Flags, version cluster.Version) cluster.Flags {
	flags := cluster.Flags{}
	maps.Copy(flags, user)
	given := func(name string) bool { _, present := user[name]; return present }
	if !given(cluster.CompactionModeFlag) && !given(cluster.RetentionFlag) {
		flags[cluster.CompactionModeFlag], flags[cluster.RetentionFlag] = "periodic", cluster.DefaultRetention
	}
	for _, check := range corruptionChecks {
		switch {
		case given(check.flag) || strings.Contains(user["feature-gates"], check.gate) || version.Compare(check.since) < 0:
		case version.Minor == 5:
			flags[check.flag] = "true"
		default:
			flags["feature-gates"] = strings.TrimPrefix(flags["feature-gates"]+","+check.gate+"=true", ",")
		}
	}
	return flags
}

// trustFile is named after its content, so the command line shows which CAs a process read when it started.
func trustFile(trust []certs.Fingerprint) string {
	return fmt.Sprintf("tls/trust-%.6x.pem", sha256.Sum256(fmt.Append(nil, trust)))
}

// noBootstrap makes a member that finds no data exit: it is told to join, but not whom.
const noBootstrap = "ETCD_INITIAL_CLUSTER_STATE=existing"

func bootstrapEnvironment(b cluster.Bootstrap) []string {
	if len(b.Peers) == 0 {
		return []string{noBootstrap}
	}
	peers := make([]string, len(b.Peers))
	for i, peer := range b.Peers {
		peers[i] = peer.Name + "=" + peer.URL
	}
	environment := []string{"ETCD_INITIAL_CLUSTER=" + strings.Join(peers, ",")}
	if b.Token == "" {
		return append(environment, noBootstrap)
	}
	return append(environment, "ETCD_INITIAL_CLUSTER_STATE=new", "ETCD_INITIAL_CLUSTER_TOKEN="+b.Token)
}
