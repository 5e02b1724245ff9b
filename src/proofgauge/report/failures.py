"""Says why Lean answers fail, by the first error of each.

The patterns are Lean's own words, as 4.33 has them and as versions from 4.7 on had them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from proofgauge.core import Result
from proofgauge.core.counting import counted
from proofgauge.lean.toolchain.former_names import Fate

NAMES_LISTED = 20
CAUSES = {
    "limit": r"(tactic .{1,40} failed.{0,40}\n+(nested error:\n)?)?"
    r"(maximum (recursion|number)|\(deterministic\) time|deep recursion|\(kernel\) (exc|de[et]))",
    "syntax": r"unexpected (?!type|term|bound|occ)|expected (?!type)|unterminated|unknown tactic"
    r"|missing (end of|exponent)|tabs are not|invalid escape|invalid [`']import",
    "unknown name": r"unknown (identifier|constant|namespace)|invalid field [`']",
    "open goals": r"unsolved goals",
    "type mismatch": r"(application |argument )?type mismatch|failed to synthesize"
    r"|(function|type) expected|typeclass instance|don't know how to synth|numerals are data"
    r"|invalid (projection|field notation|argument name|constructor|`⟨|`▸|.calc. step|dotted)",
}
FAILED_TACTIC = re.compile(
    r"fail|tactic|no goals|no progress|could not|did not|rewrite|motive|not a positivity|`\w+`",
    re.IGNORECASE,
)
UNKNOWN = re.compile(
    r"(?:[Uu]nknown (?:identifier|constant)|environment does not contain)"
    r" [`'](\S{1,200}?)[`'](?![\w'`])"
)
DEPRECATED = re.compile(
    r"[`'](\S{1,200}?)[`'] has been deprecated(?:[:,] [Uu]se [`'](\S{1,200}?)[`'] instead)?"
)
# A hypothesis or a variable that the answer has lost track of.
LOCAL = re.compile(r"(?:h(?![a-z]{3})[^.]*|this|ih[^.]*|[^\W\d]{1,2}[\d₀-₉_']*)(?:\..*)?")
OLD_SUM = re.compile(r"[∑∏][^,\n]{1,80}? in ")
NEW_SUM = re.compile(r"[∑∏][^,\n]{1,80}? ∈ ")
LEAN_3 = re.compile(r"^[ \t]*begin[ \t\r]*$|λ [\w ]{1,80},", re.MULTILINE)
OLDER = "for an older Mathlib: `∑ k in s` is now `∑ k ∈ s`"
NEWER = "for a newer Mathlib: `∑ k ∈ s` is `∑ k in s` here"


class Name(msgspec.Struct, omit_defaults=True):
    name: str
    answers: int
    # None where no history was at hand.
    fate: Fate | None = None
    now: str | None = None
    # The latest release that was seen to have it.
    seen_in: str | None = None


class Failures(msgspec.Struct):
    first_errors: dict[str, int]
    unknown_names: list[Name]
    deprecated_names: list[Name]


def cause_of(error: str) -> str:
    text = error[:300].lower()
    for cause, words in CAUSES.items():
        if re.match(words, text):
            return cause
    return "failed tactic" if FAILED_TACTIC.search(text) else "other"


def _dialect(error: str, text: str) -> str | None:
    if error.startswith("unexpected token 'in'") and OLD_SUM.search(text):
        return OLDER
    if error.startswith("unexpected token '∈'") and NEW_SUM.search(text):
        return NEWER
    return "in Lean 3" if LEAN_3.search(text) else None


@dataclass
class FailureTally:
    first_errors: Counter[str] = field(default_factory=Counter)
    # By the answers that use each.
    unknown: Counter[str] = field(default_factory=Counter)
    deprecated: Counter[tuple[str, str]] = field(default_factory=Counter)
    dialects: Counter[str] = field(default_factory=Counter)
    # By task, since all of its samples have the same messages.
    broken_dialects: dict[str, str] = field(default_factory=dict)
    broken_by_name: set[str] = field(default_factory=set)

    def add(self, row: Result) -> None:
        if row.guarantee == "verified" or row.reason == "patch":
            return
        errors = [message.text for message in row.messages if message.severity == "error"]
        names = {found[1].rstrip("✝") for text in errors for found in UNKNOWN.finditer(text)}
        names = {name for name in names if not LOCAL.fullmatch(name)}
        if row.reason == "broken_task" and errors:
            # The operator may be in the header, which a row does not have.
            if dialect := _dialect(errors[0], f"{row.statement} ∑ k in s, ∑ k ∈ s"):
                self.broken_dialects[row.task_id] = dialect
            elif names:
                self.broken_by_name.add(row.task_id)
            return
        warnings = (DEPRECATED.match(m.text) for m in row.messages if m.severity == "warning")
        self.deprecated.update({(found[1], found[2] or "") for found in warnings if found})
        if row.reason in ("timeout", "memory"):
            self.first_errors["limit"] += 1
        elif row.reason == "error" and errors:
            self.first_errors[cause_of(errors[0])] += 1
            self.unknown.update(names)
            self.dialects.update(set(filter(None, (_dialect(text, row.text) for text in errors))))

    def figures(self) -> Failures:
        def most_used(counts: Counter[str]) -> list[tuple[str, int]]:
            return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:NAMES_LISTED]

        successors = dict(self.deprecated.keys())
        deprecated = Counter({name: count for (name, _), count in self.deprecated.items()})
        return Failures(
            dict(self.first_errors.most_common()),
            [Name(name, count) for name, count in most_used(self.unknown)],
            [
                Name(name, count, "deprecated", successors[name] or None)
                for name, count in most_used(deprecated)
            ],
        )

    def cautions(self) -> Iterator[str]:
        for dialect, count in Counter(self.broken_dialects.values()).items():
            yield f"{counted(count, 'broken task is', 'broken tasks are')} written {dialect}."
        if self.broken_by_name:
            some = counted(len(self.broken_by_name), "broken task uses", "broken tasks use")
            yield f"{some} a name that is unknown here: is it for another version of the library?"
        for dialect, count in self.dialects.items():
            yield f"{counted(count, 'failed answer is', 'failed answers are')} written {dialect}."
