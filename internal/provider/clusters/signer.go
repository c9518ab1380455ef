package clusters

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/configured"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/handles"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
)

// A change may stop and restart members before it issues a certificate. So a signer is tried in the plan,
// and only if the plan's steps need it. The trial shapes no planned value.

// certificateNeed is the certificates that one resource's apply will ask for.
type certificateNeed struct {
	authority handles.Authority
	wanted    cluster.Wanted
	// members get new certificates.
	members []string
	// asked is set if they are for a change that the user asked for.
	asked bool
}

func (n certificateNeed) try(ctx context.Context, p *configured.Provider) error {
	if len(n.members) == 0 {
		return nil
	}
	return p.TrySigner(n.authority, func(authority *pki.Authority) error {
		return ops.TrySigner(ctx, authority, n.wanted, n.members)
	})
}

// check only warns of what the user did not ask for, because terraform destroy makes an ordinary plan first.
func (n certificateNeed) check(ctx context.Context, p *configured.Provider, what string, diags *diag.Diagnostics) {
	switch err := n.try(ctx, p); {
	case err == nil:
	case n.asked:
		diags.AddError("Cannot get certificates for "+what, tfkit.Sentence(err))
	default:
		diags.AddWarning("Cannot get certificates for "+what+" as things stand", tfkit.Sentence(err))
	}
}

func (m clusterModel) need(ctx context.Context, members []string, diags *diag.Diagnostics) certificateNeed {
	need := certificateNeed{
		authority: handles.AuthorityFrom(ctx, m.PKI, diags), members: members,
		wanted: cluster.Wanted{
			Members: hosts.OfMembers(ctx, m.Members, diags).Specs, Settings: m.settings(ctx, cluster.Settings{}, diags),
		},
	}
	if m.CertificateValidity.IsUnknown() {
		need.wanted.Settings.CertificateValidity = anyValidity
	}
	return need
}

// anyValidity stands in for one that is not known, so that no limit of the signer's is held against it.
const anyValidity = 10 * time.Minute

func (m clusterModel) needToCreate(ctx context.Context, diags *diag.Diagnostics) certificateNeed {
	need := m.need(ctx, nil, diags)
	need.members = lists.Map(need.wanted.Members, func(spec cluster.MemberSpec) string { return spec.Name })
	if len(need.members) == 0 {
		need.members = []string{hosts.NotYetKnown}
	}
	need.asked = true
	return need
}

func (m clusterModel) needToUpdate(
	ctx context.Context, state clusterModel, preview ops.Preview, diags *diag.Diagnostics,
) certificateNeed {
	need := m.need(ctx, slices.Concat(preview.Certified, preview.Renewed), diags)
	cannotWait := len(preview.Certified) > 0 || !m.CertificateValidity.Equal(state.CertificateValidity)
	need.asked = cannotWait && m.changesCluster(ctx, state, diags)
	return need
}

// putOffRenewals lets an apply go on without a signer that only a renewal needs, and gives what to report at its end.
// An apply that changes nothing does its repairs and then fails,
// so that a scheduled one does not go on succeeding until the certificates have expired.
func (r *clusterResource) putOffRenewals(
	ctx context.Context, plan, state clusterModel, preview ops.Preview, diags *diag.Diagnostics,
) (putOff bool, afterwards diag.Diagnostics) {
	need := plan.needToUpdate(ctx, state, preview, diags)
	if need.asked {
		return false, nil // Terraform has just planned again, and so tried the signer
	}
	err := need.try(ctx, r.provider)
	if err == nil {
		return false, nil
	}
	if len(preview.Certified) > 0 {
		diags.AddError("Cannot get certificates for "+plan.describe(), tfkit.Sentence(err))
		return false, nil
	}
	report := afterwards.AddError
	if plan.changesCluster(ctx, state, diags) {
		report = afterwards.AddWarning
	}
	report("The certificates of "+plan.describe()+" were not renewed",
		tfkit.Sentence(err)+"\n\nApply again before they expire.")
	return true, afterwards
}

// need goes by the host's address alone, since the cluster's settings are not in the ref.
func (m memberModel) need(ctx context.Context, asked bool, diags *diag.Diagnostics) certificateNeed {
	ref := handles.RefFrom(ctx, m.Cluster, diags)
	if ref.Access.IsUnknown() {
		return certificateNeed{}
	}
	specs := m.memberHosts(ctx, diags).Specs
	return certificateNeed{
		authority: ref.Decode(diags).PKI(), asked: asked,
		wanted:  cluster.Wanted{Members: specs, Settings: cluster.Settings{CertificateValidity: anyValidity}},
		members: lists.Map(specs, func(spec cluster.MemberSpec) string { return spec.Name }),
	}
}
