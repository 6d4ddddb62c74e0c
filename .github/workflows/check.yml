# Gates a pull request on scores. To use it in a repository of your own specs, replace the
# `cargo install` line's `--path .` with `--git` and this repository's URL, and name your spec.
name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  scores:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - name: Install reprise
        run: |
          rustup update stable
          cargo +stable install --locked --path .
      - name: Compare scores with the baseline
        shell: bash # turns on pipefail, so that `tee` does not hide a failure
        run: reprise check experiments/quickstart.toml --markdown --out reports | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: reports
          path: reports
