name: Release

on:
  push:
    tags: ["*/v[0-9]+.[0-9]+.[0-9]+", "index/*"]

permissions: {}

# Nothing is compiled in the job that can sign. If two releases overlap, the later one's push
# fails, and it has to be run again; a queue would drop releases in silence.
jobs:
  stockade:
    runs-on: ubuntu-24.04
    outputs:
      sha256: ${{ steps.hash.outputs.sha256 }}
    steps:
      - name: Install Stockade
        env:
          STOCKADE_GIT: ${{ vars.STOCKADE_GIT }}
          STOCKADE_REV: ${{ vars.STOCKADE_REV }}
        run: cargo install --locked --git "$STOCKADE_GIT" --rev "$STOCKADE_REV" stockade
      - id: hash
        run: echo "sha256=$(sha256sum < ~/.cargo/bin/stockade | cut -c -64)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: stockade
          path: ~/.cargo/bin/stockade

  build:
    needs: stockade
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: stockade
          path: ${{ runner.temp }}/bin
      - run: chmod +x "$RUNNER_TEMP/bin/stockade" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Build and test
        if: ${{ !startsWith(github.ref_name, 'index/') }}
        run: |
          oracle="oracles/${GITHUB_REF_NAME%/v*}"
          stockade oracle test "$oracle" --locked
          cp "$oracle/plugin" "$RUNNER_TEMP/plugin"
      - uses: actions/upload-artifact@v4
        if: ${{ !startsWith(github.ref_name, 'index/') }}
        with:
          name: plugin
          path: ${{ runner.temp }}/plugin

  publish:
    needs: [stockade, build]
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
      - uses: actions/download-artifact@v5
        with:
          name: stockade
          path: ${{ runner.temp }}/bin
      - run: chmod +x "$RUNNER_TEMP/bin/stockade" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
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
        env:
          STOCKADE_SHA256: ${{ needs.stockade.outputs.sha256 }}
        run: |
          echo "$STOCKADE_SHA256  $RUNNER_TEMP/bin/stockade" | sha256sum --check
          workflow="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/.github/workflows/release.yml"
          stockade marketplace build . --keyless --no-build --tag "$GITHUB_REF_NAME" \
            --identity-regexp "^${workflow//./\\.}@refs/tags/" \
            --oidc-issuer https://token.actions.githubusercontent.com
      - name: Publish
        working-directory: site
        run: |
          touch .nojekyll
          git add --all
          git -c user.name=release -c user.email=release@invalid commit --message "Publish $GITHUB_REF_NAME"
          git push
