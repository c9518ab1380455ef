package examples

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/pki"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/awsbed"
)

// surroundings are what the reference's examples take for granted, by address.
var surroundings = map[string]string{
	"etcd_pki.main":                 "",
	"etcd_host.node":                `for_each = toset(["a"])` + "\n" + `address = "10.0.0.1"`,
	"etcd_cluster.main":             "name = \"main\"\nversion = \"3.6.18\"\npki = etcd_pki.main.authority\nmembers = etcd_host.node",
	"etcd_agent.main":               `destination = "s3://bucket/agent"`,
	"etcd_role.app":                 `name = "app"`,
	"etcd_user.apiserver":           `name = "apiserver"`,
	"aws_ebs_volume.a":              "availability_zone = \"eu-west-1a\"\nsize = 8",
	"aws_network_interface.a":       `subnet_id = "subnet-1"`,
	"aws_iam_instance_profile.etcd": "",
	"aws_s3_bucket.etcd":            "",
}

var (
	resourceReference = regexp.MustCompile(`[^.\w]((?:etcd|aws)_\w+)\.(\w+)`)
	variableReference = regexp.MustCompile(`\bvar\.(\w+)`)
	ownFile           = regexp.MustCompile(`file\(pathexpand\(".*?"\)\)`)
	fileReference     = regexp.MustCompile(`file(?:base64)?\("\$\{path.module\}/([^"]+)"`)
)

// completed declares what an example refers to but leaves out.
func completed(example string) string {
	for before := ""; before != example; {
		before = example
		for _, match := range resourceReference.FindAllStringSubmatch(before, -1) {
			header := fmt.Sprintf("resource %q %q {", match[1], match[2])
			if body, known := surroundings[match[1]+"."+match[2]]; known && !strings.Contains(example, header) {
				example += "\n" + header + "\n" + body + "\n}\n"
			}
		}
		for _, match := range variableReference.FindAllStringSubmatch(before, -1) {
			if header := fmt.Sprintf("variable %q {", match[1]); !strings.Contains(example, header) {
				example += "\n" + header + "}\n"
			}
		}
	}
	if !strings.Contains(example, "required_providers") {
		example += "\nterraform {\nrequired_providers {\netcd = { source = \"quorumkeep/etcd\" }\n}\n}\n"
	}
	return example
}

var (
	variableDeclaration = regexp.MustCompile(`(?m)^variable "(\w+)"`)
	// terraformBlock is a complete example in a guide. A fragment is fenced as hcl.
	terraformBlock = regexp.MustCompile("(?ms)^ *```terraform\n(.*?)^ *```")
)

// TestEveryExampleIsValid makes each a module of one configuration, since starting the AWS provider takes seconds.
func TestEveryExampleIsValid(t *testing.T) {
	w := fixture.NewWithActions(t).Workspace
	t.Parallel()
	awsbed.New(t).ServeProvider(w)
	fixture.NoError(t, os.CopyFS(filepath.Join(w.Dir, "modules"), os.DirFS("../../modules")))
	root, examples := "variable \"unknown\" {}\n", 0
	include := func(dir, text string) {
		examples++
		root += fmt.Sprintf("module \"example%d\" {\nsource = \"./%s\"\n", examples, dir)
		for _, match := range variableDeclaration.FindAllStringSubmatch(text, -1) {
			root += match[1] + " = var.unknown\n"
		}
		root += "}\n"
	}
	repository := os.DirFS("../..")
	includeExample := func(dir, example string) {
		text := completed(ownFile.ReplaceAllString(example, "var.own_file"))
		w.WriteFile(dir+"/main.tf", text)
		for _, match := range fileReference.FindAllStringSubmatch(text, -1) {
			w.WriteFile(dir+"/"+match[1], placeholderCA(t))
		}
		include(dir, text)
	}
	guides, err := fs.Glob(repository, "templates/guides/*.md")
	fixture.NoError(t, err)
	for _, name := range guides {
		guide, err := fs.ReadFile(repository, name)
		fixture.NoError(t, err)
		for i, block := range terraformBlock.FindAllStringSubmatch(string(guide), -1) {
			includeExample(fmt.Sprintf("guides/%s-%d", strings.TrimSuffix(path.Base(name), ".md"), i+1), block[1])
		}
	}
	fixture.NoError(t, fs.WalkDir(repository, "examples", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".tf" {
			return err
		}
		example, err := fs.ReadFile(repository, name)
		includeExample(strings.TrimSuffix(name, ".tf"), string(example))
		return err
	}))
	mains, err := fs.Glob(repository, "modules/*/example/main.tf")
	fixture.NoError(t, err)
	for _, name := range mains {
		example, err := fs.ReadFile(repository, name)
		fixture.NoError(t, err)
		include(path.Dir(name), string(example))
	}
	if len(mains) < 2 || examples < 20 {
		t.Fatalf("found only %d examples, %d of them for modules", examples, len(mains))
	}
	w.Config(root)
	fixture.RequireText(t, w.Run("validate").Output, "Success!")
}

func placeholderCA(t *testing.T) string {
	authority, err := pki.New(pki.Spec{Generation: 1}, time.Now())
	fixture.NoError(t, err)
	return authority.Public().Signer.PEM
}

var machineReference = regexp.MustCompile(`aws_(instance|autoscaling_group)[".]`)

func TestWhereverTerraformMakesTheMachinesTheyAreBehindAGate(t *testing.T) {
	repository, checked := os.DirFS("../.."), 0
	for _, pattern := range []string{"README.md", "templates/guides/*.md", "examples/*/*.tf", "examples/*/*/*.tf", "modules/*/main.tf"} {
		names, err := fs.Glob(repository, pattern)
		fixture.NoError(t, err)
		for _, name := range names {
			text, err := fs.ReadFile(repository, name)
			fixture.NoError(t, err)
			if !machineReference.Match(text) {
				continue
			}
			if checked++; !strings.Contains(string(text), "[ephemeral.etcd_gate.") {
				t.Errorf("%s has machines, and no gate in their depends_on", name)
			}
		}
	}
	if checked < 5 {
		t.Fatalf("found only %d files with machines", checked)
	}
}
