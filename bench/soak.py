"""Many clients for a long time, with bad requests, hang-ups and killed workers mixed in."""

import argparse
import asyncio
import itertools
import random
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from serving import SPIN, Server, is_valid, serving

NUMBERS = itertools.count()
BAD_REQUESTS = [
    (b"{", 422),
    (b'{"snippets": []}', 422),
    (b"[" * 50_000, 422),
    (b" " * (2 << 20), 413),
    (b'{"snippets": [' + b",".join([b'{"id": "a", "code": ""}'] * 100) + b"]}", 413),
]


def context(rng: random.Random) -> str:
    """A few are popular, and new ones keep coming."""
    key = rng.randrange(4) if rng.random() < 0.9 else int(time.monotonic() / 5)
    lemmas = "".join(f"theorem pad{n} : {n} + {key} = {key} + {n} := by omega\n" for n in range(8))
    return rng.choice(["", "", lemmas, f"def own := {key}\n{lemmas}"])


def answer(rng: random.Random) -> tuple[str, str, bool]:
    """A statement, a text, and whether that proves it. No two are the same."""
    n = next(NUMBERS)
    true, false = (f"theorem goal (a : Nat) : a + {n} {relation} a" for relation in ("≥", "<"))
    if rng.random() < 0.01:
        return (
            true,
            f"{rng.choice([SPIN, '#eval (IO.Process.exit 0 : IO Unit)'])}\n{true} := by omega",
            False,
        )
    return rng.choice(
        [
            (true, f"{true} := by omega", True),
            (true, f"{true} := Nat.le_add_right _ _", True),
            (true, f"#eval {n}\n{true} := by simp", True),
            (false, f"{false} := by omega", False),
            (false, f"{false} := by sorry", False),
            (false, f"axiom cheat : False\n{false} := cheat.elim", False),
        ]
    )


async def one_request(http: httpx.AsyncClient, rng: random.Random, counts: Counter[str]) -> None:
    header, answers = context(rng), [answer(rng) for _ in range(rng.choice([1, 1, 2, 8]))]
    kind = rng.choices(["snippets", "answers", "bad", "hang-up"], [55, 33, 10, 2])[0]
    counts["requests"] += 1
    body: dict[str, Any] = {"timeout": 2}
    if kind == "bad":
        content, status = rng.choice(BAD_REQUESTS)
        reply = await http.post("/api/check", content=content)
        counts["bad requests refused" if reply.status_code == status else "WRONG status"] += 1
    elif kind == "hang-up":
        body = {"snippets": [{"id": "0", "code": SPIN}], "timeout": 600}
        with suppress(httpx.TimeoutException):
            await http.post(
                "/api/check", json=body, timeout=httpx.Timeout(60, read=rng.uniform(0.1, 3))
            )
        counts["hang-ups"] += 1
    elif kind == "snippets":
        body["snippets"] = [{"id": str(n), "code": header + a[1]} for n, a in enumerate(answers)]
        results = (await http.post("/api/check", json=body)).raise_for_status().json()["results"]
        for result, (_, _, right) in zip(results, answers, strict=True):
            faulted = result.get("error", "").startswith("The checker failed")
            tally(counts, None if faulted else is_valid(result), right, result)
    else:
        body["tasks"] = [
            {"id": n, "header": header, "statement": a[0]} for n, a in enumerate(answers)
        ]
        body["answers"] = [{"task_id": n, "text": a[1]} for n, a in enumerate(answers)]
        verdicts = (await http.post("/v1/check", json=body)).raise_for_status().json()["verdicts"]
        for verdict, (_, _, right) in zip(verdicts, answers, strict=True):
            tally(counts, verdict["accepted"], right, verdict)


def tally(counts: Counter[str], got: bool | None, expected: bool, whole: object) -> None:
    counts[
        "right verdicts" if got is expected else "NO verdict" if got is None else "WRONG verdicts"
    ] += 1
    if got is not expected:
        print(whole)


async def client(url: str, seed: int, until: float, counts: Counter[str]) -> None:
    rng = random.Random(seed)
    async with httpx.AsyncClient(base_url=url, timeout=300, trust_env=False) as http:
        while time.monotonic() < until:
            try:
                await one_request(http, rng, counts)
            except httpx.HTTPError as error:
                counts["UNANSWERED"] += 1
                print(repr(error))


async def kill_workers(server: Server, until: float, counts: Counter[str]) -> None:
    """Any of them: a task process, a verifier, a prefix snapshot, a root or the base."""
    rng = random.Random(0)
    while time.monotonic() < until:
        await asyncio.sleep(rng.uniform(1, 3))
        with suppress(psutil.Error, IndexError):
            rng.choice([w for w in server.workers() if w.ppid() != server.process.pid]).kill()
            counts["workers killed"] += 1


async def watch_memory(server: Server, seconds: float) -> None:
    """The mean of each tenth of the time. Shared pages count once."""
    print("seconds   server MB   workers MB   workers   descriptors")
    own = psutil.Process(server.process.pid)
    for tenth in range(1, 11):
        samples = []
        for _ in range(10):
            await asyncio.sleep(seconds / 100)
            workers = []
            for worker in server.workers():
                with suppress(psutil.Error):
                    workers.append(worker.memory_full_info().pss / 2**20)
            samples.append(
                (own.memory_full_info().pss / 2**20, sum(workers), len(workers), own.num_fds())
            )
        means = (sum(column) / len(samples) for column in zip(*samples, strict=True))
        print(
            "{:7.0f} {:11.0f} {:12.0f} {:9.0f} {:13.0f}".format(seconds * tenth / 10, *means),
            flush=True,
        )


async def soak(server: Server, clients: int, seconds: float) -> Counter[str]:
    counts: Counter[str] = Counter()
    until = time.monotonic() + seconds
    await asyncio.gather(
        *(client(server.url, seed, until, counts) for seed in range(clients)),
        kill_workers(server, until, counts),
        watch_memory(server, seconds),
    )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    with serving("--strict", "--max-body-mb", 1, "--max-batch", 64) as server:
        counts = asyncio.run(soak(server, options.clients, options.seconds))
        print(dict(counts), f"still queued: {server.metric('proofgauge_queued'):.0f}")
        print("".join(server.log[1:]), end="")
    sys.exit(any(key.split()[0].isupper() for key in counts))


if __name__ == "__main__":
    main()
