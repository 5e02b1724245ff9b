"""Times eight edits near the end of a long file against `lean` on each, on one core."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from common import keep_to_cores, proofgauge, require, timed_check

from proofgauge.core.files.jsonl import write_rows
from proofgauge.lean.edits.patching.patch import diff_of
from proofgauge.lean.syntax.text import declarations
from proofgauge.lean.toolchain.install import default_toolchain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--module", default="Init.Data.List.Lemmas")
    toolchain = default_toolchain()
    text = (toolchain.sources / f"{parser.parse_args().module.replace('.', '/')}.lean").read_text(
        "utf-8"
    )
    # Each adds a theorem after another of the file's last ones.
    ends = [found.stop for found in declarations(text)][-17:-1:2]
    edited = [
        f"{text[:end]}\n\ntheorem new{n} (xs : List Nat) : xs ++ [{n}] ≠ [] := by simp{text[end:]}"
        for n, end in enumerate(ends)
    ]
    diffs = [diff_of({"Long.lean": text}.get, {"Long.lean": new}) for new in edited]
    # The worker is built once for a toolchain, and that is not timed.
    proofgauge("setup", "lean")
    keep_to_cores(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        task = {
            "id": "t",
            "instruction": "Add a lemma.",
            "files": {"Long.lean": text},
            "reference": diffs[0],
        }
        write_rows(folder / "tasks.jsonl", [task])
        ours, verdicts = timed_check(folder / "tasks.jsonl", [("t", diff) for diff in diffs], 1)
        require("proofgauge", verdicts, [True] * len(diffs))
        started = time.perf_counter()
        for new in edited:
            (folder / "Long.lean").write_text(new, "utf-8")
            subprocess.run(
                [toolchain.prefix / "bin" / "lean", "Long.lean"],
                cwd=folder,
                check=True,
                capture_output=True,
            )
        theirs = time.perf_counter() - started
    print(
        f"{text.count(chr(10))} lines: ours {ours:.1f} s, lean {theirs:.1f} s, {theirs / ours:.1f}×"
    )


if __name__ == "__main__":
    main()
