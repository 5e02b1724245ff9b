"""From flags to a back end: on this machine, at a server, or on a cluster."""

import math
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from proofgauge.core import Backend, CheckerClosed, InputError, Task
from proofgauge.core.machine import spare_files
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.domains import domain_of, domain_of_all
from proofgauge.lean.checking.choosing import warn_of_other_leans
from proofgauge.runs.domain import Domain


def open_backend(options: CheckerOptions, tasks: Sequence[Task]) -> Backend:
    """For a command, whose tasks are of one domain. The caller closes it."""
    domain = domain_of_all(tasks, options.backend)
    return _open(domain, domain.configure(options), tasks)


def _open(
    domain: Domain, options: CheckerOptions, tasks: Sequence[Task], is_public: bool = False
) -> Backend:
    if options.server is not None and options.ray is not None:
        raise InputError("choose one of --server and --ray")
    if options.server is not None:
        from proofgauge.remote.servers import open_server

        backend = open_server(options.server, domain, options, tasks)
    elif options.ray is not None:
        from proofgauge.remote.cluster import RayBackend

        backend = RayBackend(options.ray, domain, *domain.for_nodes(options, tasks))
    else:
        return domain.open_backend(options, tasks, is_public)
    if lean := backend.settings.get("lean"):
        warn_of_other_leans(tasks, lean)
    return backend


class Backends:
    """For a program that lives long: one for each domain, opened when its first task comes."""

    def __init__(
        self,
        options: CheckerOptions,
        tasks: Sequence[Task] = (),
        is_public: bool = False,
        is_shared: bool = False,
    ) -> None:
        """Shared ones are those of this machine's pool."""
        self._is_shared = is_shared
        self._holdings = ExitStack()
        self._options, self._tasks, self._is_public = options, tasks, is_public
        self._opened: dict[Domain, Backend] = {}
        self._lock = threading.Lock()
        self._closed = False

    def of_task(self, task: Task) -> Backend:
        return self.of(domain_of(task))

    def of(self, domain: Domain) -> Backend:
        with self._lock:
            if domain not in self._opened:
                if self._closed:
                    raise CheckerClosed
                if self._is_shared and not self._options.server:
                    self._join_pool()
                tasks = [task for task in self._tasks if domain_of(task) is domain]
                backend = _open(domain, self._options, tasks, self._is_public)
                backend.follow_rebuilds()
                if backend.idle_memory < math.inf:
                    # Each agent keeps a session for its states. Their memory is the real limit.
                    backend.idle_limit = max(backend.idle_limit, min(256, spare_files() // 12))
                self._opened[domain] = backend
            return self._opened[domain]

    def _join_pool(self) -> None:
        from proofgauge.remote.pool import Pool

        pool = Pool(self._options)
        self._holdings.callback(pool.leave)
        # The pool has the settings that only the machine with the workers may have.
        self._options = replace(
            self._options, server=pool.url, backend="auto", confirm_with=None, export_proofs=None
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for backend in self._opened.values():
            backend.close()
        self._holdings.close()
