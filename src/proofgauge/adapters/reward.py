"""The one reward under every adapter. Called, it has TRL's signature."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import msgspec

from proofgauge.api.checker import Checker
from proofgauge.benchmarks.task_rows import task_from_row
from proofgauge.core import InputError, Task, Verdict
from proofgauge.core.errors import in_row_terms
from proofgauge.core.task import task_row
from proofgauge.domains import METAMATH, domain_of
from proofgauge.lean.toolchain.workspace import project_of

# How far a rejected answer has got, from 0 to 1. A model can earn these with no proof.
SHAPES: Mapping[str, Callable[[Verdict], float]] = {
    "answered": lambda verdict: verdict.reason != "no_answer",
    "elaborates": lambda verdict: verdict.reason == "hole",
    "holes": lambda verdict: fmean([bool(hole.accepted) for hole in verdict.holes] or [0]),
}
# By their arguments. They last as long as the process, since copies of a reward come and go.
_CHECKERS: dict[str, Checker] = {}
_LOCKS: dict[int, threading.Lock] = {}


def packed(task: Task) -> str:
    """A task as one string, for a data set's column. It has a reference only if that is used."""
    kept = task if domain_of(task).is_judged else msgspec.structs.replace(task, reference=None)
    return msgspec.json.encode(task_row(kept)).decode()


@lru_cache(1024)
def _unpacked(text: str) -> Task:
    return task_from_row(msgspec.json.decode(text, type=dict[str, Any]))


def as_task(given: object) -> Task:
    try:
        if isinstance(given, Mapping):
            return task_from_row(dict(given))
        return given if isinstance(given, Task) else _unpacked(str(given))
    except (ValueError, msgspec.DecodeError) as error:
        cause = f"{given!r:.80} is no task, as `proofgauge dataset` writes them"
        raise InputError(f"{cause}: {in_row_terms(error)}") from None


def answer_in(completion: object) -> str:
    """Of a conversation, only the last thing that the model said: a tool's words are no answer."""
    if isinstance(completion, str):
        return completion
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(messages, Sequence) or not all(isinstance(m, Mapping) for m in messages):
        raise InputError(f"a completion is a string or a list of messages, not {completion!r:.80}")
    own = [message for message in messages if message.get("role", "assistant") == "assistant"]
    content = (own[-1].get("content") if own else None) or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or "" for part in content if part.get("type") == "text")


class Reward:
    """1.0 for an accepted answer, 0.0 for a rejected one, and None where there is no verdict.

    It takes the arguments of `Checker`, and starts nothing until it is used. It can be pickled and
    forked, and all processes with the same arguments share one pool of workers.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        shaping: Mapping[str, float] | None = None,
        **options: Any,
    ) -> None:
        self.shaping = dict(shaping or {})
        if unknown := self.shaping.keys() - SHAPES.keys():
            raise InputError(f"there is no shaping {min(unknown)!r}: choose of {', '.join(SHAPES)}")
        if not (all(w >= 0 for w in self.shaping.values()) and sum(self.shaping.values()) < 1):
            raise InputError("the weights of `shaping` must be 0 or more, and together under 1")
        self._options: dict[str, Any] = {"project": project and Path(project).resolve(), **options}
        self._options.setdefault("first_error", True)
        self._options.setdefault("shared", not options.get("server"))
        # It refuses a wrong argument now, and starts nothing.
        unstarted: dict[str, Any] = {**self._options, "shared": True, "server": None}
        Checker(**unstarted)
        # Trainers log a reward under this name.
        self.__name__ = "_".join(["proofgauge", *sorted(self.shaping)])

    @classmethod
    def with_messages(cls, options: Mapping[str, Any]) -> Self:
        """For where a model or a person reads why an answer has failed."""
        return cls(**{"first_error": False, **options})

    def checker_for(self, task: Task) -> Checker:
        options = dict(self._options)
        if domain_of(task) is METAMATH:
            options.setdefault("backend", "metamath")
        elif not (options["project"] or options.get("server")):
            options["project"] = project_of([task])
        key = repr(sorted(options.items()))
        with _LOCKS.setdefault(os.getpid(), threading.Lock()):
            if key not in _CHECKERS:
                _CHECKERS[key] = Checker(**options)
            return _CHECKERS[key]

    def verdicts(self, pairs: Iterable[tuple[object, object]]) -> list[Verdict]:
        """For tasks and completions, in any of their forms."""
        places: dict[Checker, dict[int, tuple[Task, str]]] = {}
        for place, (given, completion) in enumerate(pairs):
            task = as_task(given)
            places.setdefault(self.checker_for(task), {})[place] = task, answer_in(completion)
        found: dict[int, Verdict] = {}
        for checker, own in places.items():
            found |= zip(own, checker.check_batch(own.values()), strict=True)
        return [found[place] for place in range(len(found))]

    def of(self, verdict: Verdict) -> float | None:
        if verdict.reward != 0:
            return verdict.reward
        return float(sum(weight * SHAPES[name](verdict) for name, weight in self.shaping.items()))

    def __call__(
        self, prompts: object = None, completions: Sequence[object] = (), **columns: Any
    ) -> list[float | None]:
        """The column `task` has each completion's task. A row with none there gets None."""
        if len(tasks := columns.get("task", ())) != len(completions):
            raise InputError("each completion needs a `task` column: see `proofgauge dataset`")
        pairs = [pair for pair in zip(tasks, completions, strict=True) if pair[0] is not None]
        rewards = map(self.of, self.verdicts(pairs))
        return [None if task is None else next(rewards) for task in tasks]
