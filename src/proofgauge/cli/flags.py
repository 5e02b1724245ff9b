"""Groups of flags that several commands take, and their defaults."""

from typing import Annotated

from cyclopts import Group, Parameter

from proofgauge.server import ServerOptions
from proofgauge.workflows.extract import ExtractOptions
from proofgauge.workflows.model_options import ModelOptions
from proofgauge.workflows.options import CheckerOptions, LocalOptions
from proofgauge.workflows.searching import SearchOptions
from proofgauge.workflows.train_options import TrainOptions

Checking = Annotated[CheckerOptions, Parameter(name="*", group=Group("Checker"))]
CheckingHere = Annotated[LocalOptions, Parameter(name="*", group=Group("Checker"))]
Listening = Annotated[ServerOptions, Parameter(name="*", group=Group("Server"))]
Asking = Annotated[ModelOptions, Parameter(name="*", group=Group("Model"))]
Wanted = Annotated[ExtractOptions, Parameter(name="*", group=Group("Extraction"))]
Searching = Annotated[SearchOptions, Parameter(name="*", group=Group("Search"))]
Tuning = Annotated[TrainOptions, Parameter(name="*", group=Group("Training"))]
DEFAULTS = CheckerOptions()
EVERYTHING = ExtractOptions()
HERE = LocalOptions()
LOOPBACK = ServerOptions()
TEN_SECONDS = SearchOptions()
ONE_EPOCH = TrainOptions()
NO_MODEL = ModelOptions()
