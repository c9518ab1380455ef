version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        terraform:
          files: ["**/internal/**", "**/cmd/**", "!**/internal/provider/**", "!**/internal/testbed/**", "!**/internal/acceptance/**", "!$test"]
          deny:
            - pkg: github.com/hashicorp/terraform
              desc: Terraform libraries belong in internal/provider
        aws:
          files: ["$all", "!**/internal/cloud/aws/**", "!**/internal/testbed/**", "!**/internal/acceptance/**", "!$test"]
          deny:
            - pkg: github.com/aws/
              desc: the AWS SDK belongs in internal/cloud/aws
        etcd-client:
          files: ["$all", "!**/internal/etcdapi/**", "!**/internal/testbed/**", "!**/internal/acceptance/**", "!$test"]
          deny:
            - pkg: go.etcd.io/etcd/client
              desc: the etcd client belongs in internal/etcdapi
        provider:
          files: ["**/internal/provider/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/plan
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/step
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/safety
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/view
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/engine
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/host
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/machine
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/release
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/agent
              desc: a resource reaches this through ops
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws
              desc: a resource reaches this through ops
        leaves:
          list-mode: lax
          allow:
            - github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait
            - github.com/quorumkeep/terraform-provider-etcd/internal/progress
            - github.com/quorumkeep/terraform-provider-etcd/internal/machine/sshkey
            - github.com/quorumkeep/terraform-provider-etcd/internal/textfile
          files: ["**/internal/machine/**", "**/internal/release/**", "**/internal/pki/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal
              desc: machine, release and pki know nothing of the rest
        # Imports point down the table of packages in the architecture page. These come from the bottom up.
        cloud:
          list-mode: strict
          files: ["**/internal/cloud/*.go", "!$test"]
          allow:
            - $gostd
        # The vocabulary.
        cluster:
          list-mode: strict
          files: ["**/internal/cluster/**", "!$test"]
          allow:
            - $gostd
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
        # Stored formats know nothing of decisions.
        record:
          list-mode: strict
          files: ["**/internal/record/**", "!$test"]
          allow:
            - $gostd
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
        # A step knows nothing of who decides on it.
        step:
          list-mode: strict
          files: ["**/internal/step/**", "!$test"]
          allow:
            - $gostd
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
        # The view states facts.
        view:
          list-mode: strict
          files: ["**/internal/view/**", "!$test"]
          allow:
            - $gostd
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
            - github.com/quorumkeep/terraform-provider-etcd/internal/step
        # Safety knows nothing of the order of steps.
        safety:
          list-mode: strict
          files: ["**/internal/safety/**", "!$test"]
          allow:
            - $gostd
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
            - github.com/quorumkeep/terraform-provider-etcd/internal/safety
            - github.com/quorumkeep/terraform-provider-etcd/internal/step
            - github.com/quorumkeep/terraform-provider-etcd/internal/view
        # The planner knows no cloud, and nothing that runs steps.
        plan:
          list-mode: strict
          files: ["**/internal/plan/**", "!$test"]
          allow:
            - $gostd
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
            - github.com/quorumkeep/terraform-provider-etcd/internal/plan
            - github.com/quorumkeep/terraform-provider-etcd/internal/safety
            - github.com/quorumkeep/terraform-provider-etcd/internal/step
            - github.com/quorumkeep/terraform-provider-etcd/internal/view
        # The engine reaches the world only through its own interfaces.
        engine:
          list-mode: strict
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - $gostd
            - github.com/cenkalti/backoff
            - github.com/quorumkeep/terraform-provider-etcd/internal/progress
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/lists
            - github.com/quorumkeep/terraform-provider-etcd/internal/words
            - github.com/quorumkeep/terraform-provider-etcd/internal/engine
            - github.com/quorumkeep/terraform-provider-etcd/internal/plan
            - github.com/quorumkeep/terraform-provider-etcd/internal/safety
            - github.com/quorumkeep/terraform-provider-etcd/internal/step
        no-io:
          files: ["**/internal/cluster/**", "**/internal/step/**", "**/internal/view/**", "**/internal/safety/**", "**/internal/plan/**", "!$test"]
          deny:
            - pkg: os
              desc: decisions are pure functions
            - pkg: io$
              desc: decisions are pure functions
            - pkg: net/http
              desc: decisions are pure functions
            - pkg: math/rand
              desc: decisions are pure functions
            - pkg: crypto/rand
              desc: decisions are pure functions
            - pkg: context
              desc: decisions are pure functions
        majorities:
          files: ["$all", "!**/internal/cluster/**", "!**/internal/safety/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/cluster/quorum
              desc: only safety and cluster count a majority
        world:
          files: ["**/internal/host/**", "**/internal/etcdapi/**", "**/internal/snapshot/**", "**/internal/admin/**", "**/internal/cloud/aws/**", "**/internal/wal/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/agent
              desc: the world knows nothing of decisions, or of the embedded agent
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/ops
              desc: the world knows nothing of decisions, or of the embedded agent
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/plan
              desc: the world knows nothing of decisions, or of the embedded agent
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/provider
              desc: the world knows nothing of decisions, or of the embedded agent
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/safety
              desc: the world knows nothing of decisions, or of the embedded agent
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/step
              desc: the world knows nothing of decisions, or of the embedded agent
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/view
              desc: the world knows nothing of decisions, or of the embedded agent
        agent:
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/ops
              desc: the agent decides through engine, plan and safety
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/provider
              desc: the agent decides through engine, plan and safety
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/vault
              desc: no host signs certificates
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/kmssigner
              desc: no host signs certificates
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/cloud/aws/instanceconnect
              desc: no host logs in to another
        test-support:
          files: ["$all", "!**/internal/sim/**", "!**/internal/testbed/**", "!**/internal/acceptance/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/sim
              desc: sim is for tests only
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal/testbed
              desc: testbed is for tests only

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
