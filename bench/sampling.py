"""Requests a second against a server that takes one second for each, as a share of the ideal."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from common import proofgauge

from proofgauge import Checker, Task
from proofgauge.core.files.jsonl import write_rows

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted_server import ScriptedServer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=40, help="requests for each slot")
    options = parser.parse_args()
    Checker().close()  # installs and builds, untimed

    def script(exchange) -> None:
        time.sleep(1)
        exchange.say(
            f"{'Some thought. ' * 30}\n```lean\n-- {exchange.number}\nNat.add_comm ..\n```"
        )

    statement = "theorem t (a : Nat) : a + {0} = {0} + a"
    tasks = [Task(id=str(n), statement=statement.format(n)) for n in range(options.rounds)]
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(script) as server:
        path = Path(folder, "tasks.jsonl")
        write_rows(path, tasks)
        flags = ("--model", "scripted", "--base-url", server.url, "-n", options.concurrency)
        for name, *more in (("generate",), ("run", "--prover", "whole-proof")):
            server.requests.clear()
            output = ("--concurrency", options.concurrency, "-o", Path(folder, name))
            seconds = proofgauge(name, path, *more, *flags, *output)
            ideal = len(server.requests) / options.concurrency
            print(f"{name:<9} {seconds:.1f} s, ideally {ideal:.0f} s: {ideal / seconds:.1%}")


if __name__ == "__main__":
    main()
