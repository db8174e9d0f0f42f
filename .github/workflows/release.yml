# Builds every archive, wheel, npm package and the image, and tests each on its own system.
# A tag also makes a draft release that holds them. Nothing goes to a registry.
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
  deny:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked cargo-deny && cargo deny check

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, os: ubuntu-24.04, flags: --zig --compatibility manylinux_2_28 }
          - { platform: linux-arm64, os: ubuntu-24.04-arm, flags: --zig --compatibility manylinux_2_28 }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: win32-x64, os: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      COMMAND: codegrep${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: rustup default 1.95 && pip install "maturin[zig]>=1.9,<2" && npm install --ignore-scripts
        working-directory: packages/npm
      - run: python packages/notices.py
      - run: maturin build --release --out dist ${{ matrix.flags }}
      - name: Take the command from the wheel, so that all packages hold the same one
        run: |
          python -m zipfile --extract dist/*.whl unpacked
          mkdir -p "commands/$PLATFORM"
          cp unpacked/*.data/scripts/"$COMMAND" LICENSE NOTICES.txt "commands/$PLATFORM"
          chmod +x "commands/$PLATFORM/$COMMAND"
          tar -czf "dist/codegrep-$PLATFORM.tar.gz" -C "commands/$PLATFORM" .
          node packages/npm/pack.ts dist "$PLATFORM=commands/$PLATFORM/$COMMAND"
      - run: python tests/packages/installed.py dist
      - name: Run the archive
        run: |
          mkdir archive && tar -xzf "dist/codegrep-$PLATFORM.tar.gz" -C archive
          "archive/$COMMAND" symbol MemoryBudget --path host
      - name: Run it on glibc 2.28
        if: runner.os == 'Linux'
        run: docker run --rm -v "$PWD:/work" -w /work almalinux:8 archive/codegrep symbol MemoryBudget --path host
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            dist/*.whl
            dist/*.tar.gz
            commands

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: python3 packages/notices.py && docker build --file deploy/Dockerfile --tag codegrep .
      - name: Serve with a read-only file system
        run: |
          hash=$(docker run --rm codegrep serve --new-token | grep -o 'sha256:[0-9a-f]*')
          sed -i "s/sha256:\.\.\./$hash/" deploy/codegrep.toml
          docker compose --file deploy/compose.yaml up --wait
          mkdir dist && docker save codegrep | gzip >dist/codegrep-image.tar.gz
      - uses: actions/upload-artifact@v4
        with: { name: image, path: dist }

  gather:
    needs: [deny, build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - name: Pack for npm with every platform, and write the checksums
        run: |
          python3 packages/notices.py
          npm install --ignore-scripts --prefix packages/npm
          builds=()
          for command in commands/*/codegrep*; do builds+=("$(basename "${command%/*}")=$command"); done
          node packages/npm/pack.ts dist "${builds[@]}"
          mv codegrep-image.tar.gz NOTICES.txt dist
          (cd dist && sha256sum -- * >../SHA256SUMS) && mv SHA256SUMS dist
      - uses: actions/upload-artifact@v4
        with: { name: release, path: dist }
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
