name: soak

on:
  schedule:
    - cron: "17 2 * * 6"
  workflow_dispatch:

permissions:
  contents: read

concurrency: soak

jobs:
  # GitHub ends a job after 6 hours, which is too short for all of `make soak`. So each part is a job.
  soak:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    # Longer than the tests' own limit of 4 hours, so that a hang ends with their stack traces.
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: models and installation, target: soak-models }
          - { name: oldest Terraform, target: soak-acceptance, clis: $(OLD_CLI) }
          - { name: newest Terraform, target: soak-acceptance, clis: $(NEW_CLI) }
          - { name: OpenTofu, target: soak-acceptance, clis: $(TOFU_CLI) }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: 1.11.4
          terraform_wrapper: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      # The test hosts are Debian containers, which need root and Debian's keys.
      - run: sudo .ci/packages debian-archive-keyring zip
      # Root works in a checkout that the runner's user owns, which git would otherwise refuse.
      - run: sudo --preserve-env git config --system --add safe.directory '*'
      - run: sudo --preserve-env env "PATH=$PATH" go run ./internal/testbed/cmd/image
      # make expands CLIS, so the versions are named only in GNUmakefile.
      - run: sudo --preserve-env env "PATH=$PATH" make "$TARGET" ${CLIS:+"SOAK_CLIS=$CLIS"}
        env:
          TARGET: ${{ matrix.target }}
          CLIS: ${{ matrix.clis }}
