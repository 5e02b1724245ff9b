"""Damages a correct diff in the ways that models do."""

import difflib
import re

ASCII = {
    "→": "->", "←": "<-", "↔": "<->", "≤": "<=", "≥": ">=", "≠": "!=", "∀": "forall", "∃": "exists",
    "↦": "=>", "⟨": "<", "⟩": ">", "·": ".", "α": "a", "₁": "1", "₂": "2", "∧": "/\\", "¬": "!",
}  # fmt: skip


def hunks_of(old, new):
    """Each is a list of lines, of which the first is its header."""
    hunks = []
    for line in list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]:
        hunks.append([line]) if line.startswith("@@") else hunks[-1].append(line)
    return hunks


def _context(hunk):
    return [n for n, line in enumerate(hunk) if n and line.startswith(" ")]


def misremembered(hunks, chance):
    """A word of one context line in each hunk."""
    for hunk in hunks:
        if wordy := [n for n in _context(hunk) if len(re.findall(r"[A-Za-z]\w+", hunk[n])) > 1]:
            n = chance.choice(wordy)
            word = chance.choice(list(re.finditer(r"[A-Za-z]\w+", hunk[n])))
            other = chance.choice([word[0] + "'", word[0][:-1], "simp", "lemma", "h"])
            hunk[n] = hunk[n][: word.start()] + other + hunk[n][word.end() :]


def skipped(hunks, chance):
    """Any one context line of each hunk."""
    for hunk in hunks:
        if len(context := _context(hunk)) > 3:
            del hunk[chance.choice(context)]


def elided(hunks, chance):
    """The middle of one run of context in each hunk."""
    for hunk in hunks:
        context = set(_context(hunk))
        if inner := [n for n in sorted(context) if {n - 1, n + 1} <= context]:
            start = stop = chance.choice(inner)
            while stop + 1 in inner:
                stop += 1
            hunk[start : stop + 1] = [chance.choice([" ...", "...", "   -- ...", " …"])]


def ascii_for_unicode(hunks, chance):
    for hunk in hunks:
        hunk[1:] = [
            line if line[0] == "+" else "".join(ASCII.get(c, c) for c in line) for line in hunk[1:]
        ]


def drifted_whitespace(hunks, chance):
    """Half of the old lines, each in a way of its own."""
    ways = (
        lambda text: text + " ",
        lambda text: "  " + text,
        lambda text: text.removeprefix("  "),
        lambda text: text.replace(" : ", ": ").replace(", ", ","),
    )
    for hunk in hunks:
        for n, line in enumerate(hunk):
            if line[0] in " -" and chance.random() < 0.5:
                hunk[n] = line[0] + chance.choice(ways)(line[1:])


def lost_prefixes(hunks, chance):
    for hunk in hunks:
        hunk[1:] = [line.removeprefix(" ") for line in hunk[1:]]


def wrong_numbers(hunks, chance):
    for hunk in hunks:
        start = max(1, int(re.search(r"\d+", hunk[0])[0]) + chance.randint(-60, 60))
        hunk[0] = f"@@ -{start},{chance.randint(1, 20)} +{start},{chance.randint(1, 20)} @@"


def missing_numbers(hunks, chance):
    for hunk in hunks:
        hunk[0] = chance.choice(["@@", "@@ ... @@"])


def out_of_order(hunks, chance):
    chance.shuffle(hunks)


# In the order in which they are done.
DAMAGES = (
    misremembered,
    skipped,
    elided,
    ascii_for_unicode,
    drifted_whitespace,
    lost_prefixes,
    wrong_numbers,
    missing_numbers,
    out_of_order,
)


def damaged(old, new, damages, chance):
    hunks = hunks_of(old, new)
    for damage in sorted(damages, key=DAMAGES.index):
        damage(hunks, chance)
    return "".join(
        f"{line}\n" for hunk in [["--- a/File.lean", "+++ b/File.lean"], *hunks] for line in hunk
    )
