"""The commands for agents and trainers that are not ours."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from proofgauge.adapters.datasets import Trainer, dataset_rows, write_dataset
from proofgauge.api.checker import Checker
from proofgauge.api.desk import Desk
from proofgauge.api.run import select
from proofgauge.cli.app import DONE, Limit, Output, Split, Tasks, app
from proofgauge.cli.flags import DEFAULTS, CheckerFlags
from proofgauge.core import InputError
from proofgauge.core.errors import needing_extra
from proofgauge.core.files.outputs import Kind, refuse_to_overwrite
from proofgauge.core.options.search import SearchOptions
from proofgauge.domains import LEAN, domain_of_all
from proofgauge.lean.checking.choosing import project_for
from proofgauge.server import ServerOptions


@app.command
def mcp(
    *,
    tasks: str | None = None,
    split: Split = None,
    http: bool = False,
    host: str = "127.0.0.1",
    port: int = 8001,
    search_time: float = 10.0,
    options: CheckerFlags = DEFAULTS,
) -> int:
    """Serve the proving tools to agents, over the Model Context Protocol.

    Parameters
    ----------
    tasks
        Serve only these tasks. Without it, an agent states its own Lean theorems.
    http
        Listen on a port, in place of the standard input and output.
    host
        Any address but loopback needs a key in PROOFGAUGE_API_KEY.
    port
        With 0, any free one.
    search_time
        Seconds of CPU time for one call of the tool auto.
    """
    with needing_extra("mcp", "`mcp`"):
        from proofgauge.server.mcp import serve_http, serve_stdio
    if options.ray:
        raise InputError("`mcp` takes --server, and no --ray")
    chosen = select(tasks, split, None) if tasks else []
    limits, domain = SearchOptions(search_time=search_time), domain_of_all(chosen)
    options = domain.configure(options)
    if domain is LEAN and not options.server:
        options = dataclasses.replace(options, project=project_for(options, chosen))

    @contextmanager
    def start() -> Iterator[Desk]:
        # Each agent starts a server of its own for stdio, and those share their workers.
        with Checker.of(options, shared=not (http or options.server)) as checker:
            yield Desk(checker, chosen, options.project, limits)

    if http:
        serve_http(ServerOptions(host=host, port=port), start)
    else:
        with start() as desk:
            serve_stdio(desk)
    return DONE


@app.command
def dataset(
    tasks: Tasks,
    /,
    *,
    to: Trainer,
    output: Output,
    split: Split = None,
    limit: Limit = None,
    project: Path | None = None,
    context_tokens: int | None = None,
    prompt: Path | None = None,
) -> int:
    """Write tasks as a trainer's data set, with the prompts of generate.

    Parameters
    ----------
    to
        trl-plain has strings in place of conversations.
    output
        JSON Lines, or Parquet if its name ends in .parquet.
    project
        The folder of the sources that the tasks point to.
    context_tokens
        A longer file is cut to this. Default: 8000.
    prompt
        A template file, in place of the built-in one.
    """
    refuse_to_overwrite(output, Kind.DATASET, Path(tasks))
    chosen = select(tasks, split, limit)
    rows = dataset_rows(chosen, to, project=project, context_tokens=context_tokens, prompt=prompt)
    write_dataset(output, rows)
    return DONE
