package host

import (
	"context"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/progress"

	"github.com/quorumkeep/terraform-provider-etcd/internal/host/scripts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/release"
)

// unit runs a member under systemd.
type unit struct{ folder }

func (u unit) name() string { return scripts.MemberUnit(u.host.DataDir) }

func (u unit) runtimeFile(extension string) string {
	return scripts.RuntimeDir + "/" + u.name() + "." + extension
}

// script names the unit, and the drop-ins that count as drift: those that change how etcd itself is configured.
func (u unit) script(name string) string {
	const overrides = `^[[:space:]]*(ExecStart *=|EnvironmentFile *=|Environment *=.*ETCD_)`
	return "unit=" + u.name() + ".service\noverrides='" + overrides + "'\n" + script(name)
}

func (unit) user() string { return scripts.User }

func (u unit) programRoots() []string {
	if u.host.Volume.Exists() {
		return []string{u.path("programs/native")}
	}
	return []string{"/opt/etcd-member", "/usr/local/lib/etcd-member", DefaultRoot + "/bin"}
}

func (u unit) install(ctx context.Context, program release.Binary, to string) error {
	packed, err := program.Gzipped()
	if err != nil {
		return err
	}
	content, err := os.Open(packed)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	stream := progress.Copy(ctx, "sending "+path.Base(to)+" to "+u.host.Address, info.Size(), content)
	return u.do(ctx, script("upload"), stream, to, strconv.FormatInt(program.Size, 10))
}

func (u unit) inspectScript() string {
	return u.volumeInspectScript() + u.neighboursInspectScript() + u.script("inspect-unit")
}

func (unit) state(_ context.Context, found sections) (serviceState, error) {
	return serviceState{
		machine:     digest(found["machine"])[:16],
		running:     found.has("argv"),
		enabled:     found.has("enabled"),
		commandLine: joinArgv(found["argv"]),
		definition:  found["unit"],
		overrides:   strings.TrimSpace(found["overrides"]),
	}, nil
}

func joinArgv(cmdline string) string {
	return strings.ReplaceAll(strings.TrimSuffix(cmdline, "\x00"), "\x00", " ")
}

func (u unit) start(ctx context.Context, definition string, _, bootstrap []string) error {
	var environment strings.Builder
	for _, assignment := range bootstrap {
		name, value, _ := strings.Cut(assignment, "=")
		// A stranger's peer URL is not ours to trust.
		environment.WriteString(name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "").Replace(value) + "\"\n")
	}
	input, sizes := concatenated(definition, environment.String())
	return u.do(ctx, u.script("start-unit"), input, append(sizes, u.runtimeFile("bootstrap"))...)
}

func (u unit) stop(ctx context.Context, after afterStop) error {
	return u.do(ctx, u.script("stop-unit"), nil, string(after))
}

func (u unit) drain(ctx context.Context) error { return u.do(ctx, u.script("drain-unit"), nil) }

func (u unit) kill(ctx context.Context) error { return u.do(ctx, u.script("kill-unit"), nil) }

func (u unit) log(ctx context.Context) (string, error) {
	return u.run(ctx, u.script("log-unit"), nil, u.runtimeFile("started"))
}
