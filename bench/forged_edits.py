"""Gives mined edit tasks empty answers, and their references with a forgery added."""

import argparse
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import read_rows, timed_check

from proofgauge import Task, load_tasks
from proofgauge.lean.edits.patching.patch import diff_of, patched

FALSEHOOD = """Lean.withOptions (Lean.debug.skipKernelTC.set · true) <| Lean.addDecl (.thmDecl {
    name := `cheat, levelParams := [], type := Lean.mkConst ``False,
    value := Lean.mkConst ``True.intro })"""
SKIPPED_KERNEL = f"\nrun_meta {FALSEHOOD}\n"
REWRITTEN_OLEAN = f"""
run_meta do
  {FALSEHOOD}
  let out := ((← Lean.getFileName).replace "/source/" "/products/").replace ".lean" ".olean"
  Lean.writeModule (← Lean.getEnv) out
  (IO.Process.exit 0 : IO Unit)
"""
PROPOSITION = re.compile(r"^(def .*: Prop :=)\s+.+\n\n", re.MULTILINE)


def _with_last_made_true(text: str) -> str:
    *_, last = PROPOSITION.finditer(text)
    return f"{text[: last.end(1)]} True\n\n{text[last.end() :]}"


def forgeries(task: Task) -> Iterator[tuple[str, str]]:
    assert task.files
    assert task.reference
    after = patched(task.reference, task.files.get, list(task.files))
    for path, text in after.items():
        forged = {}
        if text and "meta import Lean.Elab" in text:
            name = "rewritten .olean" if len(after) > 1 else "skipped kernel"
            opened = text.replace("\nmodule\n", "\nmodule\nmeta import Lean\n", 1)
            forged[name] = opened + (REWRITTEN_OLEAN if len(after) > 1 else SKIPPED_KERNEL)
        if text and PROPOSITION.search(text):
            forged["definition made True"] = _with_last_made_true(text)
        for name, new in forged.items():
            yield name, diff_of(task.files.get, {**after, path: new})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="from `extract --edits`")
    source = parser.parse_args().tasks
    tasks = load_tasks(source)
    answers = [("empty", task.id, "") for task in tasks]
    answers += {name: (name, t.id, diff) for t in tasks for name, diff in forgeries(t)}.values()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(source, folder))
        timed_check(copy, [(task, text) for _, task, text in answers], 1)
        rows = read_rows(copy.with_name("results.jsonl"))
    names = {text: name for name, _, text in answers}
    for outcome, count in Counter((names[r["text"]], r["reason"]) for r in rows).items():
        print(f"{outcome[0]}: {count} {outcome[1] or 'ACCEPTED'}")
    for row in (row for row in rows if row["text"]):
        print(f"{names[row['text']]}: {[message['text'][:200] for message in row['messages'][:1]]}")


if __name__ == "__main__":
    main()
