"""The configuration file. docs/train/training.md explains each key."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from . import Failure

VERSION = 1

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Tasks(Table):
    train: Annotated[list[str], Field(min_length=1)]
    held_out: list[str] = []
    order: Literal["shuffled", "easy-first"] = "shuffled"
    source: str | None = None
    work_dir: str | None = None


class Rollout(Table):
    policy: str = "codegrep"
    group_size: Annotated[int, Field(ge=2)] = 8
    context: Count = 32768
    temperature: Annotated[float, Field(gt=0, le=2)] = 1.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    top_k: Annotated[int, Field(ge=0)] = 0
    timeout: Count | None = None
    settings: dict[str, str | int | float] = {}
    limits: dict[str, str | int] = {}


class Reward(Table):
    name: Literal["v1", "v2", "v3", "codescout"] = "v3"
    efficiency: Literal["advantage", "reward", "off"] | None = None
    scale: Literal["group", "none"] | None = None
    bonus_turns: Count | None = None


class Lora(Table):
    rank: Count
    alpha: Count


class Stage(Table):
    steps: Count
    learning_rate: Positive
    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.0
    lora: Lora | None = None
    save_every: Count = 50


class WarmStart(Stage):
    episodes: Annotated[list[str], Field(min_length=1)]
    episodes_per_step: Count
    min_reward: Positive = 0.5


class Grpo(Stage):
    tasks_per_step: Count
    kl: Annotated[float, Field(ge=0)] = 0.0
    loss: Literal["grpo", "gspo"] = "grpo"
    clip_low: Positive = 0.2
    clip_high: Positive = 0.2
    passes: Count = 1
    evaluate_every: Count = 50
    keep_checkpoints: Annotated[int, Field(ge=2)] = 3


class Hardware(Table):
    device: Literal["cpu", "cuda"] = "cpu"
    processes: Count = 1
    micro_batch: Count = 1
    activation_checkpointing: bool | None = None
    vllm_memory: Annotated[float, Field(gt=0, lt=1)] | None = None
    codegrep: str = "codegrep"


class Config(Table):
    version: int
    model: str
    output: str
    seed: Annotated[int, Field(ge=0, lt=1 << 31)] = 0
    tasks: Tasks
    rollout: Rollout = Rollout()
    reward: Reward = Reward()
    warm_start: WarmStart | None = None
    grpo: Grpo
    hardware: Hardware = Hardware()

    def is_sharded(self, stage: Stage) -> bool:
        """An optimiser for all the weights is too large to copy to each GPU."""
        return self.hardware.device == "cuda" and self.hardware.processes > 1 and not stage.lora

    @model_validator(mode="after")
    def fits_the_hardware(self) -> Self:
        hardware, grpo = self.hardware, self.grpo
        processes = "hardware.processes"
        # A process plays whole groups, because advantages are computed within a group.
        require_multiple("grpo.tasks_per_step", grpo.tasks_per_step, processes, hardware.processes)
        sizes = {
            "grpo.tasks_per_step * rollout.group_size": grpo.tasks_per_step
            * self.rollout.group_size
        }
        if self.warm_start:
            sizes["warm_start.episodes_per_step"] = self.warm_start.episodes_per_step
        at_once = hardware.processes * hardware.micro_batch
        for name, size in sizes.items():
            require_multiple(name, size, f"{processes} * hardware.micro_batch", at_once)
        if hardware.vllm_memory and hardware.device != "cuda":
            raise ValueError('hardware.vllm_memory needs hardware.device = "cuda"')
        if self.is_sharded(grpo) and not hardware.vllm_memory:
            raise ValueError("on several GPUs, set grpo.lora or hardware.vllm_memory")
        return self


def require_multiple(name: str, value: int, unit_name: str, unit: int) -> None:
    if value % unit:
        raise ValueError(f"{name} ({value}) must be a multiple of {unit_name} ({unit})")


def read(path: Path, overrides: Sequence[str] = ()) -> Config:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise Failure(f"cannot read {path}: {error}") from error
    for override in overrides:
        apply(table, override)
    require_version(table.get("version", VERSION), path)
    try:
        config: Config = Config.model_validate(table)
    except ValidationError as error:
        raise Failure(f"{path}: {'; '.join(map(explain, error.errors()))}") from error
    return config


def require_version(version: object, path: Path) -> None:
    if version != VERSION:
        raise Failure(f"{path} has version {version!r}, and this trainer reads version {VERSION}")


def apply(table: dict[str, Any], override: str) -> None:
    """Sets `a.b=VALUE`, where a value that is not TOML is a string."""
    key, equals, text = override.partition("=")
    *parents, name = key.split(".")
    if not equals or not name:
        raise Failure(f"--set {override}: give it as KEY=VALUE")
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise Failure(f"--set {override}: {parent} is not a table")
    try:
        table[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        table[name] = text


def explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key {key}"
        case "missing":
            return f"{key} is missing"
        case "value_error":
            return str(problem["ctx"]["error"])
    return f"{key} = {problem['input']!r}: {problem['msg']}"
