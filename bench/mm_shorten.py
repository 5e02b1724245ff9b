"""`mm shorten` against metamath's `minimize_with *`, on the same random theorems and one core."""

import argparse
import random
import re
import resource
import sys
from pathlib import Path

from common import keep_to_cores, proofgauge, read_rows

from proofgauge.core.files.jsonl import encode_row
from proofgauge.metamath.database.model import Database

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from databases import metamath, metamath_accepts

THEOREMS_A_PROCESS = 10


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def minimized(path: Path, labels: list[str]) -> list[dict[str, object]]:
    """By metamath's own clock, so its time to read the database is not counted."""
    commands = []
    for label in labels:
        commands += [f"prove {label}", "minimize_with * /time", "show new_proof /compressed"]
        commands += ["exit /force"]
    said = metamath(path, *commands, timeout=None)
    seconds = re.findall(r"run time =\s*([\d.]+)", said)
    proofs = re.findall(r"Clip out[^\n]*\n([^$]*)\$\.", said)
    return [
        {"label": label, "seconds": float(taken), "proof": proof}
        for label, taken, proof in zip(labels, seconds, proofs, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("folder", type=Path, help="for the outputs. metamath's part resumes.")
    parser.add_argument("--theorems", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    keep_to_cores(1)
    database = Database(options.database)
    free = [
        database.label(theorem)
        for theorem in database.of_kinds("p")
        if database.formula(theorem).startswith("|-")
        and "modification is discouraged" not in " ".join(database.native.comment(theorem).split())
    ]
    labels = random.Random(options.seed).sample(free, options.theorems)
    options.folder.mkdir(parents=True, exist_ok=True)
    (kept := options.folder / "minimized.jsonl").touch()
    done = {row["label"] for row in read_rows(kept)}
    left = [label for label in labels if label not in done]
    for start in range(0, len(left), THEOREMS_A_PROCESS):
        rows = minimized(options.database, left[start : start + THEOREMS_A_PROCESS])
        with kept.open("ab") as file:
            file.writelines(map(encode_row, rows))
    theirs = [row for row in read_rows(kept) if row["label"] in labels]

    def report(name: str, proofs: dict[str, str], seconds: float) -> None:
        """One encoder measures the old proofs and both sides' new ones."""
        savings = []
        for label, proof in proofs.items():
            theorem = database.theorem(label)
            old, new = (
                len(database.native.recode(theorem, text, True))
                for text in (database.native.proof(theorem), proof)
            )
            savings.append(max(0, old - new))
        ratio = sum(row["seconds"] for row in theirs) / seconds
        print(
            f"{name}: {sum(savings)} bytes from {sum(map(bool, savings))} proofs "
            f"in {seconds:.1f} s of CPU time, {ratio:.1f}× as fast"
        )

    proofs = {row["label"]: row["proof"] for row in theirs}
    report("minimize_with *", proofs, sum(row["seconds"] for row in theirs))
    for prover in ("none", "auto"):
        for old in options.folder.glob(f"{prover}.*"):
            old.unlink()
        output, started = options.folder / f"{prover}.mm", children_seconds()
        chosen = [word for label in labels for word in ("--label", label)]
        proofgauge("mm", "shorten", options.database, *chosen, "--prover", prover, "-o", output)
        seconds, after = children_seconds() - started, Database(output)
        if not metamath_accepts(output):
            sys.exit(f"metamath refuses {output}")
        proofs = {label: after.native.proof(after.theorem(label)) for label in labels}
        report(f"mm shorten --prover {prover}", proofs, seconds)


if __name__ == "__main__":
    main()
