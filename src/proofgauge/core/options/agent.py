from dataclasses import dataclass
from typing import Literal

from proofgauge.core.errors import InputError
from proofgauge.core.options import require_positive


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """How far one attempt of agent or sketch may go.

    Parameters
    ----------
    agent_steps
        The model's turns in one attempt.
    agent_tokens
        An attempt takes no further turn once it has used so many tokens, in and out.
    agent_cost
        The same, in the unit of --price-in and --price-out.
    tool_calls
        native, or text for a model that has none. Default: native where the server takes them.
    sketch_depth
        How many levels of sketches there may be below the first.
    """

    agent_steps: int = 30
    agent_tokens: int = 500_000
    agent_cost: float | None = None
    tool_calls: Literal["auto", "native", "text"] = "auto"
    sketch_depth: int = 2

    def __post_init__(self) -> None:
        require_positive("--agent-steps", self.agent_steps)
        require_positive("--agent-tokens", self.agent_tokens)
        if self.agent_cost is not None:
            require_positive("--agent-cost", self.agent_cost)
        if self.sketch_depth < 0:
            raise InputError(f"--sketch-depth cannot be {self.sketch_depth}")
