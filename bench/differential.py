"""Our verdicts against plain `lean`, on a library's proofs in many shapes and with planted faults.

`lean` is given the file that the answer's author means, with `#print axioms`. It elaborates each
header anew, so the theorems are those near the top of their modules.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from shapes import PLANTED, RIGHT, Case, Proof, as_reply

from proofgauge import Checker, Task
from proofgauge.core.machine import usable_cores
from proofgauge.lean.checking.config import STANDARD_AXIOMS
from proofgauge.lean.portable.statements import without_decoration
from proofgauge.lean.syntax.text import body_start, commands, masked
from proofgauge.lean.toolchain.install import Toolchain, default_toolchain
from proofgauge.lean.toolchain.modules import toolchain_modules

LONGEST_HEADER = 4000


def library(toolchain: Toolchain) -> list[Proof]:
    """Cut by their words alone: what is cut wrongly, `lean` refuses."""
    proofs = []
    for module in toolchain_modules(toolchain, "Init") + toolchain_modules(toolchain, "Std"):
        text = module.path.read_text("utf-8")[: 3 * LONGEST_HEADER]
        code, found = masked(text), commands(text)
        for theorem in found[:-1]:
            stop, modifiers = without_decoration(code, theorem.keyword_at)
            has_prefix = code[max(0, stop - 3) : stop] == " in"
            if theorem.keyword == "theorem" and not has_prefix and stop < LONGEST_HEADER:
                body = body_start(code, theorem.keyword_at, theorem.stop)
                statement = " ".join([*modifiers, text[theorem.keyword_at : body].rstrip()])
                joint = text[
                    theorem.keyword_at + len(text[theorem.keyword_at : body].rstrip()) : body
                ]
                proofs.append(
                    Proof(text[:stop] + "\n\n", statement, joint + text[body : theorem.stop])
                )
    return proofs


def opinion_of_lean(toolchain: Toolchain, case: Case) -> str:
    """`right`, `planted` if only a planted fault is wrong with it, or else `other`."""
    questions = "".join(f"#print axioms {name}\n" for name in case.theorems)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".lean") as file:
        file.write(f"{case.file}\n{questions}")
        file.flush()
        lean = toolchain.prefix / "bin" / "lean"
        done = subprocess.run([lean, "-j1", file.name], capture_output=True, text=True, check=False)
    errors = [int(line) for line in re.findall(r"\.lean:(\d+):\d+: error", done.stdout)]
    lines = case.file.split("\n")
    if any(line > len(lines) or "gauge n = Nat.succ n" not in lines[line - 1] for line in errors):
        return "other"
    listed = ",".join(re.findall(r"depends on axioms: \[(.*?)\]", done.stdout, re.DOTALL))
    axioms = {name.strip() for name in listed.split(",")} - {"", *STANDARD_AXIOMS}
    return "planted" if errors or axioms else "right" if done.returncode == 0 else "other"


@dataclass
class Trial:
    shape: str
    way: str
    task: Task
    reply: str


def trials(
    toolchain: Toolchain,
    proofs: list[Proof],
    shapes: dict[str, Callable[[Proof], Case]],
    wanted: str,
    count: int,
    rng: random.Random,
) -> list[Trial]:
    """Each from another proof. A shape that does not suit its proof is drawn again."""
    found: list[Trial] = []
    waiting = rng.sample(proofs, len(proofs)) * 2
    with ThreadPoolExecutor(usable_cores()) as pool:
        while len(found) < count and waiting:
            batch, waiting = waiting[: count - len(found)], waiting[count - len(found) :]
            names = [rng.choice(sorted(shapes)) for _ in batch]
            cases = [shapes[name](proof) for name, proof in zip(names, batch, strict=True)]
            opinions = pool.map(lambda case: opinion_of_lean(toolchain, case), cases)
            for name, case, opinion in zip(names, cases, opinions, strict=True):
                if opinion == wanted:
                    way, reply = as_reply(case, rng)
                    task = Task(id=str(len(found)), header=case.header, statement=case.statement)
                    found.append(Trial(name, way, task, reply))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--only", choices=["right", "planted"])
    options = parser.parse_args()
    toolchain, rng = default_toolchain(), random.Random(options.seed)
    proofs, wrongly_accepted = library(toolchain), 0
    print(f"{len(proofs)} proofs to draw from")
    for wanted, shapes in (("right", RIGHT), ("planted", PLANTED)):
        if options.only not in (None, wanted):
            continue
        drawn = trials(toolchain, proofs, shapes, wanted, options.count, rng)
        with Checker() as checker:
            verdicts = checker.check_batch((trial.task, trial.reply) for trial in drawn)
        for trial, verdict in zip(drawn, verdicts, strict=True):
            if verdict.accepted is not (wanted == "right"):
                said = verdict.messages[0].text[:200] if verdict.messages else ""
                print(f"{trial.shape}, {trial.way}: {verdict.reason or 'accepted'}: {said!r}")
                print(f"  {trial.task.statement[:200]!r}\n  {trial.reply[-600:]!r}")
        outcomes = Counter(verdict.reason or "accepted" for verdict in verdicts)
        wrongly_accepted += outcomes["accepted"] * (wanted == "planted")
        print(f"{wanted}: {outcomes['accepted']} of {len(drawn)} accepted, {dict(outcomes)}")
        print(f"  shapes: {dict(Counter(trial.shape for trial in drawn))}", flush=True)
    sys.exit(wrongly_accepted > 0)


if __name__ == "__main__":
    main()
