"""From flags to a model, a prover that prompts it, and a budget."""

import dataclasses
import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from proofgauge.core import InputError, Model, Prices, Task, Usage
from proofgauge.editing.prompts import shown_files
from proofgauge.lean.context import Fit
from proofgauge.lean.describe import describe
from proofgauge.learning.record import NETWORKS, Record, among, read_record
from proofgauge.metamath import describe as metamath
from proofgauge.metamath.database import Database, database_of
from proofgauge.models import Sampling
from proofgauge.provers import WholeProofProver
from proofgauge.provers.prompts import BUILT_IN, read_template
from proofgauge.runs.allowance import Allowance
from proofgauge.workflows.context_options import ContextOptions

log = logging.getLogger("proofgauge")
OPENAI = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
PROOF_TOKENS = 8192
TACTIC_TOKENS = 256
EDIT_CONTEXT_TOKENS = 64_000


def prices_of(price_in: float | None, price_out: float | None) -> Prices | None:
    if price_in is None and price_out is None:
        return None
    if (
        price_in is None
        or price_out is None
        or not all(0 <= p < math.inf for p in (price_in, price_out))
    ):
        raise InputError("give both --price-in and --price-out, each 0 or more")
    return Prices(price_in, price_out)


def warn_of_seen(record: Record, tasks: Sequence[Task]) -> int:
    if seen := among(record.trained_on, tasks):
        log.warning(
            "%d of these tasks, such as %s, are in the model's training data.",
            len(seen),
            seen[0].id,
        )
    return len(seen)


@dataclass(frozen=True, kw_only=True)
class ModelOptions(ContextOptions):
    """How a language model is asked.

    Parameters
    ----------
    model
        A name at the endpoint, a local folder, or hf:owner/name.
    base_url
        The endpoint, as a base URL or a full one. Default: OPENAI_BASE_URL, else OpenAI's.
    api_key_env
        The environment variable that holds the key.
    api
        Default: what a full URL ends in, else chat.
    prompt
        A template file, in place of the built-in one.
    system
        A system prompt.
    max_tokens
        For one reply, reasoning included. Default: 8192, or 256 for a tactic, or what the
        model's window leaves.
    temperature
        Default: the model's own.
    top_p
        Default: the model's own.
    reasoning_effort
        Such as low, medium or high.
    extra_body
        A JSON object to add to each request.
    concurrency
        Requests in flight.
    request_timeout
        Seconds for one model call.
    idle_timeout
        Seconds that the server may stay silent. Default: the whole request timeout.
    retries
        Further tries of a call that fails for a passing cause.
    price_in
        The price of a million prompt tokens.
    price_out
        The price of a million completion tokens.
    max_cost
        Start no call once the output has cost this much, over all its resumptions.
    max_total_tokens
        The same, in tokens.
    """

    model: str | None = None
    base_url: str | None = None
    api_key_env: str = OPENAI_KEY
    api: Literal["chat", "completions"] | None = None
    prompt: Path | None = None
    system: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    reasoning_effort: str | None = None
    extra_body: str | None = None
    concurrency: int = 16
    request_timeout: float = 3600.0
    idle_timeout: float | None = None
    retries: int = 8
    price_in: float | None = None
    price_out: float | None = None
    max_cost: float | None = None
    max_total_tokens: int | None = None

    def __post_init__(self) -> None:
        positive = (
            "context_tokens",
            "premises",
            "max_tokens",
            "top_p",
            "concurrency",
            "request_timeout",
            "idle_timeout",
            "max_cost",
            "max_total_tokens",
        )
        for name in (*positive, "temperature", "retries"):
            value = getattr(self, name)
            if value is not None and not (
                0 <= value < math.inf and (value or name not in positive)
            ):
                raise InputError(f"--{name.replace('_', '-')} cannot be {value}")
        if self.prices is None and self.max_cost:
            raise InputError("--max-cost needs --price-in and --price-out")

    @property
    def prices(self) -> Prices | None:
        return prices_of(self.price_in, self.price_out)

    def allowance(self, spent: Usage) -> Allowance:
        return Allowance(spent, self.max_total_tokens, self.max_cost, self.prices)

    def given_flags(self) -> Mapping[str, str]:
        """By the setting's name in a request. There is a seed only if `--seed` was given."""
        names = ("max_tokens", "temperature", "top_p", "reasoning_effort")
        given = [name for name in names if getattr(self, name) is not None]
        return {name: f"--{name.replace('_', '-')}" for name in (*given, "seed")}

    def _sampling(self, api: str | None, usual_tokens: int) -> Sampling:
        try:
            extra_body = msgspec.json.decode(self.extra_body or "{}", type=dict[str, object])
        except msgspec.DecodeError as error:
            raise InputError(f"--extra-body must be a JSON object: {error}") from None
        return Sampling(
            api="completions" if api == "completions" else "chat",
            max_tokens=self.max_tokens or usual_tokens,
            temperature=self.temperature,
            top_p=self.top_p,
            reasoning_effort=self.reasoning_effort,
            extra_body=extra_body,
        )

    def for_tactics(self, tasks: Sequence[Task] = ()) -> "ModelOptions":
        """A model that `train` made is asked as it was trained, where no flag says otherwise."""
        if not (record := self.model and read_record(Path(self.model))):
            return self
        is_for_lean = record.objective == "next-tactic"
        if is_for_lean == any(task.database for task in tasks):
            raise InputError("it was trained for the other language", self.model)
        if is_for_lean:
            warn_of_seen(record, tasks)
        return dataclasses.replace(
            self,
            api=self.api or "completions",
            context=self.context or record.settings.get("context"),
            context_tokens=self.context_tokens or record.settings.get("context_tokens"),
        )

    def open_model(self, usual_tokens: int = PROOF_TOKENS) -> Model:
        """The caller closes it."""
        if not self.model:
            raise InputError("this needs --model")
        if (record := read_record(Path(self.model))) and record.objective in NETWORKS:
            raise InputError(
                "it is no language model, and only guides Metamath searches", self.model
            )
        # A server such as vLLM names its model by its folder. One that `train` made goes to a
        # server only by the flag, since the variable may have been set for another model.
        url = self.base_url or (None if record else os.environ.get("OPENAI_BASE_URL"))
        if self.model.startswith("hf:") or (not url and Path(self.model).is_dir()):
            if flag := self.given_flags().get("reasoning_effort"):
                raise InputError(f"a local model has no such setting: leave out {flag}")
            from proofgauge.models.local import LocalModel

            return LocalModel(self.model, self._sampling(self.api, usual_tokens))
        from proofgauge.models.endpoint import Endpoint, resolve_url

        key = os.environ.get(self.api_key_env, "").strip()
        if not url and self.api_key_env != OPENAI_KEY:
            raise InputError(
                f"give --base-url, or set OPENAI_BASE_URL, for the key in {self.api_key_env}: "
                f"with no URL, only {OPENAI_KEY} is sent to OpenAI ({OPENAI})"
            )
        if not url and not key:
            raise InputError(
                f"give --base-url, or set OPENAI_BASE_URL, or set {OPENAI_KEY} for OpenAI"
            )
        full_url, api = resolve_url(url or OPENAI, self.api)
        return Endpoint(
            self.model,
            full_url,
            key,
            self._sampling(api, usual_tokens),
            flags=self.given_flags(),
            timeout=self.request_timeout,
            idle_timeout=self.idle_timeout,
            retries=self.retries,
            concurrency=self.concurrency,
        )

    def patch_prover(self, model: Model, seed: int | None) -> WholeProofProver:
        fit = dataclasses.replace(
            self.fit(model.window, EDIT_CONTEXT_TOKENS), count=model.count_tokens
        )
        return WholeProofProver(
            describe=lambda task: {
                "instruction": task.instruction or "",
                "files": shown_files(task, fit),
            },
            template=read_template(self.prompt or BUILT_IN / "patch.txt", ("instruction",)),
            system=self.system,
            seed=seed,
            context={"prover": "patch", "context_tokens": fit.tokens},
        )

    def metamath_prover(
        self,
        model: Model,
        folder: Path | None,
        seed: int | None,
        repairs: int = 0,
        repair_prompt: Path | None = None,
    ) -> WholeProofProver:
        fit = self.fit(model.window)
        return self._prover(
            model,
            self.metamath_describer(model, folder),
            fit,
            "metamath_",
            seed,
            repairs,
            repair_prompt,
        )

    def metamath_describer(
        self, model: Model, folder: Path | None
    ) -> Callable[[Task], Mapping[str, str]]:
        if self.without or self.retriever != "bm25":
            raise InputError("--without and --retriever are for Lean tasks")
        tokens = 0 if self.context == "state" else self.fit(model.window).tokens
        retrieved = self.premises if self.context == "premises" else 0

        @lru_cache(256)
        def described(database: Database, label: str) -> Mapping[str, str]:
            if (theorem := database.theorem(label)) is None:
                raise InputError(f"it has no theorem {label!r}", database.path)
            header = metamath.context_for(database, theorem, retrieved, tokens, model.count_tokens)
            return metamath.describe(database, theorem, header)

        return lambda task: described(database_of(task, folder), task.id)

    def prover(
        self,
        model: Model,
        header_of: Callable[[Task], str],
        premises: Mapping[str, Sequence[str]],
        seed: int | None,
        repairs: int = 0,
        repair_prompt: Path | None = None,
    ) -> WholeProofProver:
        fit = dataclasses.replace(self.fit(model.window), count=model.count_tokens)
        # A task's samples come one after another.
        described = lru_cache(256)(
            lambda name, statement, informal, header: describe(
                statement,
                informal,
                header,
                fit if self.context != "state" else None,
                premises.get(name, ()),
            )
        )
        return self._prover(
            model,
            lambda task: described(task.id, task.statement, task.informal, header_of(task)),
            fit,
            "",
            seed,
            repairs,
            repair_prompt,
        )

    def _prover(
        self,
        model: Model,
        values_of: Callable[[Task], Mapping[str, str]],
        fit: Fit,
        template_prefix: str,
        seed: int | None,
        repairs: int,
        repair_prompt: Path | None,
    ) -> WholeProofProver:
        api = model.settings["api"]
        if repairs and api != "chat":
            raise InputError("`repair` is a conversation, and needs the chat API")
        repair_file = repair_prompt or BUILT_IN / f"{template_prefix}repair.txt"
        return WholeProofProver(
            describe=values_of,
            template=read_template(
                self.prompt or BUILT_IN / f"{template_prefix}{api}.txt",
                ("formal_statement", "statement"),
            ),
            system=self.system,
            repair_template=read_template(repair_file, ("messages", "reason")) if repairs else None,
            repairs=repairs,
            seed=seed,
            context=self.prompt_settings(fit),
        )
