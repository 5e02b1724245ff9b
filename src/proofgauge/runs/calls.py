"""The `generate` that an attempt is given: seeded, within the budget, stored and replayed."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from msgspec.structs import replace

from proofgauge.core import (
    Attempt,
    InputError,
    Model,
    NoReply,
    PromptTooLong,
    Prover,
    Reply,
    Session,
    Task,
    Turn,
    Usage,
)
from proofgauge.core.model import Prompts, Replies, ToolSpec, estimate_tokens, seed_from
from proofgauge.core.search import EnvFault
from proofgauge.core.verdict import no_verdict
from proofgauge.models.budget import BudgetSpent, CostBudget
from proofgauge.provers.setup import ProverSetup
from proofgauge.runs.store import RunStore


@dataclass
class ModelCalls:
    """What the attempts of a run share. With no model, a call is an error."""

    model: Model | None = None
    budget: CostBudget = field(default_factory=lambda: CostBudget(Usage(), None, None, None))
    seed: int | None = None
    concurrency: int = 1
    store: RunStore | None = None

    def __post_init__(self) -> None:
        self.permits = threading.Semaphore(self.concurrency)

    @staticmethod
    def of(setup: ProverSetup, spent: Usage, store: RunStore | None = None) -> "ModelCalls":
        options = setup.model_options
        budget = options.cost_budget(spent)
        return ModelCalls(setup.model, budget, setup.seed, options.concurrency, store)


class Generation:
    """A `Generate`, which remembers what its attempt has cost."""

    def __init__(
        self,
        calls: ModelCalls,
        task: Task,
        sample: int,
        asking: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        """`asking` goes around each call, with the storing of its reply."""
        self._calls, self._task, self._sample, self._asking = calls, task, sample, asking
        self._replies: list[Reply] = []
        self._other_usage = Usage()
        self._round = 0
        self._in_call = threading.Lock()
        self.ran_out = False

    def __call__(self, turns: Sequence[Turn], tools: Sequence[ToolSpec] = ()) -> Reply:
        if not (isinstance(turns, Sequence) and all(isinstance(turn, Turn) for turn in turns)):
            raise InputError('`generate` takes a list of turns, such as [Turn("user", text)]')
        if not self._in_call.acquire(blocking=False):
            raise InputError("an attempt must make one call of `generate` at a time")
        try:
            self._replies.append(reply := self._reply(turns, tools))
            self._round += 1
        except PromptTooLong:
            # Another prompt may follow, whose stored reply must not be replayed for this one.
            self._round += 1
            raise
        finally:
            self._in_call.release()
        return reply

    def _reply(self, turns: Sequence[Turn], tools: Sequence[ToolSpec]) -> Reply:
        calls, place = self._calls, (self._task, self._sample, self._round)
        with self._asking():
            if not (reply := calls.store and calls.store.reply(*place)):
                with self._model() as model:
                    reply = calls.budget.complete(model, turns, self._seed(self._round), tools)
                    if calls.store:
                        calls.store.add_reply(*place, reply)
        return reply

    def once(self, work: Callable[[], str]) -> str:
        store, place = self._calls.store, (self._task, self._sample, self._round)
        if not (kept := store and store.reply(*place)):
            kept = Reply(text=work())
            if store:
                store.add_reply(*place, kept)
        self._round += 1
        return kept.text

    def many(self, prompts: Prompts, count: int, number: int, stop: str | None) -> Replies:
        read = sum(estimate_tokens(turn.content) for turns in prompts for turn in turns)
        with self._asking(), self._model() as model:
            written = len(prompts) * model.settings["max_tokens"]
            largest = Usage(prompt_tokens=count * read, completion_tokens=count * written)
            with self._calls.budget.reserved(largest) as used:
                replies = model.sample(prompts, count, self._seed(number), stop)
                used.append(sum((reply.usage for some in replies for reply in some), Usage()))
            self._other_usage += used[0]
            if self._calls.store:
                self._calls.store.add_spending(self._task, self._sample, used[0])
        return replies

    def _seed(self, number: int) -> int | None:
        return seed_from(self._calls.seed, self._task.id, self._sample, number)

    @contextmanager
    def _model(self) -> Iterator[Model]:
        if self._calls.model is None:
            raise InputError("a prover that calls `generate` must call `setup.open_model()` first")
        try:
            with self._calls.permits:
                yield self._calls.model
        except NoReply as missing:
            self._other_usage += missing.usage
            self.ran_out |= isinstance(missing, BudgetSpent)
            raise

    def attempt(self, prover: Prover, session: Session) -> Attempt:
        """With its cost, and with a fault that is not the prover's as no verdict."""
        try:
            made = prover.attempt(session, self._sample, self)
        except NoReply as cause:
            made = Attempt("", no_verdict("model_fault", cause))
        except EnvFault as cause:
            made = Attempt("", no_verdict("checker_fault", cause))
        if not (isinstance(made, Attempt) and isinstance(made.text, str)):
            raise InputError(f"`attempt` must give Attempt(text) with a string, not {made!r:.200}")
        replies = tuple(self._replies) or made.replies
        return replace(made, replies=replies, other_usage=made.other_usage + self._other_usage)


def outside_a_run(setup: ProverSetup) -> Callable[[Prover, Session], Attempt]:
    """For a command that makes attempts in its back end's slots, and stores no replies."""
    calls = ModelCalls.of(setup, Usage())
    if setup.model and setup.backend:
        # A slot that waits for the model must wake when the back end closes.
        setup.backend.on_close.append(setup.model.close)
    return lambda prover, session: Generation(calls, session.task, 0).attempt(prover, session)
