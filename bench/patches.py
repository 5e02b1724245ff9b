"""Restores real diffs, each damaged in three ways, beside GNU patch and DiffRepair."""

import argparse
import contextlib
import importlib.util
import io
import random
import statistics
import subprocess
import sys
import tempfile
import time
import types
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import patched

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from damaged_diffs import DAMAGES, damaged

Tool = Callable[[str, str], str | None]


def changes(repository: Path, half: int, chance: random.Random) -> Iterator[tuple[str, str]]:
    """A file before and after a commit that changes 1 to 100 of its lines."""

    def git(*arguments: str) -> str:
        return subprocess.run(
            ["git", *arguments], cwd=repository, capture_output=True, check=True
        ).stdout.decode()

    found, commit = [], ""
    for line in git(
        "log",
        "--first-parent",
        "--numstat",
        "--no-renames",
        "--diff-filter=M",
        "--format=%H",
        "--",
        "*.lean",
    ).splitlines():
        if len(fields := line.split("\t")) == 1:
            commit = line or commit
        elif 0 < int(fields[0]) + int(fields[1]) <= 100 and int(commit, 16) % 2 == half:
            found.append((commit, fields[2]))
    for commit, path in chance.sample(found, len(found)):
        old, new = (git("show", f"{side}:{path}") for side in (f"{commit}^", commit))
        if old.endswith("\n") and new.endswith("\n") and "\r" not in old + new:
            yield old, new


def ours(old: str, diff: str) -> str | None:
    try:
        return patched(diff, {"File.lean": old}.get, ["File.lean"]).get("File.lean", old)
    except Unplaced:
        return None


def gnu_patch(old: str, diff: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "File.lean")).write_text(old, "utf-8")
        done = subprocess.run(
            ["patch", "--batch", "--forward", "--ignore-whitespace", "--fuzz=3", file],
            input=diff.encode(),
            capture_output=True,
            check=False,
        )
        return None if done.returncode else file.read_text("utf-8")


def diff_repair(checkout: Path) -> Tool:
    """Without its packages' `__init__` files, which import its model clients."""
    sys.path.insert(0, str(checkout))
    for name in (
        "src",
        "src.utils",
        "src.apebench",
        "src.apebench.data",
        "src.apebench.inference",
        "src.apebench.inference.utils",
    ):
        sys.modules[name] = package = types.ModuleType(name)
        package.__path__ = [str(checkout.joinpath(*name.split(".")))]
    module = importlib.import_module("src.apebench.inference.utils.diff_repair")

    def repair(old: str, diff: str) -> str | None:
        with (
            contextlib.suppress(Exception),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            repaired, whole = module.DiffRepair(old, diff).repair()
            return whole if whole is not None else module.apply_diff(old, repaired)
        return None

    return repair


def long_file_times(file: Path, chance: random.Random) -> list[float]:
    lines, times = file.read_text("utf-8").splitlines(keepends=True)[:3000], []
    for _ in range(100):
        new = lines.copy()
        for at in sorted(chance.sample(range(len(lines) - 5), 3), reverse=True):
            new[at : at + chance.randint(0, 4)] = ["  simp [new_lemma]\n"] * chance.randint(1, 5)
        diff = damaged("".join(lines), "".join(new), chance.sample(DAMAGES, 3), chance)
        started = time.process_time()
        ours("".join(lines), diff)
        times.append(1000 * (time.process_time() - started))
    return sorted(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--ape-bench", type=Path, help="a checkout of APE-Bench I")
    parser.add_argument("--long-file", type=Path, help="a Lean file of 3,000 lines or more")
    parser.add_argument("--diffs", type=int, default=1000)
    parser.add_argument(
        "--half", choices=("train", "test"), default="test", help="of the commits, by hash"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    tools: dict[str, Tool] = {"proofgauge": ours, "GNU patch": gnu_patch}
    if options.ape_bench:
        tools["DiffRepair"] = diff_repair(options.ape_bench)
    counts = {name: Counter[str]() for name in tools}
    for _, (old, new) in zip(
        range(options.diffs),
        changes(options.repository, options.half == "test", chance),
        strict=False,
    ):
        diff = damaged(old, new, chance.sample(DAMAGES, 3), chance)
        for name, tool in tools.items():
            result = tool(old, diff)
            # A peer is not held to the file's last line end.
            is_same = result == new or (
                tool is not ours and (result or "").rstrip("\n") == new.rstrip("\n")
            )
            counts[name]["restored" if is_same else "refused" if result is None else "wrong"] += 1
    for name, count in counts.items():
        shares = (
            f"{kind} {count[kind]} ({count[kind] / count.total():.2%})"
            for kind in ("restored", "refused", "wrong")
        )
        print(f"{name}, of {count.total()}: {', '.join(shares)}")
    if options.long_file:
        times = long_file_times(options.long_file, chance)
        print(f"3,000 lines: median {statistics.median(times):.1f} ms, slowest {times[-1]:.1f} ms")


if __name__ == "__main__":
    main()
