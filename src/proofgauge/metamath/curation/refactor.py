"""`mm refactor`."""

import dataclasses
import logging
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal

from proofgauge.core import InputError
from proofgauge.core.counting import counted
from proofgauge.core.errors import needing_extra
from proofgauge.core.options import require_positive
from proofgauge.core.progress import progress
from proofgauge.metamath.curation.apply import CHANGES, revision_of
from proofgauge.metamath.curation.drafting import refactored
from proofgauge.metamath.curation.lemmas import LemmaFilter, Refactoring
from proofgauge.metamath.curation.naming import CONTRIBUTOR, credit_for
from proofgauge.models.record import read_record

__all__ = ["CONTRIBUTOR", "LemmaFilter", "Source", "refactor"]
log = logging.getLogger("proofgauge")
Source = Literal["compressor", "network", "both"]


def refactor(
    source: Path,
    output: Path,
    patterns: Sequence[str],
    lemma_filter: LemmaFilter,
    candidates_from: Source | None,
    model: Path | None,
    contributor: str,
    day: date | None,
) -> None:
    for name, value in dataclasses.asdict(lemma_filter).items():
        if (name, value) != ("max_hypotheses", 0):
            require_positive(f"--{name.replace('_', '-')}", value)
        if value > 1_000_000:
            raise InputError(f"--{name.replace('_', '-')} can be a million at most")
    candidates_from = candidates_from or ("both" if model else "compressor")
    if (candidates_from == "compressor") == bool(model):
        raise InputError("--model goes with --candidates network or both")
    if model and ((record := read_record(model)) is None or record.objective != "refactor"):
        raise InputError("it is no model that `train --method refactor` made", model)
    with revision_of(source, patterns, output, [CHANGES]) as revision:
        credit = credit_for(revision.conventions.database, contributor, day)
        refactoring = Refactoring(revision.conventions, revision.chosen)
        candidates: dict[int, str] = {}
        if model:
            with needing_extra("train", "the network"):
                from proofgauge.metamath.learning.marker import Marker
            marked = Marker.load(model).terms_in(
                refactoring.database, refactoring.terms.native, refactoring.theorems, progress
            )
            candidates |= dict.fromkeys(marked, "network")
        if candidates_from != "network":
            for term in refactoring.compressor_terms(lemma_filter):
                candidates[term] = "both" if candidates.get(term) == "network" else "compressor"
        log.info("Choosing among %s.", counted(len(candidates), "candidate"))
        if known := refactoring.choose(candidates, lemma_filter, credit):
            log.info("The library has %d of the good ones. `mm shorten` puts those to use.", known)
        text = refactored(refactoring, revision.scratch / "draft.mm")
        revision.publish(text, refactoring.lemmas, [])
        revision.keep([lemma.change for lemma in refactoring.lemmas])
