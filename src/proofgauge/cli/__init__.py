"""The command line: flags in, and an exit status out."""

import errno
import logging
import os
import signal
import sys
from importlib import import_module

log = logging.getLogger("proofgauge")
INTERRUPTED = 130


class _ToStderr(logging.Handler):
    """Looks stderr up for each line, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        text = "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in record.getMessage())
        label = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        try:
            print(label + text, file=sys.stderr)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


_HANDLER = _ToStderr()


def run(arguments: list[str]) -> int:
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO)
    from cyclopts import CycloptsError

    # They add the commands. Loading them all takes longer than verifying set.mm.
    others = ("agents", "curation", "editing", "preparing", "proving", "scoring")
    for name in ("metamath", *(() if arguments[:2] == ["mm", "verify"] else others)):
        import_module(f"proofgauge.cli.{name}")
    from proofgauge.cli.app import BAD_INPUT, DONE, app
    from proofgauge.core import ProofgaugeError

    try:
        status = app(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:
        return BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except (ProofgaugeError, OSError) as error:
        is_short = getattr(error, "errno", None) == errno.EMFILE
        log.error("%s%s", error, ": raise `ulimit -n`, and run the same command" * is_short)
        return BAD_INPUT
    return status or DONE


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from proofgauge.core.machine import allow_many_files

        allow_many_files()
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        log.info("Interrupted. What was finished is kept, and the same command goes on from there.")
        sys.exit(INTERRUPTED)
