"""Reads a proof that is written as an mmj2 worksheet, as numbered steps, or as logical labels.

It decides nothing: `native/search/steps.h` makes a whole proof of the steps, for the verifier.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import dedent
from typing import NamedTuple

from proofgauge.metamath.database.model import Database

# `step:premises:label`, in which mmj2 takes a run of colons for one.
WORKSHEET = re.compile(
    r"\s*!?(?P<name>h?[a-z]?\d+|qed):++(?P<fields>[^\s|]+|(?<=::))(?=\s|\Z)",
    re.IGNORECASE,
)
NUMBERED = re.compile(
    r"[\s|*-]*(?:step\s*)?[(\[]?(?P<name>[hs]?\d+|qed)(?P<mark>[.:)\]]*)\**(?=[\s|]|\Z)",
    re.IGNORECASE,
)
# What parts a justification's words. A label may have `.`, `-` and `_` inside.
PUNCTUATION = re.compile(r"\$[aepf(.)]?|[\s,;:()\[\]{}|*#/`<>=?←⇐—–]+|(?<!\S)-+(?!\S)|\.(?!\w)")
FILLERS = {
    *("by", "from", "using", "use", "via", "and", "with", "on", "to", "of", "apply", "applied"),
    *("step", "steps", "hyp", "hypothesis", "given", "assumption", "premise", "qed"),
    *("axiom", "theorem", "definition", "rule", "instance"),
}
WORK_VARIABLE = re.compile(r"&[A-Z]\d+")
MOST_STEPS = 1_000_000


class Step(NamedTuple):
    name: str
    line: int
    label: int | None
    formula: list[str]
    premises: list[int]


class Unreadable(Exception):
    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


@dataclass
class _Entry:
    """A step's text, which may run over several lines."""

    name: str
    line: int
    # What a worksheet has after the name.
    fields: list[str] | None
    words: list[str] = field(default_factory=list)

    def fault(self, cause: str) -> Unreadable:
        return Unreadable(f"step {self.name}: {cause}", self.line)


def _quoted(words: Sequence[str]) -> str:
    return f"`{' '.join(words)[:60]}`"


class StepReader:
    def __init__(self, database: Database, theorem: int) -> None:
        self._database, self._theorem = database, theorem
        self._turnstile = database.formula(theorem).partition(" ")[0]
        self._turnstiles = re.compile(rf"\A(?:`*[{re.escape(self._turnstile)}])+")
        self._steps: list[Step] = []
        self._places: dict[str, int] = {}

    def _is_symbol(self, word: str) -> bool:
        return word.isascii() and self._database.native.has_symbol(word)

    def _label(self, word: str) -> int | None:
        return self._database.native.find(word) if word.isascii() else None

    def _words(self, text: str) -> Iterator[str]:
        """Brackets may lack their spaces."""
        for word in text.replace("⊢", f" {self._turnstile} ").split():
            if self._is_symbol(word) or self._is_symbol(word := word.strip("`") or "`"):
                yield word
            elif word.startswith(self._turnstile):
                yield self._turnstile
                yield from self._words(self._turnstiles.sub("", word))
            elif self._is_symbol(core := word.lstrip("(").rstrip(")")) or not core:
                opening = len(word) - len(word.lstrip("("))
                closing = len(word) - opening - len(core)
                yield from filter(None, [*"(" * opening, core, *")" * closing])
            else:
                yield word

    def _entries(self, text: str) -> list[_Entry]:
        entries: list[_Entry] = []
        has_turnstile = self._turnstile in text or "⊢" in text
        has_header = "<PROOF_ASST>" in text
        is_open = in_comment = False
        for number, line in enumerate(dedent(text).split("\n"), 1):
            if in_comment and (line[:1].isspace() or not line):
                continue
            in_comment = line.startswith(("*", "$=")) and not line.startswith("**")
            words = list(self._words(line))
            goes_on = is_open and has_turnstile and self._turnstile not in words
            if line.lstrip().startswith("$") or (in_comment and has_header):
                is_open = False
            elif goes_on and words and all(map(self._is_symbol, words)):
                entries[-1].words += words
            elif found := WORKSHEET.match(line):
                fields = re.split(":+", found["fields"] or "")
                rest = list(self._words(line[found.end() :]))
                entries.append(_Entry(found["name"], number, fields, rest))
                is_open, in_comment = True, False
            elif (found := NUMBERED.match(line)) and (found["mark"] or self._turnstile in words):
                rest = list(self._words(line[found.end() :]))
                is_open = self._turnstile in rest or not self._is_prose(rest)
                entries += [_Entry(found["name"], number, None, rest)] * is_open
                in_comment = False
            elif words[:1] == [self._turnstile] and not (entries and entries[0].name[0] != "#"):
                entries.append(_Entry(f"#{len(entries) + 1}", number, None, words))
                is_open = True
            elif is_open and line[:1].isspace():
                entries[-1].words += words
            else:
                is_open = False
        return entries

    def _is_prose(self, words: list[str]) -> bool:
        parts = PUNCTUATION.sub(" ", " ".join(words)).split()
        is_known = [
            part.isdigit() or part.lower() in FILLERS or self._label(part) is not None
            for part in parts
        ]
        has_formula = self._database.library.longest_formula(self._theorem, words)
        return not has_formula and not (is_known and all(is_known))

    def _formula(self, entry: _Entry) -> tuple[list[str], list[str]]:
        """With the words around it. One with mmj2's work variables is left to be worked out."""
        words = entry.words
        has_turnstile = self._turnstile in words
        start = words.index(self._turnstile) + 1 if has_turnstile else 0
        if entry.fields is not None and any(map(WORK_VARIABLE.fullmatch, words)):
            return [], []
        stop = start + self._database.library.longest_formula(self._theorem, words[start:])
        rest = words[stop:]
        is_whole = entry.fields is None or not rest
        if is_whole and (stop > start or not has_turnstile):
            parts = PUNCTUATION.sub(" ", " ".join(rest).replace("->", "→")).split()
            is_whole = not any(self._is_formula_part(part) for part in parts)
        if not is_whole or (has_turnstile and stop == start):
            odd = next((word for word in words[start:] if not self._is_symbol(word)), None)
            is_foreign = odd and (entry.fields is not None or not odd.isascii())
            if odd and is_foreign:
                raise entry.fault(f"{_quoted([odd])} is no symbol of the database")
            raise entry.fault("its formula is not well formed: mind its symbols and its brackets")
        return words[start:stop], [*words[: max(0, start - 1)], *rest]

    def _is_formula_part(self, part: str) -> bool:
        is_step = part.isdigit() or part in self._places or part.lower() in FILLERS
        return part == "→" or (not is_step and self._is_symbol(part))

    def _premise(self, entry: _Entry, name: str) -> int:
        for key in (name.lower(), name.lower().lstrip("hs"), f"#{name}"):
            if key in self._places:
                return self._places[key]
        if (label := self._label(name)) in self._database.essentials(self._theorem):
            return self._add(Step(name, entry.line, label, [], []))
        raise entry.fault(f"it cites {_quoted([name])}, which is no earlier step")

    def _add(self, step: Step) -> int:
        if len(self._steps) == MOST_STEPS:
            raise Unreadable(f"the proof has over {MOST_STEPS:,} steps", step.line)
        self._steps.append(step)
        return len(self._steps) - 1

    def _in_worksheet(self, entry: _Entry, fields: list[str]) -> tuple[int | None, list[str]]:
        word = fields[-1].strip("?")
        cited = [name for name in ",".join(fields[:-1]).split(",") if name.strip("?")]
        label = self._label(word)
        # A new theorem's hypotheses have labels that the database does not know.
        if word and label is None and entry.name[0] not in "hH":
            raise entry.fault(f"the database has no label {_quoted([word])}")
        return label, cited

    def _in_words(self, entry: _Entry, words: list[str]) -> tuple[int | None, list[str]]:
        cited, labels, unknown = [], [], []
        for part in PUNCTUATION.sub(" ", " ".join(words)).split():
            if re.fullmatch(r"[hHsS]?\d+", part):
                cited.append(part)
            elif part.lower() in FILLERS:
                pass
            elif (label := self._label(part)) is None:
                unknown.append(part)
            elif self._database.kinds[label] == "e":
                cited.append(part)
            else:
                labels.append(label)
        if len(set(labels)) > 1:
            names = " and ".join(f"`{self._database.label(label)}`" for label in labels[:2])
            raise entry.fault(f"it names {names}, and a step applies one label")
        if labels:
            return labels[0], cited
        # Several plain words are a remark, such as "modus ponens".
        if len(unknown) == 1 or not all(map(str.isalpha, unknown)):
            raise entry.fault(f"the database has no label {_quoted(unknown[:1])}")
        if len(cited) == 1 and (label := self._label(cited[0])) is not None:
            return label, []
        is_numbered_hypothesis = any("hyp" in word.lower() for word in words)
        return None, [] if is_numbered_hypothesis else cited

    def written(self, text: str) -> list[Step]:
        """Empty if the text has no steps of this kind. Raises `Unreadable` and `NoGrammar`."""
        for entry in self._entries(text):
            formula, words = self._formula(entry)
            name = entry.name.lower()
            if entry.fields and entry.fields[-1].startswith("#"):
                place = self._premise(entry, entry.fields[-1][1:])
                label, cited = self._steps[place].label, self._steps[place].premises
                formula = formula or self._steps[place].formula
            else:
                label, names = (
                    self._in_words(entry, words)
                    if entry.fields is None
                    else self._in_worksheet(entry, entry.fields)
                )
                cited = [self._premise(entry, name) for name in names]
            place = self._add(Step(entry.name.lstrip("#"), entry.line, label, formula, cited))
            self._places[name] = place
            if name.startswith("h"):
                self._places.setdefault(name[1:], place)
            if name == "qed":
                break
        return self._steps

    def logical_labels(self, text: str) -> list[Step]:
        """In reverse Polish order. Empty unless it is all labels, and none is of syntax."""
        database, stack = self._database, list[int]()
        words = [
            (word, number, self._label(word))
            for number, line in enumerate(text.split("\n"), 1)
            for word in line.replace(",", " ").split()
        ]
        labels = {label for _, _, label in words}
        if any(label is None or database.is_syntax(label) for label in labels):
            return []
        counts = {label: len(database.essentials(label)) for label in labels if label is not None}
        for word, line, label in words:
            assert label is not None
            name, start = f"{len(self._steps) + 1}, `{word}`", len(stack) - counts[label]
            if start < 0:
                cause = f"it takes {counts[label]} premises, and there are {len(stack)} before it"
                raise Unreadable(f"step {name}: {cause}", line)
            stack[start:] = [self._add(Step(name, line, label, [], stack[start:]))]
        if len(stack) > 1:
            raise Unreadable(f"the labels leave {len(stack)} formulas, and not one", words[-1][1])
        return self._steps
