"""`serve` against Kimina Lean Server on the same cores, both through the published client."""

import argparse
import asyncio
import logging
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import httpx
from common import keep_to_cores
from short_tasks import OF_LEAN, problem, text_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from ray_cluster import free_port, kill_with_descendants
from serving import SPIN, kimina_client, serving

from proofgauge.lean.toolchain.install import default_toolchain

CONTEXT_THEOREMS = 100


@dataclass
class Workload:
    name: str
    # Each with the status that the client should give it.
    snippets: list[tuple[str, str]]
    imports: str
    timeout: int = 120
    batch: int = 8


def declarations(number: int) -> str:
    return text_of(problem(number * len(OF_LEAN) - 1, ""), "")


def short(number: int, imports: str = "") -> tuple[str, str]:
    one = problem(number, imports)
    return text_of(one, imports), "valid" if one[2] else "lean_error"


def workloads(count: int) -> Iterator[Workload]:
    context = "".join(
        f"namespace N{n}\n{declarations(n + 1)}end N{n}\n\n" for n in range(CONTEXT_THEOREMS)
    )
    for imports in ("import Init", "import Lean"):
        yield Workload("short", [short(n) for n in range(count)], imports)
        yield Workload("short, one a request", [short(n) for n in range(count)], imports, batch=1)
        with_spins = [short(n) if n % 10 else (SPIN, "timeout_error") for n in range(count // 4)]
        yield Workload("one in ten times out", with_spins, imports, timeout=1)
    sharing = [(context + code, status) for code, status in map(short, range(count // 4))]
    yield Workload("long shared context", sharing, "import Lean")


def measure(url: str, workload: Workload, jobs: int) -> tuple[float, int, float]:
    """Snippets a second once the imports are loaded, how many had the wrong status, and the mean of
    their reported times."""
    client = kimina_client().AsyncKiminaClient(url, http_timeout=3600)
    logging.getLogger("kimina-client").setLevel(logging.CRITICAL)

    async def run() -> tuple[float, int, float]:
        warm_up = [f"{workload.imports}\n#eval IO.sleep {300 + n}" for n in range(jobs)]
        await client.check(warm_up, timeout=120, show_progress=False)
        started = time.perf_counter()
        reply = await client.check(
            [f"{workload.imports}\n\n{code}" for code, _ in workload.snippets],
            timeout=workload.timeout,
            batch_size=workload.batch,
            # Enough that Kimina, which looks for results ten times a second, is never idle.
            max_workers=max(2, 16 * jobs // workload.batch),
            show_progress=False,
        )
        seconds = time.perf_counter() - started
        await client.close()
        statuses = [result.analyze().status.value for result in reply.results]
        wrong = sum(got != want for got, (_, want) in zip(statuses, workload.snippets, strict=True))
        return len(statuses) / seconds, wrong, fmean(result.time for result in reply.results)

    return asyncio.run(run())


@contextmanager
def kimina(
    checkout: Path, python: Path, repl: Path, jobs: int, mathlib: Path | None = None
) -> Iterator[str]:
    port = free_port()
    with tempfile.TemporaryDirectory() as project:
        Path(project, "lakefile.toml").write_text('name = "empty"\n')
        settings = {
            "HOST": "127.0.0.1",
            "PORT": port,
            "LOG_LEVEL": "CRITICAL",
            "REPL_PATH": repl.resolve(),
            "PROJECT_DIR": mathlib or project,
            "MAX_REPLS": jobs,
            "MAX_REPL_MEM": "64G",
            "MAX_WAIT": 3600,
        }
        environment = os.environ | {f"LEAN_SERVER_{k}": str(v) for k, v in settings.items()}
        environment["PATH"] = f"{default_toolchain().prefix / 'bin'}:{environment['PATH']}"
        process = subprocess.Popen(
            [python, "-m", "server"], cwd=checkout, env=environment, stdout=subprocess.DEVNULL
        )
        try:
            url = f"http://127.0.0.1:{port}"
            while process.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(f"{url}/health", trust_env=False)
                    break
                time.sleep(0.2)
            else:
                sys.exit("Kimina Lean Server did not start")
            yield url
        finally:
            kill_with_descendants(process.pid)
            process.wait()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kimina", type=Path, help="a checkout of Kimina Lean Server")
    parser.add_argument("--python", type=Path, help="a Python that has its requirements")
    parser.add_argument("--compile-only", action="store_true", help="as Kimina, replay nothing")


def compare(workload: Workload, options: argparse.Namespace, jobs: int) -> tuple[float, float, int]:
    """Our snippets a second, Kimina's if it is given, and the wrong statuses of both."""
    flags = ["--compile-only"] * options.compile_only
    flags += ["--project", options.project] if options.project else []
    with serving("--jobs", jobs, *flags) as server:
        ours, wrong, in_lean = measure(server.url, workload, jobs)
    line = f"{workload.name:<22} {workload.imports.partition(chr(10))[0]}  ours {ours:7.2f}/s "
    line += f"({wrong} wrong, {in_lean * 1000:.1f} ms each in Lean)"
    theirs, their_wrong = math.nan, 0
    if options.kimina:
        with kimina(options.kimina, options.python, options.repl, jobs, options.project) as url:
            theirs, their_wrong, _ = measure(url, workload, jobs)
        line += f"  Kimina {theirs:7.2f}/s ({their_wrong} wrong)  {ours / theirs:6.2f}×"
    print(line, flush=True)
    return ours, theirs, wrong + their_wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--repl", type=Path, help="the REPL's program")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--snippets", type=int, default=800)
    parser.add_argument("--only", default="", help="a word of the workloads' names")
    options = parser.parse_args(namespace=argparse.Namespace(project=None))
    keep_to_cores(options.jobs)
    for workload in workloads(options.snippets):
        if options.only in workload.name:
            compare(workload, options, options.jobs)


if __name__ == "__main__":
    main()
