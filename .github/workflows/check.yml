name: Check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # What a contributor can run without root.
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --component clippy,rustfmt && rustup default stable
      - run: .ci/quick
      - run: cargo test --locked

  # The lab makes network namespaces and starts systemd, so its container is privileged.
  lab:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: rust:1-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v4
        with:
          # The released versions are built from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt && rustup target add x86_64-pc-windows-gnu
      - run: .ci/run
