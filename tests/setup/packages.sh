#!/usr/bin/env bash
# Installs the agent frameworks that the examples use, and TypeScript, into target/tools/packages.
set -euo pipefail
cd "$(dirname "$0")/../.."
prefix=$PWD/target/tools/packages
python=(pytest mypy langchain==1.7.1 langchain-openai==1.8.11 'pydantic-ai-slim[openai]==2.85.0')
node=(ai@7.1.5 @ai-sdk/openai@4.0.133 zod@4.6.7 @types/json-schema @types/node@22)
PATH=$prefix/bin:$PATH

# The marker is written last, so an interrupted install is done again.
if [ "$(cat "$prefix/installed" 2>/dev/null)" != "${python[*]} ${node[*]}" ]; then
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge python=3.11 pip nodejs=22
  pip install --quiet "${python[@]}"
  npm install --silent --ignore-scripts --prefix "$prefix/app" "${node[@]}"
  echo "${python[*]} ${node[*]}" >"$prefix/installed"
fi
npm install --silent --ignore-scripts --no-package-lock --prefix packages/npm
