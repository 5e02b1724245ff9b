"""What the commands share. Each gives its exit status."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

DONE, NEGATIVE, BAD_INPUT, INCOMPLETE = range(4)


def _version() -> str:
    from importlib.metadata import version

    return version("proofgauge")


app = App(
    name="proofgauge",
    help="Turn Lean and Metamath libraries into benchmarks, run provers, and check every answer.",
    version=_version,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
setup = App(name="setup", help="Install what proofgauge needs into your cache.")
app.command(setup)

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Samples = Annotated[int, Parameter(name=["--samples", "-n"])]
MaybeOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
