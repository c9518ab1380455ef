package aws

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quorumkeep/terraform-provider-etcd/internal/acceptance/fixture"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed"
	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/workspace"
)

const agentHCL = `
variable "endpoint" {}
variable "generation" { default = "1" }
variable "destination" { default = "s3://builds/agent/" }
variable "ebs_id" { default = "vol-0123456789abcdef0" }

provider "etcd" {
  s3 {
    endpoint   = var.endpoint
    path_style = true
  }
}

resource "etcd_agent" "main" {
  destination = var.destination
  triggers    = { generation = var.generation }
}

data "etcd_user_data" "a" {
  agent   = etcd_agent.main
  ebs_id  = var.ebs_id
  address = "10.0.0.1"
}

output "url" { value = values(etcd_agent.main.urls)[0] }
output "sha256" { value = values(etcd_agent.main.sha256)[0] }
output "script" { value = data.etcd_user_data.a.script }
`

func TestAgentGoesUpOnlyWhenAsked(t *testing.T) {
	fixture.OnlyInSoak(t)
	t.Parallel()
	testbed.RequireHosts(t) // for the bucket's address
	bucket, w := fixture.NewBackupBucket(t, "builds"), workspace.New(t)
	w.Setenv("AWS_ACCESS_KEY_ID", "test")
	w.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	w.Set("endpoint", bucket.Endpoint)
	w.Config(agentHCL)
	fixture.RequireText(t, w.PlanError("-var=destination=/srv/agent"), "give s3://bucket/prefix")
	w.Apply()
	path, sum := strings.TrimPrefix(w.OutputString("url"), "s3://"), w.OutputString("sha256")
	if stored := fmt.Sprintf("%x", sha256.Sum256(bucket.Request(t, http.MethodGet, path, ""))); stored != sum {
		t.Fatalf("%s has the SHA-256 %s, not %s", path, stored, sum)
	}
	fixture.RequireText(t, w.PlanError("-var=ebs_id=sdf"), "not the ID of an EBS volume")

	t.Log("the state is that of an earlier provider, with another build")
	earlier := strings.Repeat("0", len(sum))
	earlierPath := strings.Replace(path, sum, earlier, 1)
	state, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if err != nil {
		t.Fatal(err)
	}
	w.WriteFile("terraform.tfstate", strings.ReplaceAll(string(state), sum, earlier))
	fixture.RequireText(t, w.Run("plan").Output, "A build of etcd-agent is missing", "etcd_agent.main will be created")
	bucket.Request(t, http.MethodPut, earlierPath, "an earlier build")
	w.RequireEmptyPlan()

	w.Apply("-var=generation=2")
	fixture.RequireText(t, w.OutputString("script"), "sum="+sum)
	w.Destroy()
	for _, kept := range []string{path, earlierPath} {
		if keys := bucket.Keys(t, "builds"); !slices.Contains(keys, strings.TrimPrefix(kept, "builds/")) {
			t.Errorf("%s is gone: the bucket holds %q", kept, keys)
		}
	}
}
