import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from proofgauge.core.task import DefinitionRule

TaskFormat = Literal["tasks", "minictx"]


@dataclass(frozen=True, kw_only=True)
class HoleOptions:
    """What the tasks ask for, where that is not what their benchmark publishes.

    Parameters
    ----------
    open_answers
        Leave PutnamBench's answers to the prover, and hold them to the official ones.
    definition_rule
        What a definition that fills a hole must be: a program, an answer that does not restate
        its question, or any term. Default: what the benchmark means.
    allow_disproof
        Take a proof of a theorem's negation as a result of its own.
    """

    open_answers: bool = False
    definition_rule: DefinitionRule | None = None
    allow_disproof: bool = False


@dataclass(frozen=True, kw_only=True)
class ExtractOptions:
    """What is extracted.

    Parameters
    ----------
    module
        Only this module of the project and those below it. Repeat it for more.
    since
        Only theorems that git first saw on or after this day, as YYYY-MM-DD.
    no_dates
        Do not read the git history.
    split_by
        Make train, valid and test of whole files, or of the oldest to the newest theorems. A
        Metamath database is split by a hash of each statement, or else by position.
    labels
        For a database, SPLIT=FILE puts the labels in that file in that split. Repeat it for more.
    held_out
        For a database, the share of theorems in valid, and again in test. Default: 0.0265.
    inline
        Write each task's header in full, in place of a pointer to its file.
    to
        The format of the output.
    data
        A folder for training data, as ntp-toolkit writes it. Unchanged files are not read again.
    context_tokens
        For the context in that data's instruction prompts.
    edits
        Make an edit task of each commit, in place of a task of each theorem. With --model, a
        model writes its instruction.
    commits
        With --edits, how many of the newest commits are looked at.
    max_lines
        With --edits, a commit that adds and removes more lines gives no task.
    """

    module: tuple[str, ...] = ()
    since: datetime.date | None = None
    no_dates: bool = False
    split_by: Literal["file", "date", "statement", "position"] | None = None
    labels: tuple[str, ...] = ()
    held_out: float | None = None
    inline: bool = False
    to: TaskFormat = "tasks"
    data: Path | None = None
    context_tokens: int = 1024
    edits: bool = False
    commits: int = 100
    max_lines: int = 400
