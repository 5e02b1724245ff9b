import re
from pathlib import Path

import proofgauge
from proofgauge.lean.syntax.text import commands


def test_no_group_repeats_possessively():
    """Debian 12's Python, 3.11.2, matches those wrongly. An atomic group does the same, rightly."""
    sources = Path(proofgauge.__file__).parent.rglob("*.py")
    assert [p.name for p in sources if re.search(r"\)[*+?]\+", p.read_text("utf-8"))] == []


def test_command_that_begins_as_a_modifier_does_is_seen():
    text = "variable (k : Nat) (hk : 0 < k)\ninclude hk in\n"
    assert [command.keyword for command in commands(text)] == ["variable", "include"]
