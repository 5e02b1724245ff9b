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
Tasks = Annotated[
    str, Parameter(help="A task file, a benchmark's file or folder, or hf:owner/name.")
]
Seed = Annotated[int | None, Parameter(help="Each model call's seed is made from it.")]
Moved = Annotated[
    Path | None, Parameter(help="A task file's database, or its folder, if it has moved.")
]
Labels = Annotated[
    tuple[str, ...], Parameter(help="Only these theorems, such as 'sqrt*'. Repeat it for more.")
]
Split = Annotated[str | None, Parameter(help="Only the tasks of this split.")]
Limit = Annotated[int | None, Parameter(help="Only the first so many tasks.")]
