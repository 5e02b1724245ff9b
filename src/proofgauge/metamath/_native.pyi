"""The C++ core. A statement is its place among a database's labelled statements."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Literal, TypeAlias

# A syntax axiom or a variable's `$f`, and then a tree for each of its hypotheses.
Tree: TypeAlias = tuple[int, *tuple[Tree, ...]]

class Fault:
    kind: Literal["invalid", "incomplete", "too_large", "unreadable", "remark"]
    cause: str
    file: str
    label: str
    # Both count from 1, and are 0 where there is none.
    line: int
    step: int
    expected: str
    found: str

class Refusal(Exception):
    args: tuple[Fault]

class Database:
    remarks: list[Fault]

    def kinds(self) -> str:
        """For each statement, one of f, e, a and p."""
    def find(self, label: str, /) -> int | None: ...
    def has_symbol(self, word: str, /) -> bool: ...
    def label(self, statement: int, /) -> str: ...
    def comment(self, statement: int, /) -> str: ...
    def formula(self, statement: int, /) -> str: ...
    def proof(self, theorem: int, /) -> str: ...
    def hypotheses(self, statement: int, /) -> list[int]: ...
    def disjoint(self, statement: int, /) -> list[list[str]]:
        """The mandatory `$d` statements."""
    def can_cite(self, citing: int, cited: int, /) -> bool: ...
    def line(self, statement: int, /) -> int: ...
    def start(self, statement: int, /) -> tuple[int, int, int]:
        """Its file, and the offsets of its comment, if it has one, and of its label."""
    def proof_span(self, theorem: int, /) -> tuple[int, int, int]:
        """The file, start and end of what stands between `$=` and `$.`."""
    def paths(self) -> list[str]: ...
    def text(self, file: int, /) -> bytes: ...
    def includes(self, file: int, /) -> list[tuple[int, int, int | None]]:
        """The start and end of each `$[ … $]`, and the file that it brought in."""
    def cited(self, theorem: int, /) -> list[int]:
        """The assertions in its own proof."""
    def undeclared(
        self, theorem: int, pairs: Sequence[tuple[str, str]], /
    ) -> list[tuple[str, str]]:
        """Those that no `$d` names that is active at the theorem."""
    def verify(self, threads: int, /) -> list[Fault]: ...
    def check(
        self, theorem: int, text: str, /
    ) -> tuple[Fault | None, list[int], list[tuple[str, str]]]:
        """An answer's fault, its assertions, and the `$d` pairs that its dummy variables need."""
    def recode(self, theorem: int, text: str, compressed: bool, room: int = 0) -> str:
        """With `room`, its labels are ordered to fill lines of so many characters."""
    def boundaries(self) -> list[tuple[int, int, int]]:
        """After each outermost statement or block: the next statement, the file and the offset."""

def read_database(path: bytes, /) -> Database: ...

class Library:
    provable: str
    formula_type: str

    def __init__(self, database: Database, barred: Sequence[int], /) -> None: ...
    def is_usable(self, statement: int, /) -> bool: ...
    def longest_formula(self, theorem: int, words: Sequence[str], /) -> int:
        """How many of the first words are a formula at the most, with no typecode."""
    def proof_of_steps(
        self,
        theorem: int,
        steps: Sequence[tuple[str, int, int | None, Sequence[str], Sequence[int]]],
        is_ordered: bool,
        /,
    ) -> str:
        """Each step is its name, line, label, formula and premises. See `search/steps.h`."""
    def tree(self, statement: int, /) -> Tree | None: ...
    def trace(
        self, theorem: int, proof: str | None = None
    ) -> list[tuple[int, str, list[tuple[str, str]], list[int]]]:
        """A valid proof's distinct steps: label, formula, substitutions and premises' places."""

class Environment:
    root: int
    foreign: tuple[int, int]

    def __init__(self, library: Library, theorem: int, /) -> None: ...
    def apply(self, goal: int, step: str, /) -> list[int] | None: ...
    def apply_all(self, batch: Sequence[tuple[int, str]], /) -> list[list[int] | None]: ...
    def fitting(self, goal: int, position: int = 0) -> list[int]: ...
    def text_of(self, goal: int, /) -> str: ...
    def assemble(self, nodes: Sequence[tuple[str, Sequence[int]]], /) -> str:
        """A node is a step and the places of its parts. The last one proves the root."""
    def generalisation(self) -> int | None: ...

class Lookahead:
    def __init__(self, environment: Environment, forward_fuel: int, /) -> None: ...
    def moves(self, goal: int, most: int, /) -> list[tuple[str, float]]: ...
    def closing(self, goal: int, /) -> str | None: ...

EXAMPLE_BYTES: int

class UsageStats:
    def __init__(self, library: Library, proofs: Sequence[tuple[int, Sequence[int]]], /) -> None:
        """Each training theorem, in order, with the assertions in its proof."""

class Network:
    def __init__(self, stats: UsageStats, weights: bytes, /) -> None: ...
    def load(self, weights: bytes, /) -> None: ...
    def weights(self) -> bytes: ...

class NetworkPolicy:
    def __init__(
        self, network: Network, environment: Environment, forward_fuel: int, /
    ) -> None: ...
    def propose(
        self, goal: int, breadth: int, is_wide: bool, /
    ) -> tuple[list[tuple[str, float]], float, float]:
        """Steps with their log-probabilities, the goal's payoff, and the other steps' share."""

# The way to a goal, as each step and the place of the goal that it leaves, and the goal's payoff.
Target: TypeAlias = tuple[list[tuple[str, int]], float]

class Lesson:
    def __init__(
        self,
        stats: UsageStats,
        theorem: int,
        horizon: int,
        first: int,
        end: int,
        most: int,
        proof: str | None = None,
        targets: Sequence[Target] = (),
    ) -> None: ...

class Course(Enum):
    PROVER = 0
    GENERATOR = 1

class Trainer:
    def __init__(self, network: Network, course: Course, threads: int, /) -> None: ...
    def update(
        self, lessons: Sequence[Lesson], rate: float, seed: int, /
    ) -> list[tuple[str, float]]: ...
    def measure(self, lessons: Sequence[Lesson], /) -> list[tuple[str, float]]: ...
    def state(self) -> bytes: ...
    def restore(self, state: bytes, /) -> None: ...

class SyntheticTheorem:
    hypotheses: list[int]
    formula: str
    proof: str
    disjoint: set[tuple[str, str]]

class Synthesizer:
    def __init__(
        self,
        stats: UsageStats,
        network: Network | None,
        environment: Environment,
        is_barred: bytes,
        seed: int,
        /,
    ) -> None: ...
    def grow(self, count: int, /) -> list[SyntheticTheorem]: ...
    def unfold(self) -> SyntheticTheorem | None: ...

# For each distinct step, its label and its premises' places. Hypothesis n has the label -1 - n.
Outline: TypeAlias = list[tuple[int, list[int]]]
# A step's place, a label, and the places of that label's premises.
Replacement: TypeAlias = tuple[int, int, list[int]]

def outline_of(library: Library, theorem: int, /) -> Outline: ...

class Production:
    term: int
    uses: int
    saving: int
    variants: list[int]

class Compression:
    before: int
    after: int
    productions: list[Production]

class ProofTerms:
    def __init__(self, library: Library, /) -> None: ...
    def make(self, head: int, children: Sequence[int], /) -> int:
        """A head is as an outline's label."""
    def parts(self, term: int, /) -> tuple[int, list[int]]: ...
    def size(self, term: int, /) -> int: ...
    def of_theorem(self, theorem: int, /) -> int: ...
    def tidied(self, term: int, /) -> int: ...
    def expanded(self, term: int, most: int, /) -> int: ...
    def twins(self, term: int, /) -> list[tuple[int, bool]]:
        """The assertions that give its statement in one step, and whether each is the same."""
    def discharged(self, term: int, /) -> list[int]:
        """The term with each proof of its first provable hypothesis. Empty if it has none."""
    def overlaps(self, term: int, others: Sequence[int], /) -> bool:
        """Whether its statement is an instance of another's, or another's of its."""
    def compress_proofs(
        self, theorems: Sequence[int], barred: Sequence[int], uses: int, holes: int, steps: int, /
    ) -> Compression: ...
    def compress_terms(self, roots: Sequence[int], uses: int, holes: int, /) -> Compression: ...

class Stated:
    hypotheses: list[str]
    conclusion: str
    disjoint: list[tuple[str, str]]
    is_named: bool
    has_dummies: bool
    last_syntax: int

class Statements:
    def __init__(self, library: Library, /) -> None: ...
    def stated(
        self, terms: ProofTerms, term: int, place: int, foreign: tuple[int, int], /
    ) -> Stated | None: ...
    def more_general(self, theorem: int, /) -> Stated | None: ...

class Corpus:
    def __init__(self, terms: ProofTerms, theorems: Sequence[int], /) -> None: ...
    def uses_of(
        self,
        term: int,
        first: int,
        end: int,
        /,
        among: Sequence[int] | None,
        lemma: int | None = None,
    ) -> list[tuple[int, int]]: ...
    def replacements(self) -> dict[int, list[Replacement]]: ...

def replaced(library: Library, theorem: int, replacements: Sequence[Replacement], /) -> str: ...

class Conventions:
    def __init__(
        self,
        database: Database,
        dependencies: Mapping[int, int],
        discouraged: Sequence[int],
        mathboxes: Sequence[int],
        /,
    ) -> None: ...
    def impose_on(self, environment: Environment, /) -> None: ...

class Shortener:
    def __init__(self, library: Library, conventions: Conventions, /) -> None: ...
    def shorten(self, theorem: int, proof: str, /) -> tuple[str, int, int]:
        """A proof that is no longer, with its bytes and its steps."""

STEP_FEATURES: int
STEP_VOCABULARY: int

def graph_of(
    library: Library, theorem: int, /, inlined: int | None = None
) -> tuple[bytes, bytes, bytes, bytes]:
    """Its features, edges, labels and marks."""
