"""The time of one tactic step through `LeanEnv` and through LeanInteract, in turns.

    python bench/env_steps.py --repl path/to/repl

It needs the package lean-interact, and a built clone of the community REPL.
"""

import argparse
import os
import statistics
import time

from lean_interact import Command, LeanREPLConfig, LeanServer, ProofStep
from lean_interact.interface import LeanError

from proofgauge import LeanEnv, Task
from proofgauge.lean.toolchain.install import default_toolchain

STATEMENT = (
    "theorem goal (a b : Nat) (xs : List Nat) (h : a < b) : "
    "a ≤ b + 1 ∧ (xs ++ xs).length = 2 * xs.length"
)
STEPS = (
    "skip",
    "constructor",
    "rw [List.length_append]",
    "induction xs",
    "refine ⟨by omega, ?_⟩",
    "simp",
    "exact h",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", required=True)
    parser.add_argument("--rounds", type=int, default=100)
    flags = parser.parse_args()
    programs = default_toolchain().prefix / "bin"
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    peer = LeanServer(LeanREPLConfig(local_repl_path=flags.repl, build_repl=False))
    state = peer.run(Command(cmd=f"{STATEMENT} := by sorry")).sorries[0].proof_state

    def theirs(step: str) -> bool:
        reply = peer.run(ProofStep(proof_state=state, tactic=step))
        return not isinstance(reply, LeanError) and not reply.has_errors()

    with LeanEnv(Task(id="goal", statement=STATEMENT)) as env:
        sides = (lambda step: env.apply(env.root, step) is not None, theirs)
        totals = [0.0, 0.0]
        print(f"{'median ms':<28}{'LeanEnv':>10}{'LeanInteract':>14}")
        for step in STEPS:
            assert sides[0](step) == sides[1](step), f"they disagree on {step}"
            times: tuple[list[float], ...] = ([], [])
            for _ in range(flags.rounds):
                for side, own in zip(sides, times, strict=True):
                    started = time.perf_counter()
                    side(step)
                    own.append(1000 * (time.perf_counter() - started))
            ours, other = map(statistics.median, times)
            totals = [totals[0] + ours, totals[1] + other]
            print(f"{step:<28}{ours:>10.2f}{other:>14.2f}")
        print(f"In all, LeanEnv is {totals[1] / totals[0]:.2f} times as fast.")
    peer.kill()


if __name__ == "__main__":
    main()
