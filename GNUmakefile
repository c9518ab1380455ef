VERSION   ?= 0.1.0
PACKAGES  ?= ./...
TESTFLAGS ?=
BENCH     ?= .
FUZZTIME  ?= 10s
# Tests mostly wait for etcd, so more of them run at once than there are cores.
PARALLEL  ?= 7
# The race detector compiles every dependency a second time, so packages that need the AWS SDK or Terraform are left out.
RACE_PACKAGES ?= $(addprefix ./internal/,engine/... etcdapi host/lock machine release snapshot)
PLATFORMS ?= $(shell go env GOOS)/$(shell go env GOARCH)
# Terraform and OpenTofu both look here.
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins

TOOLS      := .cache/tools
SKIP_LOG   := .cache/skipped
MICROMAMBA := $(shell command -v micromamba)
LINT       := $(TOOLS)/golangci-lint-2.12.2
SHELLCHECK := $(TOOLS)/shellcheck-0.11.0
MOTO       := $(TOOLS)/moto-5.1.22
KUBERNETES := $(TOOLS)/kubernetes-server-1.34.3
VAULT      := $(TOOLS)/vault-1.21.4
SEAWEED    := $(TOOLS)/seaweedfs-4.18
AWS        := $(TOOLS)/terraform-provider-aws-6.46.0
# Actions need Terraform 1.14 or later, also to appear in the docs.
NEW_CLI    := $(TOOLS)/terraform-1.15.5
OLD_CLI    := $(TOOLS)/terraform-1.11
TOFU_CLI   := $(TOOLS)/opentofu-1.11.5
SOAK_CLIS  := $(OLD_CLI) $(NEW_CLI) $(TOFU_CLI)
RELEASE    := terraform-provider-etcd_$(VERSION)

# With one set of flags, releases, tests and the etcd under test share compiled packages.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath $(filter-out -trimpath,$(GOFLAGS))

.PHONY: agents build install dist demo test race soak soak-models soak-acceptance fuzz bench lint docs check-docs mirror modules tools

build: agents
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/terraform-provider-etcd .

# The provider embeds these, and installs them on the hosts.
agents:
	go run ./internal/agent/pack

install: build
	@set -e; for registry in registry.terraform.io registry.opentofu.org; do \
		dir="$(PLUGIN_DIR)/$$registry/quorumkeep/etcd/$(VERSION)/$$(go env GOOS)_$$(go env GOARCH)"; \
		mkdir -p "$$dir"; \
		install bin/terraform-provider-etcd "$$dir/terraform-provider-etcd_v$(VERSION)"; \
		echo "installed in $$dir"; \
	done

# This platform's package, named as the Registry and a filesystem mirror want it. Releases come from .goreleaser.yml.
dist: build
	rm -rf dist && mkdir dist
	cp bin/terraform-provider-etcd "dist/terraform-provider-etcd_v$(VERSION)$$(go env GOEXE)"
	cp terraform-registry-manifest.json dist/$(RELEASE)_manifest.json
	cd dist && zip -qjm "$(RELEASE)_$$(go env GOOS)_$$(go env GOARCH).zip" terraform-provider-etcd_v* && zip -qj *.zip ../LICENSE
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.zip *_manifest.json >$(RELEASE)_SHA256SUMS

demo:
	@go run ./internal/testbed/demo

# -count=1 because Go's test cache does not know that tests run a provider built from the sources. The linter vets.
test: tools
	@go run ./internal/testbed/cmd/mirror
	@rm -f $(SKIP_LOG)
	@ETCD_SKIP_LOG="$(CURDIR)/$(SKIP_LOG)" go test -count=1 -vet=off -timeout 45m -parallel $(PARALLEL) $(TESTFLAGS) $(PACKAGES); \
	status=$$?; \
	if [ -s $(SKIP_LOG) ]; then echo; echo "Skipped on this machine:"; sort $(SKIP_LOG) | sed 's/^/  /'; fi; \
	exit $$status
	@$(if $(filter ./...,$(PACKAGES)),$(MAKE) --no-print-directory race)
	@$(MAKE) --no-print-directory lint

# The simulation is what runs the engine's goroutines side by side. Its long sweeps would take many minutes here.
race:
	CGO_ENABLED=1 go test -race -count=1 -vet=off $(TESTFLAGS) $(RACE_PACKAGES)
	CGO_ENABLED=1 go test -race -count=1 -vet=off -short $(TESTFLAGS) ./internal/sim

soak:
	@$(MAKE) --no-print-directory --keep-going soak-models soak-acceptance

soak-models: tools $(SOAK_CLIS:=/.ready)
	ETCD_SOAK=1 go test -count=1 -timeout 4h $(TESTFLAGS) ./internal/sim/... ./internal/install

soak-acceptance: tools $(SOAK_CLIS:=/.ready)
	@status=0; \
	for dir in $(SOAK_CLIS); do \
		cli="$(CURDIR)/$$dir/bin/terraform"; \
		case $$dir in *opentofu*) cli="$(CURDIR)/$$dir/bin/tofu";; esac; \
		echo "== $${dir##*/}"; \
		ETCD_SOAK=1 TF_ACC_TERRAFORM_PATH="$$cli" \
			go test -count=1 -timeout 4h -parallel $(PARALLEL) $(TESTFLAGS) ./internal/acceptance || status=1; \
	done; exit $$status

# Go fuzzes one target at a time. What fails is saved under the package's testdata/fuzz, where it stays as a test.
fuzz:
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PACKAGES)); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\)(.*/\1/p' "$$dir"/*.go); do \
			echo "== $${dir##*/} $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "$$dir"; \
		done; \
	done

# BENCH=LargeDatabase needs about 14 GB of space for temporary files, which as root are in memory.
bench:
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./internal/acceptance/bench

# govet is among the linters. Cached findings name files by their full path, so no other checkout may share the cache.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint/$(firstword $(shell pwd -P | cksum))
lint: $(LINT)/.ready $(if $(MICROMAMBA),$(SHELLCHECK)/.ready)
	PATH="$(CURDIR)/$(SHELLCHECK)/bin:$$PATH" .ci/shellcheck
	$(LINT)/bin/golangci-lint run --allow-parallel-runners $(PACKAGES)

docs: $(if $(MICROMAMBA),$(NEW_CLI)/.ready)
	PATH="$(CURDIR)/$(NEW_CLI)/bin:$$PATH" go -C tools/docs tool tfplugindocs generate --provider-dir "$(CURDIR)" --provider-name etcd

check-docs: docs
	@test -z "$$(git status --porcelain docs)" || { git status --short docs; echo "docs/ is stale: run make docs, and commit the result" >&2; exit 1; }

# Terraform cannot share variables between modules, and a link would not survive a checkout on Windows.
modules:
	cp modules/aws-instances/common_*.tf modules/aws-autoscaling/
	cp $(filter-out %/common_members.tf,$(wildcard modules/aws-autoscaling/common_*.tf)) modules/aws-single-group/

mirror:
	@test -n "$(DIR)" || { echo 'usage: make mirror DIR=folder [PLATFORMS="linux/amd64 linux/arm64"] [VERSIONS="3.6.18"]' >&2; exit 2; }
	@go run ./internal/testbed/cmd/mirror -dir "$(patsubst ~/%,$(HOME)/%,$(DIR))" -platforms "$(PLATFORMS)" $(VERSIONS)

# Without micromamba, the tests that need one of the others use what is on PATH or are skipped.
tools: $(LINT)/.ready $(if $(MICROMAMBA),$(SHELLCHECK)/.ready $(MOTO)/.ready $(KUBERNETES)/.ready $(VAULT)/.ready $(SEAWEED)/.ready $(AWS)/.ready $(NEW_CLI)/.ready)

# The folder NAME-VERSION holds conda-forge's package NAME=VERSION.
$(TOOLS)/%/.ready:
	@test -n "$(MICROMAMBA)" || { echo "$* comes from conda-forge: install micromamba first" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --channel conda-forge $(shell echo $* | sed 's/-\([^-]*\)$$/=\1/')
	@touch $@

ifeq ($(MICROMAMBA),)
$(LINT)/.ready: tools/lint/go.mod
	go -C tools/lint build -o "$(CURDIR)/$(@D)/bin/" github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@
endif
