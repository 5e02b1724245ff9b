"""Attempts that wait a second for a model between checks, on two jobs, against the ideal.

The ideal is the waits of one attempt, as if checks took no time.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from proofgauge import Checker, Task
from proofgauge.api.run import Selection, run
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.models.options import ModelOptions

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted_server import ScriptedServer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    Checker().close()  # installs and builds, untimed

    def script(exchange) -> None:
        time.sleep(1)
        exchange.say(f"```lean\nby exact Nat.mul_comm a {exchange.number}\n```")

    for samples in (8, 1):
        statement = "theorem t (a : Nat) : a + {0} = {0} + a"
        count = options.attempts // samples
        tasks = [Task(id=str(n), statement=statement.format(n + 1)) for n in range(count)]
        with tempfile.TemporaryDirectory() as folder, ScriptedServer(script) as server:
            model = ModelOptions(model="m", base_url=server.url, concurrency=options.attempts)
            started = time.perf_counter()
            run(
                Selection(tasks),
                "repair",
                samples,
                Path(folder),
                CheckerOptions(jobs=2),
                model_options=model,
                rounds=options.rounds - 1,
            )
            seconds = time.perf_counter() - started
            assert len(server.requests) == options.attempts * options.rounds
        print(
            f"{count} tasks × {samples}: {seconds:.1f} s, start-up included, for waits of "
            f"{options.rounds} s: {seconds / options.rounds:.2f}× the ideal"
        )


if __name__ == "__main__":
    main()
