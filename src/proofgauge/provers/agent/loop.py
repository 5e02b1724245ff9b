"""The agent: a model calls tools until it is done, or its allowance is used up."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from proofgauge.core import Attempt, Generate, Reply, Session, Settings, SetupError, Turn
from proofgauge.core.edit import Step
from proofgauge.core.model import NoToolCalls, ToolCall, after_reasoning
from proofgauge.core.text import json_of
from proofgauge.provers.agent import text_protocol
from proofgauge.provers.agent.allowance import Allowance, UsedUp, allowance_settings
from proofgauge.provers.agent.toolbox import Toolbox, shortened
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.provers.setup import ProverSetup
from proofgauge.provers.whole_proof import Describe

log = logging.getLogger("proofgauge")
CALLS_IN_A_TURN = 8


@dataclass
class _Exchange:
    """One turn, kept apart from the protocol in which it is shown."""

    text: str
    is_native: bool
    reasoning: str = ""
    served: list[tuple[ToolCall, str]] = field(default_factory=list)
    # What is said where no tool was called, and what follows in any case.
    remark: str = ""
    footer: str = ""

    @property
    def observation(self) -> str:
        return "\n\n".join(seen for _, seen in self.served) or self.remark

    @property
    def step(self) -> Step:
        actions = "; ".join(_in_brief(call) for call, _ in self.served)
        return Step(actions or "(no action)", self.observation)

    def turns(self, is_native: bool) -> Iterator[Turn]:
        if not (is_native and self.is_native):
            written = (f"\nACTION: {c.name} {c.arguments}" for c, _ in self.served)
            text = self.text + ("".join(written) if self.is_native else "")
            yield Turn("assistant", text or "(nothing)")
            yield Turn("user", self.observation + self.footer)
            return
        # Servers parse the calls of a conversation, and refuse it if one is malformed.
        calls = tuple(
            replace(
                call, name=call.name or "none", arguments=json_of(_decoded(call) or {}).decode()
            )
            for call, _ in self.served
        )
        yield Turn("assistant", self.text, calls, reasoning=self.reasoning)
        for call, (_, seen) in zip(calls, self.served, strict=True):
            yield Turn("tool", seen + self.footer * (call is calls[-1]), call_id=call.id)


def _decoded(call: ToolCall) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        arguments = json.loads(call.arguments.strip() or "{}", strict=False)
        return arguments if isinstance(arguments, dict) else None
    return None


def _in_brief(call: ToolCall) -> str:
    words = " ".join([call.name, *map(str, (_decoded(call) or {}).values())])
    return shortened(" ".join(words.split()), 120).partition(" … ")[0]


class AgentProver:
    def __init__(
        self,
        setup: ProverSetup,
        toolbox: type[Toolbox],
        describer: Callable[[], Describe],
        template: str,
        context: Settings | None = None,
    ) -> None:
        """`template` names the built-in prompt, and `context` is what `describer` depends on."""
        options, needs = setup.model_options, ("formal_statement", "statement", "instruction")
        self._template = read_template(options.prompt or BUILT_IN / template, needs)
        self._protocols = {
            is_native: read_template(BUILT_IN / name, ("tools",))
            for is_native, name in ((True, "native_calls.txt"), (False, "text_calls.txt"))
        }
        self.settings = {
            "prover": "agent",
            "prompt": self._template,
            "system_prompt": options.system,
            "tool_calls": setup.agent.tool_calls,
            **allowance_settings(setup),
            **(context or {}),
        }
        self._setup, self._toolbox, self._describe = setup, toolbox, describer()
        self._is_native = setup.agent.tool_calls != "text"
        setup.at_once = options.concurrency

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        allowance = Allowance(self._setup, generate)
        values = {"demands": "", **self._describe(session.task), "steps": str(allowance.turns_left)}
        exchanges: list[_Exchange] = []
        toolbox = self._toolbox(session, self._setup.options.project, self._setup.search)
        with closing(toolbox), suppress(UsedUp):
            while not toolbox.is_done:
                reply = self._next_reply(allowance, values, toolbox, exchanges)
                exchanges.append(exchange := self._serve(reply, toolbox, len(exchanges)))
                exchange.footer = f"\n\n{toolbox.reminder}Turns left: {allowance.turns_left}."
        return Attempt(toolbox.answer, steps=tuple(exchange.step for exchange in exchanges))

    def _protocol(self, toolbox: Toolbox, is_native: bool) -> str:
        tools = ", ".join(toolbox.tools) if is_native else text_protocol.listing(toolbox.tools)
        return fill(self._protocols[is_native], {"tools": tools}).strip()

    def _next_reply(
        self,
        allowance: Allowance,
        values: dict[str, str],
        toolbox: Toolbox,
        exchanges: Sequence[_Exchange],
    ) -> Reply:
        is_native = self._is_native
        prompt = fill(self._template, values | {"tools": self._protocol(toolbox, is_native)})
        turns = [*self._setup.system, Turn("user", prompt)]
        turns += [turn for exchange in exchanges for turn in exchange.turns(is_native)]
        try:
            return allowance.reply_to(turns, toolbox.specs if is_native else ())
        except NoToolCalls as refusal:
            if self._setup.agent.tool_calls == "native":
                raise SetupError(f"give --tool-calls text: {refusal}") from None
            if self._is_native:
                self._is_native = False
                log.warning("Tools are called in text, since %s", refusal)
        return self._next_reply(allowance, values, toolbox, exchanges)

    def _serve(self, reply: Reply, toolbox: Toolbox, number: int) -> _Exchange:
        reasoning = (reply.reasoning or "") if reply.wants_reasoning_back else ""
        exchange = _Exchange(text := after_reasoning(reply.text), bool(reply.calls), reasoning)
        calls = reply.calls or filter(None, [text_protocol.call_in(text, toolbox.tools)])
        for place, call in enumerate(calls):
            if toolbox.is_done or place >= CALLS_IN_A_TURN:
                seen = f"Not run: a turn has up to {CALLS_IN_A_TURN} calls, and none after the end."
            elif (arguments := _decoded(call)) is None:
                cut = ", perhaps since the reply was cut" * (reply.finish_reason == "length")
                seen = f"That failed: the arguments are not a JSON object{cut}."
            else:
                seen = toolbox.observe(call.name, arguments)
            # Some servers take only ids of nine letters and digits.
            named = replace(call, id=call.id or f"c{number:05}{place:03}")
            exchange.served.append((named, seen))
        if not exchange.served:
            # A server may pass over `tools` without a word, so the other way is shown once.
            is_new = self._is_native and not number
            how = self._protocol(toolbox, False) if is_new else "Call a tool."
            exchange.remark = toolbox.take_reply(text) or f"That is no action. {how}"
        return exchange
