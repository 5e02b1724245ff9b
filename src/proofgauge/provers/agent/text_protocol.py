"""Tool calls in plain text, for a model that has no native ones.

    ACTION: apply 3
    ```
    omega
    ```

Words on the line fill the arguments in order. A tool's long text is the rest of the line, or the
fenced block below it. A JSON object after the tool's name works too.
"""

import json
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from proofgauge.core.model import ToolCall
from proofgauge.provers.agent.toolbox import Tool

ACTION = re.compile(
    r"^[ \t*`>]*ACTION[*:` ]+(?P<tool>\w+)(?P<rest>.*)$", re.MULTILINE | re.IGNORECASE
)
FENCED = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+)[^`\n]*\n(?P<code>.*?)(?:^[ \t]*+(?P=fence)|\Z)",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"\s*+[#,:–-]?\s*+(\d{1,9})(?![\w.])")
WORD = re.compile(r"\s*+(\S+)")
# One word of the line. Any other text is a tool's long text.
Word = Annotated[str, msgspec.Meta(extra={"word": True})]
# All that follows the line, with its fences.
Verbatim = Annotated[str, msgspec.Meta(extra={"verbatim": True})]


def _kinds(tool: Tool) -> dict[str, str]:
    """Of each argument: integer, word, verbatim, string or array."""
    info = msgspec.inspect.type_info(tool.arguments)
    assert isinstance(info, msgspec.inspect.StructType)
    properties = tool.spec.parameters["properties"]
    return {
        field.name: next(iter(getattr(field.type, "extra", None) or ()), None)
        or properties[field.name]["type"]
        for field in info.fields
    }


def listing(tools: Mapping[str, Tool]) -> str:
    def entry(tool: Tool) -> str:
        required = tool.spec.parameters["required"]
        names = [n.upper() if n in required else f"[{n.upper()}]" for n in _kinds(tool)]
        return f"{' '.join(['ACTION:', tool.spec.name, *names])}\n  {tool.spec.description}"

    return "\n".join(map(entry, tools.values()))


def call_in(text: str, tools: Mapping[str, Tool]) -> ToolCall | None:
    """Only the first, since a model that goes on has made up that call's result."""
    if not (found := ACTION.search(text)):
        return None
    name, line = found["tool"].lower(), found["rest"].strip(" \t\r*`")
    below = ACTION.split(text[found.end() :], 1)[0]
    arguments = _arguments(tools[name], line, below) if name in tools else {}
    return ToolCall(name, json.dumps(arguments, ensure_ascii=False))


def _arguments(tool: Tool, line: str, below: str) -> dict[str, Any]:
    kinds = _kinds(tool)
    blocks = [textwrap.dedent(block["code"]).strip("\n") for block in FENCED.finditer(below)]
    for written in (f"{line}{below}".strip(), *blocks[:1]):
        with suppress(ValueError, RecursionError):
            given = json.JSONDecoder().raw_decode(written)[0]
            if isinstance(given, dict) and given.keys() <= kinds.keys():
                return given
    arguments: dict[str, Any] = {}
    for name, kind in kinds.items():
        if kind in ("integer", "word"):
            if found := (NUMBER if kind == "integer" else WORD).match(line):
                arguments[name] = int(found[1]) if kind == "integer" else found[1]
                line = line[found.end() :]
        elif kind == "verbatim":
            arguments[name] = f"{line}{below}"
        elif texts := blocks or [text for text in (line.strip(" `") or below.strip(),) if text]:
            arguments[name] = texts if kind == "array" else texts[0]
    return arguments
