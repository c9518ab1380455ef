package command

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/go-openapi/strfmt"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/past"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/restore"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/keyrestore"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// inMilliseconds is as exact as the log's times, so that one which is copied into --to-time reaches its revision.
const inMilliseconds = "2006-01-02T15:04:05.000Z"

const identityHelp = "a `FILE` with the private key that decrypts the backups"

func declareIdentity(options *flag.FlagSet, identities *[]age.Identity) {
	options.Func("identity", identityHelp, func(path string) error {
		found, err := backup.ReadIdentities(path)
		*identities = append(*identities, found...)
		return err
	})
}

// declareMoment adds the options that choose a moment in the backups.
func declareMoment(options *flag.FlagSet, request *past.Request) {
	declareIdentity(options, &request.Identities)
	both := errors.New("give only one of --to-time and --to-revision")
	options.Func("to-time", "go back to this `TIME`, such as 2027-01-15T09:41:00Z", func(text string) (err error) {
		if request.Limit.Time, err = snapshot.ParseTime(text); request.Limit.Revision != 0 {
			return both
		}
		return err
	})
	options.Func("to-revision", "go back to this `REVISION`", func(text string) (err error) {
		switch request.Limit.Revision, err = strconv.ParseInt(strings.TrimSpace(text), 10, 64); {
		case err != nil || request.Limit.Revision < 1:
			return errors.New("a revision is a whole number above 0")
		case !request.Limit.Time.IsZero():
			return both
		}
		return nil
	})
}

func declarePrefixes(options *flag.FlagSet, prefixes *[]string) {
	options.Func("prefix", "the `TEXT` with which the keys' names begin; give it again for more", func(prefix string) error {
		*prefixes = append(*prefixes, prefix)
		return keyrestore.CheckPrefix(prefix)
	})
}

const errNoPrefix = misuse("say which keys, as in --prefix /registry/secrets/shop/")

var restoreKeysCommand = command{
	name: "restore-keys", summary: "Bring keys back from the past, while the cluster serves",
	details: "Shows how the keys under a prefix differ from those of a snapshot or a moment, asks, and adds the missing ones.\n" +
		"It deletes nothing, and leaves out keys that have a lease. It is refused while an apply runs. For example:\n\n" +
		"  etcd-agent restore-keys --prefix /registry/secrets/shop/ --to-revision 4711",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		var from past.Request
		var keys keyrestore.Request
		declarePrefixes(options, &keys.Prefixes)
		declareMoment(options, &from)
		options.StringVar(&from.From, "from", cluster.FromBackups,
			"read this `SOURCE`, the path or URL of a snapshot or a folder, and not the cluster's backups")
		options.BoolVar(&keys.Overwrite, "overwrite", false, "also give keys that exist their earlier value")
		agreed := options.Bool("yes", false, yesHelp)
		return withMember(func(ctx context.Context, m *local.Member) error {
			if len(keys.Prefixes) == 0 {
				return errNoPrefix
			}
			return restore.Keys(ctx, m, from, keys, confirmation(ctx, *agreed))
		})
	},
}

var changesCommand = command{
	name: "changes", summary: "List when keys were written or deleted, to find the moment to go back to",
	details: "Replays the continuous backup beside the member, and lists each change under a prefix with its revision\n" +
		"and time. To undo a change, go back to the revision before it. It needs no quorum. For example:\n\n" +
		"  etcd-agent changes --prefix /registry/secrets/shop/ --since 3h",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		var search past.Search
		declarePrefixes(options, &search.Prefixes)
		declareIdentity(options, &search.Identities)
		options.StringVar(&search.From, "from", cluster.FromBackups, "look in this `FOLDER` or URL, and not in the cluster's backups")
		options.Func("since", "begin at this `TIME`, or this long ago, such as 90m (default: an hour before the end)", timeOrAge(&search.Since))
		options.Func("until", "end at this `TIME`, or this long ago", timeOrAge(&search.Until))
		asJSON := options.Bool("json", false, "print one JSON object on each line")
		return withMember(func(ctx context.Context, m *local.Member) error {
			if len(search.Prefixes) == 0 {
				return errNoPrefix
			}
			end := cmp.Or(search.Until, time.Now())
			if search.Since = cmp.Or(search.Since, end.Add(-time.Hour)); search.Since.After(end) {
				return misuse("--since is later than the end of the list, which is " + words.Timestamp(end))
			}
			return listChanges(ctx, m, search, *asJSON)
		})
	},
}

func timeOrAge(into *time.Time) func(string) error {
	return func(text string) (err error) {
		if age, notAge := strfmt.ParseDuration(text); notAge == nil && !strings.Contains(text, ":") && !strings.Contains(text, "-") {
			*into = time.Now().Add(-age)
		} else if *into, err = snapshot.ParseTime(text); err != nil {
			return fmt.Errorf("%w. You can also give an age, such as 90m", err)
		}
		return nil
	}
}

func listChanges(ctx context.Context, m *local.Member, search past.Search, asJSON bool) error {
	unlock, err := m.Lock("etcd-agent changes")
	if err != nil {
		return err
	}
	defer unlock()
	out, count := bufio.NewWriter(os.Stdout), 0
	const row = "%-12v  %-24s  %-7s  %s\n"
	err = past.EachChange(ctx, m, search, func(change past.Change) error {
		if count++; asJSON {
			return json.NewEncoder(out).Encode(change)
		} else if count == 1 {
			_, _ = fmt.Fprintf(out, row, "REVISION", "TIME", "CHANGE", "KEY") // the next write reports a failure
		}
		key := strconv.Quote(change.Key)
		if change.Rough {
			key += " (may be much earlier)"
		}
		_, err := fmt.Fprintf(out, row, change.Revision, change.Time.UTC().Format(inMilliseconds), change.What, key)
		return err
	})
	if err == nil && count == 0 {
		log.Printf("The log shows no change under %s from %s to %s. To look further back, give --since.", words.Quoted(search.Prefixes),
			words.Timestamp(search.Since), words.Timestamp(cmp.Or(search.Until, time.Now())))
	}
	return cmp.Or(err, out.Flush())
}
