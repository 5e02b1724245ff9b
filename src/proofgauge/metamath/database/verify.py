"""`mm verify`. It imports little, since starting takes as long as verifying."""

import logging
from collections import Counter
from pathlib import Path

from proofgauge.core.errors import InputError
from proofgauge.metamath.database import reading

log = logging.getLogger("proofgauge")
FAULTS_SHOWN = 50


def verify(path: Path, jobs: int | None) -> bool:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}")
    try:
        database = reading.read(path)
    except reading.InvalidDatabase as error:
        log.error("%s", error)
        return False
    for remark in database.remarks:
        log.warning("%s", reading.error_of(remark))
    faults = reading.verify(database, jobs)
    for fault in faults[:FAULTS_SHOWN]:
        log.error("%s", reading.error_of(fault))
    if len(faults) > FAULTS_SHOWN:
        log.error("There are %d more.", len(faults) - FAULTS_SHOWN)
    proofs = database.kinds().count("p")
    kinds = Counter(fault.kind for fault in faults)
    counts = (
        f", {kinds['invalid']} are wrong and {kinds['incomplete']} incomplete" if faults else ""
    )
    counts += f", and {kinds['too_large']} are past a limit" if kinds["too_large"] else ""
    print(f"{proofs - len(faults)} of {proofs} proofs are verified{counts}.")
    return not faults
