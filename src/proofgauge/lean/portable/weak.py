"""What can be done from outside, with no replay. An answer that runs code can forge all of it.

The statement is declared before the answer, whose notation and instances then cannot change it.
After the answer, its theorem is given that statement, and Lean is asked for the axioms.
"""

import re
from typing import Protocol

import msgspec

from proofgauge.core import Verdict
from proofgauge.lean.checking.config import STANDARD_AXIOMS
from proofgauge.lean.checking.retrying import error
from proofgauge.lean.portable.compiler import Compiled
from proofgauge.lean.portable.drafts import Draft
from proofgauge.lean.portable.session import FileSession, Setting
from proofgauge.lean.portable.statements import MARKER, ParsedTask
from proofgauge.lean.sandbox.limits import Limits
from proofgauge.lean.snippets.types import ABOUT_SORRY
from proofgauge.lean.syntax.text import commands, masked
from proofgauge.lean.worker.process import BrokenTaskError

WEAK = "weak"
CHECK, CANARY = "_proofgauge_check", "_proofgauge_canary"
AXIOMS = re.compile(
    r"'(?P<name>.*?)' (?:depends on axioms: \[(?P<axioms>.*)\]|does not depend.*)", re.DOTALL
)


class Compiler(Protocol):
    def compile(self, text: str, limits: Limits) -> Compiled: ...

    def close(self) -> None: ...


class WeakSession(FileSession):
    def __init__(self, setting: Setting, compiler: Compiler) -> None:
        super().__init__(setting, WEAK)
        self._compiler = compiler

    def _compile_task(self, text: str) -> Compiled:
        return self._compiler.compile(text, self._for_task)

    def _examine_task(self, parsed: ParsedTask) -> None:
        if parsed.left_open:
            raise BrokenTaskError(
                error("a statement with several open declarations needs a replay")
            )

    def _try(self, parsed: ParsedTask, draft: Draft, limits: Limits) -> Verdict:
        before = parsed.context + self._sketch.text
        # Only a proposition may be proved under another name, and only that can be a theorem.
        is_proof = parsed.keyword in ("theorem", "lemma") or draft.names[-1] != parsed.name
        keyword = "theorem" if is_proof else "noncomputable def"
        questions = (
            # No term can go on into this line.
            "section\n"
            "set_option pp.fullNames true\n"
            "set_option warningAsError false\n"
            f"private {keyword} {CHECK} : type_of% @_root_.{parsed.marker} :=\n"
            f"  @_root_.{draft.names[-1]}\n"
            f"#print axioms {CHECK}\n"
            # This shows whether the command still tells the truth.
            f"private theorem {CANARY} : True := sorry\n"
            f"#print axioms {CANARY}\n"
        )
        compiled = self._compiler.compile(before + draft.text + questions, limits)
        first_line, last_line = before.count("\n") + 1, (before + draft.text).count("\n") + 1
        own = [m for m in compiled.messages if m.pos.line <= last_line]
        messages, seconds = draft.messages(own, before), self._own_seconds(compiled)
        if any(message.severity == "error" for message in own):
            return self._verdict(False, "error", *messages, seconds=seconds)
        verdict = self._confirmed(self._rule(parsed, draft, compiled), draft)
        has_holes = any(m.pos.line >= first_line and ABOUT_SORRY.match(m.data) for m in own)
        return msgspec.structs.replace(
            verdict,
            messages=(*verdict.messages, *messages),
            seconds=round(seconds, 3),
            compiles=not has_holes,
        )

    def _rule(self, parsed: ParsedTask, draft: Draft, compiled: Compiled) -> Verdict:
        if compiled.errors:
            cause = f"`{draft.names[-1]}` does not prove the task's statement:\n"
            return self._verdict(
                False, "other_statement", error(cause + compiled.errors[0].data[:4000])
            )
        if "skipKernelTC" in masked(draft.text):
            return self._verdict(False, "kernel", error("the answer switches the kernel off"))
        of_check, of_canary = (_axioms_told(compiled, name) for name in (CHECK, CANARY))
        if of_check is None or "sorryAx" not in (of_canary or ()):
            return self._verdict(
                False, "axiom", error("the answer keeps Lean from listing its axioms")
            )
        if "sorryAx" in of_check or MARKER in masked(draft.text):
            return self._verdict(False, "hole", error("the proof rests on `sorry`"))
        declared = {
            c.full_name for c in commands(draft.text, parsed.namespace) if c.keyword == "axiom"
        }
        allowed = {*STANDARD_AXIOMS, *parsed.own_axioms, *self._config.axioms} - declared
        if foreign := [name for name in of_check if name not in allowed]:
            return self._verdict(
                False, "axiom", error(f"the proof rests on the axiom `{foreign[0]}`")
            )
        return self._acceptance([], of_check, 0.0)

    def close(self) -> None:
        self._compiler.close()


def _axioms_told(compiled: Compiled, name: str) -> list[str] | None:
    replies = [AXIOMS.fullmatch(m.data.strip()) for m in compiled.messages if m.severity == "info"]
    about = [reply for reply in replies if reply and name in reply["name"]]
    if len(about) != 1:
        return None
    listed = (about[0]["axioms"] or "").split(",")
    return [re.sub(r"^_private\..*?\.0\.|✝$", "", axiom.strip()) for axiom in listed if axiom]
