"""Gives `mm tptp`'s problems for seeded theorems to E and cvc5, and false ones beside them."""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from common import proofgauge

from proofgauge.metamath.database.model import open_database

CVC5 = ["cvc5", "--lang=tptp", "--full-saturate-quant", "--ho-elim", "--tlimit={}000"]
PROVERS = {"fof": ["eprover", "--auto", "-s", "--cpu-limit={}"], "th0": CVC5, "th0-plain": CVC5}
FALSE = {
    "false1": "( ph -> ps )",
    "false2": "( ph -> A. x ph )",
    "false3": "A. x x = y",
    "false4": "( 2 + 2 ) = 5",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="set.mm")
    parser.add_argument("--theorems", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=1)
    options = parser.parse_args()
    database = open_database(options.database)
    drawn = random.Random(0).sample(database.of_kinds("p"), options.theorems)
    groups = {"proof": list(map(database.label, drawn)), "retrieved": list(FALSE)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        more = "".join(f"{label} $p |- {formula} $= ? $.\n" for label, formula in FALSE.items())
        (source := folder / "more.mm").write_text(f"{options.database.read_text()}\n{more}")
        for form, prover in PROVERS.items():
            command = [word.format(options.seconds) for word in prover]
            for premises, labels in groups.items():
                chosen = [f"--label={label}" for label in labels]
                flags = ("--to", form, "--premises", premises, *chosen)
                proofgauge("mm", "tptp", source, *flags, "-o", problems := folder / form / premises)
                said = [
                    subprocess.run([*command, problem], capture_output=True, text=True).stdout
                    for problem in problems.glob("*.p")
                ]
                proved = sum("status Theorem" in one or "status Unsat" in one for one in said)
                errors = sum("rror" in one for one in said)
                kind = "theorems" if premises == "proof" else "false statements"
                print(f"{form}, {prover[0]}: {proved} of {len(said)} {kind}, {errors} errors")


if __name__ == "__main__":
    main()
