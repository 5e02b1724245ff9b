"""Finds where a hunk's old lines stand in a file, though some are wrong, missing or elided."""

from collections.abc import Sequence
from dataclasses import dataclass

from proofgauge.lean.edits.patching.fuzzy_match import FileLines, folded

# A line at more places than this is no landmark.
COMMON = 12
MAX_STATES = 60_000
MAX_SKIPPED = 6
MAX_WRONG = 3
SKIP_COST, WRONG_COST, ELISION_COST = 0.7, 1.0, 0.002
REMOVED_SIMILARITY = 0.8


@dataclass(frozen=True)
class Old:
    """A line that the file should have."""

    text: str
    is_removed: bool
    follows_elision: bool


@dataclass(frozen=True)
class Alignment:
    score: float
    # For each old line its place, or None.
    places: tuple[int | None, ...]


def weight(line_folded: str) -> float:
    """What a match says: little for a blank or a short line."""
    return 0.3 + min(len(line_folded), 28) / 20


def _candidates(file: FileLines, olds: Sequence[Old]) -> list[dict[int, float]]:
    """For each line, the places that it may have, each with what it scores there."""
    texts = [folded(old.text) for old in olds]
    seeds = [file.places_of(old.text) or file.near(old.text) for old in olds]
    fewest = min((len(places) for places in seeds if places), default=0)
    # Where the hunk would start, by each landmark.
    starts = {
        place - n
        for n, places in enumerate(seeds)
        if len(places) <= max(COMMON, 2 * fewest)
        for place in places
    }
    nearby = {start + shift for start in starts for shift in range(-MAX_WRONG, MAX_SKIPPED + 1)}
    if len(nearby) * len(olds) > MAX_STATES:
        rarest = sorted((len(places), n) for n, places in enumerate(seeds) if places)
        starts = {place - n for count, n in rarest if count == fewest for place in seeds[n]}
        nearby = set(
            sorted(start + shift for start in starts for shift in range(-1, 3))[
                : max(8, 8 * MAX_STATES // len(olds))
            ]
        )
    found = []
    for n, (old, text) in enumerate(zip(olds, texts, strict=True)):
        places = {start + n for start in nearby if 0 <= start + n < len(file.lines)}
        scores = {}
        for place in sorted(places):
            similarity = file.similarity(text, place)
            if similarity == 1:
                scores[place] = weight(text) + 0.15 * (file.lines[place] == old.text)
            elif similarity >= (REMOVED_SIMILARITY if old.is_removed else 0.01):
                scores[place] = weight(text) * similarity**3 - (1.2 if old.is_removed else 0.6)
        found.append(scores)
    return found


def align(file: FileLines, olds: Sequence[Old]) -> list[Alignment]:
    """The best way to end at each place, the very best first. Every removed line has a place."""
    candidates = _candidates(file, olds)
    # By line and place: the best score up to there, and the match before it.
    best: list[dict[int, tuple[float, tuple[int, int] | None]]] = []
    required = [n for n, old in enumerate(olds) if old.is_removed and old.text.strip()]
    last_required = -1
    for n, scores in enumerate(candidates):
        here: dict[int, tuple[float, tuple[int, int] | None]] = {}
        for place, gain in scores.items():
            ways: list[tuple[float, tuple[int, int] | None]] = (
                [(-WRONG_COST * n, None)] if last_required < 0 else []
            )
            is_elided = False
            for before in range(n - 1, max(last_required, n - 1 - MAX_WRONG, 0) - 1, -1):
                wrong = n - before - 1
                is_elided |= olds[before + 1].follows_elision
                reach = best[before] if is_elided else range(place - 1 - wrong - MAX_SKIPPED, place)
                for earlier in reach:
                    if earlier < place and (way := best[before].get(earlier)):
                        skipped = place - earlier - 1
                        # A wrong line that stands for one of the file is one slip, not two.
                        extra = max(0, skipped - wrong) * (ELISION_COST if is_elided else SKIP_COST)
                        invented = 0.3 * max(0, wrong - skipped)
                        ways.append(
                            (way[0] - WRONG_COST * wrong - extra - invented, (before, earlier))
                        )
            if ways:
                score, origin = max(ways, key=lambda way: way[0])
                here[place] = score + gain, origin
        best.append(here)
        last_required = n if olds[n].is_removed and olds[n].text.strip() else last_required
    ends = [
        (score - WRONG_COST * (len(olds) - 1 - n), n, place)
        for n in range(required[-1] if required else 0, len(olds))
        for place, (score, _) in best[n].items()
    ]
    alignments = []
    for score, n, place in sorted(ends, reverse=True)[:200]:
        places: list[int | None] = [None] * len(olds)
        at: tuple[int, int] | None = n, place
        while at:
            places[at[0]] = at[1]
            at = best[at[0]][at[1]][1]
        alignments.append(Alignment(score, tuple(places)))
    return alignments
