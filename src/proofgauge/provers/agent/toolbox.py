"""A tool is a method. Its signature gives its schema, and its docstring what a model is told."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_type_hints

import msgspec

from proofgauge.core import ProofgaugeError, Session
from proofgauge.core.errors import in_row_terms
from proofgauge.core.model import ToolSpec
from proofgauge.core.options.search import SearchOptions
from proofgauge.core.search import EnvFault
from proofgauge.core.text import encoded, json_of

Method = TypeVar("Method", bound=Callable[..., str])
LONGEST_OBSERVATION = 16_000


class Misuse(Exception):
    """A call that cannot be served as it is. The model is told why."""


class ToolFault(EnvFault, ProofgaugeError):
    """A run gives its attempt no verdict, and a user's own loop can catch it by a public name."""


def tool(method: Method) -> Method:
    vars(method)["is_tool"] = True
    return method


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    # A `Struct` with a field for each parameter.
    arguments: type[msgspec.Struct]
    # Of the method, without `self`.
    signature: inspect.Signature

    @staticmethod
    def of(method: Callable[..., str]) -> "Tool":
        types = get_type_hints(method, include_extras=True)
        parameters = list(inspect.signature(method).parameters.values())[1:]
        fields: list[Any] = [
            (p.name, types[p.name]) + (() if p.default is p.empty else (p.default,))
            for p in parameters
        ]
        name = method.__name__
        arguments = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
        schema = msgspec.json.schema(arguments)["$defs"][name]
        del schema["title"]
        description = " ".join((method.__doc__ or "").split())
        return Tool(ToolSpec(name, description, schema), arguments, inspect.Signature(parameters))


class Toolbox:
    """The tools of one attempt, with what they have done so far. It serves one call at a time."""

    tools: ClassVar[Mapping[str, Tool]] = {}
    # What would be handed in now. Only the checker's verdict on it counts.
    answer = ""
    is_done = False
    # What the model is told again in each turn.
    reminder = ""

    def __init__(self, session: Session, project: Path | None, limits: SearchOptions) -> None:
        """`project` is where a task's files have moved, and `limits` are for automation."""
        self.session, self.project, self.limits = session, project, limits

    @property
    def specs(self) -> list[ToolSpec]:
        return [one.spec for one in self.tools.values()]

    def __init_subclass__(cls) -> None:
        own = {name: Tool.of(f) for name, f in vars(cls).items() if hasattr(f, "is_tool")}
        cls.tools = {**own, **{name: t for name, t in cls.tools.items() if name not in own}}

    def use(self, name: str, arguments: object) -> str:
        """Raises `Misuse` for a fault of the caller's, and `EnvFault` for one of ours."""
        if name not in self.tools:
            raise Misuse(f"there is no tool {name[:100]!r}. Give one of: {', '.join(self.tools)}")
        try:
            # Models often write a number as a string, and may send half a character.
            given = msgspec.json.decode(
                json_of(arguments), type=self.tools[name].arguments, strict=False
            )
        except (msgspec.DecodeError, TypeError, ValueError, RecursionError) as error:
            raise Misuse(f"the arguments of {name} are wrong: {in_row_terms(error)}") from None
        return shortened(getattr(self, name)(**msgspec.structs.asdict(given)))

    def observe(self, name: str, arguments: object) -> str:
        """As `use`, for a caller that hands the model whatever comes back."""
        try:
            return self.use(name, arguments)
        except Misuse as misuse:
            return shortened(f"That failed: {misuse}.")
        except EnvFault as fault:
            raise ToolFault(*fault.args) from None

    def take_reply(self, text: str) -> str | None:
        """For a reply that calls no tool. None if it means nothing."""
        return None

    def close(self) -> None:
        """Frees what it holds at the back end."""


def shortened(text: str, most: int = LONGEST_OBSERVATION) -> str:
    text = encoded(text).decode()
    return text if len(text) <= most else f"{text[:most]} … ({len(text) - most:,} more characters)"
