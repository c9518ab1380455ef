package adoption

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/plan/process"
	"github.com/quorumkeep/terraform-provider-etcd/internal/view"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

const trustFlag, certificateFlag = "trusted-ca-file", "client-cert-auth"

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
	passwordClients     bool
}

// CheckLosses refuses an adoption that would change the cluster in a way that the configuration does not ask for.
func CheckLosses(v *view.View) *cluster.Refusal {
	inPlace := v.ToTakeOver()
	isStillToCome := v.NothingAdoptedYet() || len(inPlace) > 0
	if !v.Roster.Adoption.HasOld() || !isStillToCome || v.Any((*view.Node).MidHandover) {
		return nil
	}
	l := &losses{settings: v.Settings(), adopt: *cmp.Or(v.Wanted.Adopt, &cluster.Adopt{}), flags: cluster.Flags{}}
	l.compareLogins(v.OldMembers())
	for _, n := range inPlace {
		l.compareFlags(n.Predecessor.Flags, v.OldMemberOn(n).Version)
		n = l.withAddressesOfOldMember(n)
		l.compareListeners(n, process.First(v, n))
		l.compareCertificates(n, v.Wanted.Members)
		l.compareDependents(n.Predecessor.Dependents)
	}
	l.compareDefaults(v.OldMembers(), len(inPlace) > 0)
	if len(l.reasons) == 0 {
		return nil
	}
	return cluster.Refuse(cluster.Unsupported,
		"adopting the cluster like this would change it:\n%s\n\n%s", words.Bullets(l.reasons), l.advice())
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
	goneIn35 = map[string]string{"debug": "", "log-package-levels": "",
		"experimental-backend-bbolt-freelist-type": "backend-bbolt-freelist-type"}
)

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
		cannotBeSet := gone || err != nil
		switch {
		case replacedFlags.MatchString(name), logsElsewhere && journalOutputs.MatchString(value):
		case cannotBeSet && value == "false":
		case name == cluster.CipherSuitesFlag && !cluster.ServesTLS12(value):
			l.keepFlag(name, value+","+cluster.ECDSASuites,
				"the flag %s=%s would be dropped, and the provider's certificates need an ECDSA suite as well", name,
				value)
		case gone && successor != "":
			l.keepFlag(successor, value, "the flag %s=%s would be dropped", name, value)
		case cannotBeSet || logsElsewhere:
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
		l.keepFlag(cluster.RetentionFlag, "0",
			compacts+"unless told otherwise. Give the old members' setting, which is 0 if they have none")
	}
	quota := l.settings.Flags.Quota()
	for _, m := range old {
		if m.Space.Quota != 0 && m.Space.Quota != quota && l.flags[cluster.QuotaFlag] == "" {
			l.keepFlag(cluster.QuotaFlag, strconv.FormatInt(m.Space.Quota, 10),
				"the old members have a quota of %d bytes", m.Space.Quota)
		}
		// One member that is over its own quota stops the writes of the whole cluster.
		if full := !(cluster.Space{Size: m.Space.Size, Quota: quota}).HasRoom(); full &&
			l.flags[cluster.QuotaFlag] == "" &&
			l.lose(cluster.QuotaFlag, "the database, of %s, would fill the new members' quota",
				cluster.Mebibytes(m.Space.Size)) {
			l.flags[cluster.QuotaFlag] = strconv.FormatInt(2*m.Space.Size, 10)
		}
	}
}

// compareLogins keeps the clients that log in with a password alone, whom members that demand certificates would refuse.
func (l *losses) compareLogins(old []cluster.Member) {
	byPassword := slices.ContainsFunc(old, func(m cluster.Member) bool { return m.TookPassword })
	l.passwordClients = byPassword && !l.settings.PasswordClients && l.lose(certificateFlag,
		"clients would need certificates (%s), and the old members know them by password alone", certificateFlag)
}

func (l *losses) compareCertificates(n *view.Node, specs []cluster.MemberSpec) {
	old, kept := n.Predecessor, l.settings.ServerNames(n.Host)
	for _, name := range old.ServerNames {
		_, err := cluster.ParseSAN(name)
		// Some tools give every member the addresses of all. No client reaches one member at another's.
		anothers := slices.ContainsFunc(specs, func(spec cluster.MemberSpec) bool {
			return slices.Contains(spec.Host.OwnNames(), name)
		})
		isLost := err == nil && !anothers && !slices.Contains(kept, name)
		if isLost && l.lose(name, "the certificate name %s would be dropped", name) {
			l.names = append(l.names, name)
		}
	}
	asksForNoCertificate := old.Flags[trustFlag] == "" && !old.Flags.IsOn(certificateFlag)
	staysSo := l.settings.PasswordClients || l.passwordClients
	if asksForNoCertificate && !staysSo && l.lose(certificateFlag,
		"clients would need certificates, which the old members do not ask for: give them some first") {
		l.drops = append(l.drops, certificateFlag)
	}
	if len(old.OtherCAs) > 0 && l.lose(trustFlag, "clients of the CA %s would be refused",
		words.Quoted(old.OtherCAs[:min(5, len(old.OtherCAs))])) {
		l.pkiLines = []string{fmt.Sprintf(
			"client_ca_certs_pem = file(\"client-cas.pem\") # a copy of %s", old.Flags[trustFlag])}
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
