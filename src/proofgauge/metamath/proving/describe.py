"""A Metamath task in the words that prompt templates use, and the premises that go with it."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from proofgauge.core import InputError
from proofgauge.metamath.database.model import DATABASES_KEPT, Database, database_of
from proofgauge.provers.retrieval import Bm25Index, Query
from proofgauge.provers.setup import ProverSetup
from proofgauge.provers.whole_proof import Describe


class Premises:
    """Ranks earlier assertions by their constants, alone and in pairs. It reads no proof."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._assertions = [a for a in database.of_kinds("ap") if a not in database.unsound]
        self._index = Bm25Index(list(map(self._terms, self._assertions)))

    def _terms(self, assertion: int) -> list[str]:
        terms = []
        for statement in (*self._database.essentials(assertion), assertion):
            symbols = self._database.formula(statement).split()[1:]
            shape = ["$" if s in self._database.variables else s for s in symbols if s not in "()"]
            terms += [symbol for symbol in shape if symbol != "$"]
            terms += map(" ".join, zip(shape, shape[1:], shape[2:], strict=False))
        return terms

    def for_theorem(self, theorem: int, count: int) -> list[int]:
        typecode = self._database.formula(theorem).partition(" ")[0] + " "
        ranked = self._index.search(Query("", self._terms(theorem)), len(self._assertions))
        found: list[int] = []
        for assertion in map(self._assertions.__getitem__, ranked):
            if assertion < theorem and self._database.formula(assertion).startswith(typecode):
                found.append(assertion)
            if len(found) == count:
                break
        return found


premises_of = lru_cache(DATABASES_KEPT)(Premises)


def context_for(
    database: Database, theorem: int, retrieved: int, tokens: int, count: Callable[[str], int]
) -> str:
    """Retrieved assertions, and then those just before the theorem, as far as `tokens` go."""

    def candidates() -> Iterable[int]:
        yield from premises_of(database).for_theorem(theorem, retrieved) if retrieved else ()
        yield from (a for a in reversed(range(theorem)) if database.kinds[a] in "ap")

    chosen: dict[int, str] = {}
    for assertion in candidates():
        if assertion not in chosen and assertion not in database.unsound:
            text = f"{database.statement(assertion)} $."
            if (tokens := tokens - count(text) - 1) < 0:
                break
            chosen[assertion] = text
    return "".join(f"{chosen[assertion]}\n\n" for assertion in sorted(chosen))


def describe(database: Database, theorem: int, header: str) -> dict[str, str]:
    floatings = [
        f"{database.label(f)} $f {database.formula(f)} $." for f in database.floatings(theorem)
    ]
    statement = "\n".join([*floatings, database.statement(theorem)])
    return {
        "header": header,
        "statement": statement,
        "formal_statement": f"{header}{statement} $= ? $.",
        "informal_statement": "",
    }


def describer(setup: ProverSetup) -> Describe:
    options, model = setup.model_options, setup.open_model()
    if options.without or options.retriever != "bm25":
        raise InputError("--without and --retriever are for Lean tasks")
    tokens = 0 if options.context == "state" else options.tokens_within(model.window)
    retrieved = options.premises if options.context == "premises" else 0

    @lru_cache(256)
    def described(database: Database, label: str) -> Mapping[str, str]:
        if (theorem := database.theorem(label)) is None:
            raise InputError(f"it has no theorem {label!r}", database.path)
        header = context_for(database, theorem, retrieved, tokens, model.count_tokens)
        return describe(database, theorem, header)

    return lambda task: described(database_of(task, setup.options.project), task.id)
