"""Compares verdicts with `metamath` on seeded mutations of the starts of real databases."""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from databases import metamath_accepts, opening, saved
from mutations import Mutator, first_fault

# Far enough into each for predicate logic, and so for `$d`.
SIZES = {"set": 1_200_000, "iset": 700_000, "nf": 700_000, "ql": 150_000, "hol": 90_000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    mutators = [(name, Mutator(opening(name, size))) for name, size in SIZES.items()]
    counts: Counter[tuple[bool, bool]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(options.count):
            name, mutator = mutators[number % len(mutators)]
            kind, text = mutator.mutant(random.Random(f"{options.seed} {number}"))
            fault = first_fault(path := saved(Path(folder), text))
            counts[verdicts := (fault is None, metamath_accepts(path))] += 1
            if verdicts[0] != verdicts[1]:
                print(f"{number} ({name}, {kind}): {fault or 'only metamath refuses it'}")
    print(f"both accept {counts[True, True]}, both refuse {counts[False, False]}")
    print(f"only we accept {counts[True, False]}, only metamath accepts {counts[False, True]}")


if __name__ == "__main__":
    main()
