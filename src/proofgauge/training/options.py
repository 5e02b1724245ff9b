"""The flags of `train`."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from proofgauge.core import InputError, Settings
from proofgauge.core.options import require_positive
from proofgauge.core.options.search import SearchOptions

Method = Literal["next-tactic", "holophrasm", "gpt-f", "generator", "refactor"]
SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS_A_PROOF = 16
# They change no weight.
IDLE = ("micro_batch", "checkpoint_every", "valid_rows", "ray")
FOR_ALL = (
    "method",
    "base",
    "epochs",
    "steps",
    "batch_size",
    "learning_rate",
    "seed",
    "checkpoint_every",
    "valid_rows",
)
FOR_DECODERS = ("lora", "step_tokens", "micro_batch")
FOR_SEARCHES = ("searches", "search_time", "search_steps", "transductive")
FLAGS: dict[Method, tuple[str, ...]] = {
    "next-tactic": (*FOR_DECODERS, "context", "context_tokens"),
    "holophrasm": (*FOR_SEARCHES, "synthetic", "steps_a_proof", "ray"),
    "gpt-f": (
        *FOR_DECODERS,
        *FOR_SEARCHES,
        "synthetic",
        "steps_a_proof",
        "layers",
        "width",
        "iterations",
        "expansions",
    ),
    "generator": ("steps_a_proof",),
    "refactor": ("layers", "width"),
}


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """How a model is trained.

    Parameters
    ----------
    method
        For Lean, next-tactic. For Metamath, holophrasm (the default), gpt-f, generator (for
        mm synth) or refactor (for mm refactor).
    base
        The model to start from: a local folder, or hf:owner/name. Default: SmolLM2-135M-Instruct
        for Lean, and random weights for Metamath.
    context
        Show the goal alone (state-tactic tuning), or also the file up to the tactic (file-tuning).
    context_tokens
        The budget for the file before the theorem, and again for its proof so far.
    step_tokens
        A step is left out if it and its goal are longer than this together. Default: 1024, or 192
        for gpt-f with no --base.
    lora
        Train adapters of this rank, and not all weights.
    epochs
        Passes over the training steps. Default: 4 for refactor, and else 1.
    steps
        Updates of the weights, in place of --epochs.
    batch_size
        Steps in one update. Default: 16 for a language model, 128 proofs for refactor, and
        else 256.
    micro_batch
        Steps in one pass through a language model. It changes speed and memory alone. Default: 1,
        or 8 for gpt-f.
    learning_rate
        At its peak. Default: one that suits the method.
    checkpoint_every
        Updates between checkpoints. Default: 50 for Lean, 200 for gpt-f, and else 500.
    valid_rows
        How many steps of the valid split the loss is measured on. Default: 200 for a language
        model, and else 4096.
    seed
        For the first weights, the order of the data and dropout.
    steps_a_proof
        About how many steps are taken from each Metamath proof. Default: all for holophrasm, and
        else 16.
    synthetic
        A database that mm synth wrote, whose theorems are learned too. Repeat it for more.
    layers
        Of gpt-f or refactor, with no --base.
    width
        Of its layers.
    searches
        Train --base further on what so many of its own searches find: online for holophrasm, and by
        expert iteration for gpt-f.
    search_time
        Seconds of CPU time for each of them.
    search_steps
        Each also ends once it has tried so many steps, which is the same on any machine.
    iterations
        The rounds of expert iteration.
    expansions
        How many goals gpt-f is asked about in each search.
    transductive
        Search the test split's statements, and not the train split's. Reports say so.
    ray
        The address of a Ray cluster to search on: auto, or HOST:PORT.
    """

    method: Method | None = None
    base: str | None = None
    context: Literal["state", "file"] = "file"
    context_tokens: int = 1024
    step_tokens: int | None = None
    lora: int | None = None
    epochs: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    micro_batch: int | None = None
    learning_rate: float | None = None
    checkpoint_every: int | None = None
    valid_rows: int | None = None
    seed: int = 0
    steps_a_proof: int | None = None
    synthetic: tuple[Path, ...] = ()
    layers: int = 4
    width: int = 128
    searches: int | None = None
    search_time: float = 1.0
    search_steps: int | None = None
    iterations: int = 2
    expansions: int = 8
    transductive: bool = False
    ray: str | None = None

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if type(value) in (int, float) and name != "seed":
                require_positive(_flag(name), value)
        if not 0 <= self.seed < 1 << 63:
            raise InputError(f"--seed cannot be {self.seed}")

    def with_method(self, methods: Sequence[Method]) -> Self:
        """With its method, and no flag that the method has no use for."""
        if (method := self.method or next(iter(methods), None)) is None:
            raise InputError("no model can be trained on tasks of this kind")
        if method not in methods:
            raise InputError(f"--method {method} is not for the language of these tasks")
        for field in dataclasses.fields(self):
            if getattr(self, field.name) == field.default:
                continue
            if field.name not in (*FOR_ALL, *FLAGS[method]):
                raise InputError(f"{_flag(field.name)} is not for --method {method}")
            if not self.searches and field.name in (
                *FOR_SEARCHES,
                "ray",
                "iterations",
                "expansions",
            ):
                raise InputError(f"{_flag(field.name)} needs --searches")
        if self.searches and (not self.base or self.lora):
            raise InputError("--searches trains a model further: give it as --base, with no --lora")
        if self.searches and method == "holophrasm" and (self.steps or self.epochs):
            raise InputError(
                "--searches sets the number of updates: leave out --steps and --epochs"
            )
        if self.base and (self.layers, self.width) != (TrainOptions.layers, TrainOptions.width):
            raise InputError("--layers and --width are for a model with no --base")
        steps = self.steps_a_proof or (None if method == "holophrasm" else STEPS_A_PROOF)
        return dataclasses.replace(self, method=method, steps_a_proof=steps)

    def updates(self, rows: int, batch_size: int, epochs: float) -> int:
        return self.steps or math.ceil((self.epochs or epochs) * rows / batch_size)

    @property
    def search(self) -> SearchOptions:
        return SearchOptions(
            search_time=self.search_time, search_steps=self.search_steps, expansions=self.expansions
        )

    @property
    def settings(self) -> Settings:
        assert self.method
        names = [name for name in (*FOR_ALL[1:], *FLAGS[self.method]) if name not in IDLE]
        chosen = {name: getattr(self, name) for name in names if name != "synthetic"}
        # Folders that have no such setting must still resume.
        if not self.search_steps:
            chosen.pop("search_steps", None)
        return {"objective": self.method, **chosen}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
