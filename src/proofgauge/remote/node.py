"""What runs on each node of a cluster: one back end, whose slots the driver drives."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from proofgauge.core import ProofgaugeError, Settings, Task
from proofgauge.core.options.checking import BackendOptions
from proofgauge.core.search import EnvFault
from proofgauge.runs.domain import Domain


@dataclass(frozen=True)
class Refusal:
    """An error of ours, which Ray would wrap in a traceback."""

    text: str
    is_fatal: bool = True


class Node:
    def start(
        self, domain: Domain, options: BackendOptions, tasks: Sequence[Task]
    ) -> tuple[Settings, int, bool] | Refusal:
        try:
            backend = self._backend = domain.open_backend(options, tasks)
        except ProofgaugeError as error:
            return Refusal(str(error))
        # Each slot keeps its thread, and so its verifier, which follows it down a file.
        self._threads = [ThreadPoolExecutor(1) for _ in range(backend.jobs)]
        self._last_checked: dict[int, str] = {}
        return backend.settings, backend.jobs, backend.answers_queries

    def call(
        self, slot: int, task: Task, key: str, shared: bool, method: str, *arguments: object
    ) -> object:
        """A method of the session that has this key."""

        def serve() -> object:
            if method != "ask":
                # A session that stays open would make the walk down its file fork.
                if (last := self._last_checked.get(slot, key)) != key:
                    self._backend.close_idle(0, last)
                self._last_checked[slot] = key
            with self._backend.lease(task, key, shared) as session:
                reply = getattr(session, method)(*arguments)
                return list(reply) if method == "check_all" else reply

        try:
            return self._threads[slot].submit(serve).result()
        except ProofgaugeError as error:
            return Refusal(str(error))
        except EnvFault as fault:
            return Refusal(str(fault), is_fatal=False)
