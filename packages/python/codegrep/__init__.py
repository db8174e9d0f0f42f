"""Finds the few places in a repository that an issue is about.

answer = codegrep.find("Parser.feed drops the last line", repo="path/to/repo")
print(answer.status, [file.path for file in answer.files])
"""

from ._answers import Answer, Evidence, Location, Policy, Span, Symbol, SymbolLine, Usage
from ._engine import Engine, Message, Model, find, find_async
from ._errors import DeadlineError, Error, InputError, ModelError, PolicyError, RepositoryError

__all__ = [
    "Answer",
    "DeadlineError",
    "Engine",
    "Error",
    "Evidence",
    "InputError",
    "Location",
    "Message",
    "Model",
    "ModelError",
    "Policy",
    "PolicyError",
    "RepositoryError",
    "Span",
    "Symbol",
    "SymbolLine",
    "Usage",
    "find",
    "find_async",
]
