"""`serve --tasks`: holds a snippet to the tasks whose theorems it declares."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from proofgauge.core import Task, Verdict
from proofgauge.core.counting import counted
from proofgauge.lean.snippets.types import SnippetOutcome
from proofgauge.lean.syntax.text import commands, declarations, last_part

log = logging.getLogger("proofgauge")


def _names_in(text: str) -> list[str]:
    return [re.sub("[«»]", "", found.full_name) for found in declarations(text)] or [""]


class NamedTasks:
    def __init__(self, tasks: Sequence[Task], header_of: Callable[[Task], str]) -> None:
        by_id = {task.id: task for task in tasks}
        # Those of a task's context, and last its own. Read when first needed: a header may be long.
        self._names = lru_cache(1024)(
            lambda name: _names_in(header_of(by_id[name]) + by_id[name].statement)
        )
        self.has_own_axioms = lru_cache(1024)(
            lambda name: any(
                command.keyword == "axiom"
                for command in commands(header_of(by_id[name]) + by_id[name].statement)
            )
        )
        self._by_last_part: defaultdict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            header_of(task)
            self._by_last_part[last_part(_names_in(task.statement)[-1])].append(task)
        if nameless := self._by_last_part.pop("", None):
            log.warning(
                "No snippet can answer %s with no theorem name.", counted(len(nameless), "task")
            )

    def required_tasks(self, declared: Sequence[str]) -> list[list[Task]]:
        """For each name of a task's theorem, the tasks of that name. The snippet must meet one.

        Only if it names no task in full is it taken to have left out the namespace.
        """
        alike = {name: self._by_last_part.get(last_part(name), []) for name in reversed(declared)}
        exact = {
            name: [task for task in tasks if self._names(task.id)[-1] == name]
            for name, tasks in alike.items()
        }
        chosen = exact if any(exact.values()) else alike
        named = [(name, tasks) for name, tasks in chosen.items() if tasks]
        if not named:
            return []
        # Theorems that the last one's context has too are that context, repeated.
        context = set.intersection(*(set(self._names(task.id)[:-1]) for task in named[0][1]))
        return [named[0][1], *(tasks for name, tasks in named[1:] if name not in context)]


def as_answer(snippet: str) -> str:
    """So that no comment in it is taken for the markup of a model's reply."""
    return re.sub(r"(?<=<)(?=/?(?:think|answer))|(?<=`)(?=``)", " ", snippet)


def held(outcome: SnippetOutcome, rulings: list[list[tuple[Task, Verdict]]]) -> SnippetOutcome:
    if not rulings:
        outcome.reject("it declares the theorem of none of the tasks")
    for choices in rulings:
        if any(verdict.accepted for _, verdict in choices):
            continue
        task, verdict = min(choices, key=lambda pair: pair[1].accepted is not None)
        words = verdict.messages[0].text if verdict.messages else ""
        cause = f"task {task.id}: {verdict.reason}: {words}"
        if verdict.accepted is None:
            return SnippetOutcome(failure="checker_fault", cause=cause)
        if verdict.reason == "timeout":
            return SnippetOutcome(failure="timeout", cause=cause, seconds=verdict.seconds)
        outcome.reject(cause)
    return outcome
