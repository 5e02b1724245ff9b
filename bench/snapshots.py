"""Sizes the store over a repository's last commits, and times their restoring."""

import argparse
import shutil
import time
from contextlib import closing
from pathlib import Path

from proofgauge.lean.edits.building.repository import Repository
from proofgauge.lean.edits.building.snapshots import Snapshots
from proofgauge.lean.edits.building.store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=15)
    options = parser.parse_args()
    repository = Repository(options.repository)
    copies, stored, seconds = 0, {}, []
    with closing(Store()) as store:
        snapshots = Snapshots(repository, store)
        for commit in repository.commits(options.commits):
            shutil.rmtree(snapshots.at(commit.hash).root)
            started = time.perf_counter()
            root = snapshots.at(commit.hash).root
            seconds.append(time.perf_counter() - started)
            files = [path.stat() for path in root.rglob("*") if path.is_file()]
            copies += sum(file.st_size for file in files)
            stored |= {file.st_ino: file.st_size for file in files}
    size = sum(stored.values())
    print(f"{len(seconds)} commits: copies {copies / 1e6:.0f} MB, stored {size / 1e6:.0f} MB")
    print(f"{copies / size:.1f}× smaller; the slowest restore took {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
