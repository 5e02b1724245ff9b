"""Times `mm verify` against `metamath`, each as a whole process, and at ten times the size."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import keep_to_cores

from proofgauge.metamath.database.model import open_database


def measured(command: list[object], must_say: str, rounds: int) -> tuple[float, float]:
    """The median seconds and the peak megabytes."""
    seconds, peak = [], 0.0
    for _ in range(rounds):
        timed = ["/usr/bin/time", "-f", "%e %M", *map(str, command)]
        done = subprocess.run(timed, capture_output=True, text=True, check=True)
        if must_say not in done.stdout:
            sys.exit(done.stdout)
        elapsed, kilobytes = done.stderr.split()[-2:]
        seconds.append(float(elapsed))
        peak = max(peak, int(kilobytes) / 1024)
    return statistics.median(seconds), peak


def repeated(path: Path, times: int, output: Path) -> None:
    """Each copy has labels and symbols of its own."""
    database, text = open_database(path), path.read_text()

    def renamed(word: str) -> str:
        # A symbol's mark is no character of a label, so the two cannot meet.
        return f"{word}_c\0" if database.has_label(word) else f"{word}@\0"

    def marked(found: re.Match[str]) -> str:
        if found["labels"] is not None:
            return f"$= ( {' '.join(map(renamed, found['labels'].split()))} ){found['letters']}"
        return found[0] if found[0][0] == "$" else renamed(found[0])

    parts = r"\$\(\s.*?\$\)|\$=\s+\((?P<labels>[^)]*)\)(?P<letters>[^$]*)|\S+"
    template = re.sub(parts, marked, text, flags=re.DOTALL)
    with output.open("w") as file:
        file.write(text)
        file.writelines(template.replace("\0", str(copy)) for copy in range(1, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    path = parser.parse_args().database
    keep_to_cores(2)
    ours = [sys.executable, "-m", "proofgauge", "mm", "verify"]
    seconds, peak = measured([*ours, path], "are verified.", 9)
    reference = ["metamath", f'read "{path}"', "verify proof *", "exit"]
    their_seconds, their_peak = measured(reference, "were verified", 3)
    print(f"proofgauge {seconds:.2f} s, {peak:.0f} MB")
    print(f"metamath   {their_seconds:.2f} s, {their_peak:.0f} MB: {their_seconds / seconds:.1f}×")
    with tempfile.TemporaryDirectory() as folder:
        repeated(path, 10, large := Path(folder) / "large.mm")
        long, high = measured([*ours, large], "are verified.", 3)
        growth = large.stat().st_size / path.stat().st_size
    print(f"{growth:.1f}× the bytes: {long:.2f} s ({long / seconds:.1f}×), {high:.0f} MB")


if __name__ == "__main__":
    main()
