"""Decides which block of a reply is its answer, where Lean's parser cannot be asked."""

import re
from collections.abc import Sequence

from proofgauge.lean.portable.statements import ParsedTask, blanks
from proofgauge.lean.syntax.reply import Block
from proofgauge.lean.syntax.sorries import HOLE
from proofgauge.lean.syntax.text import (
    Command,
    body_start,
    commands,
    declarations,
    last_part,
    masked,
    without_body,
)

SENTENCE = r"[A-Z][a-z']*[,!.:]?(?: [a-z]+[,.:!]?){2}"
REMARK = re.compile(rf"\s*+(?:#|\Z|{SENTENCE}|[A-Z][a-z ]*[!.]\s*\Z)|(?s:.*⊢ )")
# A goal that is shown, as `a + b = b + a`.
FORMULA = re.compile(r"\s*+(?!(?:calc|show|have|let|suffices) )(?:[∀∃¬]|\w+ [-+*/^=≠<≤>≥∣:] )")
WORD = re.compile(r"[\w'!?]+")
ASIDE, SKETCH, OTHER, PROOF = range(4)


def _signature(code: str, command: Command) -> str:
    start = command.name_span[1] if command.name else command.keyword_at + len(command.keyword)
    return "".join(code[start : body_start(code, command.keyword_at, command.stop)].split())


def _role(parsed: ParsedTask, stem: str, block: Block) -> int:
    code, declared = masked(block.text), declarations(block.text)
    if not declared:
        if REMARK.match(code) or FORMULA.match(code) or code.split()[0] == last_part(parsed.name):
            return ASIDE
        return SKETCH if HOLE.search(code) else PROOF
    wanted = [_signature(masked(stem), command) for command in declarations(stem)]
    role = OTHER if declared[-1].name else ASIDE
    for command in declared:
        body = code[body_start(code, command.keyword_at, command.stop) : command.stop]
        is_named = last_part(command.name) == last_part(parsed.name)
        uses_the_task = last_part(parsed.name) in WORD.findall(body)
        if is_named or (_signature(code, command) in wanted and not uses_the_task):
            if without_body(body) and not HOLE.search(body):
                return PROOF
            role = SKETCH
    return role


def choose(parsed: ParsedTask, stem: str, blocks: Sequence[Block]) -> int:
    """The last proof of the task, or else the last block that is nearest to one."""
    roles, proofs = [], ""
    for block in blocks:
        role, words = _role(parsed, stem, block), " ".join(masked(block.text).split())
        # An explanation quotes steps of the proof that it follows.
        is_excerpt = f" {words} " in proofs and not (block.revises or declarations(block.text))
        roles.append(ASIDE if is_excerpt else role)
        proofs += f" {words} \n" * (role == PROOF)
    return max(
        range(len(blocks)),
        key=lambda n: (blocks[n].in_answer_tags and roles[n] > ASIDE, roles[n], n),
    )


def borrowed(parsed: ParsedTask, earlier: Sequence[Block], answer: str) -> str:
    """The earlier blocks, line for line, with only the declarations that the answer names."""
    if not earlier:
        return ""
    settled = [c for c in commands(parsed.context) if not c.has_sorry] + commands(answer)
    taken = {last_part(name) for name in (parsed.name, *(command.name for command in settled))}
    wanted = {*WORD.findall(masked(answer)), *map(last_part, parsed.left_open)}
    texts = []
    for block in reversed(earlier):
        pieces, stop = ["\n"], len(block.text)
        for command in reversed(declarations(block.text)):
            if (name := last_part(command.name)) in wanted and name not in taken:
                own = block.text[command.start : command.stop]
                pieces += [blanks(block.text[command.stop : stop]), own]
                stop = command.start
                taken.add(name)
                wanted.update(WORD.findall(masked(own)))
        texts.append(blanks(block.text[:stop]) + "".join(reversed(pieces)))
    return "".join(reversed(texts)) if any(text.strip() for text in texts) else ""
