name: Pull request

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          # The version rule is checked against the tags.
          fetch-depth: 0
          persist-credentials: false
      - name: Install Stockade
        env:
          STOCKADE_GIT: ${{ vars.STOCKADE_GIT }}
          STOCKADE_REV: ${{ vars.STOCKADE_REV }}
        run: cargo install --locked --git "$STOCKADE_GIT" --rev "$STOCKADE_REV" stockade
      - name: Imports, wording and the version rule
        run: |
          shopt -s nullglob
          for oracle in oracles/*/; do
            stockade oracle review "$oracle"
          done
      - name: Lint
        run: |
          shopt -s nullglob
          for oracle in oracles/*/; do
            if [ -f "$oracle/go.mod" ]; then
              (cd "$oracle" && go vet ./... && go run honnef.co/go/tools/cmd/staticcheck@latest ./...)
            else
              (cd "$oracle" && cargo fmt --check && cargo clippy --locked --all-targets -- --deny warnings)
            fi
          done
      - run: cargo install --locked cargo-audit
      - name: Advisories
        run: |
          shopt -s nullglob
          for oracle in oracles/*/; do
            if [ -f "$oracle/go.mod" ]; then
              (cd "$oracle" && go run golang.org/x/vuln/cmd/govulncheck@latest ./...)
            else
              (cd "$oracle" && cargo audit --deny warnings)
            fi
          done
      - name: Contract tests, in the sandbox
        run: |
          shopt -s nullglob
          for oracle in oracles/*/; do
            stockade oracle test "$oracle" --locked --rounds 0
          done
      - name: Fuzzing, in the sandbox
        run: |
          shopt -s nullglob
          for oracle in oracles/*/; do
            stockade oracle test "$oracle" --locked --rounds 1000
          done
