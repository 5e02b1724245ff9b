"""Chooses the best back end that gets the known cases right on this toolchain."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Literal

from proofgauge.core import Task
from proofgauge.lean.build import Unfit, folder_for, worker_for
from proofgauge.lean.checker import LeanChecker, LocalChecker
from proofgauge.lean.portable.checker import PortableChecker
from proofgauge.lean.portable.replayed import replay_for
from proofgauge.lean.rules import Rules
from proofgauge.lean.selftest import Outcomes, cases_for, try_cases
from proofgauge.lean.workspace import Workspace

log = logging.getLogger("proofgauge")
Local = Literal["auto", "worker", "portable", "weak"]
Witness = Callable[[LocalChecker, Outcomes], None]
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


def open_local(
    workspace: Workspace,
    rules: Rules,
    backend: Local = "auto",
    allow_weak: bool = False,
    witness: Witness | None = None,
    tasks: Sequence[Task] = (),
) -> LocalChecker:
    """With a `witness`, no earlier pass or failure is believed, and it is shown each trial."""
    order = ORDER[backend]
    for name, following in zip(order, [*order[1:], None], strict=True):
        if name == "weak" and not allow_weak:
            raise Unfit(f"`lean` alone {NEEDS_CONSENT}")
        try:
            make = _maker(name, workspace, retry=witness is not None or name == backend)
            _prove_once(name, make, workspace, rules, witness)
            with ExitStack() as unless_refused:
                checker = unless_refused.enter_context(closing(make(rules)))
                # Before any output is begun with the settings of a stale build.
                checker.builds.require_for(tasks)
                unless_refused.pop_all()
            return checker
        except Unfit as unfit:
            if following is None:
                raise
            log.warning("%s", unfit)
            if following == "portable":
                log.warning("Using the portable back end, which is much slower.")
            elif allow_weak:
                log.warning("Using `lean` alone, with no replay: the verdicts are marked weak.")
    raise AssertionError


def _maker(name: Local, workspace: Workspace, retry: bool) -> Callable[[Rules], LocalChecker]:
    if name == "worker":
        worker_for(workspace.toolchain, retry)
        return partial(LeanChecker, workspace)
    scripts = replay_for(workspace.toolchain, retry) if name == "portable" else None
    return partial(PortableChecker, workspace, scripts=scripts)


def _prove_once(
    name: Local,
    make: Callable[[Rules], LocalChecker],
    workspace: Workspace,
    rules: Rules,
    witness: Witness | None,
) -> None:
    folder = folder_for("trials", workspace.toolchain)
    mark = folder / f"{name}-{'sandboxed' if rules.sandbox else 'open'}"
    if mark.exists() and not witness:
        return
    if name != "worker":
        log.info("Trying known proofs on the portable back end")
    # The user's limits and allowances must not decide these.
    with closing(make(Rules(jobs=rules.jobs, sandbox=rules.sandbox))) as plain:
        outcomes = try_cases(
            plain, cases_for(workspace.toolchain.minor, rules.sandbox, name == "worker")
        )
        if witness:
            witness(plain, outcomes)
    for case, verdict in outcomes:
        if not case.is_met_by(verdict):
            with suppress(OSError):
                mark.unlink()
            words = verdict.messages[0].text if verdict.messages else ""
            raise Unfit(
                f"On Lean {workspace.toolchain.version} the back end `{name}` gets a known case "
                f"wrong ({case.name}: {verdict.reason or 'accepted'}), so it is not used. "
                f"`proofgauge doctor` shows them all.\n{words}".strip()
            )
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        mark.touch()
