"""A short loop in which a model reads, edits and checks a project."""

import re

from proofgauge.core import Attempt, Generate, InputError, PromptTooLong, Session, Turn
from proofgauge.core.edit import Step
from proofgauge.core.model import after_reasoning
from proofgauge.core.options import require_positive
from proofgauge.lean.edits.tools import Used, UseTool
from proofgauge.provers.prompts import BUILT_IN, fill, read_template
from proofgauge.provers.setup import ProverSetup

ACTION = re.compile(
    r"^[ \t*`>]*ACTION[*:` ]+(?P<tool>\w+)[ \t*`]*(?P<rest>.*?)[ \t*`]*$",
    re.MULTILINE | re.IGNORECASE,
)


class AgentProver:
    def __init__(self, setup: ProverSetup) -> None:
        require_positive("--agent-steps", setup.agent_steps)
        require_positive("--agent-tokens", setup.agent_tokens)
        self._setup, options = setup, setup.model_options
        self._template = read_template(options.prompt or BUILT_IN / "agent.txt", ("instruction",))
        if setup.open_model().settings["api"] != "chat":
            raise InputError("`agent` is a conversation, and needs the chat API")
        setup.at_once = options.concurrency
        self.settings = {
            "prover": "agent",
            "prompt": self._template,
            "system_prompt": options.system,
            "agent_steps": setup.agent_steps,
            "agent_tokens": setup.agent_tokens,
        }

    def attempt(self, session: Session, sample: int, generate: Generate) -> Attempt:
        """When its steps, its tokens or the model's window are used up, the edits stand."""
        task, most = session.task, self._setup.agent_steps
        values = {
            "instruction": task.instruction or "",
            "paths": ", ".join(task.files or ()),
            "steps": str(most),
        }
        turns = [*self._setup.system, Turn("user", fill(self._template, values))]
        steps: list[Step] = []
        copy, plan, tokens = Used("", {}, ""), "", 0
        while len(steps) < most and tokens < self._setup.agent_tokens:
            try:
                reply = generate(turns)
            except PromptTooLong:
                if not steps:
                    raise
                break
            tokens += reply.usage.tokens
            tool, rest, body = _action_in(text := after_reasoning(reply.text))
            if tool == "done":
                steps.append(Step("done", ""))
                break
            if tool == "plan":
                plan, seen = f"{rest}{body}".strip()[:2000], "Noted."
            else:
                copy = session.ask(UseTool(copy.changed, tool, rest, body))
                seen = copy.observation
            steps.append(Step(f"{tool} {rest[:200]}".strip() or "(no action)", seen))
            reminder = f"Your plan: {plan}\n" if plan and tool != "plan" else ""
            turns.append(Turn("assistant", text or "(nothing)"))
            turns.append(Turn("user", f"{seen}\n\n{reminder}Turns left: {most - len(steps)}."))
        return Attempt(copy.diff, steps=tuple(steps))


def _action_in(text: str) -> tuple[str, str, str]:
    """The tool, the rest of its line, and what follows up to the next action."""
    if not (found := ACTION.search(text)):
        return "", "", ""
    return found["tool"].lower(), found["rest"], ACTION.split(text[found.end() :], 1)[0]
