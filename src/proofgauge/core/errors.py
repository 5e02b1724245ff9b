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
    """Lean, the worker or the sandbox cannot be had."""


class CheckerClosed(ProofgaugeError):
    def __init__(self) -> None:
        super().__init__("the checker is closed")
