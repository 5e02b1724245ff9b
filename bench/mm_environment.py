"""On one core: applications a second, the export of all steps, and the replay of all proofs."""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from common import keep_to_cores, proofgauge

from proofgauge.metamath.database.model import Database, open_database
from proofgauge.metamath.database.writing import rewritten
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.steps import replayed

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from databases import metamath_accepts, saved


def applications(database: Database, theorems: list[int]) -> None:
    """Each applies, and each is new to its environment."""
    count, seconds = 0, 0.0
    for theorem in random.Random(0).sample(theorems, min(300, len(theorems))):
        env = MetamathProofEnv(database, theorem)
        batch = [(env.root, label) for label in env.fitting(env.root)]
        started = time.perf_counter()
        results = env.apply_all(batch)
        seconds += time.perf_counter() - started
        count += sum(goals is not None for goals in results)
    print(f"{count} applications, {count / seconds:,.0f} a second")


def replay(database: Database, theorems: list[int], folder: Path) -> None:
    proofs, missed = {}, []
    for theorem in theorems:
        env = MetamathProofEnv(database, theorem)
        text = env.text_of(proof) if (proof := replayed(env)) else "?"
        if database.native.check(theorem, text)[0]:
            missed.append(database.label(theorem))
        else:
            proofs[theorem] = text
    print(f"{len(proofs)} of {len(theorems)} proofs replay. Missed: {missed[:20]}")
    accepts = metamath_accepts(saved(folder, b"".join(rewritten(database, proofs))))
    print(f"metamath {'accepts' if accepts else 'REFUSES'} the database with those proofs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    path = parser.parse_args().database
    keep_to_cores(1)
    database = open_database(path)
    theorems = list(filter(database.library.is_usable, database.of_kinds("p")))
    applications(database, theorems)
    with tempfile.TemporaryDirectory() as folder:
        steps = Path(folder) / "steps.jsonl"
        seconds = proofgauge("mm", "steps", path, "-o", steps)
        with steps.open("rb") as lines:
            print(f"{sum(1 for _ in lines)} steps are exported in {seconds:.0f} s", flush=True)
        replay(database, theorems, Path(folder))


if __name__ == "__main__":
    main()
