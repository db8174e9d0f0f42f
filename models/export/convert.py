"""Converts a Hugging Face checkpoint into the ONNX graph that codegrep runs.

`codegrep model export` calls this with an empty output folder, and moves the folder into place
when it succeeds. A LoRA adapter is first merged into its base.
"""

import argparse
import importlib
import json
import logging
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

BUILDER = "onnxruntime_genai.models.builder"
ADAPTER = "adapter_config.json"
ARCHITECTURES = ("Qwen3ForCausalLM", "LlamaForCausalLM")
PRECISIONS = ("fp32", "fp16", "bf16", "int4")


def merge(adapter: Path, out: Path, precision: str) -> None:
    import torch  # isort: skip  # First, for the reason that `convert` gives.
    import peft
    import transformers

    base = json.loads((adapter / ADAPTER).read_bytes())["base_model_name_or_path"]
    # A training run holds its warm start beside its checkpoints, wherever it has been moved.
    beside = adapter.parent / Path(base).name
    if Path(base).is_absolute() and not Path(base).exists():
        if not beside.exists():
            raise OSError(f"its base, {base}, is gone")
        base = str(beside)
    architecture = (transformers.AutoConfig.from_pretrained(base).architectures or ["unknown"])[0]
    if architecture not in ARCHITECTURES:
        known = " and ".join(ARCHITECTURES)
        raise ValueError(f"its base is a {architecture}, and only {known} can be exported")
    print(f"merging the adapter into {base}", file=sys.stderr)
    # Not bf16, which would round much of a small update away.
    dtype = torch.float32 if precision in ("fp32", "bf16") else torch.float16
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=dtype)
    peft.PeftModel.from_pretrained(model, adapter).merge_and_unload().save_pretrained(out)
    has_tokenizer = (adapter / "tokenizer.json").exists()
    transformers.AutoTokenizer.from_pretrained(adapter if has_tokenizer else base).save_pretrained(
        out
    )


def with_yarn_defaults(checkpoint: Path, view: Path) -> Path:
    """The checkpoint, with YaRN's betas spelt out. The builder would take them as 0, and divide."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type")) != "yarn":
        return checkpoint
    rope["beta_fast"] = rope.get("beta_fast") or 32
    rope["beta_slow"] = rope.get("beta_slow") or 1
    view.mkdir()
    for file in checkpoint.resolve().iterdir():
        if file.name != "config.json":
            (view / file.name).symlink_to(file)
    (view / "config.json").write_text(json.dumps(config))
    return view


def add_position_logits(path: Path) -> None:
    """Lets a caller ask for the logits of several tokens, to check a draft in one pass.

    The new input has a default, and `logits` stays as it was, so other runtimes see no change.
    """
    import onnx
    from onnx import TensorProto, helper

    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    nodes = {node.name: node for node in graph.node}
    gather, unsqueeze = nodes["/lm_head/prune/Gather"], nodes["/lm_head/prune/Unsqueeze"]
    gather.input[1], gather.output[0] = "logit_positions", unsqueeze.output[0]
    graph.node.remove(unsqueeze)
    graph.input.append(
        helper.make_tensor_value_info("logit_positions", TensorProto.INT64, ["kept"])
    )
    for name in ("logit_positions", "last_position"):
        graph.initializer.append(helper.make_tensor(name, TensorProto.INT64, [1], [-1]))

    next(node for node in graph.node if "logits" in node.output).output[0] = "position_logits"
    graph.node.append(
        helper.make_node("Gather", ["position_logits", "last_position"], ["logits"], axis=1)
    )
    output = graph.output.add()
    output.CopyFrom(next(output for output in graph.output if output.name == "logits"))
    output.name = "position_logits"
    output.type.tensor_type.shape.dim[1].dim_param = "kept"
    for outdated in [info for info in graph.value_info if info.name.startswith("/lm_head/")]:
        graph.value_info.remove(outdated)
    path.write_bytes(model.SerializeToString())


def convert(checkpoint: Path, out: Path, precision: str, device: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_OFFLINE"] = "1"
    # In a conda environment, PyTorch needs a newer C++ library than ONNX Runtime would load first.
    importlib.import_module("torch")
    # The quantiser logs a line for every node.
    logging.disable(logging.INFO)

    # The builder writes fp16 attention only for CUDA. Unfused, that graph runs on a CPU too.
    provider = "cuda" if precision == "fp16" else device
    options = ["prune_lm_head=true", "fuse_qk_norm_gqa=false", "hf_token=false"]
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        source = with_yarn_defaults(checkpoint, Path(scratch, "checkpoint"))
        cache = Path(scratch, "cache")
        sys.argv = [BUILDER, "-i", str(source), "-o", str(out), "-c", str(cache)]
        sys.argv += ["-p", precision, "-e", provider, "--extra_options", *options]
        runpy.run_module(BUILDER, run_name="__main__", alter_sys=True)
    add_position_logits(out / "model.onnx")

    # It can list stop tokens that the builder leaves out.
    generation = checkpoint / "generation_config.json"
    if generation.exists():
        shutil.copyfile(generation, out / generation.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--precision", choices=PRECISIONS, required=True)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    arguments = parser.parse_args()
    checkpoint, out = arguments.checkpoint, arguments.out
    if not (checkpoint / ADAPTER).exists():
        return convert(checkpoint, out, arguments.precision, arguments.device)
    with tempfile.TemporaryDirectory(dir=out) as merged:
        try:
            merge(checkpoint, Path(merged), arguments.precision)
        except (KeyError, OSError, TypeError, ValueError) as error:
            sys.exit(f"cannot merge the adapter {checkpoint}: {error}")
        convert(Path(merged), out, arguments.precision, arguments.device)


if __name__ == "__main__":
    main()
