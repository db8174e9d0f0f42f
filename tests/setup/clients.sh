#!/usr/bin/env bash
# Installs the coding agents that the tests drive, and a Node.js for them, into target/tools/clients.
set -euo pipefail
cd "$(dirname "$0")/../.."
prefix=$PWD/target/tools/clients
packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5)

# The marker is written last, so an interrupted install is done again.
[ "$(cat "$prefix/installed" 2>/dev/null)" != "${packages[*]}" ] || exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge nodejs=22
PATH=$prefix/bin:$PATH npm install --silent --ignore-scripts --prefix "$prefix" "${packages[@]}"
echo "${packages[*]}" >"$prefix/installed"
