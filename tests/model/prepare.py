"""Makes the test models, and records what transformers does with them."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch  # isort: skip  # First, for the reason that `convert` gives.
import huggingface_hub
import numpy as np
import onnxruntime
import tokenizers
import transformers
from convert import convert
from random_model import SHAPES, write_checkpoint

Message = dict[str, str]

MAX_TOKENS = 24
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "grep",
            "description": 'Finds lines where a < b & c\'s "é" matches.',
            "parameters": {
                "type": "object",
                "properties": {"pattern": {"type": "string"}, "limit": {"maximum": 2.5}},
                "required": ["pattern"],
                "additionalProperties": False,
            },
        },
    },
    {"type": "function", "function": {"name": "glob", "parameters": {"properties": {}}}},
]
SYSTEM = {"role": "system", "content": "You find code."}
QUESTION = {"role": "user", "content": "Which file defines `Vec<T>`? 東京\r\n\tBe brief."}
TURNS = [
    [SYSTEM, QUESTION],
    [
        {"role": "tool", "content": "src/vec.rs:10:pub struct Vec<T> {\n"},
        {"role": "tool", "content": "  no matches"},
    ],
    [{"role": "tool", "content": ""}, {"role": "user", "content": "Say only yes or no."}],
    [{"role": "user", "content": "What is the capital of France?"}],
]
SENTENCES = [
    "Parse the HTTP header.",
    "",
    "def add(a, b):\n    return a + b",
    "A long text is cut at the model's length. " * 200,
    " " * 3000 + "Words after a long blank.",
]


def with_plain_tools(messages: list[Message]) -> list[Message]:
    """The rendering that docs/contribute/inference.md states for a template that knows no tools."""
    plain: list[Message] = []
    for before, message in zip([SYSTEM, *messages], messages, strict=False):
        text = f"<tool_response>\n{message['content']}\n</tool_response>"
        if message["role"] != "tool":
            plain.append(dict(message))
        elif before["role"] == "tool":
            plain[-1]["content"] += "\n" + text
        else:
            plain.append({"role": "user", "content": text})
    listed = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in TOOLS)
    plain[0]["content"] += (
        f"\n\nYou can call these tools:\n<tools>\n{listed}\n</tools>\n\n"
        "Write each call like this:\n"
        '<tool_call>\n{"name": "tool name", "arguments": {"argument name": "value"}}\n</tool_call>'
    )
    return plain


def episode(checkpoint: Path, knows_tools: bool) -> list[dict[str, Any]]:
    """Greedy turns. Each prompt is what follows the last reply in the whole rendered text."""
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(checkpoint)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    history: list[Message] = []
    tokens: list[int] = []
    turns = []
    for number, messages in enumerate(TURNS):
        history += messages
        whole = tokenizer.apply_chat_template(
            history if knows_tools else with_plain_tools(history),
            tools=TOOLS,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        text = whole.split(f"(reply {number - 1})")[-1]
        if tokens[-1:] == [tokenizer.eos_token_id]:
            text = text.removeprefix(tokenizer.eos_token)
        prompt = tokenizer.encode(text, add_special_tokens=False)
        tokens += prompt
        output = model.generate(
            torch.tensor([tokens]),
            attention_mask=torch.ones(1, len(tokens)),
            do_sample=False,
            max_new_tokens=MAX_TOKENS,
            suppress_tokens=list(range(len(tokenizer), model.config.vocab_size)) or None,
            return_dict_in_generate=True,
            output_logits=True,
        )
        completion = output.sequences[0, len(tokens) :].tolist()
        tokens += completion
        history.append({"role": "assistant", "content": f"(reply {number})"})
        picked = zip(output.logits, completion, strict=True)
        turns.append(
            {
                "messages": messages,
                "text": tokenizer.decode(completion).removesuffix(tokenizer.eos_token),
                "stop": "end" if completion[-1] == tokenizer.eos_token_id else "length",
                "tokens": {
                    "prompt": prompt,
                    "completion": completion,
                    "log_probabilities": [row[0].log_softmax(0)[at].item() for row, at in picked],
                },
            }
        )
    return turns


def renderings(checkpoint: Path) -> list[dict[str, Any]]:
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(checkpoint)
    reply = {"role": "assistant", "content": "\nI will look."}
    conversations = [[QUESTION], TURNS[0], [*TURNS[0], reply, *TURNS[1], reply, *TURNS[2]]]
    return [
        {
            "messages": messages,
            "with_tools": tools is not None,
            "thinking": thinking,
            "tokens": tokenizer.apply_chat_template(
                messages, tools=tools, add_generation_prompt=True, enable_thinking=thinking
            )["input_ids"],
        }
        for messages in conversations
        for tools in (None, TOOLS)
        for thinking in (False, True)
    ]


def embeddings(folder: Path) -> list[tuple[str, list[float]]]:
    """Mean-pooled, from each whole text on its own."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    vectors = []
    for text in SENTENCES:
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(0)
        vectors.append((text, (mean / np.linalg.norm(mean)).tolist()))
    return vectors


def with_yarn(checkpoint: Path, copy: Path) -> Path:
    """As Qwen's instructions for a long context have it, without the betas."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    yarn = {"rope_type": "yarn", "factor": 2.0, "original_max_position_embeddings": 20480}
    config["rope_parameters"] |= yarn
    shutil.copytree(checkpoint, copy)
    (copy / "config.json").write_text(json.dumps(config))
    return copy


def main() -> None:
    out = Path(sys.argv[1])
    download = huggingface_hub.snapshot_download
    smollm2 = Path(download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns="[cgmstv]*.*"))
    minilm = out / "minilm"
    download("Xenova/all-MiniLM-L6-v2", local_dir=minilm, allow_patterns=["*.json", "*/model.onnx"])
    qwen3 = out / "qwen3-checkpoint"
    write_checkpoint(qwen3, SHAPES["tiny"])
    yarn = with_yarn(qwen3, out / "qwen3-yarn-checkpoint")
    for checkpoint, name, precision in [
        (smollm2, "smollm2", "fp32"),
        (qwen3, "qwen3", "fp32"),
        (qwen3, "qwen3-fp16", "fp16"),
        (qwen3, "qwen3-int4", "int4"),
        (yarn, "qwen3-yarn", "fp32"),
    ]:
        (out / name).mkdir()
        convert(checkpoint, out / name, precision, "cpu")
    # As the first release exported it.
    (out / "qwen3-v1").mkdir()
    with mock.patch("convert.add_position_logits"):
        convert(qwen3, out / "qwen3-v1", "fp32", "cpu")
    reference = {
        "tools": [json.dumps(tool) for tool in TOOLS],
        "max_tokens": MAX_TOKENS,
        "smollm2": episode(smollm2, knows_tools=False),
        "qwen3": episode(qwen3, knows_tools=True),
        "qwen3_yarn": episode(yarn, knows_tools=True),
        "renderings": renderings(qwen3),
        "embeddings": embeddings(minilm),
    }
    (out / "reference.json").write_text(json.dumps(reference))


if __name__ == "__main__":
    main()
