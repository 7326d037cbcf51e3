name: Release

on:
  push:
    tags: ["*/v[0-9]+.[0-9]+.[0-9]+", "index/*"]

permissions: {}

# Each release rewrites the one index.
concurrency: release

jobs:
  # Apart from the signing, so that no dependency's build script can sign.
  build:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Stockade
        env:
          STOCKADE_GIT: ${{ vars.STOCKADE_GIT }}
          STOCKADE_REV: ${{ vars.STOCKADE_REV }}
        run: cargo install --locked --git "$STOCKADE_GIT" --rev "$STOCKADE_REV" stockade
      - name: Build and test
        if: ${{ !startsWith(github.ref_name, 'index/') }}
        run: |
          oracle="oracles/${GITHUB_REF_NAME%/v*}"
          stockade oracle test "$oracle"
          cp "$oracle/plugin" "$RUNNER_TEMP/plugin"
      - uses: actions/upload-artifact@v4
        if: ${{ !startsWith(github.ref_name, 'index/') }}
        with:
          name: plugin
          path: ${{ runner.temp }}/plugin

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: gh-pages
          path: site
      - name: Install Stockade
        env:
          STOCKADE_GIT: ${{ vars.STOCKADE_GIT }}
          STOCKADE_REV: ${{ vars.STOCKADE_REV }}
        run: cargo install --locked --git "$STOCKADE_GIT" --rev "$STOCKADE_REV" stockade
      - uses: sigstore/cosign-installer@v4.0.0
      - uses: actions/download-artifact@v5
        if: ${{ !startsWith(github.ref_name, 'index/') }}
        with:
          name: plugin
          path: ${{ runner.temp }}/built
      - name: Take the binary
        if: ${{ !startsWith(github.ref_name, 'index/') }}
        run: cp "$RUNNER_TEMP/built/plugin" "oracles/${GITHUB_REF_NAME%/v*}/plugin"
      - name: Hash and sign
        run: stockade marketplace build . --keyless --no-build --tag "$GITHUB_REF_NAME"
      - name: Publish
        working-directory: site
        run: |
          touch .nojekyll
          git add --all
          git -c user.name=release -c user.email=release@invalid commit --message "Publish $GITHUB_REF_NAME"
          git push
