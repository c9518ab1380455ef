package host

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// AgentBuild is etcd-agent for one architecture.
type AgentBuild struct {
	Gzipped []byte
	// SHA256 and Size describe the unpacked program.
	SHA256 string
	Size   int64
}

// AgentSource has the builds of etcd-agent to install.
type AgentSource interface {
	// For returns the build for Linux on an architecture.
	For(arch string) (AgentBuild, error)
	// Replaces reports whether there is a build to install instead of the one with this SHA-256.
	Replaces(sha256 string) bool
}

// WithAgents lets the node install the agent, and tell whether the one that it has is outdated.
func (n *Node) WithAgents(source AgentSource) *Node {
	n.agents = source
	return n
}

// job is something that the agent does on a timer. Each has its own copy of the program, so it outlives the others.
type job struct {
	*Node
	// name is that of the program and the timer. Each member on a machine has its own.
	name string
	// folder has the job's setup and status.
	folder string
	// services are what follows the name in each service's name. The timer starts the first.
	services []string
	// afterStop and beforeRemoval are further pieces of script.
	afterStop, beforeRemoval string
}

// jobUnits is the text of a job's unit files.
type jobUnits struct {
	services []string
	timer    string
}

// sum takes the units in the order in which an inspection prints them.
func (u jobUnits) sum() string { return digest(strings.Join(u.services, "") + u.timer) }

// script tells a script which job it acts on.
func (j job) script(text string) string {
	var services []string
	for _, suffix := range j.services {
		services = append(services, j.name+suffix+".service")
	}
	return fmt.Sprintf("job=%s job_folder=%s job_services='%s' job_roots='%s'\n%s",
		j.name, j.folder, strings.Join(services, " "), strings.Join(j.service.programRoots(), " "), text)
}

const sumIfRunnable = `[ ! -x "$1" ] || sha256sum <"$1"`

// upload puts the build for the machine in place, unless it is there.
func (j job) upload(ctx context.Context) (record.Installation, error) {
	platform, root, err := j.prepare(ctx, "")
	if err != nil {
		return record.Installation{}, err
	}
	build, err := j.agents.For(platform.Arch)
	if err != nil {
		return record.Installation{}, err
	}
	program := path.Join(root, j.name)
	sum, err := j.run(ctx, sumIfRunnable, nil, program)
	if err == nil && !strings.HasPrefix(sum, build.SHA256) {
		err = j.do(ctx, script("upload"), bytes.NewReader(build.Gzipped), program, build.SHA256)
	}
	return record.Installation{Program: program, ProgramSize: build.Size, ProgramSHA256: build.SHA256}, err
}

// start replaces the job's units and setup, and starts its timer. The metrics file may be empty.
func (j job) start(ctx context.Context, units jobUnits, setup []byte, metricsFile string) error {
	input, sizes := concatenated(slices.Concat([]string{units.timer}, units.services, []string{string(setup)})...)
	return j.do(ctx, j.script(script("job-stop")+j.afterStop+script("job-start")), input, append(sizes, metricsFile)...)
}

// concatenated makes one input of several files, and gives the sizes by which a script parts them again.
func concatenated(files ...string) (input io.Reader, sizes []string) {
	for _, content := range files {
		sizes = append(sizes, strconv.Itoa(len(content)))
	}
	return strings.NewReader(strings.Join(files, "")), sizes
}

func (j job) remove(ctx context.Context) error {
	if j.host.IsLocal() {
		return nil
	}
	return j.do(ctx, j.script(script("job-stop")+j.afterStop+j.beforeRemoval+script("job-remove")), nil)
}

// inspectScript continues the inspection, for findIn.
func (j job) inspectScript() string {
	if j.host.IsLocal() {
		return ""
	}
	return j.script(script("job-inspect"))
}

// foundJob is what an inspection saw of a job.
type foundJob struct {
	present, on   bool
	units         string
	setup, status []byte
	// programs has the path and size of each copy of the program.
	programs []string
}

func (j job) findIn(found sections) foundJob {
	return foundJob{
		present:  found.has(j.folder+"-units") && !j.readVolume(found).Unmounted,
		on:       found.has(j.folder + "-on"),
		units:    found[j.folder+"-units"],
		setup:    []byte(found[j.folder+"-setup"]),
		status:   []byte(found[j.folder+"-status"]),
		programs: strings.Split(found[j.folder+"-programs"], "\n"),
	}
}

// broken reports whether the job is no longer as it was installed.
func (f foundJob) broken(installed record.Installation) bool {
	hasProgram := slices.Contains(f.programs, fmt.Sprintf("%s %d", installed.Program, installed.ProgramSize))
	return !hasProgram || !f.on || digest(f.units) != installed.UnitsSHA256
}

// outdated reports whether this release would install another program, or other units.
func (n *Node) outdated(installed record.Installation, wanted jobUnits) bool {
	otherProgram := n.agents != nil && n.agents.Replaces(installed.ProgramSHA256)
	return otherProgram || wanted.sum() != installed.UnitsSHA256
}
