# Builds a wheel and a binary for each platform, and tests both on it.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: &runners [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          manylinux: "2_28"
          args: --locked --release --out dist
      - run: pip install --requirement .ci/requirements.txt dist/*.whl
      - run: pytest
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ runner.os }}-${{ runner.arch }}
          path: dist

  binary:
    strategy:
      fail-fast: false
      matrix:
        runner: *runners
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup update --no-self-update stable && rustup default stable
      - run: cargo install --locked --path . --root package
      - run: package/bin/reprise check experiments/quickstart.toml
      # An artifact does not keep the permission to execute; an archive does.
      - run: tar -czf reprise.tar.gz LICENSE-* -C package/bin .
      - uses: actions/upload-artifact@v7
        with:
          name: binary-${{ runner.os }}-${{ runner.arch }}
          path: reprise.tar.gz
