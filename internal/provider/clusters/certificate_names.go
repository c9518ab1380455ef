package clusters

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// certificateName is a name that an argument puts in members' certificates.
type certificateName struct {
	name, argument string
	// forPeers is set for an address, at which the peer port is reached too.
	forPeers bool
}

func (n certificateName) check(ca pki.Public) error {
	err := ca.Constraints.Check(n.name)
	if err == nil && n.forPeers {
		return ca.PeerConstraints.Check(n.name)
	}
	return err
}

func (n certificateName) refuse(cause error, diags *diag.Diagnostics) {
	diags.AddAttributeError(path.Root(n.argument), "Clients would refuse a certificate for "+n.name,
		tfkit.Sentence(cause))
}

func addressesIn(argument string, specs []cluster.MemberSpec) (names []certificateName) {
	for _, spec := range specs {
		for _, name := range lists.Without(spec.Host.OwnNames(), []string{""}) {
			names = append(names, certificateName{name: name, argument: argument, forPeers: name == spec.Host.Address})
		}
	}
	return names
}

// certificateNames leaves out those that are not known yet.
func (m clusterModel) certificateNames(ctx context.Context, diags *diag.Diagnostics) []certificateName {
	names := addressesIn("members", hosts.OfMembers(ctx, m.Members, diags).Specs)
	for _, name := range tfkit.StringsOf(m.ExtraSANs.Elements()) {
		names = append(names, certificateName{name: name, argument: "extra_sans"})
	}
	if name, _, err := net.SplitHostPort(m.settings(ctx, cluster.Settings{}, diags).StableEndpoint); err == nil {
		names = append(names, certificateName{name: name, argument: "stable_endpoint"})
	}
	return names
}

// checkCertificateNames refuses names that the CA's constraints forbid.
// What is unknown now is checked when Terraform plans again during the apply, before the cluster changes.
func (r *clusterResource) checkCertificateNames(
	ctx context.Context, plan, state clusterModel, creating bool, diags *diag.Diagnostics,
) {
	candidates := r.possibleCAs(handles.AuthorityFrom(ctx, plan.PKI, diags))
	if len(candidates) == 0 {
		return
	}
	var tolerated []certificateName
	if !creating {
		before, _ := pki.ReadPublic(handles.AuthorityFrom(ctx, state.PKI, diags).Material.ValueString())
		held := state.certificateNames(ctx, diags)
		checkRenewal(before, candidates[0], held, diags)
		// An earlier release did not look at a CA's parents. What it issued must not block every plan, and a destroy.
		tolerated = lists.Filter(held, func(n certificateName) bool { return n.check(before) != nil })
	}
	for _, n := range plan.certificateNames(ctx, diags) {
		forbidden := lists.All(candidates, func(ca pki.Public) bool { return n.check(ca) != nil })
		if forbidden && !slices.Contains(tolerated, n) {
			n.refuse(n.check(candidates[0]), diags)
		}
	}
	if len(candidates) == 1 && (!plan.PKI.Equal(state.PKI) || !plan.ClientListeners.Equal(state.ClientListeners)) {
		warnOfUnnamedListeners(plan.settings(ctx, cluster.Settings{}, diags).ClientListeners, candidates[0], diags)
	}
}

func checkRenewal(before, after pki.Public, held []certificateName, diags *diag.Diagnostics) {
	names := append(lists.Map(held, func(n certificateName) string { return n.name }), cluster.LoopbackNames()...)
	tfkit.AddInvalid(diags, path.Root("pki"), cmp.Or(
		after.Constraints.CheckRenewal(before.Constraints, names),
		after.PeerConstraints.CheckRenewal(before.PeerConstraints, names)))
}

// possibleCAs has several entries where one plan creates several etcd_pkis, which cannot be told apart yet.
func (r *clusterResource) possibleCAs(authority handles.Authority) []pki.Public {
	switch {
	case !authority.Material.IsUnknown():
		public, _ := pki.ReadPublic(authority.Material.ValueString()) // whoever needs the CAs reports a failure
		return []pki.Public{public}
	case authority.Revision.IsUnknown():
		return nil // it need not come from an etcd_pki that this plan has seen
	}
	return lists.Map(r.provider.AuthoritiesFor(authority), (*pki.Authority).Public)
}

// warnOfUnnamedListeners does not refuse, since a client can connect to one address and verify another name.
func warnOfUnnamedListeners(urls []string, ca pki.Public, diags *diag.Diagnostics) {
	for _, listener := range cluster.MergeListeners(urls...) {
		address := listener.At.Addr()
		if listener.TLS && address.IsLoopback() && ca.Constraints.Check(address.String()) != nil {
			diags.AddAttributeWarning(path.Root("extra_client_listeners"),
				"Certificates will not name "+address.String(),
				fmt.Sprintf("The CA's name constraints forbid that address. "+
					"Members listen at %s all the same, but a client there must verify the member's own address "+
					"or one of extra_sans.", listener))
		}
	}
}

// checkAddress is checkCertificateNames for the one name that an etcd_member adds.
func (m memberModel) checkAddress(ctx context.Context, specs []cluster.MemberSpec, diags *diag.Diagnostics) {
	ref := handles.RefFrom(ctx, m.Cluster, diags)
	if ref.Access.IsUnknown() {
		return
	}
	access := ref.Decode(diags)
	ca, _ := pki.ReadPublic(access.Authority) // the apply reports a failure
	for _, n := range addressesIn("host", specs) {
		if err := n.check(ca); err != nil {
			n.refuse(err, diags)
		}
	}
}
