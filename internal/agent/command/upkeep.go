package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/backup"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/defrag"
	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot/chain"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

var backupsCommand = command{
	name: "backups", summary: "List the cluster's snapshots, the newest first",
	details: "Lists the snapshots at the backup destination. Without one, it lists those on this host.\n" +
		"With a continuous backup, it also shows which moments can be restored.\n" +
		"It needs no running member, and changes nothing.",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		asJSON := options.Bool("json", false, "print JSON")
		return func(ctx context.Context, c call) error { return listBackups(ctx, c.dir, *asJSON) }
	},
}

// listedSnapshot is the JSON form of a snapshot, which scripts rely on.
type listedSnapshot struct {
	URL       string    `json:"url"`
	Time      time.Time `json:"time"`
	Revision  int64     `json:"revision"`
	SizeBytes int64     `json:"size_bytes"`
	Kind      string    `json:"kind"`
	Problem   string    `json:"problem,omitempty"`
	// These say how far the continuous backup leads from this snapshot, if it does.
	LogToTime     time.Time `json:"log_to_time,omitzero"`
	LogToRevision int64     `json:"log_to_revision,omitempty"`
}

func listBackups(ctx context.Context, dir string, asJSON bool) error {
	m, _ := local.Open(dir) // the list is needed most when the member's files are gone
	defer m.Close()
	found, where, err := backup.List(ctx, m)
	if err != nil {
		return err
	}
	windows, err := backup.Windows(ctx, m, found)
	if err != nil {
		return err
	}
	listed, rows := []listedSnapshot{}, [][]string{{"TIME", "REVISION", "SIZE", "KIND", "SNAPSHOT"}}
	for _, s := range found {
		one := listedSnapshot{
			URL: s.URL, Time: s.Time.UTC(), Revision: s.Contents().Revision, SizeBytes: s.Size, Kind: string(s.Origin().Kind),
		}
		if w := lists.Find(windows, func(w chain.Window) bool {
			return slices.ContainsFunc(w.Bases, func(base snapshot.Snapshot) bool { return base.Name == s.Name })
		}); w != nil {
			one.LogToTime, one.LogToRevision = w.To.UTC(), w.ToRevision
		}
		row := []string{
			one.Time.Format(time.RFC3339), strconv.FormatInt(one.Revision, 10), cluster.Mebibytes(s.Size), one.Kind, s.URL,
		}
		if s.Problem != nil {
			one.Problem = s.Problem.Error()
			row = append(row, "UNUSABLE: "+one.Problem)
		}
		listed, rows = append(listed, one), append(rows, row)
	}
	switch {
	case asJSON:
		return printJSON(listed)
	case len(found) == 0:
		fmt.Printf("There are no snapshots in %s.\n", where)
	default:
		fmt.Print(words.Table(rows))
	}
	if len(windows) > 0 {
		fmt.Print("\n" + describeWindows(windows, time.Now()))
	}
	return nil
}

func describeWindows(windows []chain.Window, now time.Time) string {
	rows := [][]string{{"RESTORABLE FROM", "REVISION", "TO", "REVISION"}}
	for _, w := range windows {
		if w.AfterGap {
			rows = append(rows, []string{"(a gap)"})
		}
		rows = append(rows, []string{
			words.Timestamp(w.From()), strconv.FormatInt(w.FromRevision(), 10),
			w.To.UTC().Format(inMilliseconds), strconv.FormatInt(w.ToRevision, 10),
		})
	}
	lag := max(0, now.Sub(windows[len(windows)-1].To)).Round(time.Second)
	return fmt.Sprintf("%s\nThe log ends %s ago. In an idle cluster, that can be up to a minute.\n", words.Table(rows), lag)
}

var snapshotCommand = command{
	name: "snapshot", summary: "Take a snapshot now",
	details: "Saves a snapshot of this member where the backups go, and prints its path or URL. It is verified and\n" +
		"encrypted as they are, and retention never deletes it. It needs no quorum. It is refused while an apply runs.",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		folder := options.String("to", "", "save it in this `FOLDER` instead")
		return withMember(func(ctx context.Context, m *local.Member) (err error) {
			if *folder != "" && !cloud.InBucket(*folder) {
				if *folder, err = filepath.Abs(*folder); err != nil {
					return err
				}
			}
			url, err := backup.TakeNow(ctx, m, *folder)
			if err == nil {
				fmt.Println(url)
			}
			return err
		})
	},
}

const allowPauseHelp = "go ahead in a cluster of one or two voters, which serves nobody meanwhile"

var defragCommand = command{
	name: "defrag", summary: "Defragment this member",
	details: "Gives the unused space in this member's database back. The member does not serve meanwhile, so this\n" +
		"needs every other member serving and no apply running. A leader hands over first. It may wait up to\n" +
		"10 seconds for each voter. A NOSPACE alarm is disarmed once every member has room.",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		compact := options.Bool("compact", false, "first discard the whole cluster's history, which watchers may still need")
		allowPause := options.Bool("allow-pause", false, allowPauseHelp)
		return withMember(func(ctx context.Context, m *local.Member) error {
			if *compact {
				if err := defrag.Compact(ctx, m); err != nil {
					return err
				}
			}
			return inWordsOfOptions(defrag.Now(ctx, m, *allowPause))
		})
	},
}

var disarmCommand = command{
	name: "disarm", summary: "Disarm a NOSPACE alarm, if every member has room again",
	details: "Lets writes go on after a NOSPACE alarm. It refuses while a member is still at its quota, or does not\n" +
		"answer. It never disarms a CORRUPT alarm: an apply first finds the member whose data differs.",
	declare: func(*flag.FlagSet) func(context.Context, call) error { return withMember(defrag.Disarm) },
}

// inWordsOfOptions adds the way out of a refusal that names Terraform's argument.
func inWordsOfOptions(err error) error {
	if refusal, refused := errors.AsType[*cluster.Refusal](err); refused && refusal.Cause == cluster.WouldPause {
		return errors.New("a cluster of one or two voters serves nobody meanwhile. To accept that, give --allow-pause")
	}
	return err
}
