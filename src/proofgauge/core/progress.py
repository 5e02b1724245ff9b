"""Progress, on stderr: a bar on a terminal, and a line now and then in a log."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from proofgauge.core.terminal import Terminal
from proofgauge.core.verdict import Result

log = logging.getLogger("proofgauge")
SECONDS_BETWEEN_LINES = 15
FAULTS_SHOWN = 5


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Gives a function to call after each step, with a note to show."""
    console = Terminal(stderr=True)
    columns = (
        title,
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "{task.description}",
    )
    with Progress(
        *columns, console=console, disable=not console.is_terminal, refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=total, completed=done)
        last_line = time.monotonic()

        def advance(note: str) -> None:
            nonlocal done, last_line
            done += 1
            bar.update(task, completed=done, description=note)
            if bar.disable and (
                done == total or time.monotonic() - last_line > SECONDS_BETWEEN_LINES
            ):
                last_line = time.monotonic()
                log.info("%s: %d/%d%s", title, done, total, note and f", {note}")

        yield advance


@contextmanager
def recording(
    store: Callable[[Result], None], total: int, done: int
) -> Iterator[Callable[[Result], None]]:
    """Stores each row, counts it, and says at once why the first few have no verdict."""
    lock = threading.Lock()
    accepted = 0
    faulty: set[str] = set()
    if done:
        log.info("Resuming: %d of %d samples have their verdicts.", done, total)
    with progress("Checking", total, done) as advance:

        def keep(row: Result) -> None:
            nonlocal accepted
            store(row)
            with lock:
                accepted += row.accepted is True
                if row.lacks_verdict and row.task_id not in faulty and len(faulty) < FAULTS_SHOWN:
                    faulty.add(row.task_id)
                    cause = " ".join(message.text[:300] for message in row.messages[:2])
                    log.warning("No verdict on %s (%s): %s", row.task_id, row.reason, cause)
                advance(f"{accepted} accepted" + (" since resuming" if done else ""))

        yield keep
