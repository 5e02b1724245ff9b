"""Compiles an answer to a module, for the verifier to replay. See `worker/src/Portable.lean`."""

import dataclasses
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from proofgauge.core import Verdict
from proofgauge.lean.checking.retrying import error
from proofgauge.lean.portable.compiler import Compiled, LocalCompiler, require_room
from proofgauge.lean.portable.drafts import Draft
from proofgauge.lean.portable.session import FileSession, Setting
from proofgauge.lean.portable.statements import MARKER, ParsedTask
from proofgauge.lean.sandbox.limits import Limits, WorkerError
from proofgauge.lean.sandbox.program import Finished, ended
from proofgauge.lean.snippets.types import ABOUT_SORRY
from proofgauge.lean.syntax.text import last_part
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.lean.worker.build import SOURCES, built_once, imports_of
from proofgauge.lean.worker.process import BrokenTaskError
from proofgauge.lean.worker.replies import Ruling

log = logging.getLogger("proofgauge")
R = TypeVar("R")
SCRIPTS = ("Portable", "PortableEdits")


class _Examined(msgspec.Struct, rename="camel"):
    modules: list[str]
    forbidden: list[str]
    is_proof: bool


def replay_for(toolchain: Toolchain, retry: bool) -> Path:
    """The folder of its compiled modules."""

    def build(folder: Path) -> None:
        log.info("Building the portable replay for Lean %s (once)", toolchain.version)
        (folder / "Worker").mkdir()
        for module in dict.fromkeys(module for main in SCRIPTS for module in imports_of(main)):
            path = module.replace(".", "/")
            outputs = ("-o", folder / f"{path}.olean", "-i", folder / f"{path}.ilean")
            toolchain.run("lean", f"{path}.lean", *outputs, cwd=SOURCES, LEAN_PATH=str(folder))
        for main in SCRIPTS:
            (folder / f"Run{main}.lean").write_text(f"import {main}\n")

    return built_once("portable", "The portable replay", toolchain, build, retry)


class ReplayedSession(FileSession):
    reads_whole_files = True

    def __init__(self, setting: Setting, compiler: LocalCompiler, scripts: Path) -> None:
        super().__init__(setting, setting.config.replay_guarantee)
        self._compiler = compiler
        self._scripts = scripts
        self._task = self._answer = self._proofs = Path(os.devnull)
        self._start_up = Compiled([], 0.0)
        self._is_proof = True

    def _compile_task(self, text: str) -> Compiled:
        self._compiler.modules = self._compiler.command.workspace.search_path
        self._task = self._compiler.empty_folder("task") / "ProofgaugeTask.olean"
        return self._compiler.compile(text, self._for_task, self._task)

    def _examine_task(self, parsed: ParsedTask) -> None:
        facts, self._start_up = self._step("examine", _Examined, parsed, self._for_task)
        if forbidden := facts.forbidden:
            what = "`sorry`" if "sorryAx" in forbidden else f"the axiom `{forbidden[0]}`"
            raise BrokenTaskError(error(f"the statement rests on {what}"))
        self._is_proof = facts.is_proof
        # Any other module may hold the theorem's own proof.
        self._compiler.modules = list(_with_other_parts(facts.modules))

    def _try(self, parsed: ParsedTask, draft: Draft, limits: Limits) -> Verdict:
        self._answer = self._compiler.empty_folder("answer") / "Answer.olean"
        before = parsed.context if draft.opening is None else draft.opening
        compiled = self._compiler.compile(before + draft.text, limits, self._answer)
        messages, seconds = draft.messages(compiled.messages, before), self._own_seconds(compiled)
        if compiled.errors:
            return self._verdict(False, "error", *messages, seconds=seconds)
        limits = dataclasses.replace(
            limits,
            seconds=limits.seconds + 1.5 * self._start_up.seconds,
            memory=limits.memory + self._start_up.memory,
        )
        self._proofs = self._compiler.empty_folder("proofs")
        self._run("translate", parsed, dataclasses.replace(limits, untrusted=True), draft)
        ruling, cost = self._step("verify", Ruling, parsed, limits)
        seconds += max(0.0, cost.seconds - self._start_up.seconds)
        if ruling.accepted:
            verdict = self._confirmed(
                self._acceptance(messages, ruling.axioms, seconds),
                draft,
                ruling.doubt,
                lambda limits: self._run("export", parsed, limits).output,
            )
        else:
            cause = error(ruling.detail.partition("; --allow-native")[0])
            verdict = self._verdict(False, ruling.reason, cause, *messages, seconds=seconds)
        has_holes = any(ABOUT_SORRY.match(message.text) for message in messages)
        return msgspec.structs.replace(verdict, compiles=not has_holes)

    def _run(
        self, step: str, parsed: ParsedTask, limits: Limits, draft: Draft | None = None
    ) -> Finished:
        request = {
            "step": step,
            "task": str(self._task),
            "marker": MARKER,
            "ownAxioms": [last_part(name) for name in parsed.own_axioms],
            "axioms": self._config.axioms,
            "expected": last_part(draft.names[-1])[:1000] if draft else "",
            "earlier": parsed.left_open,
            "required": None if self._is_proof else parsed.name,
            "isWhole": draft is not None and draft.opening is not None,
            "answer": str(self._answer),
            "proofs": str(self._proofs),
        }
        command = self._compiler.command
        folders = (self._scripts, self._task.parent)
        # The verifier cannot open the answer's module, and what can open it cannot reach it.
        given = {"translate": [self._answer.parent], "examine": []}.get(step, [self._proofs])
        finished = command.run(
            ["--run", self._scripts / "RunPortable.lean", json.dumps(request)],
            limits,
            readable=[*folders, *given, *command.workspace.search_path],
            writable=self._proofs if step == "translate" else None,
            more_path=folders,
        )
        if finished.status:
            require_room(self._task.parent)
            raise ended(finished)
        return finished

    def _step(
        self, step: str, reply: type[R], parsed: ParsedTask, limits: Limits
    ) -> tuple[R, Compiled]:
        finished = self._run(step, parsed, limits)
        cost = Compiled([], finished.seconds, finished.memory)
        try:
            last_line = finished.output.strip().rpartition(b"\n")[2]
            return msgspec.json.decode(last_line, type=reply), cost
        except msgspec.DecodeError:
            raise WorkerError(f"the replay gave no ruling: {ended(finished)}") from None

    def close(self) -> None:
        self._compiler.close()


def _with_other_parts(oleans: Sequence[str]) -> Iterator[str]:
    """A module has several files, such as `.olean.private` and `.ir`."""
    stems: defaultdict[Path, set[str]] = defaultdict(set)
    for olean in map(Path, oleans):
        stems[olean.parent].add(olean.name.partition(".")[0])
    for folder, wanted in stems.items():
        for entry in os.scandir(folder):
            if entry.name.partition(".")[0] in wanted and entry.is_file():
                yield entry.path
