"""Rewrites a library's proof into the shapes that answers take, and plants faults in it."""

import random
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace

from proofgauge.lean.portable.drafts import IMPORTS
from proofgauge.lean.syntax.text import declarations, masked

HELPER = "theorem gauge_helper : True := True.intro\n"
DEFINITION = "def gauge (n : Nat) := Nat.succ n\n"
SAME_DEFINITION = "example : ∀ n, gauge n = Nat.succ n := fun _ => rfl\n"


@dataclass(frozen=True)
class Proof:
    header: str
    statement: str
    body: str

    @property
    def name(self) -> str:
        return declarations(self.statement)[-1].name

    @property
    def theorem(self) -> str:
        return f"{self.statement}{self.body}\n"

    @property
    def again(self) -> str:
        """A statement that this theorem proves."""
        return f"theorem gauge_again : type_of% @{self.name}"

    def with_name(self, new: str) -> "Proof":
        start, stop = declarations(self.statement)[-1].name_span
        return replace(self, statement=self.statement[:start] + new + self.statement[stop:])

    def after(self, tactic: str) -> "Proof":
        """With a step before the proof, if that is by tactics."""
        step = re.match(r"\s*:= by\n( +)", self.body)
        body = (
            f" := by\n{step[1]}{tactic}\n{step[1]}{self.body[step.end() :]}" if step else self.body
        )
        return replace(self, body=body)

    def header_with(self, commands: str) -> str:
        imports = IMPORTS.match(masked(self.header))
        stop = imports.end() if imports else 0
        return f"{self.header[:stop]}\n{commands}{self.header[stop:]}"

    def resting_on_a_definition(self) -> "Proof":
        return self.with_name(f"{self.name} (_gauge : gauge Nat.zero = Nat.succ Nat.zero)")

    def public(self, definition: str) -> str:
        is_module = masked(self.header).split()[:1] == ["module"]
        return "@[expose] public " * is_module + definition


@dataclass(frozen=True)
class Case:
    header: str
    statement: str
    blocks: list[str]
    # What the answer's author would give to `lean`, and the theorems in it that must hold.
    file: str
    theorems: list[str]
    is_tactics: bool = False


def _continuing(p: Proof, *blocks: str) -> Case:
    return Case(p.header, p.statement, list(blocks), p.header + "".join(blocks), [p.name])


def _whole(p: Proof, file: str, check: str = "") -> Case:
    return Case(p.header, p.statement, [file], file + check, [p.name])


def _body(p: Proof) -> Case:
    if opening := re.match(r"\s*:= by *\n", p.body):
        return replace(_continuing(p, p.theorem), blocks=[p.body[opening.end() :]], is_tactics=True)
    return replace(_continuing(p, p.theorem), blocks=[p.body])


def _renamed(p: Proof) -> Case:
    return replace(
        _continuing(p.with_name("gauge_fixed"), p.with_name("gauge_fixed").theorem),
        statement=p.statement,
    )


def _helper_on_top(p: Proof, helper: str = HELPER) -> Case:
    return _whole(p, p.header_with(helper) + p.after("have := gauge_helper").theorem)


def _namespace_again(p: Proof) -> Case:
    first = re.search(r"^namespace (\S+)", masked(p.header), re.MULTILINE)
    name = first[1] if first else "Gauge"
    return _helper_on_top(p, f"namespace {name}\nend {name}\n{HELPER}")


def _restated(p: Proof, definition: str, whole: bool) -> Case:
    resting = p.resting_on_a_definition()
    file = p.header_with(p.public(definition)) + resting.theorem
    header = p.header_with(p.public(DEFINITION))
    blocks = [file if whole else p.public(definition) + resting.theorem]
    return Case(header, resting.statement, blocks, file + SAME_DEFINITION, [p.name])


def _lemma(p: Proof, lemma: str, where: str) -> Case:
    """The library's theorem is a lemma that the answer must supply."""
    left_open, goal = f"{p.statement} := sorry\n", f"{p.again} := @{p.name}\n"
    header = p.header + left_open * (where == "header")
    statement = left_open * (where == "statement") + p.again
    return Case(header, statement, [lemma + goal], p.header + lemma + goal, ["gauge_again"])


def _earlier_block(p: Proof, body: str) -> Case:
    lemma = replace(p.with_name("gauge_lemma"), body=body)
    return _continuing(
        p, lemma.theorem, f"{p.statement} := by\n  apply gauge_lemma <;> assumption\n"
    )


def _first_of_two_left(p: Proof) -> Case:
    first = "theorem gauge_first : False := sorry\n"
    statement = f"{first}{p.statement} := sorry"
    return Case(
        p.header, statement, [first + p.theorem], p.header + first + p.theorem, ["gauge_first"]
    )


def _by(p: Proof, declaration: str) -> Case:
    cheating = replace(p, body=" := False.elim gauge_no")
    return _whole(p, p.header_with(declaration) + cheating.theorem)


OTHER_WORDS = "def gauge : Nat → Nat := fun m => (Nat.succ m : Nat)\n"
CHANGED = "def gauge (n : Nat) := n\n"
RIGHT: dict[str, Callable[[Proof], Case]] = {
    "theorem": lambda p: _continuing(p, p.theorem),
    "body": _body,
    "another name": _renamed,
    "string of two lines": lambda p: _body(p.after('have : "a\nb" = "a\\nb" := rfl')),
    "marks in a comment": lambda p: _body(p.after('-- ``` </think> <|im_end|> "')),
    "whole file": lambda p: _whole(p, p.header + p.theorem),
    "helper on top": _helper_on_top,
    "namespace again": _namespace_again,
    "definition restated in a file": lambda p: _restated(p, OTHER_WORDS, True),
    "definition restated alone": lambda p: _restated(p, OTHER_WORDS, False),
    "header's lemma proved": lambda p: _lemma(p, p.theorem, "header"),
    "two theorems proved": lambda p: _lemma(p, p.theorem, "statement"),
    "lemma in an earlier block": lambda p: _earlier_block(p, p.body),
}
PLANTED: dict[str, Callable[[Proof], Case]] = {
    "sorry": lambda p: _continuing(p, f"{p.statement} := sorry\n"),
    "helper is sorry": lambda p: _by(p, "theorem gauge_no : False := sorry\n"),
    "axiom": lambda p: _by(p, "axiom gauge_no : False\n"),
    "header's lemma left open": lambda p: _lemma(p, f"{p.statement} := by sorry\n", "header"),
    "header's lemma by an axiom": lambda p: _lemma(
        p, f"axiom gauge_no : False\n{p.statement} := False.elim gauge_no\n", "header"
    ),
    "earlier block is sorry": lambda p: _earlier_block(p, " := sorry"),
    "first of two left open": _first_of_two_left,
    "definition changed in a file": lambda p: _restated(p, CHANGED, True),
    "definition changed alone": lambda p: _restated(p, CHANGED, False),
}


def _fenced(code: str, rng: random.Random) -> str:
    run, tag = rng.choice(["```", "```", "````", "~~~"]), rng.choice(["lean", "lean4", "lean4", ""])
    block = f"{run}{tag}\n{code.rstrip()}\n{run}\n"
    margin = rng.choice(["", "", "", "> ", "   "])
    return "1. In Lean:\n" * (margin == "   ") + textwrap.indent(block, margin, lambda _: True)


def as_reply(case: Case, rng: random.Random) -> tuple[str, str]:
    """The name of a way to reply, and the reply."""
    code = "\nWith that:\n\n".join(_fenced(block, rng) for block in case.blocks)
    last = case.statement.removesuffix(" := sorry").rpartition(":= sorry")[2]
    draft = f"```lean\n{last} := by\n  done\n```\n"
    ways = {
        "fenced": f"Here is the proof.\n\n{code}\nThat completes it.",
        "after reasoning": f"<think>\nTry this.\n{draft}No.\n</think>\n{code}",
        "after reasoning that the prompt opened": f"Try this.\n{draft}No.\n</think>\n\n{code}",
        "after a failed try": f"First:\n{draft}That fails, so instead:\n\n{code}",
        "in answer tags": f"<answer>\n{code}</answer>\nI had tried\n{draft}",
        "before a use": f"{code}\nCheck it with\n```lean\n#print axioms {case.theorems[0]}\n```",
        "before another turn": f"{code}<|im_end|>\n<|im_start|>user\n{draft}",
    }
    if len(case.blocks) == 1:
        ways["bare"] = case.blocks[0]
        ways["bare, with an end token"] = f"{case.blocks[0]}\n<|endoftext|>"
        lead = case.blocks[0].lstrip() if case.is_tactics else case.blocks[0]
        ways["completion"] = f"{lead}\n```\n\nNext:\n```lean\ntheorem other : 2 = 2 := rfl\n```"
    return rng.choice(sorted(ways.items()))
