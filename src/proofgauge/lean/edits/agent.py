"""The agent's tools for an edit. The working copy is kept here, and `tools.py` acts on it."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from proofgauge.core import Prover, Session
from proofgauge.core.options.search import SearchOptions
from proofgauge.lean.edits.tools import Action, UseTool
from proofgauge.provers.agent.loop import AgentProver
from proofgauge.provers.agent.text_protocol import Verbatim, Word
from proofgauge.provers.agent.toolbox import Toolbox, tool
from proofgauge.provers.setup import ProverSetup


class EditToolbox(Toolbox):
    def __init__(self, session: Session, project: Path | None, limits: SearchOptions) -> None:
        super().__init__(session, project, limits)
        self._changed: dict[str, str | None] = {}

    def _use(self, action: Action, path: str = "", *lines: int, text: str = "") -> str:
        used = self.session.ask(UseTool(self._changed, action, path, lines, text))
        self._changed, self.answer = used.changed, used.diff
        return used.observation

    @tool
    def plan(self, text: str) -> str:
        """Note your plan, or replace it. You are reminded of it in each turn."""
        self.reminder = f"Your plan: {text[:2000]}\n"
        return "Noted."

    @tool
    def read(self, path: Word, first: int = 1, last: int = 1 << 30) -> str:
        """See those lines of a file. Without numbers, see its start."""
        return self._use("read", path, first, last)

    @tool
    def search(self, text: Annotated[str, Meta(min_length=1)]) -> str:
        """Find the lines of the project that hold this text."""
        return self._use("search", text=text.strip("\"'"))

    @tool
    def edit(self, path: Word = "", *, patch: Verbatim) -> str:
        """Give a unified diff in a ```diff block, or a whole new file in a ```lean block."""
        return self._use("edit", path, text=patch)

    @tool
    def check(self) -> str:
        """Compile your edits, and see Lean's messages."""
        return self._use("check")

    @tool
    def goals(self, path: Word, line: int) -> str:
        """See the goals before the tactic that starts on that line."""
        return self._use("goals", path, line)

    @tool
    def done(self) -> str:
        """Hand in your edits as they stand."""
        self.is_done = True
        return ""


def edit_agent(setup: ProverSetup) -> Prover:
    return AgentProver(
        setup,
        EditToolbox,
        lambda: lambda t: {"instruction": t.instruction or "", "paths": ", ".join(t.files or ())},
        "agent.txt",
    )
