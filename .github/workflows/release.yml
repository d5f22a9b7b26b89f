name: release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  build:
    strategy:
      matrix:
        include:
          # The container holds the oldest C library that the binary will ask for at Debian 12's.
          - { runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { runner: macos-15 }
          # A static C runtime spares users the Visual C++ redistributable.
          - { runner: windows-2025, suffix: .exe, rustflags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      BINARY: target/release/ralphy${{ matrix.suffix }}
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo build --release --locked
      - name: Check that it is the tagged version, and can keep a project
        env:
          RALPHY_HOME: target/smoke/home
          RALPHY_WORKSPACE: target/smoke/workspace
        run: |
          test "$("$BINARY" --version)" = "ralphy ${GITHUB_REF_NAME#v}"
          "$BINARY" project create --id smoke
          "$BINARY" generate image --project smoke --slot card --model local/card --prompt Hello
          "$BINARY" project verify smoke
      - run: scripts/archive "$BINARY" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./ralphy-*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
