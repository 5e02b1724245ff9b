"""Has a task process elaborate a sketch."""

import dataclasses
from collections.abc import Callable
from contextlib import closing

from proofgauge.core import Message
from proofgauge.core.search import EnvFault
from proofgauge.core.text import normalised
from proofgauge.lean.proving.queries import Sketched, Survey
from proofgauge.lean.sandbox.limits import Limits, WorkerError, WorkerTerminated
from proofgauge.lean.syntax.reply import Block, locate, split_reply
from proofgauge.lean.worker import protocol
from proofgauge.lean.worker.process import BrokenTaskError, Process


def survey(query: Survey, open_process: Callable[[], Process], limits: Limits) -> Sketched:
    blocks = split_reply(normalised(query.text)) or [Block("")]
    try:
        process = open_process()
    except (BrokenTaskError, WorkerTerminated, WorkerError) as failure:
        raise EnvFault(f"the sketch could not be read: {failure}") from None
    try:
        with closing(process):
            request = protocol.SurveySketch(protocol.sent_blocks(blocks), query.lemmas)
            reply = process.request(request, dataclasses.replace(limits, untrusted=True)).value
    except (WorkerTerminated, WorkerError) as end:
        if isinstance(end, WorkerError) or end.cause == "stall":
            raise EnvFault(str(end)) from None
        return Sketched(errors=[Message(severity="error", text=str(end))])
    for piece in reply.pieces:
        data = piece.text.encode()
        for gap in piece.gaps:
            # The sketch's own code may have written the reply.
            is_whole = all(
                data[at : at + 1] < b"\x80" or data[at] >= 0xC0 for at in (gap.start, gap.stop)
            )
            if not (0 <= gap.start < gap.stop <= len(data) and is_whole):
                return Sketched(errors=[Message(severity="error", text="a `sorry` has no place")])
            place = Message(severity="info", text="", line=gap.line, column=0)
            gap.line = locate(blocks, [place])[0].line or 0
    errors = locate(blocks, [note.message() for note in reply.errors])
    return Sketched(reply.lead, reply.pieces, errors)
