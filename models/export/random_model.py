"""Makes a Qwen3 with random weights, for `codegrep model check`.

Converting a checkpoint of the 14B's size takes tens of gigabytes of memory. So this converts a
narrow one with the same layers and attention, and then widens the graph, writing random weights
straight to disk.
"""

import argparse
import json
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import torch  # isort: skip  # First, for the reason that `convert` gives.
import numpy as np
import onnx
import tokenizers
import transformers
from convert import PRECISIONS, convert

Values = Callable[[int], "np.ndarray[Any, Any]"]

TEMPLATE = Path(__file__).with_name("qwen3_style.jinja")
TORCH_CONFIG = "torch_config.json"
# A tensor repeats so many values, as drawing them all takes minutes. With a prime, no row repeats.
PERIOD = 1_000_003
PAGE_BYTES = 1 << 16


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int
    intermediate: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int


SHAPES = {
    "14b": Shape(40, 5120, 17408, 40, 8, 128, 151936),
    "tiny": Shape(2, 192, 384, 4, 2, 32, 1024),
}


def write_tokenizer(folder: Path) -> None:
    """Byte-level, with Qwen's control tokens: as there, only some are marked special."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = byte_level(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=512, initial_alphabet=byte_level.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([TEMPLATE.read_text()], trainer)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tags = [f"<{end}{tag}>" for tag in ("tool_call", "tool_response", "think") for end in ("", "/")]
    tokenizer.add_tokens([tokenizers.AddedToken(tag, normalized=False) for tag in tags])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=TEMPLATE.read_text(),
    ).save_pretrained(folder)


def config_of(shape: Shape) -> transformers.Qwen3Config:
    return transformers.Qwen3Config(
        num_hidden_layers=shape.layers,
        hidden_size=shape.hidden,
        intermediate_size=shape.intermediate,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        head_dim=shape.head_size,
        vocab_size=shape.vocabulary,
        max_position_embeddings=40960,
        # Large enough that each token depends on those before it.
        initializer_range=0.1,
    )


def write_checkpoint(folder: Path, shape: Shape) -> None:
    write_tokenizer(folder)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    config = config_of(shape)
    config.bos_token_id = tokenizer.token_to_id("<|endoftext|>")
    config.eos_token_id = tokenizer.token_to_id("<|im_end|>")
    torch.manual_seed(0)
    transformers.Qwen3ForCausalLM(config).save_pretrained(folder)


def widen(folder: Path, sizes: dict[int, int]) -> None:
    """Replaces each dimension in `sizes`, and the weights that have one."""
    model = onnx.load(folder / "model.onnx")
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    random = np.random.default_rng(0)

    def uniform(deviation: float) -> Values:
        return lambda count: (random.random(count, np.float32) - 0.5) * (deviation * math.sqrt(12))

    def nibbles(count: int) -> "np.ndarray[Any, Any]":
        # 1 to 15 lie evenly about the zero point, 8.
        low, high = random.integers(1, 16, (2, count), np.uint8)
        return np.asarray(low | high << 4)

    def constant(value: float) -> Values:
        return lambda count: np.full(count, value, np.float32)

    plans: dict[str, tuple[list[int], Values]] = {}
    for tensor in tensors.values():
        dims = [sizes.get(size, size) for size in tensor.dims]
        if dims != list(tensor.dims):
            plans[tensor.name] = dims, constant(1) if len(dims) == 1 else uniform(dims[0] ** -0.5)
    for node in model.graph.node:
        if node.op_type == "MatMulNBits":
            attributes = {attribute.name: attribute for attribute in node.attribute}
            for name in "KN":
                attributes[name].i = sizes.get(attributes[name].i, attributes[name].i)
            inputs, outputs, block = (attributes[name].i for name in ("K", "N", "block_size"))
            plans[node.input[1]] = [outputs, inputs // block, block // 2], nibbles
            plans[node.input[2]] = [outputs, inputs // block], constant(inputs**-0.5 / 4)

    with (folder / "model.onnx.data").open("wb") as data:
        for name, (dims, values) in plans.items():
            write_tensor(tensors[name], dims, values, data)
    del model.graph.value_info[:]
    for output in model.graph.output:
        if output.name.endswith("logits"):
            vocabulary = output.type.tensor_type.shape.dim[-1]
            vocabulary.dim_value = sizes[vocabulary.dim_value]
    (folder / "model.onnx").write_bytes(model.SerializeToString())

    config = json.loads((folder / "genai_config.json").read_text())
    config["model"]["vocab_size"] = vocabulary.dim_value
    config["model"]["decoder"]["hidden_size"] = sizes[config["model"]["decoder"]["hidden_size"]]
    (folder / "genai_config.json").write_text(json.dumps(config, indent=4))


def write_tensor(tensor: onnx.TensorProto, dims: list[int], values: Values, data: BinaryIO) -> None:
    offset = data.seek(math.ceil(data.tell() / PAGE_BYTES) * PAGE_BYTES)
    element = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    count = math.prod(dims)
    period = values(min(PERIOD, count)).astype(element)
    for start in range(0, count, PERIOD):
        data.write(period[: count - start].tobytes())
    empty = onnx.TensorProto(name=tensor.name, data_type=tensor.data_type, dims=dims)
    tensor.CopyFrom(empty)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    place = {"location": Path(data.name).name, "offset": offset, "length": data.tell() - offset}
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))


def write_model(out: Path, shape: Shape, precision: str, device: str) -> None:
    # No other dimension of the graph has one of these sizes.
    narrow = replace(shape, hidden=96, intermediate=224, vocabulary=608)
    with tempfile.TemporaryDirectory(dir=out) as checkpoint:
        write_checkpoint(Path(checkpoint), narrow)
        convert(Path(checkpoint), out, precision, device)
    fields = ("hidden", "intermediate", "vocabulary")
    widen(out, {getattr(narrow, field): getattr(shape, field) for field in fields})
    config_of(shape).to_json_file(out / TORCH_CONFIG)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--shape", choices=SHAPES, required=True)
    parser.add_argument("--layers", type=int)
    parser.add_argument("--precision", choices=PRECISIONS, required=True)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    arguments = parser.parse_args()
    shape = SHAPES[arguments.shape]
    shape = replace(shape, layers=arguments.layers or shape.layers)
    write_model(arguments.out, shape, arguments.precision, arguments.device)


if __name__ == "__main__":
    main()
