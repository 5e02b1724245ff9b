"""What a prover may ask about a Lean task. All is told by a process that has read nothing past the
statement."""

from typing import Annotated, Literal, TypeVar

import msgspec

from proofgauge.core import Message, Query
from proofgauge.lean.worker.protocol import LookupBy
from proofgauge.lean.worker.replies import Declarations, Note, Piece, Refutation

T = TypeVar("T")
# A proof state, by the steps that lead to it, each with the place of its goal among those left.
Route = tuple[tuple[str, int], ...]


class Search(msgspec.Struct, frozen=True):
    """How the states of one search are made."""

    # Whether to keep what the file's earlier proofs did about each goal.
    records: bool = False
    # Whether `exact?` will be used, whose index is then shared with other tasks.
    lemma_index: bool = True
    # A library's proofs name goals by place and by tag, so their replay keeps goals together.
    splits_goals: bool = True


class Stepped(msgspec.Struct):
    """`goals` is None where there is no progress, and `complaint` then says why."""

    goals: list[str] | None = None
    complaint: str = ""
    notes: list[Note] = []
    facts: dict[str, list[str]] = {}
    declarations: Declarations | None = None
    refutation: Refutation | None = None
    seconds: float = 0.0


class Sketched(msgspec.Struct):
    """An answer's own commands. Lines are those of the answer as it was given."""

    lead: str = ""
    pieces: list[Piece] = []
    errors: list[Message] = []


class LeanQuery(Query[T], kw_only=True):
    search: Search = Search()


class Start(LeanQuery[str]):
    """The statement's goal."""

    reply = str


class Apply(LeanQuery[list[Stepped]]):
    """Tries each step on one state, for at most `seconds`."""

    reply = list[Stepped]
    route: Route
    steps: Annotated[list[str], msgspec.Meta(max_length=256)]
    seconds: Annotated[float, msgspec.Meta(gt=0)]


class Facts(LeanQuery[Stepped]):
    """Names in a state that a policy may use, by kind."""

    reply = Stepped
    route: Route


class Find(LeanQuery[Stepped]):
    """Declarations that a state can name."""

    reply = Stepped
    route: Route
    by: LookupBy
    text: str
    count: Annotated[int, msgspec.Meta(ge=1, le=1000)]


class Refute(LeanQuery[Stepped]):
    """Tries small values on a state's first goal."""

    reply = Stepped
    route: Route


class Survey(LeanQuery[Sketched]):
    """Elaborates an answer for the goals of its `sorry`s, and with `lemmas` states each as one."""

    reply = Sketched
    text: str
    lemmas: bool


class Finish(LeanQuery[None]):
    """Frees the states."""

    reply = None


class ProofSoFar(LeanQuery[str]):
    """The source between the header and a search's first step."""

    reply = str


class ContextQuery(LeanQuery[str]):
    """As JSON. `imports` is the same for all tasks that have the same `imported` premises."""

    reply = str
    about: Literal["imports", "imported", "own", "earlierSteps", "signatures"]
    names: list[str] = []


QUERIES = Start | Apply | Facts | Find | Refute | Survey | Finish | ProofSoFar | ContextQuery
