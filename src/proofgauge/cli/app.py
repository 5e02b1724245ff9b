"""What the commands share. Each gives its exit status."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Group, Parameter

from proofgauge.server import ServerOptions
from proofgauge.workflows.extract import ExtractOptions
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import CheckerOptions, LocalOptions
from proofgauge.workflows.searching import SearchOptions
from proofgauge.workflows.train import TrainOptions

DONE, NEGATIVE, BAD_INPUT, INCOMPLETE = range(4)

app = App(
    name="proofgauge",
    help="Turn Lean libraries into benchmarks, run provers on them, and check every answer.",
    version=lambda: version("proofgauge"),
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
setup = App(name="setup", help="Install what proofgauge needs into your cache.")
app.command(setup)

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Checking = Annotated[CheckerOptions, Parameter(name="*", group=Group("Checker"))]
CheckingHere = Annotated[LocalOptions, Parameter(name="*", group=Group("Checker"))]
Listening = Annotated[ServerOptions, Parameter(name="*", group=Group("Server"))]
Asking = Annotated[ModelOptions, Parameter(name="*", group=Group("Model"))]
Wanted = Annotated[ExtractOptions, Parameter(name="*", group=Group("Extraction"))]
Searching = Annotated[SearchOptions, Parameter(name="*", group=Group("Search"))]
Tuning = Annotated[TrainOptions, Parameter(name="*", group=Group("Training"))]
Samples = Annotated[int, Parameter(name=["--samples", "-n"])]
MaybeOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
DEFAULTS = CheckerOptions()
EVERYTHING = ExtractOptions()
HERE = LocalOptions()
LOOPBACK = ServerOptions()
TEN_SECONDS = SearchOptions()
ONE_EPOCH = TrainOptions()
NO_MODEL = ModelOptions()
