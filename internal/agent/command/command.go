// Package command owns etcd-agent's command line: the commands for people, and the jobs that systemd starts.
package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/local"
	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"
	"github.com/quorumkeep/terraform-provider-etcd/internal/words"
)

// The exit statuses. ctl and turn pass on that of the program that they run.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitNoQuorum = 3
)

// exitStatus is an outcome about which all has been said.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// misuse is a fault in the options that only the command itself can see.
type misuse string

func (m misuse) Error() string { return string(m) }

// command is something that a person runs.
type command struct {
	name, arguments, summary, details string
	// forMachine is set if it concerns all members, and so needs none chosen.
	forMachine bool
	// passesArguments is set if all that follows --member is for another program.
	passesArguments bool
	// declare adds the command's options, and returns what runs it once they are parsed.
	declare func(options *flag.FlagSet) func(context.Context, call) error
}

// call is one use of a command.
type call struct {
	// dir is the chosen member's folder.
	dir       string
	arguments []string
}

// withMember is for a command that has to speak to etcd.
func withMember(run func(context.Context, *local.Member) error) func(context.Context, call) error {
	return func(ctx context.Context, c call) error {
		m, err := local.Open(c.dir)
		if err != nil {
			return err
		}
		defer m.Close()
		return run(ctx, m)
	}
}

// commands are in the order of the help.
func commands() []command {
	return []command{
		statusCommand, ctlCommand, backupsCommand, snapshotCommand, defragCommand, disarmCommand, turnCommand,
		changesCommand, restoreKeysCommand, restoreCommand, rejoinCommand,
	}
}

// Main runs the command line, and returns the exit status.
func Main(args []string) int {
	ctx, stop := untilInterrupted()
	defer stop()
	log.SetFlags(0) // the journal adds the time
	err := dispatch(ctx, args)
	if status, said := errors.AsType[exitStatus](err); said || err == nil {
		return int(status)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = fmt.Errorf("interrupted (%w): %w", context.Cause(ctx), err)
	}
	log.Print("etcd-agent: ", err)
	if local.IsPostponement(err) {
		return local.ExitTryLater
	}
	return exitFailed
}

func dispatch(ctx context.Context, args []string) error {
	if job := jobFor(args); job != nil {
		return job(ctx)
	}
	global := newOptions("etcd-agent")
	chosen := global.String("member", "", "")
	err := global.Parse(args)
	name, rest := global.Arg(0), global.Args()[min(1, global.NArg()):]
	if name == "help" && len(rest) > 0 {
		name, rest = rest[0], []string{"--help"}
	}
	c := lists.Find(commands(), func(c command) bool { return c.name == name })
	switch {
	case errors.Is(err, flag.ErrHelp), err == nil && name == "help":
		fmt.Print(overview())
		return nil
	case err != nil:
		return misused(err.Error(), overview())
	case name == "":
		return misused("give a command", overview())
	case c == nil:
		return misused(fmt.Sprintf("there is no command %q", name), overview())
	}
	return c.run(ctx, *chosen, rest)
}

func newOptions(name string) *flag.FlagSet {
	options := flag.NewFlagSet(name, flag.ContinueOnError)
	options.SetOutput(io.Discard)
	return options
}

func misused(fault, help string) error {
	log.Printf("etcd-agent: %s\n\n%s", fault, help)
	return exitStatus(exitUsage)
}

func (c command) run(ctx context.Context, chosen string, args []string) error {
	options := newOptions(c.name)
	if !c.forMachine {
		options.StringVar(&chosen, "member", chosen, memberHelp)
	}
	run, use := c.declare(options), call{}
	if c.passesArguments {
		own := ownArguments(args)
		args, use.arguments = args[:own], args[own:]
	}
	switch err := options.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(c.help(options))
		return nil
	case err != nil:
		return misused(err.Error(), c.help(options))
	}
	switch use.arguments = append(use.arguments, options.Args()...); {
	case c.arguments == "" && len(use.arguments) > 0:
		return misused(fmt.Sprintf("%s takes no argument, and was given %q", c.name, use.arguments[0]), c.help(options))
	case c.arguments != "" && len(use.arguments) == 0:
		return misused(c.name+" needs "+c.arguments, c.help(options))
	case os.Geteuid() != 0:
		return errors.New("only root can read the member's keys. Run it with sudo")
	}
	if !c.forMachine {
		var err error
		if use.dir, err = chooseMember(ctx, local.Dirs(), chosen); err != nil {
			return err
		}
	}
	err := run(ctx, use)
	if fault, isMisuse := errors.AsType[misuse](err); isMisuse {
		return misused(fault.Error(), c.help(options))
	}
	return err
}

// ownArguments counts those at the start that are for the agent, and not for the program that it runs.
func ownArguments(args []string) int {
	switch first := cmp.Or(args...); {
	case first == "--member":
		return min(2, len(args))
	case strings.HasPrefix(first, "--member="), first == "--help", first == "-h":
		return 1
	}
	return 0
}

func overview() string {
	rows := lists.Map(commands(), func(c command) []string { return []string{"  " + c.name, c.summary} })
	return "Usage: etcd-agent [--member NAME] COMMAND [OPTIONS]\n\n" +
		"Looks after the etcd member on this machine, with no need for Terraform.\n\n" + words.Table(rows) +
		"\nFor more on one command: etcd-agent COMMAND --help\n"
}

func (c command) help(options *flag.FlagSet) string {
	var rows [][]string
	options.VisitAll(func(option *flag.Flag) {
		value, usage := flag.UnquoteUsage(option)
		rows = append(rows, []string{strings.TrimRight("  --"+option.Name+" "+value, " "), usage})
	})
	return fmt.Sprintf("Usage: %s\n\n%s\n\nOptions:\n%s",
		strings.TrimSpace("etcd-agent "+c.name+" [OPTIONS] "+c.arguments), c.details, words.Table(rows))
}
