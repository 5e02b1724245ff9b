"""`auto` against metamath's `improve all /3` at rising depth, with the same CPU time for each."""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from common import draw_split, proofgauge, read_rows

from proofgauge.core.files.jsonl import write_rows

DEEPEST = 9


def improved(database: str, label: str, seconds: float) -> str:
    """The proof that it finds, or nothing. Its time to read the database is not counted."""
    commands = ["set scroll continuous", f'read "{database}"', f"prove {label} /override"]
    commands += ["delete all", "y", "show elapsed_time"]
    for depth in range(DEEPEST + 1):
        commands += [f"improve all /3 /depth {depth} /override /include_mathboxes"]
        commands += ["show new_proof /normal"]
    with tempfile.NamedTemporaryFile("r") as said:
        process = psutil.Popen(["stdbuf", "-o0", "metamath"], stdin=subprocess.PIPE, stdout=said)
        process.stdin.write("\n".join([*commands, "exit", "y", "exit", "y", ""]).encode())
        process.stdin.close()
        deadline, found = None, []
        try:
            while not found:
                has_ended = process.status() == psutil.STATUS_ZOMBIE
                used, text = sum(process.cpu_times()[:2]), Path(said.name).read_text()
                if deadline is None and "Time since last" in text:
                    deadline = used + seconds
                shown = re.findall(r"Clip out[^\n]*\n([^$]*)\$\.", text)
                found = [proof for proof in shown if "?" not in proof]
                if has_ended or (deadline and used > deadline):
                    break
                time.sleep(0.05)
        finally:
            process.kill()
            process.wait()
    if deadline is None:
        raise SystemExit(f"metamath did not start on {label}:\n{text}")
    return found[0] if found else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("folder", type=Path, help="for the tasks and the runs, which resume")
    parser.add_argument("--split", default="test")
    parser.add_argument("--theorems", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    folder, tasks = options.folder, options.folder / "drawn.jsonl"
    proofgauge("extract", options.database, "-o", folder / "tasks.jsonl")
    rows = draw_split(folder / "tasks.jsonl", options.split, options.theorems, tasks)
    limit = ("--search-time", options.seconds, "--jobs", 1)
    proofgauge("run", tasks, "--prover", "auto", *limit, "-o", folder / "auto")
    proofgauge("export", folder / "auto", "-o", folder / "auto.jsonl")
    if not (answers := folder / "answers.jsonl").exists():
        path = str(options.database)
        found = [(row["id"], improved(path, row["id"], options.seconds)) for row in rows]
        write_rows(answers, ({"task_id": label, "text": text} for label, text in found))
    proofgauge("check", tasks, answers, "-o", folder / "improve.jsonl")
    for name in ("auto", "improve"):
        results = read_rows(folder / f"{name}.jsonl")
        accepted, given = (sum(bool(row[key]) for row in results) for key in ("accepted", "text"))
        print(f"{name}: {accepted} of {len(results)} proved, of {given} proofs given")


if __name__ == "__main__":
    main()
