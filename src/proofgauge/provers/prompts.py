"""Templates: plain text with names in braces. Other braces, which Lean is full of, stay."""

import re
from collections.abc import Mapping
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.files.source import read_source

BUILT_IN = Path(__file__).parent / "templates"


def read_template(path: Path, needs_one_of: tuple[str, ...]) -> str:
    text = read_source(path).text
    if not any(f"{{{name}}}" in text for name in needs_one_of):
        raise InputError(
            f"the template has no {' or '.join(f'{{{n}}}' for n in needs_one_of)}", path
        )
    return text


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value is never taken for a template. A name that stands alone on its
    line and has no value takes the blank line after it along."""

    def value(found: re.Match[str]) -> str:
        name = found["alone"] or found["name"]
        if name not in values:
            return found[0]
        return values[name] + ("\n\n" if found["alone"] and values[name] else "")

    return re.sub(r"(?<=\n\n)\{(?P<alone>\w+)\}\n\n|\{(?P<name>\w+)\}", value, template)
