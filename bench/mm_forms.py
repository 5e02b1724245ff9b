"""Checks a database's own proofs as worksheets, numbered steps and logical labels, and again with
one formula changed."""

import argparse
import random
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from step_forms import STYLES, logical_labels, numbered, steps_of, worksheet

from proofgauge import Checker
from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.database.tasks import bare_tasks


def changed(database, steps, rng):
    """One step gets the negation of its formula, which cannot follow too, or has a variable
    replaced by another of its type."""
    place = rng.randrange(len(steps))
    label, formula, cited = steps[place]
    symbols = formula.split()
    kinds = [
        group for group in ("ph ps ch th", "A B C D", "x y z w") if {*group.split()} & {*symbols}
    ]
    if kinds and rng.random() < 0.7:
        names = rng.choice(kinds).split()
        at = rng.choice([n for n, symbol in enumerate(symbols) if symbol in names])
        symbols[at] = rng.choice([name for name in names if name != symbols[at]])
    else:
        symbols.insert(1, "-.")
    return [*steps[:place], (label, " ".join(symbols), cited), *steps[place + 1 :]]


def as_worksheet(database, steps):
    names = [*map(str, range(1, len(steps))), "qed"]
    return "\n".join(
        f"{name}:{','.join(names[n] for n in cited)}:{database.label(label)} {formula}"
        for name, (label, formula, cited) in zip(names, steps, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="one with set.mm's variables and negation")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    database, rng = open_database(options.database), random.Random(options.seed)
    logical = [t for t in database.of_kinds("p") if not database.is_syntax(t)]
    theorems = rng.sample([t for t in logical if t not in database.unsound], options.count)
    accepted, seconds = Counter(), Counter()
    with Checker(backend="metamath", jobs=1) as checker:
        for theorem, task in zip(theorems, bare_tasks(database, theorems), strict=True):
            steps = steps_of(database, theorem)
            unlabelled = [(None, formula, cited) for _, formula, cited in steps]
            right = {
                "worksheet": worksheet(database, theorem),
                "numbered steps": numbered(database, steps, rng.choice(STYLES)),
                "logical labels": logical_labels(database, steps),
                "numbered steps with no labels": numbered(database, unlabelled),
            }
            wrong = {
                "changed worksheet": as_worksheet(database, changed(database, steps, rng)),
                "changed numbered steps": numbered(database, changed(database, steps, rng)),
            }
            for form, text in (right | wrong).items():
                started = time.process_time()
                verdict = checker.check(task, text)
                seconds[form] += time.process_time() - started
                accepted[form] += bool(verdict)
                if bool(verdict) != (form in right):
                    why = verdict.messages[0].text[:200] if verdict.messages else "accepted"
                    print(f"{task.id}, {form}: {why}")
    for form, count in accepted.items():
        each = 1000 * seconds[form] / options.count
        print(f"{form}: {count} of {options.count} accepted, {each:.1f} ms each")


if __name__ == "__main__":
    main()
