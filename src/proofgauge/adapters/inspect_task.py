"""A task and a scorer for Inspect, which finds them by the entry point `inspect_ai`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import anyio.to_thread
import inspect_ai
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import execute_tools, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver
from inspect_ai.tool import ToolDef, ToolParams

from proofgauge.adapters.reward import Reward, as_task, packed
from proofgauge.api.prompts import Prompter
from proofgauge.api.run import select
from proofgauge.core.model import ToolSpec
from proofgauge.provers.agent.toolbox import Toolbox, ToolFault

ANSWER, FAULT = "proofgauge_answer", "proofgauge_fault"


def _refusal(state: TaskState) -> str | None:
    """Inspect makes a reply of a server's refusal. A window that the model's own turns have filled
    is its failure, as in a run."""
    stop = state.output.stop_reason if state.output.choices else None
    is_first = sum(message.role == "assistant" for message in state.messages) <= 1
    is_refused = stop == "content_filter" or (stop == "model_length" and is_first)
    return f"The server gave no whole reply ({stop})." if is_refused else None


@scorer(metrics=[accuracy(), stderr()])
def verdict(**options: Any) -> Scorer:
    """A sample's `metadata["task"]` is its task. One with no verdict is left unscored."""
    reward = Reward.with_messages(options)

    async def score(state: TaskState, target: Target) -> Score:
        answer = state.store.get(ANSWER) or state.output.completion
        pairs = [(state.metadata["task"], answer)]
        (found,) = await anyio.to_thread.run_sync(reward.verdicts, pairs)
        words = "\n".join([found.reason or "accepted", *(m.text for m in found.messages[:6])])
        if found.accepted is None:
            return Score.unscored(answer=answer, explanation=words)
        if (fault := state.store.get(FAULT) or _refusal(state)) and not found.reward:
            return Score.unscored(answer=answer, explanation=fault)
        value = reward.of(found) if reward.shaping else CORRECT if found.reward else INCORRECT
        return Score(value=value, answer=answer, explanation=words)

    return score


def _tool(toolbox: Toolbox, spec: ToolSpec, state: TaskState) -> ToolDef:
    async def execute(**kwargs: Any) -> str:
        try:
            return await anyio.to_thread.run_sync(toolbox.observe, spec.name, kwargs)
        except ToolFault as fault:
            # Inspect would end the whole evaluation.
            state.store.set(FAULT, said := f"The tool failed: {fault}")
            return said

    # Inspect wants each parameter described.
    properties = {
        name: {"description": name, **schema}
        for name, schema in spec.parameters["properties"].items()
    }
    parameters = ToolParams(properties=properties, required=spec.parameters["required"])
    return ToolDef(execute, spec.name, spec.description, parameters, parallel=False)


@solver
def with_tools(turns: int = 30, **options: Any) -> Solver:
    """The model has the task's tools until a proof is accepted, or it calls none."""
    reward = Reward.with_messages(options)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        task = as_task(state.metadata["task"])
        toolbox = await anyio.to_thread.run_sync(lambda: reward.checker_for(task).tools(task))
        with closing(toolbox):
            tools = [_tool(toolbox, spec, state) for spec in toolbox.specs]
            for _ in range(turns):
                state.output = await get_model().generate(state.messages, tools)
                state.messages.append(state.output.message)
                if not state.output.message.tool_calls:
                    # Its last words are its answer, as with no tools.
                    return state
                state.messages.extend((await execute_tools(state.messages, tools)).messages)
                if toolbox.is_done or state.store.get(FAULT):
                    break
            state.store.set(ANSWER, toolbox.answer)
        return state

    return solve


@inspect_ai.task
def prove(
    tasks: str,
    split: str | None = None,
    tools: bool = False,
    turns: int = 30,
    project: str | None = None,
    server: str | None = None,
    timeout: float = 60,
    context_tokens: int | None = None,
) -> inspect_ai.Task:
    """`tasks` is a task file, a benchmark's file or folder, or hf:owner/name."""
    chosen = select(tasks, split, None)
    prompter = Prompter(chosen, Path(project) if project else None, context_tokens)
    samples = [
        Sample(prompter.prompt(task), id=task.id, metadata={"task": packed(task)})
        for task in chosen
    ]
    options = {"project": project, "server": server, "timeout": timeout}
    return inspect_ai.Task(
        dataset=MemoryDataset(samples, name=Path(tasks).stem),
        solver=with_tools(turns, **options) if tools else generate(),
        scorer=verdict(**options),
    )
