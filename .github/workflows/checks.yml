name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # Ubuntu 24.04 came with Linux 6.8.
      STOCKADE_EXPECTED_LANDLOCK_ABI: 4
    # The end-to-end run needs root, Debian's packages and its own namespaces.
    container:
      image: rust:1-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: rustup component add clippy rustfmt
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
      - run: '"$(.ci/tools)/cargo-deny" --locked check advisories'

  # The tests that start the binary read /proc, so here the canary stands in for them.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: cargo fmt --all --check
      - run: cargo clippy --locked -- --deny warnings
      - run: >-
          cargo test --locked --lib
          -p stockade-diagnostics -p stockade-document -p stockade-egress -p stockade-json
          -p stockade-manifest -p stockade-mcp -p stockade-permissions -p stockade-policy
          -p stockade-redact -p stockade-sandbox -p stockade-types
      - run: cargo run --locked -- try
