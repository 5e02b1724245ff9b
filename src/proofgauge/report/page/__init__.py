"""One HTML file that holds everything and loads nothing.

All that came from a file travels as data, and the script sets it as text. Answers are compressed in
groups, which the page opens only when one is looked at.
"""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import msgspec

from proofgauge.core import Reply, Result
from proofgauge.report.scores import Report
from proofgauge.report.tally import Tally, results_in

HERE = Path(__file__).parent
GROUP_BYTES = 1 << 20
# Past this the page keeps fewer answers of each task, so that it can still be sent and opened.
ANSWER_CHARACTERS = 120_000_000
LONGEST_ANSWER = 60_000
CURVE_POINTS = 400


def _packed(name: str, data: bytes) -> bytes:
    text = base64.b64encode(gzip.compress(data, compresslevel=1, mtime=0))
    return b'<script type="text/plain" id="%s">%s</script>\n' % (name.encode(), text)


def _turn(reply: Reply) -> dict[str, object]:
    calls = (f"{call.name} {call.arguments[:4000]}" for call in reply.calls[:16])
    return {"reply": "\n".join([reply.text[-4000:], *calls]).strip(), "tokens": reply.usage.tokens}


def _by_tokens(spent: Mapping[str, Sequence[int]], tally: Tally) -> list[tuple[int, float]]:
    """pass@1 had each attempt been stopped at so many tokens. `spent` is of accepted ones."""
    tasks = {name: task for name, task in tally.tasks.items() if task.samples and not task.broken}
    gains = sorted(
        (tokens, 1 / task.samples / len(tasks))
        for name, task in tasks.items()
        for tokens in spent.get(name, ())
    )
    scores = accumulate(gain for _, gain in gains)
    points = list(dict(zip((tokens for tokens, _ in gains), scores, strict=True)).items())
    return points[:: -(1 + len(points) // CURVE_POINTS)][::-1]


def _noting_tokens(rows: Iterable[Result], spent: dict[str, list[int]]) -> Iterator[Result]:
    for row in rows:
        if row.accepted and row.usage and row.usage.tokens:
            spent.setdefault(row.task_id, []).append(row.usage.tokens)
        yield row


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
            {"action": step.action, "observation": step.observation} | _turn(reply)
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
    task_lists, curves = [], []
    for number, tally in enumerate(tallies):
        places: dict[str, list[str]] = {}
        spent: dict[str, list[int]] = {}
        rows = _noting_tokens(results_in(tally.path), spent)
        yield from _answer_groups(_kept(rows, tally, share), f"answers-{number}", places)
        curves.append(_by_tokens(spent, tally))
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
    data = {"report": report, "tasks": task_lists, "byTokens": curves}
    yield _packed("report", msgspec.json.encode(data))
    yield f"<script>{script}</script>\n</body>\n</html>\n".encode()
