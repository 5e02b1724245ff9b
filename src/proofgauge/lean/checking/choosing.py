"""Chooses the best back end that gets the known cases right on this toolchain."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal, cast

from proofgauge.core import InputError, Task
from proofgauge.core.options.checking import LocalOptions
from proofgauge.lean.checking.backend import LocalBackend, WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.checking.selftest import Outcomes, cases_for, try_cases
from proofgauge.lean.portable.backend import PortableBackend
from proofgauge.lean.portable.replayed import replay_for
from proofgauge.lean.syntax.text import release_of
from proofgauge.lean.toolchain.mathlib import mathlib_for
from proofgauge.lean.toolchain.workspace import Workspace, open_workspace, project_of
from proofgauge.lean.worker.build import BackendUnavailable, folder_for, worker_for

log = logging.getLogger("proofgauge")
Local = Literal["auto", "worker", "portable", "weak"]
Witness = Callable[[LocalBackend, Outcomes], None]
ORDER: dict[Local, tuple[Local, ...]] = {
    "auto": ("worker", "portable", "weak"),
    "worker": ("worker",),
    "portable": ("portable", "weak"),
    "weak": ("weak",),
}
NEEDS_CONSENT = (
    "cannot replay proofs, so a forged one may be accepted. To use it all the same, pass "
    "--allow-weak (allow_weak=True in Python)."
)


def project_for(options: LocalOptions, tasks: Sequence[Task]) -> Path | None:
    return options.project or project_of(tasks) or mathlib_for(tasks)


def warn_of_other_leans(tasks: Sequence[Task], ours: str) -> None:
    for theirs in sorted({task.toolchain for task in tasks if task.toolchain}):
        if release_of(theirs) != release_of(ours):
            log.warning("Some tasks were made for Lean %s, and are checked on %s.", theirs, ours)


def open_lean(
    options: LocalOptions, tasks: Sequence[Task] = (), witness: Witness | None = None
) -> LocalBackend:
    """The caller closes it."""
    if options.backend == "kimina":
        raise InputError("--backend kimina needs --server")
    if options.backend == "metamath":
        raise InputError("the back end metamath checks no Lean")
    workspace = open_workspace(project_for(options, tasks))
    warn_of_other_leans(tasks, workspace.toolchain.version)
    config = CheckConfig.of(options)
    return open_local(workspace, config, options.backend, options.allow_weak, witness, tasks)


def open_worker(options: LocalOptions, purpose: str, tasks: Sequence[Task] = ()) -> WorkerBackend:
    """For what only the forking worker can do. The caller closes it."""
    if options.backend not in ("auto", "worker"):
        raise InputError(f"{purpose} needs the worker, and not the back end {options.backend}")
    return cast(WorkerBackend, open_lean(dataclasses.replace(options, backend="worker"), tasks))


def open_local(
    workspace: Workspace,
    config: CheckConfig,
    backend: Local = "auto",
    allow_weak: bool = False,
    witness: Witness | None = None,
    tasks: Sequence[Task] = (),
) -> LocalBackend:
    """With a `witness`, no earlier pass or failure is believed, and it is shown each trial."""
    order = ORDER[backend]
    for name, following in zip(order, [*order[1:], None], strict=True):
        if name == "weak" and not allow_weak:
            raise BackendUnavailable(f"`lean` alone {NEEDS_CONSENT}")
        try:
            make = _maker(name, workspace, retry=witness is not None or name == backend)
            _prove_once(name, make, workspace, config, witness)
            with ExitStack() as unless_refused:
                checker = unless_refused.enter_context(closing(make(config)))
                # Before any output is begun with the settings of a stale build.
                checker.admit(tasks)
                unless_refused.pop_all()
            return checker
        except BackendUnavailable as unfit:
            if following is None:
                raise
            log.warning("%s", unfit)
            if following == "portable":
                log.warning("Using the portable back end, which is much slower.")
            elif allow_weak:
                log.warning("Using `lean` alone, with no replay: the verdicts are marked weak.")
    raise AssertionError


def _maker(name: Local, workspace: Workspace, retry: bool) -> Callable[[CheckConfig], LocalBackend]:
    if name == "worker":
        worker_for(workspace.toolchain, retry)
        return partial(WorkerBackend, workspace)
    scripts = replay_for(workspace.toolchain, retry) if name == "portable" else None
    return partial(PortableBackend, workspace, scripts=scripts)


def _prove_once(
    name: Local,
    make: Callable[[CheckConfig], LocalBackend],
    workspace: Workspace,
    config: CheckConfig,
    witness: Witness | None,
) -> None:
    folder = folder_for("trials", workspace.toolchain)
    mark = folder / f"{name}-{'sandboxed' if config.sandbox else 'open'}"
    if mark.exists() and not witness:
        return
    if name != "worker":
        log.info("Trying known proofs on the portable back end")
    # The user's limits and allowances must not decide these.
    with closing(make(CheckConfig(jobs=config.jobs, sandbox=config.sandbox))) as plain:
        outcomes = try_cases(
            plain, cases_for(workspace.toolchain.minor, config.sandbox, name == "worker")
        )
        if witness:
            witness(plain, outcomes)
    for case, verdict in outcomes:
        if not case.is_met_by(verdict):
            with suppress(OSError):
                mark.unlink()
            words = verdict.messages[0].text if verdict.messages else ""
            raise BackendUnavailable(
                f"On Lean {workspace.toolchain.version} the back end `{name}` gets a known case "
                f"wrong ({case.name}: {verdict.reason or 'accepted'}), so it is not used. "
                f"`proofgauge doctor` shows them all.\n{words}".strip()
            )
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        mark.touch()
