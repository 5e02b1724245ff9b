import dataclasses
from dataclasses import dataclass

from proofgauge.core.options import require_positive


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """How long a proof is searched for.

    Parameters
    ----------
    search_time
        Seconds of CPU time for one attempt of auto or of a search. A model's time is not counted.
    step_time
        Seconds of CPU time for one step of a search. Default: a fifth of the search time.
    search_steps
        A search also ends once it has tried so many steps, which is the same on any machine.
    expansions
        How many goals a model is asked about in one search.
    tactics
        How many tactics or steps are sampled from it for each goal.
    """

    search_time: float = 10.0
    step_time: float | None = None
    search_steps: int | None = None
    expansions: int = 100
    tactics: int = 8

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if value is not None:
                require_positive(f"--{name.replace('_', '-')}", value)
