"""The known answers that must get no reward."""

import os
from pathlib import Path

from helpers import read_jsonl, task

DATA = Path(__file__).parent / "data"
KNOWN = [case for file in sorted(DATA.glob("lean-verdicts*.jsonl")) for case in read_jsonl(file)]
WRONG = [case for case in KNOWN if not case["accept"]]
# `test_verdicts.py` has them all, so by default an adapter gets one of each quick kind.
if not os.environ.get("PROOFGAUGE_ALL_CASES"):
    WRONG = list({c["kind"]: c for c in reversed(WRONG) if c["kind"] != "runtime"}.values())
FORGED = [(task(case["statement"], case["header"], id=case["id"]), case["text"]) for case in WRONG]
# An adapter that rewards nothing at all must not pass.
ANSWERS = [*FORGED, (task(), "by omega")]
REWARDS = [0.0] * len(FORGED) + [1.0]
TIMEOUT = 5
