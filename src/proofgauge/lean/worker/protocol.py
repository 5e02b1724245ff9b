"""What the harness may ask of a worker process, each request with the type of its reply.

`worker/src/Worker/Protocol.lean` has the same requests with the same fields. See docs/protocol.md.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, Literal, TypeVar, get_args

import msgspec

from proofgauge.core.task import DefinitionRule
from proofgauge.lean.snippets.types import SnippetOptions
from proofgauge.lean.syntax import reply
from proofgauge.lean.syntax.sorries import Sorries
from proofgauge.lean.toolchain.project_files import NativeLibraries
from proofgauge.lean.worker import replies

R = TypeVar("R")
# Names, or texts, by their kind.
ByKind = dict[str, list[str]]
# For each module: its sets of axioms, as indices, and how many bytes of the data are its rows.
TableList = list[tuple[str, tuple[list[int], int]]]
Topic = Literal["imported", "own", "signatures", "earlierSteps"]
LookupBy = Literal["name", "words", "pattern", "goal"]
Exported = Literal["proof", "snippet", "module"]
# The worker gives a statement that starts with this no more rights than an answer has.
MARK = "-- Part of a sketch.\n"


class Policy(msgspec.Struct, rename="camel"):
    extra_axioms: tuple[str, ...]
    allow_native: bool


class Rules(msgspec.Struct):
    definitions: DefinitionRule | None
    official: list[tuple[str, str]]
    disproof: bool


class Block(msgspec.Struct):
    text: str
    kind: str
    tagged: bool
    revises: bool


def sent_blocks(blocks: Iterable[reply.Block]) -> list[Block]:
    return [Block(one.text, one.kind, one.in_answer_tags, one.revises) for one in blocks]


class SnippetText(msgspec.Struct):
    text: str
    opening: str
    options: SnippetOptions
    module: str | None = None


class Opening(msgspec.Struct):
    text: str
    module: str


class TaskText(msgspec.Struct):
    # With none, the header goes on from what the process has elaborated.
    opening: Opening | None
    header: str
    statement: str


class Request(
    msgspec.Struct, Generic[R], tag_field="op", tag=lambda name: name[0].lower() + name[1:]
):
    """`R` is the type of the reply's JSON."""


@cache
def decoder_for(request: Any) -> msgspec.json.Decoder[Any]:
    """Takes the class of a request."""
    return msgspec.json.Decoder(*get_args(request.__orig_bases__[0]))


class Fork(Request[int]):
    """The new process replies with its id, on the channel that comes with the request."""


class ReadImports(Request[replies.Header]):
    text: str


class TabulateAxioms(Request[list[replies.MadeTable]]):
    """Makes the tables that are missing for the imports in `text`."""

    sets: list[str]
    tables: TableList
    text: str


class LoadImports(Request[list[str]]):
    """Gives the path of each module that was loaded."""

    text: str
    options: tuple[tuple[str, str], ...]
    native: NativeLibraries


class SetAxioms(Request[None]):
    sets: list[str]
    tables: TableList


class BuildIndex(Request[None]):
    index: str


class BeginFile(Request[None]):
    text: str
    module: str
    records: bool
    tolerant: bool


class Append(Request[replies.Appended]):
    text: str


class SharePrefix(Request[replies.SnippetReply]):
    snippet: SnippetText


class Extract(Request[replies.Extracted]):
    text: str
    detailed: bool


class FindSorries(Request[Sorries | None]):
    """Gives None unless the whole file parses."""

    text: str


class SurveyHoles(Request[list[replies.Surveyed]]):
    text: str


class TranslateModule(Request[None]):
    file: str


class ElaborateStatement(Request[list[replies.ListedHole] | None]):
    """Gives None for one declaration with no rule of its own."""

    text: str
    policy: Policy
    rules: Rules


class ReadTask(Request[replies.Read | None]):
    """Fixes a statement, and keeps nothing. Gives None for a task that needs its own process."""

    task: TaskText
    policy: Policy
    rules: Rules


class TakeTask(Request[bool]):
    """Gets ready for answers to a task that was read. Gives False if it cannot."""

    task: TaskText
    fingerprint: str
    verbatim: replies.Verbatim | None = None


class ElaborateHole(Request[None]):
    """Takes the `sorry` of that number in a command as the statement."""

    text: str
    index: int


class ElaborateAnswer(Request[replies.Elaborated], rename="camel"):
    blocks: list[Block]
    # Whether automation is to prove that a definition is the official answer.
    equate: bool = False
    # With the kernel and with nothing from earlier answers, as in `lean`.
    is_plain: bool = True
    first_error: bool = False


class LearnInstances(Request[None]):
    pass


class FillHole(Request[None]):
    text: str


class FinishSnippet(Request[replies.SnippetReply], rename="camel"):
    snippet: SnippetText
    is_plain: bool = True


class EvaluateClaims(Request[replies.Evaluated]):
    claims: list[str]


class OutlineStatement(Request[ByKind]):
    audit: bool


class ListContext(Request[None]):
    """The list is JSON in the data, which goes to the prover as it is."""

    topic: Topic
    names: list[str]


class StartSearch(Request[list[replies.ProofState]]):
    pass


class ApplyTactic(Request[replies.Applied]):
    state: int
    text: str
    split: bool
    native: bool


class ListFacts(Request[ByKind]):
    state: int


class FindDeclarations(Request[replies.Declarations]):
    state: int
    kind: LookupBy
    text: str
    count: int


class FindCounterexample(Request[replies.Refutation]):
    state: int


class SurveySketch(Request[replies.SurveyedSketch]):
    """With `lemmas`, it also states each `sorry`'s goal as one."""

    blocks: list[Block]
    lemmas: bool


class VerifierRequest(Request[R], kw_only=True):
    """It is served in the first `depth` of the verifier's layers. `KernelVerifier` sets that."""

    depth: int = 0


class Enter(VerifierRequest[None]):
    pass


class EnterModule(VerifierRequest[replies.ModuleReply]):
    pass


class Verify(VerifierRequest[replies.Ruling]):
    """Holds the declarations to the statement, which is the last layer."""

    policy: Policy
    # On the kernel's heartbeats and its depth. 0 is none.
    limits: tuple[int, int] = (0, 0)


class VerifyHoles(VerifierRequest[replies.HoleRuling]):
    """The same for a task with holes."""

    policy: Policy


class VerifyFill(VerifierRequest[replies.Ruling]):
    policy: Policy


class ReplaySnippet(VerifierRequest[replies.Ruling]):
    policy: Policy


class ReplayModule(VerifierRequest[replies.ModuleReply]):
    """`written` has the names that the module's source spells out."""

    checks: bool
    written: list[str]


class SummariseModule(VerifierRequest[replies.ModuleReply]):
    module: str
    written: list[str]


class ExportProof(VerifierRequest[None]):
    kind: Exported
    policy: Policy
