"""What a model is shown of a goal, in training and in a search alike, and how its reply is read."""

import re
import textwrap
from collections.abc import Sequence

from proofgauge.core.model import after_reasoning
from proofgauge.core.text import normalised
from proofgauge.lean.syntax.text import without_comments
from proofgauge.provers.prompts import fill

END = "[/TAC]"
FENCED = re.compile(r"```[^\n`]*\n(.*?)(?:```|\Z)", re.DOTALL)
MAX_TACTIC_CHARACTERS = 20_000


def tagged(tag: str, text: str) -> str:
    return f"[{tag}]\n{text.rstrip()}\n[/{tag}]\n" if text.strip() else ""


def tactic_prompt(template: str, state: str, context: str, premises: Sequence[str] = ()) -> str:
    shown = tagged("PREMISES", "\n".join(premises)) + tagged("CTX", context)
    return fill(template, {"state": state, "context": shown})


def completion_of(tactic: str) -> str:
    return f"{tactic}\n{END}"


def tactic_in(reply: str) -> str:
    """Empty if there is none."""
    text = after_reasoning(reply).partition(END)[0].rpartition("[TAC]")[2]
    text = normalised((FENCED.findall(text) or [text])[-1])
    if len(text) > MAX_TACTIC_CHARACTERS:
        return ""
    text = textwrap.dedent(without_comments(text)).strip()
    if found := re.fullmatch(r"`([^`\n]+)`", text):
        return found[1]
    return textwrap.dedent(text[2:]).strip() if re.match(r"by\s", text) else text
