package host

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/host/etcdflags"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
	"github.com/quorumkeep/terraform-provider-etcd/internal/wal"
)

// Examination is another tool's etcd, with the CAs whose clients it accepts.
type Examination struct {
	cluster.Predecessor
	ClientCAs []byte
}

func adoptScript(name string) string { return script("adopt-prelude") + script("adopt-"+name) }

// Examine describes the etcd that another tool runs on the node's folder, and changes nothing.
func (n *Node) Examine(ctx context.Context) (Examination, error) {
	found, err := n.sections(ctx, adoptScript("examine"))
	if err != nil {
		return Examination{}, err
	}
	e := Examination{Predecessor: cluster.Predecessor{
		Running: found.has("pid"), Unit: strings.TrimSpace(found["unit"]), Hindrance: strings.TrimSpace(found["hindrance"]),
	}}
	if head, err := wal.Scan("0000000000000000-0000000000000000.wal", strings.NewReader(found["log"])); err == nil {
		e.ClusterID, e.MemberID = head.ClusterID, head.MemberID
	}
	for database := range strings.Lines(found["elsewhere"]) {
		e.Elsewhere = append(e.Elsewhere, strings.TrimSuffix(strings.TrimSpace(database), "/member/snap/db"))
	}
	if e.Unit == "" {
		return e, nil
	}
	e.Dependents = dependents(found, e.Unit, n.host.DataDir)
	old := oldProcess{n, strings.TrimSpace(found["pid"])}
	if e.Flags, err = old.flags(ctx, found["argv"], found["environment"]); err == nil {
		err = old.readCertificates(ctx, &e)
	}
	return e, err
}

// oldProcess is a running etcd of another tool's.
type oldProcess struct {
	*Node
	pid string
}

// readAsProcess resolves paths as the process does, and names each section after its path.
const readAsProcess = `boundary=$1 process=/proc/$2
shift 2
for file; do
case $file in
/*) show "$file" "$process/root$file"; [ -f "$process/root$file" ] || show "$file" "$file" ;;
*) show "$file" "$process/cwd/$file" ;;
esac
done`

func (o oldProcess) read(ctx context.Context, files ...string) (sections, error) {
	return o.sections(ctx, readAsProcess, append([]string{o.pid}, files...)...)
}

func (o oldProcess) readCertificates(ctx context.Context, e *Examination) error {
	certificate, trusted := e.Flags["cert-file"], e.Flags["trusted-ca-file"]
	files, err := o.read(ctx, certificate, trusted)
	if err != nil || certificate == "" {
		return err
	}
	leaf, err := pki.ReadLeaf([]byte(files[certificate]), nil)
	if err != nil {
		e.Hindrance = fmt.Sprintf("the names in its certificate, %s, cannot be read: %s", certificate, err)
	}
	e.ServerNames, e.ClientCAs = leaf.Names, []byte(files[trusted])
	return nil
}

// flags gives what the process runs with, by etcd's own rules: a file overrides all,
// and the command line the environment.
func (o oldProcess) flags(ctx context.Context, argv, environment string) (cluster.Flags, error) {
	flags, typed := etcdflags.InEnvironment(environment), etcdflags.InArguments(argv)
	maps.Copy(flags, typed)
	if file := flags["config-file"]; file != "" {
		read, err := o.read(ctx, file)
		if err != nil {
			return nil, err
		}
		if flags, err = etcdflags.InFile(read[file]); err != nil || !read.has(file) {
			return nil, fmt.Errorf("the old member's configuration, %s, is missing or is not YAML", file)
		}
	}
	// A password for discovery would otherwise reach Terraform's state.
	maps.DeleteFunc(flags, func(name, value string) bool { return value == "" || strings.HasPrefix(name, "discovery") })
	unknown, err := o.run(ctx, listUnknownFlags, nil, append([]string{o.pid}, slices.Sorted(maps.Keys(flags))...)...)
	for _, name := range strings.Fields(unknown) {
		delete(flags, name)
	}
	return flags, err
}

// listUnknownFlags finds the variables and keys that the old etcd ignores. Its help leaves some flags out.
const listUnknownFlags = `etcd=/proc/$1/exe
shift
help=$(env -i "$etcd" --help 2>&1) || true
for name; do
case $help in
*" --$name"[!a-z0-9-]*) ;;
*) ! env -i "$etcd" "--$name=" --version 2>&1 | grep -q '^flag provided but not defined' || echo "$name" ;;
esac
done`

// dependents picks the jobs that name the unit as a dependency, control it, or use its data.
func dependents(found sections, unit, dir string) []cluster.Dependent {
	const end = `($|[\s;&|"')])`
	name := regexp.QuoteMeta(strings.TrimSuffix(unit, ".service"))
	leans := regexp.MustCompile(`(?m)[=\s]` + name + `\.service` + end +
		`|\b(systemctl\s.*|service|invoke-rc\.d)\s` + name + end +
		`|` + regexp.QuoteMeta(dir) + `(/member\b|/?` + end + `)`)
	var jobs []cluster.Dependent
	for _, section := range slices.Sorted(maps.Keys(found)) {
		if job, isJob := strings.CutPrefix(section, "job "); isJob && leans.MatchString(found[section]) {
			text := path.Base(job) + found[section]
			jobs = append(jobs, cluster.Dependent{
				Name: job, BacksUp: strings.Contains(text, "snapshot") || strings.Contains(text, "backup"),
				Defragments: strings.Contains(text, "defrag"),
			})
		}
	}
	for _, bound := range strings.Fields(found["bound"]) {
		timed := slices.ContainsFunc(jobs, func(job cluster.Dependent) bool {
			return job.Name == bound || strings.HasPrefix(found["job "+job.Name], "Unit="+bound+"\n") ||
				job.Name == strings.TrimSuffix(bound, ".service")+".timer"
		})
		if !timed {
			jobs = append(jobs, cluster.Dependent{Name: bound})
		}
	}
	return jobs
}

// Evict stops the old unit, keeps it from starting, and renames its data to where ours looks for it.
// With no unit, it goes on with the eviction that the host has a record of.
func (n *Node) Evict(ctx context.Context, unit string) error {
	return n.do(ctx, adoptScript("evict"), nil, unit)
}

// HandBack undoes Evict and any Start after it, and starts the old unit. The record stays.
func (n *Node) HandBack(ctx context.Context) error {
	if err := n.service.stop(ctx, remove); err != nil {
		return err
	}
	return n.do(ctx, adoptScript("hand-back"), nil)
}

// EndHandover removes the record, once one of the two units serves.
func (n *Node) EndHandover(ctx context.Context) error {
	return n.do(ctx, script("adopt-prelude")+`rm -f "$handover"; flush "$dir"`, nil)
}

// SnapshotOld is Snapshot for an old member, beside which the node has only certificates and a staged release.
func (n *Node) SnapshotOld(ctx context.Context, process cluster.ProcessConfig, old cluster.Member) (string, error) {
	return n.snapshot(ctx, process, old.ClientURL, record.IssuersFile, old.Version)
}
