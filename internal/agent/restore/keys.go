package restore

import (
	"context"
	"errors"
	"fmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/past"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host"
	"github.com/quorumkeep/terraform-provider-etcd/internal/keyrestore"
	"github.com/quorumkeep/terraform-provider-etcd/internal/safety"
)

// Keys brings keys back into the cluster that serves.
func Keys(ctx context.Context, m *local.Member, from past.Request, keys keyrestore.Request, confirm Confirm) error {
	unlock, err := m.Lock("etcd-agent restore-keys")
	if err != nil {
		return err
	}
	defer unlock()
	v := safety.ExamineAsItStands(m.Observe(ctx))
	if refusal := safety.CheckFitForUpkeep(v); refusal != nil {
		return refusal
	}
	probe, err := m.Probe(ctx)
	if err != nil || !probe.IsInQuorum() {
		return fmt.Errorf("this host's member does not serve as a voter%s. Run: etcd-agent status", why(err, probe))
	}
	if _, named, err := backup.Locate(ctx, m, from.From); err == nil && named == nil && from.Limit.IsZero() {
		return errors.New("say how far to go back, with --to-revision or --to-time, or name one snapshot in --from. " +
			"To find the moment, run: etcd-agent changes")
	}
	moment, err := past.Find(ctx, m, from)
	if err != nil {
		return err
	}
	return moment.WithDatabase(ctx, past.Use{Purpose: "keys"}, func(database host.Forwarded) error {
		etcd := etcdapi.Caller{Client: m.Etcd, At: m.At, ClusterID: probe.ClusterID}
		difference, err := keyrestore.Compare(ctx, etcd, database.File, keys)
		if err != nil {
			return fmt.Errorf("%w\nThe moment is %s", err, moment.Describe())
		}
		summary := "The keys come from " + moment.Describe() + "\n\n" + difference.String()
		if !difference.HasWork() {
			fmt.Println(summary + "\n\nThere is nothing to bring back.")
			return nil
		}
		if err := confirm(summary); err != nil {
			return err
		}
		outcome, err := difference.Write(ctx)
		if err == nil {
			fmt.Println(outcome)
		}
		return err
	})
}

func why(failure error, probe cluster.Probe) string {
	switch {
	case failure != nil:
		return ": " + failure.Error()
	case probe.Unreadable != "":
		return ": " + probe.Unreadable
	}
	return ""
}
