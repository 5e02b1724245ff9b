"""The portable back end's pool, for answers and for snippets."""

import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import cached_property
from pathlib import Path

from proofgauge.core import InputError, Session, Settings, Task
from proofgauge.core.text import normalised
from proofgauge.lean.checking.backend import LocalBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.portable.command import LeanCommand
from proofgauge.lean.portable.compiler import LocalCompiler
from proofgauge.lean.portable.replayed import ReplayedSession
from proofgauge.lean.portable.session import Setting
from proofgauge.lean.portable.weak import WEAK, WeakSession
from proofgauge.lean.sandbox.limits import Limits
from proofgauge.lean.sandbox.program import missing_sandbox
from proofgauge.lean.snippets.runner import outcome_of, submit_snippets
from proofgauge.lean.snippets.types import (
    ABOUT_SORRY,
    Elaboration,
    SnippetOptions,
    SnippetOutcome,
    Sorry,
)
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.syntax.text import declarations
from proofgauge.lean.toolchain.workspace import Workspace
from proofgauge.lean.worker.nodes import Context


class PortableBackend(LocalBackend):
    """With no `scripts` there is no replay."""

    def __init__(self, workspace: Workspace, config: CheckConfig, scripts: Path | None) -> None:
        if config.native:
            raise InputError("--allow-native needs the worker: this is the portable back end")
        if not scripts and (config.confirm_with or config.export_proofs):
            raise InputError("`lean` alone cannot export a proof, for a second kernel or to a file")
        config.require_sandbox(missing_sandbox)
        super().__init__(workspace, config)
        self.description = "portable" if scripts else "portable, with no replay"
        self.scripts = scripts
        self.command = LeanCommand(workspace, config.sandbox, self.closed)

    @cached_property
    def settings(self) -> Settings:
        guarantee = self.config.replay_guarantee if self.scripts else WEAK
        return self._settings(guarantee) | {"backend": "portable"}

    def open_session(self, task: Task, shared: bool, abandoned: threading.Event) -> Session:
        self.builds.require_for([task])
        header = self.workspace.header_of(task)
        setting = Setting(
            task, header, self.config, self.budget, abandoned, self.closed.is_set, self.confirmer
        )
        compiler = LocalCompiler(self.command, Context.of(header, task.module, task.options))
        if self.scripts:
            return ReplayedSession(setting, compiler, self.scripts)
        return WeakSession(setting, compiler)


class PortableSnippets:
    """`lean` prints no info trees and no goals, so a `sorry` is placed at its declaration."""

    def __init__(self, checker: PortableBackend) -> None:
        self._checker = checker

    def admit(self, texts: Sequence[str]) -> None:
        self._checker.builds.require(name for text in texts for name in imports_in(text))

    def submit(self, texts: Sequence[str], options: SnippetOptions) -> list[Future[SnippetOutcome]]:
        if options.infotree:
            raise InputError("info trees need the worker: this server has the portable back end")
        checker = self._checker

        def attempt(text: str, abandoned: threading.Event) -> SnippetOutcome:
            limits = Limits(options.timeout, checker.config.memory, checker.budget, True, abandoned)
            with closing(LocalCompiler(checker.command, Context.of("", None, None))) as compiler:
                compiled = compiler.compile(normalised(text), limits)
            holes = [m for m in compiled.messages if ABOUT_SORRY.match(m.data)]
            sorries = [Sorry(m.pos, m.end_pos or m.pos, "") for m in holes]
            return SnippetOutcome(
                seconds=compiled.seconds,
                elaboration=Elaboration(compiled.messages, sorries),
                names=[re.sub("[«»]", "", found.full_name) for found in declarations(text)]
                if options.names
                else [],
            )

        def run(index: int, abandoned: threading.Event) -> SnippetOutcome:
            return outcome_of(
                lambda: attempt(texts[index], abandoned), options, lambda: True, lambda _: None
            )

        return submit_snippets(checker.slots, texts, run)
