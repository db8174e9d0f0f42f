#!/usr/bin/env bash
# Installs MinIO, Compose and a checker of Kubernetes manifests into target/tools/deploy.
set -euo pipefail
cd "$(dirname "$0")/../.."
prefix=$PWD/target/tools/deploy
packages=(minio-server=2025.01.20 docker-compose python=3.12 pip)

# The marker is written last, so an interrupted install is done again.
[ "$(cat "$prefix/installed" 2>/dev/null)" != "${packages[*]}" ] || exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${packages[@]}"
"$prefix/bin/pip" install --quiet kubernetes-validate
echo "${packages[*]}" >"$prefix/installed"
