from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class ProofgaugeError(Exception):
    """A problem that the user can act on. Its text is the whole report."""


class InputError(ProofgaugeError):
    """A file or an argument is wrong."""

    def __init__(
        self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = "" if path is None else f"{path}: " if line is None else f"{path}:{line}: "
        super().__init__(place + cause)


class SetupError(ProofgaugeError):
    """Lean, the sandbox, a model or a library cannot be had."""


class CheckerClosed(ProofgaugeError):
    def __init__(self) -> None:
        super().__init__("the checker is closed")


def in_row_terms(error: Exception) -> str:
    """msgspec writes a field as `$.name`, and the user knows it as `name`."""
    return str(error).replace("`$.", "`")


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Goes around the import of a heavy dependency."""
    try:
        yield
    except ImportError as error:
        raise SetupError(
            f"{purpose} needs {error.name}: install proofgauge with its `{extra}` extra, "
            f"as in pip install '.[{extra}]'"
        ) from None
