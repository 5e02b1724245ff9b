"""Blanks the `have` steps of library proofs, splits them into tasks, proves each by its own text,
merges, and counts the results that the checker accepts.

    python bench/sketches.py tasks.jsonl --count 500
"""

import argparse
import hashlib
import re
import sys
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from proofgauge import Checker, Task, load_tasks
from proofgauge.lean.syntax.text import body_start, masked
from proofgauge.lean.tools.sketches import Sketch

HAVE = re.compile(r"^[ ·]*(?=have\b)", re.MULTILINE)


def blanked(proof: str) -> tuple[str, dict[int, tuple[bool, str]]]:
    """With `by sorry` for each outermost `have` that starts a line and states its type, and the
    text that stood there, by line, with whether it is tactics."""
    code, sketch, position, own = masked(proof), "", 0, {}
    for found in HAVE.finditer(code):
        start, column = found.end(), len(found[0])
        end = re.compile(rf"\n {{0,{column}}}[^ \n]|\Z").search(code, start).start()
        end = start + len(code[start:end].rstrip())
        body = body_start(code, start + 4, end)
        head, text = code[start:body], code[body + 2 : end]
        while (bare := re.sub(r"[({\[⟨][^()\[\]{}⟨⟩]*[)}\]⟩]", "", head)) != head:
            head = bare
        is_tactic = re.match(r"\s*by\b", text)
        is_whole = sum(map(text.count, "([{⟨")) == sum(map(text.count, ")]}⟩"))
        is_whole &= bool(is_tactic) or ";" not in text
        # One that leaves a part of its type to its proof, or a goal to later steps, cannot be cut.
        is_open = re.search(r"(?<![\w'])_(?![\w'])|\?", code[start + 7 : body].partition(":")[2])
        is_open = is_open or (not is_tactic and "?_" in text)
        if start < position or not code.startswith(":=", body) or ":" not in head:
            continue
        if is_open or not is_whole:
            continue
        first = body + 2 + (is_tactic.end() if is_tactic else 0)
        lines = " " * (first - proof.rfind("\n", 0, first) - 1) + proof[first:end]
        script = textwrap.dedent(lines).strip("\n")
        sketch += proof[position:body] + ":= by sorry"
        own[sketch.count("\n") + 1] = bool(is_tactic), script
        position = end
    return sketch + proof[position:], own


def outcome(checker: Checker, task: Task) -> tuple[str, int, str]:
    session = checker.session(task)
    text, own = blanked(task.reference or "")
    sketch = Sketch(session, text)
    if sketch.errors:
        return "the outline does not elaborate", 0, sketch.errors[0].text
    proofs = {}
    for part in sketch.parts:
        if part.task is None:
            return "a goal cannot be stated", len(sketch.parts), f"{part.obstacle}\n{part.goal}"
        # A task that has `let`s starts by naming them.
        opening = textwrap.dedent(part.statement.rpartition(":= by\n")[2].removesuffix("  sorry"))
        is_tactic, script = own[part.line]
        if opening and not is_tactic:
            script = "exact\n" + textwrap.indent(script, "  ")
        lead = "by\n" if opening or is_tactic else ":=\n"
        proofs[part.task.id] = lead + textwrap.indent(opening + script, "  ")
        if not (verdict := session.for_part(part.task).check(proofs[part.task.id])):
            said = f"{part.task.statement}\n{proofs[part.task.id]}\n{verdict.messages[:1]}"
            return "a step's own text does not prove its task", len(sketch.parts), said
    merged = sketch.merge(proofs)
    if not (verdict := session.check(merged)):
        return "the merged proof is rejected", len(sketch.parts), f"{merged}{verdict.messages[:1]}"
    return "accepted", len(sketch.parts), ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", help="from `proofgauge extract`")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--project")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="show each failure")
    flags = parser.parse_args()
    tasks = [task for task in load_tasks(flags.tasks) if blanked(task.reference or "")[1]]
    tasks.sort(key=lambda task: hashlib.sha256(task.id.encode()).digest())
    drawn = sorted(tasks[: flags.count], key=lambda task: (task.file, task.line))
    counts: Counter[str] = Counter()
    steps = 0
    with Checker(flags.project, jobs=flags.jobs) as checker, ThreadPoolExecutor(flags.jobs) as pool:
        for task, (name, parts, said) in zip(
            drawn, pool.map(partial(outcome, checker), drawn), strict=True
        ):
            counts[name] += 1
            steps += parts
            if counts.total() % 25 == 0:
                print(f"{counts.total()} done", file=sys.stderr, flush=True)
            if said:
                print(f"{task.id}: {name}", said[:2500] * flags.verbose, sep="\n", flush=True)
    files = len({task.file for task in drawn})
    print(f"{len(drawn)} of {len(tasks)} proofs, from {files} files, with {steps} steps")
    for name, count in counts.most_common():
        print(f"{count:5} {count / len(drawn):6.1%}  {name}")


if __name__ == "__main__":
    main()
