"""Errors, by kind."""


class Error(Exception):
    """A search failed. `kind` is the library's, such as `input` or `memory_limit`."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[1])


class InputError(Error, ValueError):
    """The query, an option or a setting is unusable."""


class RepositoryError(Error):
    """The folder, commit or URL cannot be searched."""


class PolicyError(Error):
    """The policy did not load, or its run failed."""


class ModelError(Error):
    """The model failed, and the policy had no answer without it."""


class DeadlineError(Error):
    """Time ran out before there was any answer."""


def of_kind(kind: str, message: str) -> Error:
    classes: dict[str, type[Error]] = {
        "input": InputError,
        "repository": RepositoryError,
        "model": ModelError,
        "deadline": DeadlineError,
        "io": Error,
    }
    return classes.get(kind, PolicyError)(kind, message)
