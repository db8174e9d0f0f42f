#!/usr/bin/env bash
# Installs llama.cpp's server and a small model into target/tools/llama, and Ollama beside it.
# It needs the Python of models.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
llama=$PWD/target/tools/llama
python=$PWD/target/tools/python

if [ ! -x "$llama/bin/llama-server" ]; then
  micromamba create -q -y -p "$llama" -c conda-forge 'llama.cpp=9222=cpu*'
fi

if [ ! -x target/tools/ollama/bin/ollama ]; then
  micromamba create -q -y -p "$PWD/target/tools/ollama" -c conda-forge 'ollama=0.24.0=cpu*'
fi

if [ ! -f "$llama/smollm2.gguf" ]; then
  [ -x "$python/bin/python" ] || tests/setup/models.sh
  "$python/bin/python" -m pip install -q --root-user-action=ignore gguf==0.19.0
  LD_LIBRARY_PATH=$python/lib "$python/bin/python" tests/remote/to_gguf.py "$llama/smollm2.part"
  mv "$llama/smollm2.part" "$llama/smollm2.gguf"
fi
