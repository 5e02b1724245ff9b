"""Tasks as the rows that a trainer reads."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from proofgauge.adapters.reward import packed
from proofgauge.api.prompts import Prompter
from proofgauge.core import InputError, Task
from proofgauge.core.counting import counted
from proofgauge.core.errors import needing_extra
from proofgauge.core.files.jsonl import write_rows, write_whole

log = logging.getLogger("proofgauge")
Trainer = Literal["trl", "trl-plain", "verl"]


def dataset_rows(
    tasks: Iterable[Task],
    to: Trainer = "trl",
    *,
    project: str | os.PathLike[str] | None = None,
    context_tokens: int | None = None,
    prompt: str | os.PathLike[str] | None = None,
) -> list[dict[str, Any]]:
    """With the prompts of `generate`. `trl-plain` has strings in place of conversations."""
    if to not in get_args(Trainer):
        raise InputError(f"there are no rows for {to!r}: choose of {', '.join(get_args(Trainer))}")
    tasks = list(tasks)
    template = Path(prompt) if prompt else None
    prompter = Prompter(tasks, Path(project) if project else None, context_tokens, template)

    def row(index: int, task: Task) -> dict[str, Any]:
        text = prompter.prompt(task)
        asked = text if to == "trl-plain" else [{"role": "user", "content": text}]
        if to != "verl":
            return {"prompt": asked, "task_id": task.id, "task": packed(task)}
        return {
            "data_source": "proofgauge",
            "prompt": asked,
            "ability": "theorem proving",
            "reward_model": {"style": "rule", "ground_truth": packed(task)},
            "extra_info": {"index": index, "split": task.split or "", "task_id": task.id},
        }

    return [row(index, task) for index, task in enumerate(tasks)]


def write_dataset(output: Path, rows: list[dict[str, Any]]) -> None:
    if output.suffix == ".parquet":
        with needing_extra("data", "Parquet"):
            import pyarrow
            import pyarrow.parquet
        pyarrow.parquet.write_table(
            pyarrow.Table.from_pylist(rows), data := pyarrow.BufferOutputStream()
        )
        write_whole(output, [data.getvalue().to_pybytes()])
    else:
        write_rows(output, rows)
    log.info("Wrote %s to %s.", counted(len(rows), "row"), output)
