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
            - github.com/quorumkeep/terraform-provider-etcd/internal/machine/sshkey
          files: ["**/internal/machine/**", "**/internal/release/**", "**/internal/pki/**", "!$test"]
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal
              desc: cluster, machine, release and pki import no internal package
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          allow:
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal
              desc: plan imports only cluster
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - github.com/quorumkeep/terraform-provider-etcd/internal/cluster
            - github.com/quorumkeep/terraform-provider-etcd/internal/cloud$
            - github.com/quorumkeep/terraform-provider-etcd/internal/plan
            - github.com/quorumkeep/terraform-provider-etcd/internal/engine/wait
          deny:
            - pkg: github.com/quorumkeep/terraform-provider-etcd/internal
              desc: engine imports only cluster and plan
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
