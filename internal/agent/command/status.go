package command

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/status"
)

var statusCommand = command{
	name: "status", summary: "Show the members, backups and certificates, and what to do about any problem",
	details: "Shows the cluster as this host sees it. It needs no quorum, and changes nothing.\n" +
		"It exits with 0 if all is well, 1 if something needs attention, and 3 if there is no quorum.",
	declare: func(options *flag.FlagSet) func(context.Context, call) error {
		asJSON := options.Bool("json", false, "print JSON")
		return func(ctx context.Context, c call) error {
			report := status.Of(ctx, c.dir)
			if !*asJSON {
				fmt.Print(report.Text(time.Now()))
			} else if err := printJSON(report); err != nil {
				return err
			}
			switch {
			case !report.HasQuorum:
				return exitStatus(exitNoQuorum)
			case !report.Healthy:
				return exitStatus(exitFailed)
			}
			return nil
		}
	},
}

func printJSON[Value status.Report | []listedSnapshot](value Value) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printGauges(ctx context.Context, dir string) error {
	_, err := os.Stdout.Write(status.Of(ctx, dir).Gauges(time.Now()))
	return err
}
