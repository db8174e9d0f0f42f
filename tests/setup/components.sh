#!/usr/bin/env bash
# Builds the Python and JavaScript examples as target/tools/components/LANGUAGE/NAME.wasm, by the
# steps in docs/embed/policies.md. Each is made again only when its sources or the WIT change.
set -euo pipefail
cd "$(dirname "$0")/../.."
components=$PWD/target/tools/components
runtimes=$components/runtimes
mkdir -p "$components"

is_current() { [[ -f $1/stamp && $(<"$1/stamp") == "$2" ]]; }

packages=(python=3.12 nodejs=22)
if ! is_current "$runtimes" "${packages[*]}"; then
  rm -rf "$runtimes"
  micromamba create --yes --quiet --prefix "$runtimes" --channel conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$runtimes/stamp"
fi
PATH=$runtimes/bin:$PATH

build_python() {
  python3 -m venv .venv
  .venv/bin/pip install --quiet -r requirements.txt
  .venv/bin/componentize-py -d wit componentize policy -o policy.wasm
  .venv/bin/componentize-py -d wit componentize wrapper -o wrapper.wasm
}

build_javascript() {
  npm install --no-audit --no-fund --ignore-scripts
  npm run build
  npm run build wrapper
}

# build LANGUAGE SOURCE...: the stamp is written last, so an interrupted build is done again.
build() (
  language=$1 project=$components/$1
  shift
  cd "examples/$language"
  stamp=$(cat "$@" wit/*.wit wit/deps/codegrep/*.wit | cksum)
  is_current "$project" "$stamp" && exit
  echo "Building the example in examples/$language" >&2
  rm -rf "$project"
  mkdir "$project"
  cp -RL "$@" wit "$project"
  cd "$project"
  "build_$language" >&2
  echo "$stamp" >stamp
)

build python policy.py wrapper.py requirements.txt
build javascript policy.js wrapper.js build.js package.json
