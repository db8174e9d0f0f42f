"""The JSON of `codegrep find` and `codegrep symbol`, as objects."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Span:
    """Lines `start` to `end` inclusive, counted from 1."""

    start: int
    end: int
    symbol: str | None
    text: str
    cut: bool = False


@dataclass(frozen=True)
class Evidence:
    """A line that makes its file a candidate."""

    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class Location:
    path: str
    score: float
    spans: list[Span]
    evidence: list[Evidence]


@dataclass(frozen=True)
class Policy:
    """Names a policy. One from `Engine.load` can be run by that engine."""

    name: str
    digest: str


@dataclass(frozen=True)
class Usage:
    turns: int
    calls: int
    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    elapsed_ms: int


@dataclass(frozen=True)
class Answer:
    status: Literal["found", "uncertain", "none"]
    confidence: float
    stopped: str | None
    files: list[Location]
    alternatives: list[Location]
    root: str
    policy: Policy
    usage: Usage
    text: str = field(repr=False)
    """All of it for a model to read, with the repository's words fenced as data."""
    tests: list[str] = field(default_factory=list)
    commit: str | None = None
    head: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SymbolLine:
    path: str
    line: int
    symbol: str | None
    test: bool
    text: str


@dataclass(frozen=True)
class Symbol:
    definitions: list[SymbolLine]
    references: list[SymbolLine]
    mentions: list[SymbolLine]
    root: str
    text: str = field(repr=False)
    commit: str | None = None
    head: str | None = None
    warnings: list[str] = field(default_factory=list)


def to_answer(fields: dict[str, Any]) -> Answer:
    for name in ["files", "alternatives"]:
        fields[name] = [to_location(file) for file in fields[name]]
    fields["policy"], fields["usage"] = Policy(**fields["policy"]), Usage(**fields["usage"])
    return Answer(**fields)


def to_location(fields: dict[str, Any]) -> Location:
    spans = [Span(**span) for span in fields["spans"]]
    evidence = [Evidence(**line) for line in fields.get("evidence", [])]
    return Location(fields["path"], fields["score"], spans, evidence)


def to_symbol(fields: dict[str, Any]) -> Symbol:
    for name in ["definitions", "references", "mentions"]:
        fields[name] = [SymbolLine(**line) for line in fields[name]]
    return Symbol(**fields)
