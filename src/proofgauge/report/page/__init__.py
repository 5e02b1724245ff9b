"""One HTML file that holds everything and loads nothing.

All that came from a file travels as data, and the script sets it as text. Answers are compressed in
groups, which the page opens only when one is looked at.
"""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from proofgauge.core import Result
from proofgauge.report.scores import Report
from proofgauge.report.tally import Tally, results_in

HERE = Path(__file__).parent
GROUP_BYTES = 1 << 20
# Past this the page keeps fewer answers of each task, so that it can still be sent and opened.
ANSWER_CHARACTERS = 120_000_000
LONGEST_ANSWER = 60_000


def _packed(name: str, data: bytes) -> bytes:
    text = base64.b64encode(gzip.compress(data, compresslevel=1, mtime=0))
    return b'<script type="text/plain" id="%s">%s</script>\n' % (name.encode(), text)


def _answer(row: Result) -> dict[str, object]:
    """A long reply loses its start, which is reasoning."""
    cut = (
        row.text.find("\n", len(row.text) - LONGEST_ANSWER) + 1
        if len(row.text) > LONGEST_ANSWER
        else 0
    )
    return {
        "task": row.task_id,
        "sample": row.sample,
        "verdict": "accepted" if row.accepted else row.reason or "rejected",
        "accepted": row.accepted,
        "text": row.text[cut:][:LONGEST_ANSWER],
        "firstLine": row.text.count("\n", 0, cut) + 1,
        "messages": row.messages,
        "compiles": row.compiles,
        "truncated": row.finish_reason == "length",
        "tokens": row.usage.tokens if row.usage else None,
        "repairs": 0 if row.steps else len(row.earlier_replies),
        "seconds": row.seconds,
        "edit": row.edit and msgspec.structs.replace(row.edit, diff=row.edit.diff[:LONGEST_ANSWER]),
        "votes": row.votes,
        "steps": [
            {"action": step.action, "observation": step.observation, "reply": reply.text[-4000:]}
            for step, reply in zip(row.steps, row.earlier_replies, strict=False)
        ],
    }


def _kept(rows: Iterable[Result], tally: Tally, share: float) -> Iterator[Result]:
    """Always a task's first accepted answer and its disagreements; then its first samples."""
    solved = set()
    for row in rows:
        is_first_proof = row.accepted and row.task_id not in solved
        if row.accepted:
            solved.add(row.task_id)
        disagrees = row.accepted is not None and row.compiles not in (None, row.accepted)
        if is_first_proof or disagrees or row.sample < share * tally.tasks[row.task_id].samples:
            yield row


def _answer_groups(
    rows: Iterable[Result], prefix: str, places: dict[str, list[str]]
) -> Iterator[bytes]:
    group: list[bytes] = []
    size = count = 0
    for row in rows:
        name = f"{prefix}-{count}"
        if name not in places.setdefault(row.task_id, []):
            places[row.task_id].append(name)
        group.append(msgspec.json.encode(_answer(row)))
        size += len(group[-1])
        if size > GROUP_BYTES:
            yield _packed(name, b"[" + b",".join(group) + b"]")
            group, size, count = [], 0, count + 1
    yield _packed(f"{prefix}-{count}", b"[" + b",".join(group) + b"]")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def page(report: Report, tallies: Sequence[Tally]) -> Iterator[bytes]:
    style, script = ((HERE / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}"
    )
    opening = (HERE / "page.html").read_text("utf-8")
    yield opening.replace("{policy}", policy).replace("{style}", style).encode()
    share = ANSWER_CHARACTERS / max(1, sum(tally.characters for tally in tallies))
    task_lists = []
    for number, tally in enumerate(tallies):
        places: dict[str, list[str]] = {}
        yield from _answer_groups(
            _kept(results_in(tally.path), tally, share), f"answers-{number}", places
        )
        task_lists.append(
            [
                {
                    "id": name,
                    "split": task.labels.split,
                    "tags": task.labels.tags,
                    "statement": task.labels.statement,
                    "samples": task.samples,
                    "accepted": task.accepted,
                    "missing": task.missing,
                    "outcomes": sorted(
                        {*task.verdicts.values(), *(["broken_task"] if task.broken else [])}
                    ),
                    "groups": places.get(name, []),
                }
                for name, task in tally.tasks.items()
            ]
        )
    yield _packed("report", msgspec.json.encode({"report": report, "tasks": task_lists}))
    yield f"<script>{script}</script>\n</body>\n</html>\n".encode()
