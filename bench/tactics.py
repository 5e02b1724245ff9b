"""Replays the library's tactic proofs step by step, and times steps against the REPL's."""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

from common import Repl, lake_environment, proofgauge

from proofgauge import Task, load_tasks
from proofgauge.core import Session
from proofgauge.core.files.source import read_source
from proofgauge.core.search import EnvFault, Proof
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.extraction.theorems import elaborate
from proofgauge.lean.extraction.toolkit import tactic_at
from proofgauge.lean.proving.proof_env import LeanProofEnv
from proofgauge.lean.toolchain.modules import toolchain_modules
from proofgauge.lean.toolchain.workspace import open_workspace
from proofgauge.lean.worker.nodes import Context

STEPS = ("intro a b h", "constructor", "omega", "simp [Nat.add_comm]")
STATEMENT = "theorem goal : ∀ a b : Nat, a < b → a ≤ b ∧ a + b = b + a"


def tactic_proofs(checker: WorkerBackend, count: int, seed: int) -> list[tuple[Task, list[str]]]:
    """Whole modules of `Init.Data` are drawn until there are enough proofs that start with `by`."""
    modules = toolchain_modules(checker.workspace.toolchain, "Init.Data")
    random.Random(seed).shuffle(modules)
    found: list[tuple[Task, list[str]]] = []
    while len(found) < count:
        module = modules.pop()
        source = read_source(module.path)
        if not 0 < source.text.count(":= by") < 250:
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                proofgauge("extract", f"lean:{module.name}", "-o", Path(folder, "t"))
            except SystemExit:
                continue
            tasks = [task for task in load_tasks(Path(folder, "t")) if task.module == module.name]
        facts = elaborate(checker, Context.of(source.text, module.name, None), detailed=True)
        facts.count_in_characters(source.text)
        commands = {command.start: command for command in facts.commands}
        for task in tasks:
            assert task.source
            if re.match(r"\s*:=\s*by\b", task.reference or ""):
                command = commands[task.source.offset]
                places = {
                    (s.start, s.stop)
                    for s in command.steps
                    if s.depth == 0 and s.start > (command.signature_end or 0)
                }
                found.append((task, [tactic_at(source.text, *place) for place in sorted(places)]))
    return found[:count]


def replay(steps: list[str], session: Session) -> str:
    try:
        with closing(LeanProofEnv(session, splits_goals=False)) as env:
            goals, applied = [env.root], []
            for step in steps:
                if goals:
                    applied.append(step)
                    goals = env.apply(goals[0], step, 60)
                if goals is None:
                    return f"a step fails: {env.complaint[:80]}"
            proof = Proof(applied.pop())
            for step in reversed(applied):
                proof = Proof(step, (proof,))
            return (
                "goals are left"
                if goals
                else session.check(env.text_of(proof)).reason or "accepted"
            )
    except EnvFault as fault:
        return str(fault)[:80]


def our_steps(rounds: int, session: Session) -> float:
    with closing(LeanProofEnv(session, splits_goals=False)) as env:
        started = time.perf_counter()
        for _ in range(rounds):
            goals = [env.root]
            for step in STEPS:
                goals = env.apply(goals[0], step, 60)
            assert goals == []
        return (time.perf_counter() - started) / rounds / len(STEPS)


def their_steps(rounds: int, repl: Repl) -> float:
    root = repl.ask({"cmd": f"{STATEMENT} := by sorry"})["sorries"][0]
    started = time.perf_counter()
    for _ in range(rounds):
        state = root
        for step in STEPS:
            state = repl.ask({"tactic": step, "proofState": state["proofState"]})
        assert state["goals"] == []
    return (time.perf_counter() - started) / rounds / len(STEPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", type=Path, help="the REPL's program")
    parser.add_argument("--proofs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with closing(WorkerBackend(open_workspace(None), CheckConfig())) as checker:
        ours = checker.submit([(Task(id="", statement=STATEMENT), partial(our_steps, 200))])[
            0
        ].result()
        print(f"a step: ours {ours * 1000:.2f} ms")
        if options.repl:
            environment = lake_environment(None)
            with closing(Repl(options.repl, environment)) as repl:
                theirs = their_steps(200, repl)
            print(
                f"the REPL {theirs * 1000:.2f} ms: ours is {theirs / ours:.2f}× as fast", flush=True
            )
        proofs = tactic_proofs(checker, options.proofs, options.seed)
        futures = checker.submit([(task, partial(replay, steps)) for task, steps in proofs])
        outcomes = [future.result() for future in futures]
    for (task, _), outcome in zip(proofs, outcomes, strict=True):
        if outcome != "accepted":
            print(f"  {task.id}: {outcome!r}")
    modules = len({task.module for task, _ in proofs})
    print(f"{Counter(outcomes)['accepted']} of {len(proofs)} proofs of {modules} modules replay")


if __name__ == "__main__":
    main()
