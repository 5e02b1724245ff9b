"""Our own routes, which hold answers to tasks."""

from contextlib import suppress
from importlib.metadata import version

import msgspec

from proofgauge.api.service import Service
from proofgauge.benchmarks.task_rows import task_from_row
from proofgauge.core import InputError, Settings, Task
from proofgauge.core.errors import in_row_terms
from proofgauge.core.search import EnvFault
from proofgauge.domains import EDITS, METAMATH, domain_of
from proofgauge.remote.wire import (
    CheckReply,
    CheckRequest,
    Info,
    OutlineReply,
    OutlineRequest,
    QueryReply,
    QueryRequest,
    TaskRow,
)
from proofgauge.runs.domain import Domain
from proofgauge.server.gate import Gate, Route
from proofgauge.server.metrics import Metrics

EXAMPLE = {"id": "comm", "header": "", "statement": "theorem comm (a b : Nat) : a + b = b + a"}


def _task(row: TaskRow, place: str) -> Task:
    try:
        return task_from_row(row)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(in_row_terms(error), place) from None


def v1_routes(service: Service, gate: Gate, metrics: Metrics) -> list[Route]:
    async def check(request: CheckRequest) -> CheckReply:
        given = [_task(row, f"tasks[{index}]") for index, row in enumerate(request.tasks)]
        tasks = {task.id: task for task in given}
        if len(tasks) < len(given):
            raise InputError("`tasks` must have unique ids")
        pairs = []
        for index, answer in enumerate(request.answers):
            name = str(answer.task_id)
            if (task := tasks.get(name) or service.tasks.get(name)) is None:
                raise InputError(f"there is no task {name[:200]!r}", f"answers[{index}]")
            pairs.append((task, answer.text))
        verdicts = await service.check(pairs, request.timeout, gate.queued)
        metrics.count_verdicts(verdicts)
        domain = domain_of(pairs[0][0]) if pairs else None
        return CheckReply(verdicts, service.settings(domain, request.timeout))

    async def query(request: QueryRequest) -> QueryReply:
        domain = domain_of(task := _task(request.task, "task"))
        if domain.queries is None:
            raise InputError(f"{domain.name} tasks have no queries")
        try:
            asked = msgspec.convert(request.query, domain.queries)
        except msgspec.ValidationError as error:
            raise InputError(in_row_terms(error), "query") from None
        try:
            reply = await service.ask(task, asked)
        except EnvFault as fault:
            return QueryReply(fault=str(fault))
        return QueryReply(reply)

    def settings_of(domain: Domain) -> Settings | None:
        with suppress(InputError):
            return service.settings(domain)
        return None

    async def outline(request: OutlineRequest) -> OutlineReply:
        facts = await service.outline(_task(request.task, "task"))
        return OutlineReply({kind: list(values) for kind, values in facts.items()})

    async def info(_: None) -> Info:
        return Info(
            proofgauge=version("proofgauge"),
            settings=service.settings(),
            jobs=service.jobs,
            max_timeout=service.max_timeout,
            max_batch=gate.max_batch,
            strict=service.replays or bool(service.tasks),
            tasks=len(service.tasks),
            metamath_settings=settings_of(METAMATH),
            edit_settings=settings_of(EDITS),
            queries=service.answers_queries,
        )

    return [
        Route(
            "/v1/check",
            "Give each answer its verdict on its task. A task is a row of a task file.",
            check,
            CheckReply,
            CheckRequest,
            size=lambda request: max(len(request.answers), len(request.tasks)),
            example={"tasks": [EXAMPLE], "answers": [{"task_id": "comm", "text": "by omega"}]},
        ),
        Route(
            "/v1/outline",
            "Tell the variables and definitions in a task's statement.",
            outline,
            OutlineReply,
            OutlineRequest,
            example={"task": EXAMPLE},
        ),
        Route(
            "/v1/query",
            "Answer a prover's question about a task: a tactic's result, premises, an edit tool.",
            query,
            QueryReply,
            QueryRequest,
            example={"task": EXAMPLE, "query": {"type": "Start"}},
        ),
        Route("/v1/info", "Tell the server's Lean, rules and limits.", info, Info),
    ]
