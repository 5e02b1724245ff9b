"""`doctor` and `setup`."""

import dataclasses
import logging
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.text import Text

from proofgauge.core import InputError, SetupError
from proofgauge.core.counting import counted
from proofgauge.core.machine import usable_cores
from proofgauge.core.options import require_positive
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.progress import progress
from proofgauge.core.terminal import Terminal, plain, table
from proofgauge.lean.checking.backend import LocalBackend
from proofgauge.lean.checking.choosing import open_lean
from proofgauge.lean.checking.config import NoSandbox
from proofgauge.lean.checking.selftest import Outcomes
from proofgauge.lean.toolchain.install import Toolchain, default_toolchain, install_newest
from proofgauge.lean.toolchain.kernels import describe_kernel
from proofgauge.lean.toolchain.mathlib import install
from proofgauge.lean.toolchain.pins import MATHLIB, mathlib_at
from proofgauge.lean.toolchain.precompiling import Precompiled
from proofgauge.lean.toolchain.staleness import BuildWatch
from proofgauge.lean.toolchain.workspace import open_workspace
from proofgauge.lean.worker.build import BackendUnavailable, worker_for

log = logging.getLogger("proofgauge")


def _describe(toolchain: Toolchain) -> str:
    return f"Lean {toolchain.version} in {toolchain.prefix} (from {toolchain.origin})"


def setup_lean() -> str:
    toolchain = default_toolchain()
    if toolchain.origin == "conda-forge":
        try:
            install_newest()
        except SetupError as error:
            log.warning("No newer Lean could be looked for: %s", str(error).partition("\n")[0])
        toolchain = default_toolchain()
    try:
        worker_for(toolchain)
    except BackendUnavailable as unfit:
        log.warning("%s\nThe portable back end will be used.", unfit)
    return f"{_describe(toolchain)} is ready. Its kernel: {describe_kernel(toolchain.version)}."


def setup_mathlib(revision: str, repository: str | None) -> Path:
    return install(mathlib_at(revision, repository or MATHLIB))


def setup_tactics(project: Path, imports: Sequence[str], jobs: int | None) -> str:
    require_positive("--jobs", jobs := usable_cores() if jobs is None else jobs)
    workspace = open_workspace(project)
    builds, precompiled = BuildWatch(workspace), Precompiled(workspace)
    builds.require(imports)
    modules = builds.closure(imports)
    if unbuilt := [name for name in imports if name not in modules]:
        raise InputError(f"it has no built module {unbuilt[0]}: name those to import", project)
    stop = threading.Event()
    precompiled.compile(modules, imports, stop, jobs, progress)
    return f"The tactics of {counted(len(precompiled.libraries(modules)), 'module')} are compiled."


def doctor(options: LocalOptions) -> bool:
    """Prints each back end that it tries, and tells whether one gets all cases right."""
    trials: list[bool] = []

    def show(sandbox: str, checker: LocalBackend, outcomes: Outcomes) -> None:
        trials.append(_show_trial(sandbox, checker, outcomes))

    try:
        try:
            open_lean(options, witness=partial(show, "Landlock and seccomp")).close()
        except NoSandbox as absent:
            # The cases are our own, so they may run where there is no sandbox.
            witness = partial(show, f"none: {absent.missing}. Checking needs --no-sandbox.")
            open_lean(dataclasses.replace(options, no_sandbox=True), witness=witness).close()
    except BackendUnavailable as unfit:
        if not trials:
            raise
        log.error("%s", unfit)
    return trials[-1]


def _show_trial(sandbox: str, checker: LocalBackend, outcomes: Outcomes) -> bool:
    console = Terminal()
    guarantee = checker.settings["guarantee"]
    for label, fact in (
        ("toolchain", _describe(checker.workspace.toolchain)),
        ("kernel", describe_kernel(checker.workspace.toolchain.version)),
        ("2nd kernel", checker.confirmer.policy),
        ("project", str(checker.workspace.project or "none")),
        (
            "back end",
            f"{checker.description}, {counted(checker.jobs, 'job')}, guarantee {guarantee}",
        ),
        ("sandbox", sandbox),
    ):
        console.print(plain(f"{label:<10} {fact}"), soft_wrap=True)
    rows = table("case", "expected", "verdict", "")
    for case, verdict in outcomes:
        mark = Text("ok", "green") if case.is_met_by(verdict) else Text("WRONG", "bold red")
        rows.add_row(case.name, case.reason or "accepted", verdict.reason or "accepted", mark)
    console.print(rows)
    wrong = [(case, verdict) for case, verdict in outcomes if not case.is_met_by(verdict)]
    for case, verdict in wrong:
        for message in verdict.messages[:1]:
            console.print(plain(f"{case.name}: {message.text}"))
    console.print(f"{len(outcomes) - len(wrong)} of {len(outcomes)} verdicts are right.")
    return not wrong
