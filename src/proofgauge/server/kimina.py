"""Kimina Lean Server's routes."""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from proofgauge.api.service import Service
from proofgauge.core import InputError
from proofgauge.lean.snippets.types import Elaboration, Infotree, SnippetOptions, SnippetOutcome
from proofgauge.server.gate import Gate, Route
from proofgauge.server.metrics import Metrics

Seconds = Annotated[float, msgspec.Meta(ge=0, description="CPU seconds for each snippet.")]
OLDER_WARNING = "declaration uses 'sorry'"
EXAMPLE = "theorem two : 1 + 1 = 2 := by sorry"


class Snippet(msgspec.Struct):
    id: str
    code: str


class SnippetsRequest(msgspec.Struct):
    """Without `reuse`, each snippet has a process of its own and shares only its imports."""

    snippets: Annotated[list[Snippet], msgspec.Meta(min_length=1)]
    timeout: Seconds = 30
    debug: bool = False
    reuse: bool = True
    infotree: Infotree | None = None


class Response(Elaboration, kw_only=True):
    """What the community REPL would say. Nothing can be built on `env`."""

    env: int
    time: float | None = None


class Diagnostics(msgspec.Struct):
    shared_characters: int


class SnippetResult(msgspec.Struct, kw_only=True, omit_defaults=True):
    """It has `response` or `error`. After a timeout, `error` holds the words "timed out"."""

    id: str
    time: float
    error: str | None = None
    response: Response | None = None
    diagnostics: Diagnostics | None = None


class SnippetsReply(msgspec.Struct):
    results: list[SnippetResult]


class Code(msgspec.Struct):
    """It has `proof` or `code`."""

    custom_id: str | int
    proof: str | None = None
    code: str | None = None


class VerifyRequest(msgspec.Struct):
    codes: list[Code]
    timeout: Seconds = 300
    infotree_type: Infotree | None = None
    disable_cache: bool = False


class VerifyResult(msgspec.Struct, kw_only=True, omit_defaults=True):
    custom_id: str
    error: str | None = None
    response: Response | None = None


class VerifyReply(msgspec.Struct):
    results: list[VerifyResult]


def _error(outcome: SnippetOutcome, timeout: float) -> str | None:
    if outcome.failure is None:
        return None
    return {
        "timeout": f"Lean REPL command timed out in {timeout:g} seconds",
        "memory": f"Lean ran out of memory: {outcome.cause}",
        "crash": f"Lean crashed: {outcome.cause}",
        "checker_fault": f"The checker failed, which says nothing of the snippet: {outcome.cause}",
    }[outcome.failure]


def _response(outcome: SnippetOutcome, time: float | None = None) -> Response | None:
    said = outcome.elaboration
    if said is None:
        return None
    return Response(said.messages, said.sorries, said.infotree, env=0, time=time)


def _with_older_warning(outcome: SnippetOutcome) -> SnippetOutcome:
    """The client of `/verify` knows a `sorry` only by these words, which newer Leans changed."""
    if said := outcome.elaboration:
        warnings = said.sorry_warnings
        if warnings and not any(OLDER_WARNING in warning.data for warning in warnings):
            said.messages.append(msgspec.structs.replace(warnings[0], data=OLDER_WARNING))
    return outcome


def kimina_routes(service: Service, gate: Gate, metrics: Metrics) -> list[Route]:
    async def run(
        texts: Sequence[str], timeout: float, infotree: Infotree | None, reuse: bool
    ) -> list[tuple[SnippetOutcome, str | None]]:
        options = SnippetOptions(
            timeout=min(timeout, service.max_timeout), infotree=infotree, reuse=reuse
        )
        outcomes = await service.snippets(texts, options, gate.queued)
        metrics.count_snippets(outcomes)
        return [(outcome, _error(outcome, options.timeout)) for outcome in outcomes]

    async def check(request: SnippetsRequest) -> SnippetsReply:
        snippets = request.snippets
        if len({snippet.id for snippet in snippets}) < len(snippets):
            raise InputError("`snippets` must have unique ids")
        results = await run(
            [s.code for s in snippets], request.timeout, request.infotree, request.reuse
        )
        return SnippetsReply(
            [
                SnippetResult(
                    id=snippet.id,
                    time=round(outcome.seconds, 6),
                    error=error,
                    response=_response(outcome),
                    diagnostics=Diagnostics(outcome.shared) if request.debug else None,
                )
                for snippet, (outcome, error) in zip(snippets, results, strict=True)
            ]
        )

    async def verify(request: VerifyRequest) -> VerifyReply:
        texts = []
        for code in request.codes:
            if (text := code.code if code.proof is None else code.proof) is None:
                raise InputError(f"{code.custom_id!r} has neither `proof` nor `code`")
            texts.append(text)
        results = await run(
            texts, request.timeout, request.infotree_type, not request.disable_cache
        )
        return VerifyReply(
            [
                VerifyResult(
                    custom_id=str(code.custom_id),
                    error=error,
                    response=_response(_with_older_warning(outcome), round(outcome.seconds, 6)),
                )
                for code, (outcome, error) in zip(request.codes, results, strict=True)
            ]
        )

    return [
        Route(
            "/api/check",
            "Elaborate Lean snippets, as Kimina Lean Server does.",
            check,
            SnippetsReply,
            SnippetsRequest,
            size=lambda request: len(request.snippets),
            aliases=("/api/check/",),
            example={"snippets": [{"id": "1", "code": EXAMPLE}], "timeout": 20},
        ),
        Route(
            "/verify",
            "The same, in Kimina's older form.",
            verify,
            VerifyReply,
            VerifyRequest,
            size=lambda request: len(request.codes),
            aliases=("/one_pass_verify_batch",),
            example={"codes": [{"custom_id": "1", "proof": EXAMPLE}]},
        ),
    ]
