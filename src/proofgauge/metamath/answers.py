"""Finds the proof in a reply."""

import re

FENCE = re.compile(r"^[ \t]*```.*$", re.MULTILINE)


def proof_in(reply: str) -> tuple[str, int]:
    """The text to be read as a proof, and the number of lines before it.

    That is the whole reply, less its reasoning, unless it has a fenced block. A block may also
    hold the whole theorem, of which only the proof is taken.
    """
    start, end = 0, len(reply)
    if (closed := reply.rfind("</think>")) >= 0:
        start = closed + len("</think>")
    elif reply.lstrip().startswith("<think>"):
        return "", 0
    fences = list(FENCE.finditer(reply, start))
    if len(fences) == 1 and fences[0][0].strip() == "```" and not reply[fences[0].end() :].strip():
        # A completion, whose prompt opened the block.
        end = fences[0].start()
    elif fences:
        last = (len(fences) - 1) // 2 * 2
        start = fences[last].end()
        end = fences[last + 1].start() if last + 1 < len(fences) else end
        if (opening := reply.rfind("$=", start, end)) >= 0:
            start = opening + 2
        if (closing := reply.find("$.", start, end)) >= 0 and opening >= 0:
            end = closing
    return reply[start:end], reply.count("\n", 0, start)
