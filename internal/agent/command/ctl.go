package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

var ctlCommand = command{
	name: "ctl", arguments: "ETCDCTL_ARGUMENTS...", passesArguments: true,
	summary: "Run etcdctl as root against this member",
	details: "Runs the etcdctl of the member's release, with its endpoint and a login as root. Flags that you give\n" +
		"take the place of those. It takes no lock and makes no checks. For example:\n\n" +
		"  etcd-agent ctl endpoint status --cluster --write-out table\n  etcd-agent ctl help",
	declare: func(*flag.FlagSet) func(context.Context, call) error { return runEtcdctl },
}

func runEtcdctl(ctx context.Context, c call) error {
	started, err := record.AnyProcess.Read(c.dir)
	if err != nil || len(started.Argv) == 0 {
		return fmt.Errorf("the member has no record of how it is started (%w). An apply writes one", err)
	}
	admin := filepath.Join(c.dir, record.AdminFile)
	settings := map[string]string{
		"endpoints": "https://" + started.Config.EndpointVia(cluster.Host{}).FromItsMachine(),
		"cacert":    filepath.Join(c.dir, record.IssuersFile), "cert": admin, "key": admin, "user": "", "password": "",
	}
	if login, err := record.Login.Read(c.dir); err == nil && started.Config.PasswordClients {
		settings["user"] = login.User + ":" + login.Password
	}
	etcdctl := exec.Command(filepath.Join(filepath.Dir(started.Argv[0]), "etcdctl"), c.arguments...)
	etcdctl.Env = etcdctlEnvironment(os.Environ(), settings, c.arguments)
	return runInForeground(ctx, etcdctl)
}

// etcdctlEnvironment passes settings as variables, which other users cannot read. What the machine's profile has set
// for another etcd is dropped. etcdctl refuses a setting that is also given as a flag, so that is left out.
func etcdctlEnvironment(present []string, settings map[string]string, arguments []string) []string {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		assignment := "ETCDCTL_" + strings.ToUpper(name) + "="
		present = slices.DeleteFunc(present, func(variable string) bool { return strings.HasPrefix(variable, assignment) })
		isGiven := slices.ContainsFunc(arguments, func(argument string) bool {
			return argument == "--"+name || strings.HasPrefix(argument, "--"+name+"=")
		})
		if !isGiven && settings[name] != "" {
			present = append(present, assignment+settings[name])
		}
	}
	return present
}

// runInForeground gives a program the terminal, passes an interrupt on to it, and waits for it to end.
func runInForeground(ctx context.Context, program *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err // a command that is begun only to be ended could leave its work half done
	}
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := program.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = program.Process.Signal(syscall.SIGTERM) })()
	err := program.Wait()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}
