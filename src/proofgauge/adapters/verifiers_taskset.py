"""A taskset for the `verifiers` library: one turn, or with `task.tools` the agent's tools."""

import asyncio
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import verifiers.v1 as vf
from verifiers.v1.harnesses.null import NullHarness

from proofgauge.adapters.reward import Reward, as_task, packed
from proofgauge.api.prompts import Prompter
from proofgauge.api.run import select
from proofgauge.core import ProofgaugeError
from proofgauge.provers.agent.toolbox import Tool


class ProofData(vf.TaskData):
    # As `packed` writes it.
    packed: str


class ProofState(vf.State):
    # A proof that a tool has found or been handed. It is checked again for the reward.
    answer: str = ""
    is_done: bool = False
    # Why a tool could not answer, which is no failure of the model's.
    fault: str | None = None


class ToolsConfig(vf.ToolsetConfig):
    checker: dict[str, Any] = {}  # noqa: RUF012


class ProofTaskConfig(vf.TaskConfig):
    tools: bool = False
    # The arguments of `Reward`.
    checker: dict[str, Any] = {}  # noqa: RUF012


class ProofTools(vf.Toolset[ToolsConfig, ProofState]):
    TOOL_PREFIX = None

    async def setup_task(self, task: ProofData) -> None:
        own = as_task(task.packed)
        checker = Reward.with_messages(self.config.checker).checker_for(own)
        self._toolbox = await asyncio.to_thread(checker.tools, own)
        self._exit_stack.callback(self._toolbox.close)
        self._turn = asyncio.Lock()

    def register(self, mcp: Any) -> None:
        for name, tool in self._toolbox.tools.items():
            mcp.add_tool(self._served(tool), name=name, description=tool.spec.description)

    def _served(self, tool: Tool) -> Any:
        async def call(**arguments: Any) -> str:
            try:
                async with self._turn:
                    seen = await asyncio.to_thread(self._toolbox.observe, tool.spec.name, arguments)
            except ProofgaugeError as cause:
                seen = self.state.fault = f"The tool failed: {cause}"
            self.state.answer, self.state.is_done = self._toolbox.answer, self._toolbox.is_done
            return seen

        keywords = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for parameter in tool.signature.parameters.values()
        ]
        vars(call)["__signature__"] = inspect.Signature(keywords, return_annotation=str)
        return self._with_state(call)


class ProofTask(vf.Task[ProofData, ProofState, ProofTaskConfig]):
    @classmethod
    def toolsets(cls, config: ProofTaskConfig) -> list[Any]:
        return [ProofTools(ToolsConfig(checker=config.checker))] if config.tools else []

    @vf.stop
    async def proved(self, trace: vf.Trace) -> bool:
        return bool(trace.state.is_done)

    @vf.reward
    async def verdict(self, trace: vf.Trace) -> float:
        """With no verdict it raises, and the library records an error in place of a reward."""
        options, state = self.config.checker, trace.state
        # With tools, it shares their pool.
        reward = Reward.with_messages(options) if self.config.tools else Reward(**options)
        answer = state.answer if state.is_done else trace.last_reply or state.answer
        (found,) = await asyncio.to_thread(reward.verdicts, [(self.data.packed, answer)])
        if (value := reward.of(found)) is None:
            raise vf.TaskError(f"no verdict ({found.reason}): {[m.text for m in found.messages]}")
        if state.fault and not found.reward:
            raise vf.TaskError(state.fault)
        return value


class ChatHarness(NullHarness):
    """The library's usual harness would give the model a shell."""


class ProofTasksetConfig(vf.TasksetConfig):
    # A task file, a benchmark's file or folder, or hf:owner/name.
    tasks: str = "tasks.jsonl"
    split: str | None = None
    context_tokens: int | None = None
    task: ProofTaskConfig = ProofTaskConfig()


class ProofTaskset(vf.Taskset[ProofTask, ProofTasksetConfig]):
    def load(self) -> Iterator[ProofTask]:
        config = self.config
        tasks, project = (
            select(config.tasks, config.split, None),
            config.task.checker.get("project"),
        )
        prompter = Prompter(tasks, Path(project) if project else None, config.context_tokens)
        for task in tasks:
            data = ProofData(id=task.id, prompt=prompter.prompt(task), packed=packed(task))
            yield ProofTask(data, config.task)


if __name__ == "__main__":
    # The library starts a toolset as its module, in a process for each rollout.
    ProofTools.run()
