"""Small seeded changes to a database, most of which break it."""

import re

from proofgauge.core import InputError
from proofgauge.metamath.database import reading

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Mutator:
    def __init__(self, text):
        self.text = text
        code = re.sub(r"\$\(\s.*?\$\)", lambda found: " " * len(found[0]), text, flags=re.DOTALL)
        self.words = [found.span() for found in re.finditer(r"\S+", code)]
        self.disjoints = [found.span() for found in re.finditer(r"\$d\s[^$]*\$\.", code)]
        self.letters = [found.span(1) for found in re.finditer(r"\)\s+([A-Z\s]+)\$\.", code)]

    def mutant(self, chance):
        """Its kind, and the changed text."""
        kinds = ["drop", "double", "swap", "neighbour", "stranger", "keyword", "cut"]
        kind = chance.choice(kinds + ["disjoint"] * bool(self.disjoints) + ["letter"] * 2)
        place = chance.randrange(20, len(self.words) - 20)
        start, end = self.words[place]
        new = ""
        if kind == "double":
            new = f"{self._word(place)} {self._word(place)}"
        elif kind == "swap":
            new, end = f"{self._word(place + 1)} {self._word(place)}", self.words[place + 1][1]
        elif kind == "neighbour":
            new = self._word(place + chance.randrange(-20, 20))
        elif kind == "stranger":
            new = self._word(chance.randrange(len(self.words)))
        elif kind == "keyword":
            new = chance.choice(["${", "$}", "$.", "$=", "$a", "$e", "$d", "$(", "$)", "?"])
        elif kind == "cut":
            end = len(self.text)
        elif kind == "disjoint":
            start, end = chance.choice(self.disjoints)
        elif kind == "letter" and self.letters:
            start = chance.randrange(*chance.choice(self.letters))
            new, end = chance.choice(LETTERS), start + 1
        return kind, self.text[:start] + new + self.text[end:]

    def _word(self, place):
        return self.text[slice(*self.words[place])]


def first_fault(path):
    """What `mm verify` says first, or None for a valid database."""
    try:
        faults = reading.verify(reading.read(path))
    except InputError as error:
        return str(error)
    return str(reading.error_of(faults[0])) if faults else None
