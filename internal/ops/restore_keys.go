package ops

import (
	"context"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/etcdapi"
	"github.com/quorumkeep/terraform-provider-etcd/internal/keyrestore"
	"github.com/quorumkeep/terraform-provider-etcd/internal/step"
)

// KeysOrder asks for keys of the past to be put into the cluster.
type KeysOrder struct {
	keyrestore.Request
	// From and To are as in a restore.
	From string
	To   cluster.RestorePoint
	// Preview only shows the difference.
	Preview bool
}

// keysFrom implements engine.Keys for one order.
type keysFrom struct {
	*operation
	order KeysOrder
}

func (k keysFrom) RestoreKeys(ctx context.Context, on step.Process, observed cluster.Observed) error {
	k.BackupHosts = observed.Roster.Hosts()
	choice, err := k.ChooseSnapshot(ctx, cluster.Restore{From: k.order.From, To: k.order.To}, RestoreTarget{
		UID: observed.Roster.UID, Name: observed.Roster.Name, Version: on.Config.Version, Observed: observed,
		Hosts: k.BackupHosts,
	})
	if err != nil {
		return err
	}
	say := k.engine.Progress
	say(strings.TrimSpace("the keys come from " + choice.Description + "\n" + choice.Caveat))
	return k.WithDatabase(ctx, on.Host, on.Config, choice.Snapshot, k.order.To, func(database string) error {
		etcd := etcdapi.Caller{Client: k.Client, At: observed.StatusOf(on.Host).Endpoint(), ClusterID: observed.ClusterID}
		difference, err := keyrestore.Compare(ctx, etcd, database, k.order.Request)
		if err != nil {
			return err
		}
		if say(difference.String()); k.order.Preview {
			say("This was a preview, and nothing was written.")
			return nil
		}
		outcome, err := difference.Write(ctx)
		if err == nil {
			say(outcome)
		}
		return err
	})
}
