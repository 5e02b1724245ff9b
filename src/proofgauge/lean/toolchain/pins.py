"""The Lake projects that published benchmarks are written for.

Opening a project runs its lakefile. So a task can ask only for one of these, or for a release of
Mathlib: GitHub would serve any fork's commit under Mathlib's own address.
"""

import re
from dataclasses import dataclass

MATHLIB = "https://github.com/leanprover-community/mathlib4"
RELEASE = re.compile(r"v?(4\.\d+\.\d+(?:-rc\d+)?)")


@dataclass(frozen=True)
class Pin:
    repository: str
    revision: str
    # Whether Mathlib's servers have its build. If not, it takes hours.
    is_cached: bool = True

    def __str__(self) -> str:
        return f"{self.repository}@{self.revision}"


def _on_github(name: str, commit: str, is_cached: bool = True) -> Pin:
    return Pin(f"https://github.com/{name}", commit, is_cached)


DEEPSEEK = _on_github("xinhjBrant/mathlib4", "2f65ba7f1a9144b20c8e7358513548e317d26de1", False)
MINICTX = {
    "mathlib": Pin(MATHLIB, "85a47191abb7957cdc53c5c2b59aef219bd8f6d9"),
    "hep": _on_github("hanwenzhu/HepLean-v4.7", "7448822afced644bd61f0bdcf4dc438f455f9890"),
    "htpi": _on_github("hanwenzhu/HTPILeanPackage4.7", "8eeebaec8d7fa17b5fe9d97589839ca2560e3ce2"),
    "pfr": _on_github("teorth/pfr", "6aeed6ddf7dd02470b3196e44527a6f3d32e54cf"),
    "pnt": _on_github(
        "AlexKontorovich/PrimeNumberTheoremAnd", "c2c4b1362152f60ef6a2c903c7a6b7e1dd013f51"
    ),
    "scilean": _on_github("lecopivo/SciLean", "e03a8e439a558840118319a6c8a47106e1445e53"),
}
PINS = {str(pin): pin for pin in (DEEPSEEK, *MINICTX.values())}


def mathlib_at(revision: str, repository: str = MATHLIB) -> Pin:
    """Mathlib is tagged for each release of Lean."""
    release = RELEASE.fullmatch(revision)
    return Pin(repository, f"v{release[1]}" if release else revision)
