"""The checker of edits: lanes over a few snapshots at a time."""

import dataclasses
import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

from proofgauge.core import Checker, InputError, Settings, Task
from proofgauge.core.source import normalised
from proofgauge.editing.base import Base
from proofgauge.editing.builds import Site
from proofgauge.editing.declarations import Difference
from proofgauge.editing.git import Repository
from proofgauge.editing.hunks import Unplaced
from proofgauge.editing.overlay import Overlay
from proofgauge.editing.patch import safe_path
from proofgauge.editing.session import Bench, EditRules, EditSession
from proofgauge.editing.snapshots import DoesNotBuild, Snapshots
from proofgauge.editing.store import Library, Store
from proofgauge.lean.backends import open_local
from proofgauge.lean.imports import imports_in
from proofgauge.lean.limits import Ended
from proofgauge.lean.process import Broken
from proofgauge.lean.retrying import error
from proofgauge.lean.rules import Rules
from proofgauge.lean.staleness import BuildWatch, StaleBuild
from proofgauge.lean.toolchain import Toolchain, default_toolchain
from proofgauge.lean.workspace import Workspace, open_workspace


class EditChecker(Checker):
    """A task with a commit is checked at that commit of `project`, and any other by its files."""

    def __init__(
        self, project: Path | None, rules: Rules, edit_rules: EditRules, lanes: int = 0
    ) -> None:
        self._project, self._rules, self._edit_rules = project, rules, edit_rules
        self._budget = rules.budget()
        self._turn = threading.Semaphore(self._budget.lanes)
        self._lock = threading.Lock()
        self._making = threading.Lock()
        self._sites: dict[str, Site] = {}
        self._users: Counter[str] = Counter()
        self._references: dict[str, Difference] = {}
        self._tried: set[Toolchain] = set()
        self._scratch = tempfile.TemporaryDirectory(prefix="proofgauge-")
        self._store: Store | None = None
        super().__init__(max(lanes, self._budget.lanes))

    @cached_property
    def settings(self) -> Settings:
        """With no version of Lean, since each commit names its own."""
        settings = self._rules.settings("", None, self._edit_rules.guarantee(self._rules))
        del settings["lean"], settings["project_build"], settings["allow_native"]
        return settings | {
            "edit_rule": self._edit_rules.rule,
            "dependents": self._edit_rules.dependents,
        }

    @cached_property
    def snapshots(self) -> Snapshots:
        if self._project is None:
            raise InputError(
                "these edits are made at commits: give --project, a clone of their repository"
            )
        self._store = Store()
        return Snapshots(Repository(self._project), self._store)

    @cached_property
    def _around(self) -> Workspace:
        return open_workspace(self._project) if self._project else Workspace(default_toolchain())

    @cached_property
    def _builds(self) -> BuildWatch:
        return BuildWatch(self._around)

    def admit(self, task: Task) -> None:
        if not task.is_edit:
            raise InputError(f"task {task.id!r} is no edit, and one run cannot have both kinds")
        if task.commit:
            _ = self.snapshots

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> EditSession:
        key = repr((task.commit, hash(tuple(sorted((task.files or {}).items()))), task.options))
        with self._lock:
            self._users[key] += 1
        bench = Bench(
            self._rules,
            self._edit_rules,
            lambda: self._site(key, task),
            lambda: self._release(key),
            self._turn,
            self._references,
            self.closed,
        )
        return EditSession(task, bench, abandoned)

    def _site(self, key: str, task: Task) -> Site:
        if site := self._sites.get(key):
            return site
        with self._making:
            if key not in self._sites:
                try:
                    base = self._at_its_commit(task) if task.commit else self._from_its_files(task)
                except StaleBuild:
                    raise
                except (DoesNotBuild, Ended, InputError, Unplaced) as cause:
                    raise Broken(error(cause)) from None
                self._try_toolchain(base.workspace.toolchain)
                site = Site(base, self._rules, self._budget, self.closed)
                with self._lock:
                    self._sites[key] = site
            return self._sites[key]

    def _try_toolchain(self, toolchain: Toolchain) -> None:
        if toolchain not in self._tried:
            open_local(Workspace(toolchain), self._rules, "worker").close()
            self._tried.add(toolchain)

    def _at_its_commit(self, task: Task) -> Base:
        """One file may differ from the commit's, as APE-Bench's do."""
        base = self.snapshots.at(task.commit or "")
        files = {
            safe_path(path): normalised(text) if text else None
            for path, text in (task.files or {}).items()
        }
        for path in files:
            base.module_at(path)
        differing = {
            path: text for path, text in files.items() if text != (base.read(path) or None)
        }
        if differing and len(files) > 1:
            raise DoesNotBuild(f"{min(differing)} is not as the task has it at the task's commit")
        return dataclasses.replace(base, instead=differing, is_built=False) if differing else base

    def _from_its_files(self, task: Task) -> Base:
        """They are compiled in the sandbox, and only if there are several."""
        around = self._around
        root = Path(tempfile.mkdtemp(dir=self._scratch.name)).resolve()
        files = {
            safe_path(path): normalised(text) for path, text in (task.files or {}).items() if text
        }
        empty = Base(around, root, [Library("", task.options or {}, [])])
        units = empty.plan(files, with_dependents=True)
        imported = {name for unit in units for name in imports_in(unit.text)}
        self._builds.require(imported - {unit.name for unit in units})
        for unit in units:
            (root / unit.path).parent.mkdir(parents=True, exist_ok=True)
            (root / unit.path).write_text(unit.text, "utf-8")
        libraries = [
            Library("", task.options or {}, [unit.name for unit in units]),
            *empty.libraries,
        ]
        if len(task.files or ()) == 1:
            return Base(around, root, libraries, is_built=False)
        overlay = Overlay(
            around, root, [unit.name for unit in units], self._rules.sandbox, self.closed
        )
        for unit in units:
            if errors := overlay.compile(unit, self._rules.for_contexts).errors:
                raise DoesNotBuild(f"{unit.path}:{errors[0].pos.line}: {errors[0].data}")
        return Base(overlay.workspace, root, libraries)

    def _release(self, key: str) -> None:
        with self._lock:
            self._users[key] -= 1
            idle = [other for other in self._sites if not self._users[other] and other != key]
            surplus = [
                self._sites.pop(other)
                for other in idle[: max(0, len(self._sites) - self._budget.lanes)]
            ]
        for site in surplus:
            site.close()

    def _interrupt(self) -> None:
        with self._lock:
            sites: Sequence[Site] = list(self._sites.values())
        for site in sites:
            site.tree.stop()

    def close(self) -> None:
        super().close()
        while self._sites:
            self._sites.popitem()[1].close()
        self._scratch.cleanup()
        if self._store:
            with closing(self._store):
                self._store = None
