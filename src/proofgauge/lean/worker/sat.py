"""Runs the toolchain's SAT solver for a worker's `bv_decide`. See `worker/src/Worker/Sat.lean`."""

import dataclasses
import re
import tempfile
from pathlib import Path
from typing import Literal

import msgspec

from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.sandbox.program import Program, ended
from proofgauge.lean.worker.process import Reply

SATISFIABLE, UNSATISFIABLE = 10, 20


class _SolverOptions(msgspec.Struct):
    """An answer's process wrote these, so none reaches the command line as it came."""

    mode: Literal["unsat", "sat", "default"]
    seconds: int


class _Solution(msgspec.Struct):
    """With neither field the problem has no solution, and the data is the certificate."""

    model: list[int] | None = None
    failure: str | None = None


def solve(solver: Program, options: bytes, problem: bytes, limits: Limits) -> Reply[msgspec.Struct]:
    """`limits` are what the answer has left."""
    try:
        asked = msgspec.json.decode(options, type=_SolverOptions)
    except (ValueError, msgspec.DecodeError):
        raise WorkerTerminated("crash", "the process sent a malformed request") from None
    if not solver.path.exists():
        raise WorkerError(f"`bv_decide` needs a SAT solver, and there is no {solver.path}")
    own = dataclasses.replace(limits, seconds=min(limits.seconds, asked.seconds), budget=None)
    try:
        with tempfile.TemporaryDirectory(prefix="proofgauge-") as name:
            folder = Path(name).resolve()
            cnf, lrat = folder / "problem.cnf", folder / "proof.lrat"
            cnf.write_bytes(problem)
            # As Lean itself calls it.
            flags = ["--lrat", "--binary=true", "--quiet", "--shrink=0", f"--{asked.mode}"]
            finished = solver.run([cnf, lrat, *flags], own, writable=folder)
            certificate = lrat.read_bytes() if finished.status == UNSATISFIABLE else b""
    except OSError as error:
        raise WorkerError(f"the SAT solver's files cannot be kept: {error}") from None
    except WorkerTerminated as end:
        if end.cause != "timeout":
            raise
        failure = "The SAT solver timed out. The option `timeout` of `bv_decide` gives it longer."
        return Reply(_Solution(failure=failure), b"", own.seconds)
    if finished.status == UNSATISFIABLE:
        return Reply(_Solution(), certificate, finished.seconds)
    if finished.status != SATISFIABLE:
        raise ended(finished)
    values = b" ".join(re.findall(rb"^v (.*)", finished.output, re.MULTILINE)).split()
    return Reply(
        _Solution([int(value) for value in values if value != b"0"]), b"", finished.seconds
    )
