"""`patch` and `snapshots`."""

import logging
import sys
from contextlib import closing
from pathlib import Path

from proofgauge.core.counting import counted
from proofgauge.core.files.source import read_source
from proofgauge.core.text import decoded
from proofgauge.lean.edits.building.store import Store
from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import patched_file

log = logging.getLogger("proofgauge")


def patch(file: Path, diff: Path) -> bool:
    """Prints the patched file. False if the diff cannot be placed."""
    reply = decoded(sys.stdin.buffer.read()) if str(diff) == "-" else _saved(diff)
    saved = _saved(file) if file.exists() else None
    try:
        sys.stdout.buffer.write(patched_file(reply, saved, str(file.resolve())).encode())
    except Unplaced as cause:
        log.error("%s: %s", diff, cause)
        return False
    return True


def _saved(path: Path) -> str:
    # This names the line of a fault.
    read_source(path)
    return path.read_bytes().decode()


def snapshots(clean: bool, unused_days: float) -> str:
    with closing(Store()) as store:
        if clean:
            store.clean(unused_days)
        sizes = store.sizes()
    return (
        f"{counted(sizes.snapshots, 'snapshot takes', 'snapshots take')} "
        f"{sizes.stored / 1e6:,.0f} MB in {store.root}, "
        f"and would take {sizes.as_copies / 1e6:,.0f} MB as copies."
    )
