"""Any OpenAI-compatible endpoint. Each sample is a request of its own and `n` is never sent, so
servers that ignore or refuse it need no special case."""

import email.utils
import itertools
import logging
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, cast

import httpx
import msgspec
from msgspec.structs import replace
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from proofgauge.core import (
    NoReply,
    PromptTooLong,
    Reply,
    Settings,
    SetupError,
    Turn,
    Usage,
)
from proofgauge.core.backoff import backoff
from proofgauge.core.keys import bearer_headers
from proofgauge.core.model import NoToolCalls, ToolSpec, estimate_tokens, seed_from
from proofgauge.core.urls import http_url
from proofgauge.models import Sampling
from proofgauge.models.refusals import BAD_REQUEST, Refusal
from proofgauge.models.window import LIMITS, Room, room_for_reply
from proofgauge.models.wire import Assembly, Garbled, message_of

log = logging.getLogger("proofgauge")
LONGEST_WAIT = 900.0
RETRIES_AT_FIRST = 3
ABSENCES = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
# A shorter key is a dummy, such as "anything", and may well be a word of a proof.
REAL_KEY = 16
# How a reply is fetched, and so no part of the experiment.
OURS = ("stream_options", "stop", "logprobs", "stream")
SAMPLING = ("reasoning_effort", "temperature", "top_p", "seed")
SHORTEN = "lower --context-tokens"
HINTS = {401: "the API key", 402: "the account", 403: "the API key and what it may use"}


class _Again(Exception):
    def __init__(self, cause: str, wait: float | None = None, is_absence: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.is_absence = is_absence


class _Request(NamedTuple):
    turns: Sequence[Turn]
    seed: int | None
    stop: str | None
    scored: bool = False
    # If the server has refused the usual limit on the reply.
    room: Room | None = None
    tools: Sequence[ToolSpec] = ()


def resolve_url(given: str, api: str | None) -> tuple[httpx.URL, str]:
    """From a base URL or a full one, to the full one and its kind."""
    url = http_url(given, "endpoint", "http://host:port/v1")
    path = url.path.rstrip("/")
    named = (
        "chat"
        if path.endswith("/chat/completions")
        else "completions"
        if path.endswith("/completions")
        else None
    )
    base = path.removesuffix("/completions").removesuffix("/chat") if named else path or "/v1"
    api = api or named or "chat"
    return url.copy_with(
        path=base + ("/chat/completions" if api == "chat" else "/completions")
    ), api


class Endpoint:
    def __init__(
        self,
        name: str,
        url: httpx.URL,
        key: str,
        sampling: Sampling,
        *,
        flags: Mapping[str, str],
        timeout: float,
        idle_timeout: float | None,
        retries: int,
        concurrency: int,
    ) -> None:
        """`flags` has the flag of each setting that the user gave."""
        self.window: int | None = None
        self._slots = threading.Semaphore(concurrency)
        self._concurrency = concurrency
        self._name = name
        self._url = url
        self._secrets = [s for s in (key, url.password, *url.params.values()) if len(s) >= 8]
        self._sampling = sampling
        self._flags = flags
        self._timeout = timeout
        self._retries = retries
        self._client = httpx.Client(
            headers=bearer_headers(key),
            timeout=httpx.Timeout(min(timeout, idle_timeout or timeout), connect=min(timeout, 30)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        )
        self._lock = threading.Lock()
        self._refused: frozenset[str] = frozenset()
        self._has_replied = False
        self._quiet_until = 0.0
        self._given_up = threading.Event()

    @property
    def settings(self) -> Settings:
        """Without the URL: a server may move."""
        return {"model": self._name, **msgspec.to_builtins(self._sampling)}

    @property
    def _place(self) -> str:
        return str(self._url.copy_with(userinfo=b"", query=None))

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def complete(
        self, turns: Sequence[Turn], seed: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        return self._call(_Request(turns, seed, self._sampling.stop_for(turns), tools=tools))

    def sample(
        self, prompts: Sequence[Sequence[Turn]], count: int, seed: int | None, stop: str | None
    ) -> list[list[Reply | NoReply]]:
        def one(turns: Sequence[Turn], *place: int) -> Reply | NoReply:
            try:
                with self._slots:
                    return self._call(_Request(turns, seed_from(seed, *place), stop, scored=True))
            except NoReply as missing:
                return missing

        numbers = range(1 if self._sampling.temperature == 0 else count)
        with ThreadPoolExecutor(self._concurrency) as pool:
            asked = [
                [pool.submit(one, turns, at, n) for n in numbers]
                for at, turns in enumerate(prompts)
            ]
            return [[future.result() for future in futures] for futures in asked]

    def _call(self, request: _Request) -> Reply:
        try:
            return self._complete(request)
        except SetupError:
            # Replies that are on their way may still arrive, but nothing is tried again.
            self._given_up.set()
            raise

    def _complete(self, request: _Request) -> Reply:
        spent = Usage()

        def once() -> Reply:
            nonlocal request, spent
            while not self._given_up.wait(max(0.0, self._quiet_until - time.monotonic())):
                refused, assembly = self._refused, Assembly()
                try:
                    if changed := self._send(request, refused, assembly):
                        request = changed
                        continue
                    reply = assembly.reply()
                except (_Again, Garbled, httpx.HTTPError) as error:
                    spent += assembly.usage(request.turns)
                    cause = self._redacted(str(error) or type(error).__name__)
                    wait = error.wait if isinstance(error, _Again) else None
                    raise _Again(cause, wait, isinstance(error, ABSENCES)) from None
                spent += assembly.usage(request.turns)
                return self._finished(request, reply, refused, spent)
            raise NoReply("the run was stopped", spent)

        return Retrying(
            retry=retry_if_exception_type(_Again),
            wait=lambda state: self._wait_after(state, spent),
            sleep=self._given_up.wait,  # type: ignore[arg-type]
        )(once)

    def _finished(
        self, request: _Request, reply: Reply, refused: frozenset[str], spent: Usage
    ) -> Reply:
        self._has_replied = True
        if reply.finish_reason == "length" and self._is_cramped(request.room):
            cause = "the prompt left too little of the model's window for its reply"
            raise PromptTooLong(f"{cause}: {SHORTEN}", spent)
        text = reply.text.partition(request.stop)[0] if request.stop else reply.text
        return replace(
            reply,
            text=self._redacted(text, REAL_KEY),
            reasoning=reply.reasoning and self._redacted(reply.reasoning, REAL_KEY),
            calls=tuple(
                replace(call, arguments=self._redacted(call.arguments, REAL_KEY))
                for call in reply.calls
            ),
            usage=spent,
            adjusted=tuple(sorted(refused.intersection(SAMPLING))),
        )

    def _is_cramped(self, room: Room | None) -> bool:
        """If so, a reply that is cut there is not the model's failure."""
        if room is None:
            return False
        usual = min(self._sampling.max_tokens, room.at_best)
        return "max_tokens" in self._flags or 2 * room.tokens < usual

    def _wait_after(self, state: RetryCallState, spent: Usage) -> float:
        """Raises where no further try is to be made."""
        assert state.outcome
        trouble, failures = cast(_Again, state.outcome.exception()), state.attempt_number
        patience = self._retries if self._has_replied else min(self._retries, RETRIES_AT_FIRST)
        if trouble.is_absence and failures > patience:
            raise SetupError(f"nothing answers at {self._place}: {trouble}")
        if failures > self._retries:
            raise NoReply(f"after {failures} tries: {trouble}", spent)
        if trouble.wait is None:
            return backoff(0.5, 60)(state)
        if trouble.wait > LONGEST_WAIT:
            raise SetupError(f"{self._place} asks for a wait of {trouble.wait:.0f} s: {trouble}")
        # The limit is the account's, so every request waits.
        self._quiet_until = max(self._quiet_until, time.monotonic() + trouble.wait)
        return 0

    def _body(self, request: _Request, refused: frozenset[str]) -> Settings:
        sampling, turns = self._sampling, request.turns
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body: Settings = {"model": self._name, limit: self._limit(request)}
        if sampling.api == "chat":
            body["messages"] = list(map(message_of, turns))
        else:
            body["prompt"] = "".join(turn.content for turn in turns)
        if request.tools:
            specs = msgspec.to_builtins(list(request.tools))
            body["tools"] = [{"type": "function", "function": spec} for spec in specs]
        optional = {
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "reasoning_effort": sampling.reasoning_effort,
            "seed": request.seed,
            "stop": [request.stop] if request.stop else None,
            "logprobs": (True if sampling.api == "chat" else 1) if request.scored else None,
            "stream": True,
            "stream_options": None if "stream" in refused else {"include_usage": True},
        }
        given = {k: v for k, v in optional.items() if v is not None and k not in refused}
        return body | given | sampling.extra_body

    def _limit(self, request: _Request) -> int:
        return request.room.tokens if request.room else self._sampling.max_tokens

    def _send(
        self, request: _Request, refused: frozenset[str], assembly: Assembly
    ) -> _Request | None:
        """Gives a request to make in its place, if the server refuses this one."""
        body = self._body(request, refused)
        deadline = time.monotonic() + self._timeout

        def until_deadline(response: httpx.Response) -> Iterator[bytes]:
            for chunk in response.iter_bytes():
                yield chunk
                if time.monotonic() > deadline:
                    raise _Again(f"no whole reply within {self._timeout:g} s")

        with self._client.stream("POST", self._url, json=body) as response:
            try:
                if response.status_code != 200:
                    words = b"".join(itertools.islice(until_deadline(response), 16))
                    raise Refusal.in_bytes(words, response.status_code)
                assembly.read(until_deadline(response))
            except Refusal as refusal:
                if changed := self._mended(request, body, refusal):
                    return changed
                raise self._failure(refusal, _retry_after(response.headers)) from None
        return None

    def _mended(self, request: _Request, body: Settings, refusal: Refusal) -> _Request | None:
        """Changes what we chose, and never what the user did."""
        if refusal.is_spent_quota or refusal.is_moderation:
            return None
        if request.tools and refusal.is_of_tools:
            raise NoToolCalls(self._cause(refusal))
        extras = self._sampling.extra_body
        flags = {name: flag for name, flag in self._flags.items() if name in body}
        flags |= {name: f"`{name}` in --extra-body" for name in extras if extras[name] is not None}
        ours = [
            name
            for name in (*OURS, *SAMPLING)
            if name in body.keys() - flags.keys() - extras.keys()
        ]
        has_own_limit = extras.keys().isdisjoint(LIMITS)
        estimate = sum(estimate_tokens(turn.text) for turn in request.turns)
        if has_own_limit and (room := room_for_reply(refusal, self._limit(request), estimate)):
            is_to_blame = all(turn.role != "assistant" for turn in request.turns)
            is_to_blame &= not refusal.is_overflow or estimate < room.at_best
            # Once the server has taken the user's limit, a long prompt may only have less room.
            if "max_tokens" in self._flags and is_to_blame and not self._has_replied:
                raise self._stop_for([self._flags["max_tokens"]], refusal)
            return request._replace(room=room)
        if refusal.is_overflow:
            return None
        # Reasoning models want another name for the limit.
        if has_own_limit and "max_tokens" in body and refusal.unsupported(LIMITS[1:]):
            setting = "max_tokens"
        elif unsupported := refusal.unsupported(ours):
            setting = unsupported[0]
        elif objected := refusal.objected_to(flags):
            raise self._stop_for([flags[name] for name in objected], refusal)
        else:
            return None
        with self._lock:
            if setting not in self._refused and setting != "max_tokens":
                cause = self._cause(refusal)
                log.warning("The server refuses `%s`, so it is left out (%s)", setting, cause)
            self._refused |= {setting}
        return request

    def _stop_for(self, flags: Sequence[str], refusal: Refusal) -> SetupError:
        return SetupError(
            f"{self._place} refuses a setting: leave out {' or '.join(flags)}. "
            f"{self._cause(refusal)}"
        )

    def _failure(self, refusal: Refusal, wait: float | None) -> Exception:
        status, cause = refusal.status, self._cause(refusal)
        if refusal.is_spent_quota:
            return SetupError(f"{self._place} refuses the request. Check the account. {cause}")
        if refusal.is_moderation:
            return NoReply(cause, Usage(calls=1))
        if refusal.is_overflow:
            return PromptTooLong(f"{cause} ({SHORTEN})", Usage(calls=1))
        if status in (408, 409, 425, 429) or status >= 500 or (status == 402 and wait is not None):
            return _Again(cause, wait)
        if status in BAD_REQUEST and not refusal.is_hopeless:
            # Inside a reply, vLLM and SGLang give 400 to their own failures too.
            if refusal.is_inside_a_reply:
                return _Again(cause)
            if self._has_replied:
                return NoReply(cause, Usage(calls=1))
        hint = HINTS.get(
            401 if refusal.says("api.key") else status,
            f"the model's name ({self._name}), the URL and the sampling flags",
        )
        return SetupError(f"{self._place} refuses the request. Check {hint}. {cause}")

    def _cause(self, refusal: Refusal) -> str:
        source = "the server reports" if refusal.is_inside_a_reply else f"HTTP {refusal.status}"
        return f"{source}: {' '.join(self._redacted(str(refusal)).split())[:1000]}"

    def _redacted(self, text: str, shortest: int = 0) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]") if len(secret) >= shortest else text
        return text

    def close(self) -> None:
        self._given_up.set()


def _retry_after(headers: httpx.Headers) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(value)) else None
    with suppress(ValueError, TypeError, OverflowError):
        return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    return None
