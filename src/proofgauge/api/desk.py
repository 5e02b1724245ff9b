"""What `mcp` does, apart from its protocol: many agents, each with a toolbox of its own."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from proofgauge.api.checker import Checker
from proofgauge.api.prompts import Prompter
from proofgauge.core import InputError, Task
from proofgauge.core.model import ToolSpec
from proofgauge.core.options.search import SearchOptions
from proofgauge.domains import domain_of_all
from proofgauge.provers.agent.theorem_tools import settled
from proofgauge.provers.agent.toolbox import Misuse, Toolbox, shortened, tool

MOST_OPEN = 1024
TASKS_LISTED = 50
HANDLE = {"type": "string", "description": "What opening the task gave."}


@dataclass
class _Opened:
    toolbox: Toolbox
    lock: threading.Lock = field(default_factory=threading.Lock)


class Desk(Toolbox):
    """Its own tools open tasks. Every other call names an open one by a handle, which nobody else
    can guess. It serves any number of calls at once."""

    def __init__(
        self, checker: Checker, tasks: Sequence[Task], project: Path | None, limits: SearchOptions
    ) -> None:
        self._checker, self._limits = checker, limits
        self._tasks = {task.id: task for task in tasks}
        domain = domain_of_all(tasks)
        if domain.is_judged:
            raise InputError(f"`mcp` serves theorems, and no {domain.name} tasks")
        self._of_a_task = domain.toolbox_type.tools
        self._prompter = Prompter(tasks, project)
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._lock = threading.Lock()
        # A header may read the project's files, and so the proofs of a benchmark's tasks.
        hidden = {"open_theorem"} if tasks else {"list_tasks", "open_task"}
        self._own = {name: one for name, one in self.tools.items() if name not in hidden}

    @property
    def specs(self) -> list[ToolSpec]:
        def with_handle(spec: ToolSpec) -> ToolSpec:
            properties = {"handle": HANDLE, **spec.parameters["properties"]}
            required = ["handle", *spec.parameters["required"]]
            parameters = spec.parameters | {"properties": properties, "required": required}
            return ToolSpec(spec.name, spec.description, parameters)

        own = [one.spec for one in self._own.values()]
        return [*own, *(with_handle(one.spec) for one in self._of_a_task.values())]

    def use(self, name: str, arguments: object) -> str:
        if name in self._own:
            return super().use(name, arguments)
        if name not in self._of_a_task:
            raise Misuse(f"there is no tool {name[:100]!r}")
        rest = dict(arguments) if isinstance(arguments, dict) else {}
        opened = self._find(str(rest.pop("handle", "")))
        with opened.lock:
            return opened.toolbox.use(name, rest)

    def _find(self, handle: str) -> _Opened:
        with self._lock:
            if handle not in self._opened:
                raise Misuse(
                    "no open task has that `handle`: open the task, and use what that gives"
                )
            self._opened.move_to_end(handle)
            return self._opened[handle]

    def _open(self, task: Task, shown: str) -> str:
        # A broken task is told at once.
        settled(self._checker.session(task), "")
        handle, opened = secrets.token_hex(6), _Opened(self._checker.tools(task, self._limits))
        with self._lock:
            self._opened[handle] = opened
            surplus = self._opened.popitem(last=False)[1] if len(self._opened) > MOST_OPEN else None
        if surplus:
            with surplus.lock:
                surplus.toolbox.close()
        return f"handle: {handle}\nState 0 is the goal of {shown}"

    @tool
    def list_tasks(self, containing: str = "", skip: Annotated[int, Meta(ge=0)] = 0) -> str:
        """List the ids of the tasks whose id or statement holds a text."""
        found = [t.id for t in self._tasks.values() if containing in f"{t.id} {t.statement}"]
        return "\n".join([f"{len(found)} tasks.", *found[skip : skip + TASKS_LISTED]])

    @tool
    def open_task(self, id: str) -> str:
        """Start on a task. Gives its text, and the handle that the other tools take."""
        if (task := self._tasks.get(id)) is None:
            raise Misuse(f"there is no task {id[:200]!r}")
        values = self._prompter.values(task)
        # The statement comes last, and must not be what is cut.
        informal = shortened(values["informal_statement"], 3000)
        text = f"{informal}\n\n{values['formal_statement'][-12_000:]}"
        text += f"\n\n{values.get('demands', '')}"
        return self._open(task, f"the last theorem here:\n\n{text.strip()}")

    @tool
    def open_theorem(
        self,
        statement: Annotated[str, Meta(min_length=1, description="A theorem, up to its `:=`.")],
        header: Annotated[str, Meta(description="The source before it, with its imports.")] = "",
    ) -> str:
        """Start on a Lean theorem of your own. Gives the handle that the other tools take."""
        task = Task(id="theorem", statement=statement, header=f"{header}\n" if header else "")
        return self._open(task, "that theorem.")

    @tool
    def close_task(self, handle: str) -> str:
        """Free a task's proof states, once you are done with it."""
        opened = self._find(handle)
        with self._lock:
            self._opened.pop(handle, None)
        with opened.lock:
            opened.toolbox.close()
        return "Closed."
