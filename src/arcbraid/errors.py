"""The errors that users can mend. The command prints them without a traceback."""

from importlib.util import find_spec
from typing import NamedTuple


class Origin(NamedTuple):
    """A place in a user's file."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, line {self.line}"


class ArcbraidError(Exception):
    """A fault in what the user supplied. The message names its cause and the remedy."""


class MissingExtraError(ArcbraidError, ImportError):
    """A feature needs packages that the base install leaves out."""


class InputError(ArcbraidError):
    """A file, text or sentence cannot be used."""

    def __init__(self, problem: str, origin: Origin | None = None) -> None:
        super().__init__(problem, origin)
        self.problem = problem
        self.origin = origin

    def __str__(self) -> str:
        return f"{self.origin}: {self.problem}" if self.origin else self.problem


class SettingsError(ArcbraidError):
    """A setting is unknown, out of range or at odds with another."""


class CheckpointError(SettingsError):
    """An unfinished run is in the way, or cannot be resumed."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem, remedy)
        self.problem = problem

    def __str__(self) -> str:
        return "; ".join(self.args)


class ModelError(ArcbraidError):
    """A model folder is missing, damaged or from a later release."""


def require(extra: str, *modules: str) -> None:
    """Say which extra to install, instead of failing somewhere inside an import."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise MissingExtraError(
            f"this needs {', '.join(missing)}; install arcbraid with its {extra} extra, "
            f'as in: pip install ".[{extra}]"'
        )
