package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const trustFlag = "trusted-ca-file"

// losses collects what the old members have and ours would lack, by the argument that keeps it.
type losses struct {
	settings cluster.Settings
	adopt    cluster.Adopt
	// reasons has a line for each loss.
	reasons                        []string
	flags                          cluster.Flags
	names, clients, metrics, drops []string
	// hostLines and pkiLines belong in other resources.
	hostLines, pkiLines []string
	backup, defragment  bool
}

// checkLosses refuses an adoption that would change the cluster in a way that the configuration does not ask for.
func checkLosses(v *view) Decision {
	if !v.Roster.Adoption.HasOld() || !v.untouched() && len(v.inheritors()) == 0 || v.first((*place).midHandover) != nil {
		return Decision{}
	}
	l := &losses{settings: v.settings(), flags: cluster.Flags{}}
	if v.wanted.Adopt != nil {
		l.adopt = *v.wanted.Adopt
	}
	for _, p := range v.inheritors() {
		old := p.Predecessor
		l.compareFlags(old.Flags, v.inherited(p).Version)
		l.compareListeners(p, v.firstLaunch(p))
		l.compareCertificates(p, v.wanted.Members)
		l.compareDependents(old.Dependents)
	}
	l.compareDefaults(v.oldMembers(), len(v.inheritors()) > 0)
	if len(l.reasons) == 0 {
		return Decision{}
	}
	return refuse(cluster.Unsupported, "adopting the cluster like this would change it:\n  - %s\n\n%s", strings.Join(l.reasons, "\n  - "), l.advice())
}

// lose records a loss, and reports whether it counts: the user may have named it in drop.
func (l *losses) lose(name, format string, args ...any) bool {
	if slices.Contains(l.adopt.Drop, name) {
		return false
	}
	if reason := fmt.Sprintf(format, args...); !slices.Contains(l.reasons, reason) {
		l.reasons = append(l.reasons, reason)
	}
	return true
}

// loseForGood records one that no argument keeps.
func (l *losses) loseForGood(name, format string, args ...any) {
	if l.lose(name, format+", which cannot be kept", args...) {
		l.drops = append(l.drops, name)
	}
}

var (
	// replacedFlags are those whose job the provider does in its own way, or that are compared elsewhere.
	replacedFlags = regexp.MustCompile(`^(name|(data|wal)-dir|(listen|advertise|initial-advertise)-(client|peer|metrics)-urls|initial-cluster.*|proxy.*|` +
		`strict-reconfig-check|max-learners|force-new-cluster|config-file|logger|log-rotation-config-json|self-signed-cert-validity|` +
		`(peer-)?((client-)?(cert|key)-file|trusted-ca-file|client-cert-auth|auto-tls)|peer-cert-allowed-.*|(experimental-)?peer-skip-client-san-verification)$`)
	journalOutputs = regexp.MustCompile(`^((default|stderr|stdout|systemd/journal),?)*$`)
	// goneIn35 maps the flags of 3.4 that 3.5 lacks to their successors, if any.
	goneIn35 = map[string]string{"debug": "", "log-package-levels": "", "experimental-backend-bbolt-freelist-type": "backend-bbolt-freelist-type"}
)

func isOn(value string) bool {
	on, _ := strconv.ParseBool(value)
	return on
}

// given reports a flag that the user has set, to any value and in either spelling.
func (l *losses) given(flag string) bool {
	bare := strings.TrimPrefix(flag, "experimental-")
	_, plain := l.settings.Flags[bare]
	_, experimental := l.settings.Flags["experimental-"+bare]
	return plain || experimental
}

// keepFlag advises the first value that it is given for a flag. The reasons show any others.
func (l *losses) keepFlag(name, value, format string, args ...any) {
	if !l.given(name) && l.lose(name, format, args...) && l.flags[name] == "" {
		l.flags[name] = value
	}
}

func (l *losses) compareFlags(old cluster.Flags, version cluster.Version) {
	for _, name := range slices.Sorted(maps.Keys(old)) {
		value := old[name]
		successor, gone := goneIn35[name]
		gone = gone && version.Minor == cluster.OldestAdoptedMinor
		_, err := cluster.ParseFlagName(name)
		logsElsewhere := strings.HasPrefix(name, "log-output")
		switch {
		case replacedFlags.MatchString(name), logsElsewhere && journalOutputs.MatchString(value), (gone || err != nil) && value == "false":
		case name == cluster.CipherSuitesFlag && !cluster.ServesTLS12(value):
			l.keepFlag(name, value+","+cluster.ECDSASuites, "the flag %s=%s would be dropped, and the provider's certificates need an ECDSA suite as well", name, value)
		case gone && successor != "":
			l.keepFlag(successor, value, "the flag %s=%s would be dropped", name, value)
		case gone || err != nil || logsElsewhere:
			l.loseForGood(name, "the old members have the flag %s=%s", name, value)
		default:
			l.keepFlag(name, value, "the flag %s=%s would be dropped", name, value)
		}
	}
}

// compareDefaults covers what differs although no flag is seen to be dropped.
func (l *losses) compareDefaults(old []cluster.Member, flagsKnown bool) {
	const compacts = "the provider's members discard history older than 8h, "
	if flagsKnown && l.flags[cluster.RetentionFlag] == "" {
		l.keepFlag(cluster.RetentionFlag, "0", compacts+"and the old ones never do")
	} else if !flagsKnown {
		l.keepFlag(cluster.RetentionFlag, "0", compacts+"unless told otherwise. Give the old members' setting, which is 0 if they have none")
	}
	quota := l.settings.Flags.Quota()
	for _, m := range old {
		if m.Space.Quota != 0 && m.Space.Quota != quota && l.flags[cluster.QuotaFlag] == "" {
			l.keepFlag(cluster.QuotaFlag, strconv.FormatInt(m.Space.Quota, 10), "the old members have a quota of %d bytes", m.Space.Quota)
		}
		// One member that is over its own quota stops the writes of the whole cluster.
		if full := !(cluster.Space{Size: m.Space.Size, Quota: quota}).HasRoom(); full && l.flags[cluster.QuotaFlag] == "" &&
			l.lose(cluster.QuotaFlag, "the database, of %s, would fill the new members' quota", cluster.Mebibytes(m.Space.Size)) {
			l.flags[cluster.QuotaFlag] = strconv.FormatInt(2*m.Space.Size, 10)
		}
	}
}

func (l *losses) compareListeners(p *place, process cluster.ProcessConfig) {
	clients, metrics := process.Listeners()
	peers := cluster.MergeListeners("https://" + cluster.Host{Address: cluster.ListenAddress(p.Host.Address), PeerPort: p.Host.PeerPort}.PeerAddress())
	for _, text := range uncovered(p.Predecessor.Flags["listen-peer-urls"], peers) {
		// Peers use the listed URL alone.
		if old, err := cluster.ParseListener(text); err != nil || !old.At.Addr().IsUnspecified() && !old.At.Addr().IsLoopback() {
			l.loseForGood(text, "%q listens for peers on %s", p.name, text)
		}
	}
	for _, text := range uncovered(p.Predecessor.Flags[cluster.ClientListenersFlag], clients) {
		old, err := cluster.ParseClientListener(text)
		clashes := slices.ContainsFunc(clients, func(ours cluster.Listener) bool {
			return !old.TLS && ours.At.Port() == old.At.Port() && ours.At.Addr().IsUnspecified()
		})
		switch {
		case err != nil || clashes:
			l.loseForGood(text, "the old members listen for clients on %s", text)
		case !l.lose(text, "the listener %s would be dropped", text):
		case old.TLS && old.At.Addr().String() == p.Host.Address:
			l.moveOrAdd(p, "client_port", old, &l.clients)
		default:
			l.clients = append(l.clients, onEveryHost(old))
		}
	}
	for _, text := range uncovered(p.Predecessor.Flags[cluster.MetricsListenersFlag], metrics) {
		switch old, err := cluster.ParseListener(text); {
		case err != nil:
			l.loseForGood(text, "the old members serve metrics on %s", text)
		case !l.lose(text, "the metrics listener %s would be dropped", text):
		case !old.TLS && old.At.Addr().String() == p.Host.Address:
			l.moveOrAdd(p, "metrics_port", old, &l.metrics)
		default:
			l.metrics = append(l.metrics, onEveryHost(old))
		}
	}
}

// moveOrAdd keeps a listener on the host's own address by the host's port, unless that port already keeps another.
func (l *losses) moveOrAdd(p *place, attribute string, old cluster.Listener, extra *[]string) {
	flag, own := cluster.ClientListenersFlag, p.Host.ClientURL()
	if attribute == "metrics_port" {
		flag, own = cluster.MetricsListenersFlag, fmt.Sprintf("http://%s", netip.AddrPortFrom(old.At.Addr(), uint16(p.Host.MetricsPort)))
	}
	line := fmt.Sprintf("%s = %d # for %q", attribute, old.At.Port(), p.name)
	taken := slices.ContainsFunc(l.hostLines, func(other string) bool {
		return strings.HasPrefix(other, attribute) && strings.HasSuffix(other, strconv.Quote(p.name))
	})
	if taken || slices.Contains(strings.Split(p.Predecessor.Flags[flag], ","), own) {
		*extra = append(*extra, onEveryHost(old))
	} else {
		l.hostLines = append(l.hostLines, line)
	}
}

// uncovered gives those of a flag's URLs that no listener takes the place of.
func uncovered(urls string, ours []cluster.Listener) []string {
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(urls, " ", ""), ","), func(text string) bool {
		old, err := cluster.ParseListener(text)
		return text == "" || err == nil && slices.ContainsFunc(ours, func(l cluster.Listener) bool { return l.Covers(old) })
	})
}

// onEveryHost widens an address that only one machine has.
func onEveryHost(l cluster.Listener) string {
	if address := l.At.Addr(); !address.IsLoopback() && !address.IsUnspecified() {
		l.At = netip.AddrPortFrom(netip.IPv4Unspecified(), l.At.Port())
	}
	return l.String()
}

func (l *losses) compareCertificates(p *place, specs []cluster.MemberSpec) {
	old, kept := p.Predecessor, l.settings.ServerNames(p.Host)
	for _, name := range old.ServerNames {
		_, err := cluster.ParseSAN(name)
		// Some tools give every member the addresses of all. No client reaches one member at another's.
		anothers := slices.ContainsFunc(specs, func(spec cluster.MemberSpec) bool { return spec.Host.Address == name })
		if err == nil && !anothers && !slices.Contains(kept, name) && l.lose(name, "the certificate name %s would be dropped", name) {
			l.names = append(l.names, name)
		}
	}
	if old.Flags[trustFlag] == "" && !isOn(old.Flags["client-cert-auth"]) && l.lose("client-cert-auth", "clients would need certificates, which the old members do not ask for: give them some first") {
		l.drops = append(l.drops, "client-cert-auth")
	}
	if len(old.OtherCAs) > 0 && l.lose(trustFlag, "clients of the CA %s would be refused", quoted(old.OtherCAs[:min(5, len(old.OtherCAs))])) {
		l.pkiLines = []string{fmt.Sprintf("client_ca_certs_pem = file(\"client-cas.pem\") # a copy of %s", old.Flags[trustFlag])}
	}
}

func (l *losses) compareDependents(dependents []cluster.Dependent) {
	for _, job := range dependents {
		const leans = "%s leans on the old unit or on the layout of its data"
		// The few backups that hosts keep by default are no match for a job that may send them elsewhere.
		hasDestination := l.settings.Backup != nil && !l.settings.Backup.OnHosts()
		lacksBackup, lacksDefrag := job.BacksUp && !hasDestination, job.Defragments && l.settings.Defrag == nil
		if !job.BacksUp && !job.Defragments {
			l.loseForGood(job.Name, leans, job.Name)
		} else if (lacksBackup || lacksDefrag) && l.lose(job.Name, leans, job.Name) {
			l.backup, l.defragment = l.backup || lacksBackup, l.defragment || lacksDefrag
		}
	}
}

// advice gives whole arguments, with what they hold already, so that they can be pasted over the present ones.
func (l *losses) advice() string {
	var lines, paragraphs []string
	if len(l.flags) > 0 {
		flags := cluster.Flags{}
		maps.Copy(flags, l.settings.Flags)
		maps.Copy(flags, l.flags)
		lines = append(lines, "flags = {")
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			lines = append(lines, "  "+name+" = "+hclStrings([]string{flags[name]})[0])
		}
		lines = append(lines, "}")
	}
	lines = slices.Concat(lines, hclList("extra_sans", l.settings.ExtraSANs, l.names),
		hclList("extra_client_listeners", l.settings.ClientListeners, l.clients), hclList("extra_metrics_listeners", l.settings.MetricsListeners, l.metrics))
	if l.backup {
		lines = append(lines, "backup {", `  destination = "/var/backups/etcd-member" # better: s3://BUCKET/PREFIX`, "}")
	}
	if l.defragment {
		lines = append(lines, "defragment {}")
	}
	for _, part := range []struct {
		heading string
		lines   []string
	}{
		{"To keep things as they are, put this in the etcd_cluster:", lines},
		{"Put this in the etcd_host:", l.hostLines},
		{"Put this in the etcd_pki:", l.pkiLines},
		{"To accept what cannot be kept, put this in the adopt block:", hclList("drop", l.adopt.Drop, l.drops)},
	} {
		if len(part.lines) > 0 {
			paragraphs = append(paragraphs, part.heading+"\n\n  "+strings.Join(part.lines, "\n  "))
		}
	}
	return strings.Join(append(paragraphs, "To do without a flag, listener, name or timer, list it in drop in the adopt block."), "\n\n")
}

// hclList is empty unless something is added.
func hclList(argument string, present, added []string) []string {
	if len(added) == 0 {
		return nil
	}
	all := slices.Concat(present, added)
	slices.Sort(all)
	return []string{argument + " = [" + strings.Join(hclStrings(slices.Compact(all)), ", ") + "]"}
}

func hclStrings(texts []string) []string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(text))
	}
	return literals
}
