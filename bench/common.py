"""What the benchmarks share: the command line, timed, and the community REPL as a peer."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from proofgauge.core.files.jsonl import encode_row, write_rows
from proofgauge.lean.toolchain.workspace import open_workspace


def proofgauge(*arguments: object) -> float:
    """Runs a command as a user would, and gives its seconds, start-up included."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "proofgauge", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return time.perf_counter() - started


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def resumed(
    journal: Path,
    settings: object,
    names: Sequence[str],
    work: Callable[[Sequence[str]], Iterable[dict[str, Any]]],
) -> list[dict[str, Any]]:
    """A row for each name. `work` gives those that the journal lacks, in order, and each is kept as
    it comes, since a run on Mathlib takes hours."""
    kept = journal.with_name(f"{journal.name}.settings")
    if journal.exists() and not (kept.exists() and kept.read_text("utf-8") == repr(settings)):
        sys.exit(f"{journal} was written with other settings")
    kept.write_text(repr(settings), "utf-8")
    done = {row["name"]: row for row in (read_rows(journal) if journal.exists() else ())}
    missing = [name for name in names if name not in done]
    with journal.open("ab", buffering=0) as file:
        for name, row in zip(missing, work(missing), strict=True):
            done[name] = {"name": name} | row
            file.write(encode_row(done[name]))
    return [done[name] for name in names]


def timed_check(
    tasks: Path, answers: Iterable[tuple[str, str]], jobs: int, *flags: object
) -> tuple[float, list[bool | None]]:
    predictions, results = tasks.with_name("predictions.jsonl"), tasks.with_name("results.jsonl")
    write_rows(predictions, ({"task_id": name, "text": text} for name, text in answers))
    results.unlink(missing_ok=True)
    seconds = proofgauge(
        "check", tasks, predictions, "--answered-only", "--jobs", jobs, "-o", results, *flags
    )
    return seconds, [row["accepted"] for row in read_rows(results)]


def require(who: str, verdicts: Sequence[bool | None], expected: Sequence[bool]) -> None:
    """A speed means nothing if the verdicts are wrong."""
    wrong = sum(got is not wanted for got, wanted in zip(verdicts, expected, strict=True))
    if wrong:
        print(f"NOTE: {who} gave {wrong} of {len(expected)} verdicts other than expected")


def keep_to_cores(count: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def lake_environment(project: Path | None) -> dict[str, str]:
    """Without `LEAN_SYSROOT`, which `lake env` sets, the REPL runs `lean --print-prefix` for every
    command, and that costs more than most proofs."""
    workspace = open_workspace(project)
    prefix = workspace.toolchain.prefix
    return {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.defpath}",
        "LEAN_SYSROOT": str(prefix),
        "LEAN_PATH": os.pathsep.join(map(str, workspace.search_path)),
    }


class Repl:
    def __init__(self, program: Path, environment: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            [program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=environment,
        )

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(request, ensure_ascii=False) + "\n\n")
        self._process.stdin.flush()
        return json.loads("".join(iter(self._line, "\n")))

    def command(self, text: str, env: int | None) -> tuple[int, bool]:
        """The new environment, and whether there was no error."""
        reply = self.ask({"cmd": text} if env is None else {"cmd": text, "env": env})
        return reply["env"], all(m["severity"] != "error" for m in reply.get("messages", ()))

    def _line(self) -> str:
        assert self._process.stdout
        return self._process.stdout.readline() or sys.exit("the REPL ended")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def draw_split(tasks: Path, split: str, count: int, output: Path) -> list[dict[str, Any]]:
    """Writes a fixed subset of a split. A smaller one is the start of a larger one."""
    rows = [row for row in read_rows(tasks) if row["split"] == split]
    rows.sort(key=lambda row: hashlib.sha256(row["id"].encode()).digest())
    write_rows(output, rows[:count])
    return rows[:count]
