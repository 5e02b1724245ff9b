"""From flags to a model and its budget."""

import dataclasses
import logging
import math
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from proofgauge.core import InputError, Model, Prices, Task, Usage
from proofgauge.core.options.context import ContextOptions
from proofgauge.models import Sampling
from proofgauge.models.budget import CostBudget
from proofgauge.models.record import NETWORKS, Record, among, read_record

log = logging.getLogger("proofgauge")
OPENAI = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
PROOF_TOKENS = 8192
TACTIC_TOKENS = 256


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
    def record(self) -> Record | None:
        """Of a model that `train` made."""
        return read_record(Path(self.model)) if self.model else None

    @property
    def prices(self) -> Prices | None:
        return prices_of(self.price_in, self.price_out)

    def cost_budget(self, spent: Usage) -> CostBudget:
        return CostBudget(spent, self.max_total_tokens, self.max_cost, self.prices)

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

    def as_trained(self, objectives: Collection[str]) -> "ModelOptions":
        """A model that `train` made is asked as it was trained, where no flag says otherwise."""
        if not (record := self.record):
            return self
        if record.objective not in objectives:
            raise InputError("it was trained for the other language", self.model)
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
        if (record := self.record) and record.objective in NETWORKS:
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
