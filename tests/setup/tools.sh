#!/usr/bin/env bash
# Installs a Rust that targets WebAssembly, ripgrep to compare with, and the linters.
set -euo pipefail
cd "$(dirname "$0")/../.."

command -v micromamba >/dev/null ||
  { echo "the tests install their tools with micromamba, which is not on PATH" >&2; exit 2; }

# install NAME PACKAGE...: the marker is written last, so an interrupted install is done again.
install() {
  local prefix=$PWD/target/tools/$1
  shift
  [ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ] || return 0
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
  if [ -x "$prefix/bin/pip" ]; then
    "$prefix/bin/pip" install --quiet ruff mypy --requirement models/rank/requirements.txt
  fi
  echo "$*" >"$prefix/installed"
}

install wasm rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
install peers ripgrep=15
install release cargo-deny=0.19 actionlint
install lint python=3.12 pip
