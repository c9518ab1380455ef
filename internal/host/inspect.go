package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster/certs"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// Findings is an inspection, with the certificates that let a caller without the CA reach the member.
type Findings struct {
	cluster.Inspection
	CAs []pki.CA
	// Admin is a PEM file with a certificate and key for the user root, or nil.
	Admin []byte
	// Login is zero unless the host has one.
	Login cluster.Login
}

// Inspect looks at the node in one round trip, and changes nothing. Known CAs are tried first as issuers.
func (n *Node) Inspect(ctx context.Context, known []pki.CA) (Findings, error) {
	args := append([]string{n.host.BinaryDir}, n.service.programRoots()...)
	text := scripts.Text("inspect-prelude", "inspect") + n.mountsInspectScript() + inspectSeeded +
		n.agentInspectScript() + n.service.inspectScript() + "\nread_noted"
	found, err := n.sections(ctx, text, args...)
	if err != nil {
		return Findings{}, err
	}
	state, err := n.service.state(ctx, found)
	if err != nil {
		return Findings{}, err
	}
	findings := Findings{Inspection: cluster.Inspection{
		Machine:        state.machine,
		Folder:         cmp.Or(strings.TrimSuffix(found["folder"], "\n"), n.host.DataDir),
		Obstacle:       strings.TrimSpace(found["obstacle"]),
		OtherToolsData: found.has("foreign"),
		Handover:       found.has("handover"),
		Running:        state.running,
		Enabled:        state.enabled,
		BusyPorts:      busyPorts(n.host, found),
	}}
	findings.RestoredFor, findings.Backup = readSeeded(found), n.readBackups(found)
	findings.Defrag, findings.Volume = readDefrag(found), n.readVolume(found)
	findings.Agent, findings.CannotRunAgent = n.readAgent(found), n.cannotRunAgent(found)
	findings.HealingChecked, _ = record.HealingChecked.Decode([]byte(found["healing"])) // without it, a check is due
	findings.Healing, _ = record.HealingTrouble.Decode([]byte(found["agent-healing"]))  // most hosts have none
	findings.readUpdates(found)
	findings.LeftBehindMarker, findings.Neighbours = readLeftBehindMarker(found), n.readNeighbours(found)
	findings.Mount, findings.DeclaredMount = readMounts(found)
	// The next successful apply replaces a record that cannot be read.
	if applied, err := record.AppliedTrust.Decode([]byte(found["applied-trust"])); err == nil {
		findings.AppliedTrust = &applied
	}
	findings.Login, _ = record.Login.Decode([]byte(found["login"])) // a damaged one is replaced
	findings.LoginUser = findings.Login.User
	findings.readMarker(found)
	findings.readData(found)
	findings.readCertificates(found, known)
	findings.ExpiredCAs = expiredBy(found["clock"], findings.CAs)
	if started, err := record.Process.Decode([]byte(found["launch"])); err == nil {
		findings.Process = &started.Config
		findings.Edited = !state.matches(started) || !trusts(findings.CAs, started.Config.AllCAs())
		findings.Undoing = state.undoing(started, n.service.definition(started.Config, started.Argv))
		findings.IgnoresRevocations = !namesRevocationLists(started.Argv)
	}
	findings.readRevocationList(found)
	for _, text := range strings.Fields(found["staged"]) {
		if version := cluster.ReportedVersion(text); version.Minor != 0 {
			findings.Staged = append(findings.Staged, version)
		}
	}
	return findings, nil
}

func (f *Findings) readMarker(found sections) {
	if !found.has("marker") {
		return
	}
	switch marker, err := record.Marker.Decode([]byte(found["marker"])); {
	case err == nil:
		f.Marker = &marker
	case errors.Is(err, cluster.ErrNewerFormat), errors.Is(err, record.ErrTooLarge):
		f.Obstacle = "its marker cannot be read, because " + err.Error()
	}
}

func (f *Findings) readData(found sections) {
	switch {
	case strings.Contains(found["data"], "whole"):
		f.Data = cluster.WholeData
	case strings.Contains(found["data"], "partial"):
		f.Data = cluster.PartialData
	}
	f.HasSnapshot = strings.Contains(found["data"], "snapshot")
	if size := strings.Fields(found["size"]); len(size) > 0 {
		f.DataKiB, _ = strconv.ParseInt(size[0], 10, 64)
	}
}

// readCertificates leaves Certificates nil unless all three files are sound and no write of them was cut short,
// so that they are issued afresh.
func (f *Findings) readCertificates(found sections, known []pki.CA) {
	f.CAs, _ = pki.ParseCAs([]byte(found["cas"]))
	candidates := slices.Concat(known, f.CAs)
	var leaves []pki.Leaf
	for _, name := range []string{"admin", "peer", "server"} {
		leaf, err := pki.ReadLeaf([]byte(found[name]), candidates)
		if err != nil || !strings.Contains(found[name], "PRIVATE KEY") {
			return
		}
		// The peer port may have a CA of its own.
		if leaves = append(leaves, leaf); leaf.Issuer != leaves[0].Issuer && (name != "peer" || leaf.Issuer == "") {
			return
		}
		f.Admin = []byte(found["admin"])
	}
	peer, server := leaves[1], leaves[2]
	first := slices.MinFunc(leaves, func(a, b pki.Leaf) int { return a.NotAfter.Compare(b.NotAfter) })
	f.Certificates = &certs.Leaves{
		Issuer: certs.Fingerprint(server.Issuer), ServerNames: server.Names, PeerNames: peer.Names,
		NotAfter: first.NotAfter,
		Issued:   issuedOf(leaves), Chain: certs.Retyped[certs.Serial](slices.Concat(server.Chain, peer.Chain)),
		Capped: slices.ContainsFunc(candidates, func(ca pki.CA) bool {
			return ca.Fingerprint == first.Issuer && first.EndsWith(ca)
		}),
	}
	held := pki.ReadGroupIssuer([]byte(found["group-issuer"]))
	f.Certificates.GroupIssuer = certs.GroupIssuer{Serial: certs.Serial(held.Serial), Networks: held.Networks}
	f.Certificates.SignedThrough = certs.Serial(cmp.Or(server.SignedThrough, peer.SignedThrough))
	if peer.Issuer != server.Issuer {
		f.Certificates.PeerIssuer = certs.Fingerprint(peer.Issuer)
	}
	if peer.CommonName != pki.PeerCommonName {
		f.Certificates.BorrowedName = peer.CommonName
	}
}

// expiredBy takes a host's time in seconds. Without one, nothing is known to have expired.
func expiredBy(clock string, cas []pki.CA) (expired []certs.Fingerprint) {
	now, err := strconv.ParseInt(strings.TrimSpace(clock), 10, 64)
	for _, ca := range cas {
		if err == nil && ca.NotAfter.Unix() < now {
			expired = append(expired, certs.Fingerprint(ca.Fingerprint))
		}
	}
	return expired
}

func trusts(onDisk []pki.CA, trust []certs.Fingerprint) bool {
	for _, fingerprint := range trust {
		if !slices.ContainsFunc(onDisk, func(ca pki.CA) bool { return ca.Fingerprint == string(fingerprint) }) {
			return false
		}
	}
	return true
}
