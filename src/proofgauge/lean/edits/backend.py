"""The checker of edits: worker slots over a few snapshots at a time."""

import dataclasses
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import cast

from proofgauge.core import Backend, InputError, Settings, Task
from proofgauge.core.options.checking import BackendOptions
from proofgauge.lean.checking.choosing import Local, open_local
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.retrying import error
from proofgauge.lean.edits.building.base import Base, files_of
from proofgauge.lean.edits.building.builds import BuildEnvironment
from proofgauge.lean.edits.building.overlay import Overlay
from proofgauge.lean.edits.building.repository import Repository
from proofgauge.lean.edits.building.snapshots import DoesNotBuild, Snapshots
from proofgauge.lean.edits.building.store import Library, Store
from proofgauge.lean.edits.declarations import Difference
from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.session import EditConfig, EditResources, EditSession
from proofgauge.lean.portable.backend import PortableBackend
from proofgauge.lean.sandbox.limits import WorkerTerminated
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.toolchain.install import Toolchain, default_toolchain
from proofgauge.lean.toolchain.staleness import BuildWatch
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace, project_of
from proofgauge.lean.worker.process import BrokenTaskError


class EditBackend(Backend[EditSession]):
    """A task with a commit is checked at that commit of `project`, and any other by its files."""

    answers_queries = True

    def __init__(
        self, options: BackendOptions, tasks: Sequence[Task] = (), is_public: bool = False
    ) -> None:
        """A public one builds only the commits of `tasks` and of the checked-out history, since
        a commit's build is not sandboxed."""
        if options.backend not in ("auto", "worker", "portable") or options.allow_native:
            raise InputError(
                "edits are checked by the worker or the portable back end, with no --allow-native"
            )
        self._backend = cast(Local, options.backend)
        self._project, self._config = options.project or project_of(tasks), CheckConfig.of(options)
        self._edit_config = EditConfig(options.edit_rule, options.dependents)
        self._trusted = {task.commit for task in tasks} if is_public else None
        self._budget = self._config.budget()
        self._lock = threading.Lock()
        self._making = threading.Lock()
        self._envs: dict[str, BuildEnvironment] = {}
        self._users: Counter[str] = Counter()
        self._references: dict[str, Difference] = {}
        self._scripts: dict[Toolchain, Path | None] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="proofgauge-")
        self._store: Store | None = None
        self._follows_rebuilds, self._build_number = False, 0
        super().__init__(self._budget.slots)

    @cached_property
    def settings(self) -> Settings:
        """With no version of Lean, since each commit names its own."""
        settings = self._config.settings("", None, self._edit_config.guarantee(self._config))
        del settings["lean"], settings["project_build"], settings["allow_native"]
        return settings | {
            "edit_rule": self._edit_config.rule,
            "dependents": self._edit_config.dependents,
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
    def _workspace(self) -> Workspace:
        return open_workspace(self._project) if self._project else Workspace(default_toolchain())

    @cached_property
    def _builds(self) -> BuildWatch:
        watch = BuildWatch(self._workspace)
        watch.on_rebuild = self._load_new_build if self._follows_rebuilds else None
        return watch

    def follow_rebuilds(self) -> None:
        self._follows_rebuilds = True

    def _load_new_build(self) -> None:
        """Environments of the old build are no longer found, and close as they fall idle."""
        self._build_number += 1
        self._references = {}

    def _require_builds(self, tasks: Sequence[Task]) -> None:
        for files in (task.files or {} for task in tasks if self._project and not task.commit):
            own = {path.removesuffix(".lean").replace("/", ".") for path in files}
            self._builds.require(
                {name for t in files.values() for name in imports_in(t or "")} - own
            )

    def admit(self, tasks: Sequence[Task]) -> None:
        self._require_builds(tasks)
        for commit in {task.commit for task in tasks if task.commit}:
            repository = self.snapshots.repository
            if self._trusted is not None and commit not in self._trusted:
                if not repository.is_in_history(commit):
                    raise InputError(
                        f"commit {commit[:64]!r} is not in the served project's history"
                    )
                self._trusted.add(commit)

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> EditSession:
        self._require_builds([task])
        key = repr(
            (
                task.commit or self._build_number,
                hash(tuple(sorted((task.files or {}).items()))),
                task.options,
            )
        )
        with self._lock:
            self._users[key] += 1
        resources = EditResources(
            self._config,
            self._edit_config,
            lambda: self._environment(key, task),
            lambda: self._release(key),
            self._references,
            self.closed,
        )
        return EditSession(task, resources, abandoned)

    def _environment(self, key: str, task: Task) -> BuildEnvironment:
        if env := self._envs.get(key):
            return env
        with self._making:
            if key not in self._envs:
                try:
                    base = self._at_its_commit(task) if task.commit else self._from_its_files(task)
                except (DoesNotBuild, WorkerTerminated, InputError, Unplaced) as cause:
                    raise BrokenTaskError(error(cause)) from None
                scripts = self._scripts_for(base.workspace.toolchain)
                env = BuildEnvironment(base, self._config, self._budget, self.closed, scripts)
                with self._lock:
                    self._envs[key] = env
            return self._envs[key]

    def _scripts_for(self, toolchain: Toolchain) -> Path | None:
        """Those of the portable back end, unless the worker gets the known cases right."""
        if toolchain not in self._scripts:
            with closing(open_local(Workspace(toolchain), self._config, self._backend)) as best:
                scripts = best.scripts if isinstance(best, PortableBackend) else None
            self._scripts[toolchain] = scripts
        return self._scripts[toolchain]

    def _at_its_commit(self, task: Task) -> Base:
        """One file may differ from the commit's, as APE-Bench's do."""
        base = self.snapshots.at(task.commit or "")
        files = files_of(task)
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
        workspace = self._workspace
        files = {path: text for path, text in files_of(task).items() if text}
        root = Path(tempfile.mkdtemp(dir=self._scratch.name)).resolve()
        empty = Base(workspace, root, [Library("", task.options or {}, [])])
        units = empty.plan(files, with_dependents=True)
        for unit in units:
            (root / unit.path).parent.mkdir(parents=True, exist_ok=True)
            (root / unit.path).write_text(unit.text, "utf-8")
        libraries = [
            Library("", task.options or {}, [unit.name for unit in units]),
            *empty.libraries,
        ]
        if len(task.files or ()) == 1:
            return Base(workspace, root, libraries, is_built=False)
        overlay = Overlay(
            workspace, root, [unit.name for unit in units], self._config.sandbox, self.closed
        )
        for unit in units:
            if errors := overlay.compile(unit, self._config.for_contexts).errors:
                raise DoesNotBuild(f"{unit.path}:{errors[0].pos.line}: {errors[0].data}")
        return Base(overlay.workspace, root, libraries)

    def _release(self, key: str) -> None:
        with self._lock:
            self._users[key] -= 1
            idle = [other for other in self._envs if not self._users[other] and other != key]
            surplus = [
                self._envs.pop(other)
                for other in idle[: max(0, len(self._envs) - self._budget.slots)]
            ]
        for env in surplus:
            env.close()
            if env.base.root.is_relative_to(Path(self._scratch.name).resolve()):
                shutil.rmtree(env.base.root, ignore_errors=True)

    def _interrupt(self) -> None:
        with self._lock:
            envs: Sequence[BuildEnvironment] = list(self._envs.values())
        for env in envs:
            env.tree.stop()

    def close(self) -> None:
        super().close()
        while self._envs:
            self._envs.popitem()[1].close()
        self._scratch.cleanup()
        if self._store:
            with closing(self._store):
                self._store = None
