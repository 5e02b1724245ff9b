"""Groups of flags that several commands take, and their defaults."""

from typing import Annotated

from cyclopts import Group, Parameter

from proofgauge.core.options.agent import AgentOptions
from proofgauge.core.options.checking import BackendOptions, CheckerOptions, LocalOptions
from proofgauge.core.options.extraction import ExtractOptions, HoleOptions
from proofgauge.core.options.search import SearchOptions
from proofgauge.models.options import ModelOptions
from proofgauge.server import ServerOptions
from proofgauge.training.options import TrainOptions

CheckerFlags = Annotated[CheckerOptions, Parameter(name="*", group=Group("Checker"))]
BackendFlags = Annotated[BackendOptions, Parameter(name="*", group=Group("Checker"))]
LocalFlags = Annotated[LocalOptions, Parameter(name="*", group=Group("Checker"))]
ServerFlags = Annotated[ServerOptions, Parameter(name="*", group=Group("Server"))]
ModelFlags = Annotated[ModelOptions, Parameter(name="*", group=Group("Model"))]
ExtractFlags = Annotated[ExtractOptions, Parameter(name="*", group=Group("Extraction"))]
HoleFlags = Annotated[HoleOptions, Parameter(name="*", group=Group("Holes"))]
SearchFlags = Annotated[SearchOptions, Parameter(name="*", group=Group("Search"))]
AgentFlags = Annotated[AgentOptions, Parameter(name="*", group=Group("Agent"))]
TrainFlags = Annotated[TrainOptions, Parameter(name="*", group=Group("Training"))]
AS_PUBLISHED = HoleOptions()
DEFAULTS = CheckerOptions()
EVERYTHING = ExtractOptions()
HERE = LocalOptions()
SERVED = BackendOptions()
LOOPBACK = ServerOptions()
TEN_SECONDS = SearchOptions()
THIRTY_TURNS = AgentOptions()
ONE_EPOCH = TrainOptions()
NO_MODEL = ModelOptions()
