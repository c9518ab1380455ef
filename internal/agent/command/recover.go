package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/past"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/restore"
)

const (
	yesHelp        = "do not ask"
	allowOlderHelp = "go on although newer data is known to exist"
)

var restoreCommand = command{
	name: "restore", summary: "Recover the cluster on this host, from its own data or from a backup",
	details: "Makes this host's member the only member of a restored cluster. Stop the members on the other hosts first,\n" +
		"and run etcd-agent rejoin there afterwards. It shows what it will do, and asks. The member's present data is\n" +
		"set aside, and never deleted. For example:\n\n" +
		"  etcd-agent restore --from survivor --stopped b,c\n  etcd-agent restore --from backups --stopped b,c",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		var request restore.Request
		options.StringVar(&request.From, "from", "", "the `SOURCE`: survivor for this host's data, backups for the newest "+
			"backup, or the path or URL of a snapshot or a folder")
		options.Func("stopped", "the `NAMES` of the members that you know to be stopped or destroyed, with commas between",
			func(names string) error {
				request.Stopped = append(request.Stopped, strings.Fields(strings.ReplaceAll(names, ",", " "))...)
				return nil
			})
		var moment past.Request
		declareMoment(options, &moment)
		options.BoolVar(&request.AllowOlder, "allow-older", false, allowOlderHelp)
		agreed := options.Bool("yes", false, yesHelp)
		return withMember(func(ctx context.Context, m *local.Member) error {
			if request.From == "" {
				return errors.New("say which data to restore. --from survivor keeps all that this host has, and " +
					"--from backups takes the newest backup. To list the backups, run: etcd-agent backups")
			}
			request.Limit, request.Identities = moment.Limit, moment.Identities
			return restore.Run(ctx, m, request, confirmation(ctx, *agreed))
		})
	},
}

var rejoinCommand = command{
	name: "rejoin", summary: "Have this host's member join the cluster afresh, after a restore or the loss of its data",
	details: "Sets this member's data aside, and has it join the cluster that the other hosts serve: as a learner, and\n" +
		"then as a voter. It shows what it will do, and asks. You can run it on several hosts at once.",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		allowOlder, agreed := options.Bool("allow-older", false, allowOlderHelp), options.Bool("yes", false, yesHelp)
		return withMember(func(ctx context.Context, m *local.Member) error {
			return restore.Rejoin(ctx, m, *allowOlder, confirmation(ctx, *agreed))
		})
	},
}

// confirmation takes nothing but the whole word, as Terraform does.
func confirmation(ctx context.Context, agreed bool) restore.Confirm {
	return func(summary string) error {
		fmt.Println(summary + "\n")
		if agreed || strings.EqualFold(ask(ctx, "Type yes to go on: "), "yes") {
			return nil
		}
		return errors.New("nothing was changed. To go on, answer yes, or give --yes")
	}
}
