import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress

import psutil

from proofgauge import Task
from proofgauge.cli import run

TRUE = "theorem goal (a b : Nat) : a + b = b + a"
FALSE = "theorem goal (n : Nat) : n + 1 = n"


def steps(count):
    """The flags of a search that ends after so many steps, however slow the machine is."""
    return "--search-steps", count, "--search-time", 3600


def task(statement=TRUE, header="", **fields):
    return Task(id=fields.pop("id", "goal"), header=header, statement=statement, **fields)


def outcome(verdict):
    return verdict.reason or ("accepted" if verdict.accepted else "?")


def words(verdict):
    return "\n".join(message.text for message in verdict.messages)


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def command(*arguments):
    return [sys.executable, "-m", "proofgauge", *map(str, arguments)]


def _in_this_process(arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        status = run(list(map(str, arguments)))
    said = (stream.buffer.getvalue().decode().replace("\r\n", "\n") for stream in (out, err))
    return subprocess.CompletedProcess(arguments, status, *said)


def cli(*arguments, status=0, env=None, **options):
    """The command gets a process of its own only for an environment, options of one, or Ray."""
    if env is None and not options and "--ray" not in arguments:
        done = _in_this_process(arguments)
    else:
        env = os.environ | (env or {})
        done = subprocess.run(
            command(*arguments), capture_output=True, text=True, env=env, **options
        )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() not in ("zombie", "dead"):
                found.append(process)
    return found


def descendants():
    return set(psutil.Process().children(recursive=True))
