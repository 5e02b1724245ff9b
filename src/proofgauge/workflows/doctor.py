"""`doctor` and `setup`."""

import dataclasses
from contextlib import closing
from pathlib import Path

from rich.text import Text

from proofgauge.lean.build import missing_sandbox, worker_for
from proofgauge.lean.mathlib import REPOSITORY, install_mathlib
from proofgauge.lean.selftest import CASES, SANDBOX_CASE, try_cases
from proofgauge.lean.toolchain import Toolchain, default_toolchain
from proofgauge.lean.workspace import open_workspace
from proofgauge.report.tables import Terminal, plain, table
from proofgauge.workflows.options import CheckerOptions


def _describe(toolchain: Toolchain) -> str:
    return f"Lean {toolchain.version} in {toolchain.prefix} (from {toolchain.origin})"


def setup_lean() -> str:
    toolchain = default_toolchain()
    worker_for(toolchain)
    return f"{_describe(toolchain)} is ready."


def setup_mathlib(revision: str, repository: str | None) -> Path:
    return install_mathlib(revision, repository or REPOSITORY)


def doctor(options: CheckerOptions) -> bool:
    """Prints what it finds, and tells whether all is well."""
    console = Terminal()
    # The cases are our own, so they may run where there is no sandbox.
    missing = missing_sandbox(worker_for(open_workspace(options.project).toolchain))
    options = dataclasses.replace(options, no_sandbox=missing is not None)
    with closing(options.start(untested=True)) as checker:
        sandbox = (
            f"none: {missing}. Checking needs --no-sandbox." if missing else "Landlock and seccomp"
        )
        for label, fact in (
            ("toolchain", _describe(checker.workspace.toolchain)),
            ("project", str(checker.workspace.project or "none")),
            (
                "back end",
                f"forking worker, {checker.jobs} jobs, guarantee {checker.settings['guarantee']}",
            ),
            ("sandbox", sandbox),
        ):
            console.print(plain(f"{label:<10} {fact}"), soft_wrap=True)
        outcomes = try_cases(checker, CASES if missing else (*CASES, SANDBOX_CASE))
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
