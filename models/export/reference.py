"""Runs the weights of a random model in PyTorch and Transformers, for `codegrep model check`.

The job has `turns`, each with tokens that are `prefilled` and then `decoded`, the number of
tokens to `warm_up` on, and `samples` of tokens. The result has the speeds and the peak memory of
the turns, and the logits after each sample and after the last turn.
"""

import argparse
import json
import re
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch  # isort: skip  # First, for the reason that `convert` gives.
import numpy as np
import onnx
import transformers
from random_model import TORCH_CONFIG

# From the names that onnxruntime-genai's builder gives, to those of Transformers.
RENAMES = [
    (r"layers\.\d+\.final_norm_layernorm", "norm"),
    (r"\.attn\.", ".self_attn."),
    (r"\.(MatMul|layernorm)\.", "."),
    (r"_Q4$", ""),
]


def weights_of(folder: Path, device: str) -> Iterator[tuple[str, torch.Tensor]]:
    """One at a time, as all together may not fit in memory twice."""
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    stored = {tensor.name: tensor for tensor in graph.initializer}

    def read(name: str) -> torch.Tensor:
        copy = onnx.TensorProto()
        copy.CopyFrom(stored[name])
        values = onnx.numpy_helper.to_array(copy, str(folder))
        # PyTorch does not know NumPy's bf16.
        kind = np.float32 if values.dtype.name == "bfloat16" else values.dtype
        return torch.from_numpy(values.astype(kind)).to(device)

    for name in stored:
        if name.endswith("weight_Q4"):
            packed, scales = read(name), read(name.replace("_Q4", "_scales"))
            steps = torch.stack([packed & 15, packed >> 4], dim=-1).flatten(2).float() - 8
            yield name, (steps * scales.reshape(len(steps), -1, 1)).flatten(1)
        elif name.endswith("weight"):
            yield name, read(name).T if ".MatMul." in name else read(name)


def load(folder: Path, device: str, dtype: torch.dtype) -> Any:
    config = transformers.Qwen3Config.from_json_file(folder / TORCH_CONFIG)
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    unset = dict(model.named_parameters())
    for name, weight in weights_of(folder, device):
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        names = [name.replace("qkv", part) for part in "qkv"] if "qkv" in name else [name]
        parameters = [unset.pop(name) for name in names]
        parts = weight.split([len(parameter) for parameter in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.copy_(part)
    if unset:
        sys.exit(f"the graph has no weights for {', '.join(unset)}")
    return model.eval()


def logits_after(model: Any, tokens: list[int], cache: Any = None) -> torch.Tensor:
    ids = torch.tensor([tokens], device=model.device)
    logits: torch.Tensor = model(ids, past_key_values=cache, logits_to_keep=1).logits
    return logits[0, -1].float().cpu()


def converse(
    model: Any, turns: list[dict[str, list[int]]], warm_up: int
) -> tuple[dict[str, float], torch.Tensor]:
    # The first run pays for loading kernels.
    cache = transformers.DynamicCache(config=model.config)
    for tokens in (turns[0]["prefilled"][:warm_up], [1]):
        logits_after(model, tokens, cache)
    cache = transformers.DynamicCache(config=model.config)
    prefill = decode = 0.0
    for turn in turns:
        start = time.perf_counter()
        logits = logits_after(model, turn["prefilled"], cache)
        middle = time.perf_counter()
        for token in turn["decoded"]:
            logits = logits_after(model, [token], cache)
        prefill, decode = prefill + middle - start, decode + time.perf_counter() - middle
    speeds = {
        "prefill": sum(len(turn["prefilled"]) for turn in turns) / prefill,
        "decode": sum(len(turn["decoded"]) for turn in turns) / decode,
    }
    return speeds, logits


def peak_bytes(device: str) -> int:
    if device != "cpu":
        return int(torch.cuda.max_memory_reserved(device))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("job", type=Path, help="the result takes its place")
    arguments = parser.parse_args()
    job = json.loads(arguments.job.read_bytes())
    device = job["device"]
    if device != "cpu" and not torch.cuda.is_available():
        sys.exit(f"the PyTorch of {sys.executable} cannot use CUDA; name another with --python")
    half = torch.bfloat16 if job["precision"] == "bf16" else torch.float16
    torch.set_num_threads(job["threads"] or torch.get_num_threads())
    with torch.no_grad():
        model = load(arguments.folder, device, torch.float32 if device == "cpu" else half)
        if device != "cpu":
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
        speeds, last = converse(model, job["turns"], job["warm_up"])
        figures = speeds | {"peak_bytes": peak_bytes(device)}
        logits = [logits_after(model, tokens).tolist() for tokens in job["samples"]]
        logits.append(last.tolist())
    arguments.job.write_text(json.dumps({"figures": figures, "logits": logits}))


if __name__ == "__main__":
    main()
