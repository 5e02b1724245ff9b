"""Builds an edit over its base, and has the verifier replay and summarise what came of it."""

import dataclasses
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from proofgauge.core import Message
from proofgauge.lean.checking.backend import start_process_group
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.confirming import Confirmer
from proofgauge.lean.checking.retrying import error
from proofgauge.lean.edits.building.base import Base, Unit, plain_imports
from proofgauge.lean.edits.building.incremental import IncrementalElaborator
from proofgauge.lean.edits.building.overlay import Overlay
from proofgauge.lean.edits.building.verifiers import (
    ModuleVerifier,
    PortableVerifier,
    Refused,
    SentModule,
    WorkerVerifier,
)
from proofgauge.lean.edits.declarations import Declared, Difference, declared_in, written_in
from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import Files
from proofgauge.lean.portable.command import LeanCommand
from proofgauge.lean.sandbox.limits import Budget, Limits, WorkerError, WorkerTerminated
from proofgauge.lean.snippets.types import SnippetMessage
from proofgauge.lean.worker.process import BrokenTaskError
from proofgauge.lean.worker.tree import Tree
from proofgauge.lean.worker.verifier import Layer

MESSAGES_KEPT = 32


@dataclass
class Built:
    """`difference` is there once all has compiled and been replayed."""

    messages: list[Message] = field(default_factory=list)
    new_warnings: list[Message] = field(default_factory=list)
    difference: Difference | None = None
    refusal: Refused | None = None
    seconds: float = 0.0
    # For each module that was replayed: what the verifier could not settle, and how to export it.
    replays: list[tuple[str | None, Callable[[Limits], bytes]]] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return any(message.severity == "error" for message in self.messages)


class BuildEnvironment:
    """A base with the processes that work on it, which all of its tasks share."""

    def __init__(
        self,
        base: Base,
        config: CheckConfig,
        budget: Budget,
        closed: threading.Event,
        scripts: Path | None,
    ) -> None:
        """With the portable back end's `scripts`, no worker is started."""
        self.base, self.config, self.budget, self.closed = base, config, budget, closed
        self.scratch = Path(tempfile.mkdtemp(prefix="proofgauge-")).resolve()
        self.confirmer = Confirmer(base.workspace.toolchain, config, closed)
        start = partial(start_process_group, base.workspace, config, closed, self.scratch)
        self.tree = Tree(start, budget.for_snapshots // budget.slots, size=24)
        self.forks = scripts is None
        self.verifier: ModuleVerifier = (
            PortableVerifier(LeanCommand(base.workspace, config.sandbox, closed), scripts, config)
            if scripts
            else WorkerVerifier(self.tree, config)
        )
        # What is known of the modules as they were.
        self.declarations: dict[tuple[str, int | None], list[Declared]] = {}
        self.warnings: dict[str, Counter[str]] = {}

    def close(self) -> None:
        self.tree.stop()
        self.tree.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _messages(said: Sequence[SnippetMessage], path: str) -> list[Message]:
    return [
        Message(
            severity=m.severity, text=m.data[:8000], file=path, line=m.pos.line, column=m.pos.column
        )
        for m in said
        if m.severity != "trace"
    ]


def _warnings(said: Sequence[SnippetMessage]) -> Counter[str]:
    return Counter(message.data[:8000] for message in said if message.severity == "warning")


class Builder:
    """It belongs to one thread."""

    def __init__(self, env: BuildEnvironment, abandoned: threading.Event) -> None:
        self._env, self._base = env, env.base
        self._abandoned = abandoned
        self._elaborators: dict[str, IncrementalElaborator] = {}

    def build(
        self,
        changed: Files,
        with_dependents: bool,
        seconds: float,
        depth: Literal["compile", "replay"],
    ) -> Built:
        """`seconds` is for each module. Raises `Unplaced`, and what a worker's request does."""
        env, built = self._env, Built()
        limits = Limits(
            seconds, env.config.memory, env.budget, untrusted=True, abandoned=self._abandoned
        )
        units = self._base.plan(changed, with_dependents)
        gone = [self._base.module_at(path)[0] for path, text in changed.items() if text is None]
        try:
            for unit in (unit for unit in units if unit.path in changed):
                self._require_plain_imports(unit)
            if len(units) == 1 and not gone and env.forks:
                self._in_the_worker(units[0], limits, built, depth == "replay")
            else:
                self._in_an_overlay(units, gone, limits, built, depth == "replay")
        except Refused as refusal:
            built.refusal = refusal
        return built

    def _require_plain_imports(self, unit: Unit) -> None:
        """The plan rests on our own reading of them."""
        if (modules := self._env.verifier.imports_in(unit.text)) is not None:
            theirs = {name.replace("«", "").replace("»", "") for name in modules}
            if theirs != set(plain_imports(unit.text)):
                raise Unplaced(f"{unit.path}: write each import as `import Module.Name`")

    def _in_the_worker(self, unit: Unit, limits: Limits, built: Built, replays: bool) -> None:
        """One module, which no other needs, is never compiled to a file."""
        env, original = self._env, self._base.read(unit.path)
        elaborator = self._elaborators.get(unit.path) or IncrementalElaborator(
            env.tree, env.config, original or ""
        )
        self._elaborators[unit.path] = elaborator
        try:
            suffix = elaborator.elaborate(unit, limits, elaborator.shared_with(unit.text))
        except BrokenTaskError as failure:
            built.messages = [error(f"{unit.path}: {failure}")]
            return
        built.seconds, built.messages = suffix.seconds, _messages(suffix.messages, unit.path)
        if built.has_errors or not replays:
            return
        start = suffix.start if suffix.below else 0
        if original is not None and (unit.name, start) not in env.declarations:
            (old,) = self._base.plan({unit.path: original}, with_dependents=False)
            was = elaborator.elaborate(old, env.config.for_contexts, start)
            env.warnings[unit.name] = _warnings(was.messages)
            env.declarations[unit.name, start] = self._replayed(
                old, was.below, was.declarations, None
            )
        self._note_warnings([unit.name], built)
        after = self._replayed(unit, suffix.below, suffix.declarations, limits, built)
        built.difference = Difference(env.declarations.get((unit.name, start), []), after)

    def _in_an_overlay(
        self,
        units: Sequence[Unit],
        gone: Sequence[str],
        limits: Limits,
        built: Built,
        replays: bool,
    ) -> None:
        names = [*(unit.name for unit in units), *gone]
        with closing(self._overlay(names)) as overlay:
            for unit in units:
                compiled = overlay.compile(unit, limits)
                built.seconds += compiled.seconds
                built.messages += _messages(compiled.messages, unit.path)
                if compiled.errors:
                    return
            if not replays:
                return
            bundles: dict[str, bytes] = {}
            after: list[Declared] = []
            for unit in units:
                below = None
                for name in unit.rebuilt_imports:
                    below = Layer(bundles[name], below, is_module=True)
                bundles[unit.name] = self._env.verifier.translate(
                    overlay.olean_of(unit.name), limits
                )
                after += self._replayed(unit, below, bundles[unit.name], limits, built)
        before = [one for name in names if name in self._base.paths for one in self._as_built(name)]
        self._note_warnings(names, built)
        built.difference = Difference(
            before, after, {unit.name: unit.rebuilt_imports for unit in units}
        )

    def _overlay(self, stale: Sequence[str]) -> Overlay:
        env = self._env
        return Overlay(self._base.workspace, env.scratch, stale, env.config.sandbox, env.closed)

    def _note_warnings(self, modules: Sequence[str], built: Built) -> None:
        """They are pooled, since a declaration takes its warning along when it moves."""
        warnings = [message for message in built.messages if message.severity == "warning"]
        new = Counter(message.text for message in warnings)
        warning_files = {message.file for message in warnings}
        paths = self._base.paths
        for name in sorted(
            paths.keys() & modules, key=lambda name: paths[name] not in warning_files
        ):
            if new and (text := self._base.read(paths[name])) is not None:
                new -= self._warnings_before(name, text)
        built.new_warnings = [message for message in warnings if message.text in new]

    def _warnings_before(self, module: str, text: str) -> Counter[str]:
        env = self._env
        if module not in env.warnings:
            (unit,) = self._base.plan({self._base.paths[module]: text}, with_dependents=False)
            with closing(self._overlay([module])) as overlay:
                env.warnings[module] = _warnings(
                    overlay.compile(unit, env.config.for_contexts).messages
                )
        return env.warnings[module]

    def _replayed(
        self,
        unit: Unit,
        below: Layer | None,
        declarations: bytes,
        limits: Limits | None,
        built: Built | None = None,
    ) -> list[Declared]:
        """With no limits, the declarations are the task's own, and are only summarised."""
        trusting = (
            dataclasses.replace(limits, untrusted=False)
            if limits
            else self._env.config.for_contexts
        )
        verifier, module = self._env.verifier, SentModule(unit.trusted_imports, below, declarations)
        reply = verifier.replay(module, limits is not None, written_in(unit.text), trusting)
        if (refusal := reply.value.refusal) is not None:
            if limits is None:
                raise WorkerError(f"{unit.path} as it was cannot be summarised: {refusal}")
            raise Refused("kernel", f"{unit.path}: {refusal[:8000]}")
        if built:
            built.replays.append((reply.value.doubt, partial(verifier.export, module)))
        return declared_in(reply, unit.name)

    def _as_built(self, module: str) -> list[Declared]:
        env = self._env
        if (module, None) not in env.declarations and not self._base.is_built:
            path = self._base.paths[module]
            (old,) = self._base.plan({path: self._base.read(path)}, with_dependents=False)
            with closing(self._overlay([module])) as overlay:
                if errors := overlay.compile(old, env.config.for_contexts).errors:
                    raise BrokenTaskError(*_messages(errors, path))
                was = env.verifier.translate(overlay.olean_of(module), env.config.for_contexts)
            env.declarations[module, None] = self._replayed(old, None, was, None)
        if (module, None) not in env.declarations:
            try:
                written = written_in(self._base.read(self._base.paths[module]) or "")
                reply = env.verifier.summarise(module, written)
            except WorkerTerminated as end:
                raise WorkerError(f"while reading {module}, {end}") from None
            if reply.value.refusal is not None:
                raise WorkerError(f"{module} cannot be summarised: {reply.value.refusal}")
            env.declarations[module, None] = declared_in(reply, module)
        return env.declarations[module, None]

    def close(self) -> None:
        for elaborator in self._elaborators.values():
            elaborator.close()
