"""Each server's errors are in that provider's own words and shape."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import ProofgaugeError
from proofgauge.core import NoReply, PromptTooLong, Turn
from proofgauge.models.options import ModelOptions
from proofgauge.models.refusals import Refusal
from proofgauge.models.window import room_for_reply

MAXIMUM = "This model's maximum context length is {window} tokens"
OVERFLOWS = {
    "old vLLM": MAXIMUM + ". However, you requested {total} tokens ({prompt} in the messages, "
    "{limit} in the completion). Please reduce the length of the messages or completion.",
    "vLLM": "'max_tokens' or 'max_completion_tokens' is too large: {limit}. "
    + MAXIMUM
    + " and your request has {prompt} input tokens ({limit} > {window} - {prompt}).",
    "vLLM 0.16": "You passed {least} input tokens and requested {limit} output tokens. However, "
    "the model's context length is only {window} tokens.",
    "new vLLM": MAXIMUM + ". However, you requested {limit} output tokens and your prompt "
    "contains at least {least} input tokens.",
    "Anthropic": "input length and `max_tokens` exceed context limit: {prompt} + {limit} > "
    "{window}, decrease input length or `max_tokens` and try again",
    "SGLang": "Requested token count exceeds the model's maximum context length of {window} "
    "tokens. You requested a total of {total} tokens: {prompt} tokens from the input messages and "
    "{limit} tokens for the completion.",
}


def model_at(server, **options):
    return ModelOptions(model="m", base_url=server.url, **options).open_model()


def ask(model, tokens=100, seed=None):
    return model.complete([Turn("user", "ab" * tokens)], seed)


def in_stream(exchange, error):
    exchange.raw(f"data: {json.dumps({'error': error})}\n\ndata: [DONE]\n\n".encode())


def with_window(window, kind="vLLM", finish="stop"):
    """A token is two characters, which is more than we estimate."""

    def script(e):
        prompt, limit = len(e.prompt) // 2, e.body["max_tokens"]
        if prompt + limit <= window:
            return e.say("done", finish)
        least = max(0, window - limit) + 1
        message = OVERFLOWS[kind].format(
            window=window, prompt=prompt, limit=limit, total=prompt + limit, least=least
        )
        error = {"object": "error", "message": message, "type": "BadRequestError", "code": 400}
        return in_stream(e, error) if kind == "SGLang" else e.raw({"error": error}, 400)

    return script


@pytest.mark.parametrize("kind", OVERFLOWS)
@pytest.mark.parametrize(("window", "prompt"), [(8192, 300), (4096, 900), (16384, 9000)])
def test_default_limit_is_fitted_to_the_window(server, kind, window, prompt):
    server.script = with_window(window, kind)
    model = model_at(server, retries=0)
    assert ask(model, prompt).text == "done"
    assert window - 1.3 * prompt < server.requests[-1].body["max_tokens"] <= window - prompt
    with pytest.raises(PromptTooLong, match="--context-tokens"):
        ask(model, window)


def test_default_limit_is_fitted_to_a_cap_on_replies(server):
    words = "max_tokens is too large: 8192. This model supports at most 4096 completion tokens."
    server.script = lambda e: e.refuse(400, words) if e.body["max_tokens"] > 4096 else e.say("a")
    assert ask(model_at(server)).text == "a"
    assert [request.body["max_tokens"] for request in server.requests] == [8192, 4096]
    with pytest.raises(ProofgaugeError, match="leave out --max-tokens"):
        ask(model_at(server, max_tokens=8192))


def test_reply_that_our_prompt_left_no_room_for_is_not_the_models_failure(server):
    server.script = with_window(8192, finish="length")
    assert ask(model_at(server), 300).finish_reason == "length"
    with pytest.raises(PromptTooLong, match="too little"):
        ask(model_at(server), 8000)


def test_given_limit_stops_the_run_unless_the_server_has_taken_it(server):
    server.script = with_window(8192)
    with pytest.raises(ProofgaugeError, match="leave out --max-tokens"):
        ask(model_at(server, max_tokens=8192))
    model = model_at(server, max_tokens=4096)
    assert [ask(model, tokens).text for tokens in (100, 5000)] == ["done", "done"]
    server.script = with_window(8192, finish="length")
    with pytest.raises(PromptTooLong):
        ask(model, 4200)


TOO_LONG = "The input (9000 tokens) is longer than the model's context length (8192 tokens)."


@pytest.mark.parametrize(
    "body",
    [
        f'data: {{"error": {{"message": "{TOO_LONG}", "code": 400}}}}\n\n',
        f'{{"object": "error", "message": "{TOO_LONG}"}}',
        f'event: error\ndata: {{"message": "{TOO_LONG}"}}\n\n',
        f'error: {{"code": 400, "message": "{TOO_LONG}"}}\n\n',
        f'{{"choices": [{{"error": {{"code": 400, "message": "{TOO_LONG}"}}}}]}}',
    ],
)
def test_overflow_inside_a_200_is_not_tried_again(server, body):
    server.script = lambda e: e.raw(body.encode())
    with pytest.raises(PromptTooLong, match="9000 tokens"):
        ask(model_at(server))
    assert len(server.requests) == 1


def test_other_error_inside_a_200_is_tried_again(server):
    error = {"message": "Engine loop has died", "code": 400}
    server.script = lambda e: e.say("done") if e.number else in_stream(e, error)
    assert ask(model_at(server)).text == "done"


@pytest.mark.parametrize(
    ("options", "words", "flag"),
    [
        (
            {"temperature": 0},
            "Unsupported value: 'temperature' does not support 0",
            "--temperature",
        ),
        ({"temperature": 5}, "Invalid 'temperature': decimal above maximum value", "--temperature"),
        ({"top_p": 0.9}, "Unsupported parameter: 'top_p'", "--top-p"),
        ({"reasoning_effort": "a"}, "does not support parameter reasoningEffort", "--reasoning-e"),
        ({}, 'Invalid JSON payload received. Unknown name "seed": Cannot find field.', "--seed"),
        ({"extra_body": '{"top_k": 5}'}, "Unknown parameter: 'top_k'.", "`top_k` in --extra-body"),
        (
            {"temperature": 1, "top_p": 1},
            "`temperature` and `top_p` cannot both be specified for this model.",
            "--temperature or --top-p",
        ),
    ],
)
def test_refused_setting_of_the_users_stops_the_run(server, options, words, flag):
    server.script = lambda e: e.refuse(400, words) if e.number else e.say("done")
    model = model_at(server, **options)
    ask(model)
    with pytest.raises(ProofgaugeError, match=f"leave out {flag}"):
        ask(model, seed=1)
    assert len(server.requests) == 2


def test_local_model_refuses_a_setting_that_it_would_ignore(tmp_path):
    with pytest.raises(ProofgaugeError, match="leave out --reasoning-effort"):
        ModelOptions(model=str(tmp_path), reasoning_effort="high").open_model()


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "OTHER_KEY"])
def test_with_no_url_only_its_own_key_leads_to_openai(monkeypatch, variable):
    monkeypatch.setenv("OTHER_KEY", "a-key-for-another-host")
    with pytest.raises(ProofgaugeError, match="give --base-url"):
        ModelOptions(model="m", api_key_env=variable).open_model()


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (403, {"error": {"message": "You are not allowed to request logprobs from this model"}}),
        (400, [{"error": {"code": 400, "message": "Logprobs is not enabled for models/gemini"}}]),
        (400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "logprobs"'}}]),
    ],
)
def test_search_goes_on_without_log_probabilities(server, status, body):
    server.script = lambda e: e.raw(body, status) if "logprobs" in e.body else e.say("omega")
    (replies,) = model_at(server, temperature=1).sample([[Turn("user", "⊢")]], 2, 0, None)
    assert [(reply.text, reply.log_probability) for reply in replies] == [("omega", None)] * 2


@pytest.mark.parametrize("code", [None, "credit_balance_exhausted"])
@pytest.mark.parametrize("status", [429, 400, 200])
def test_spent_quota_is_known_by_its_type(server, status, code):
    error = {"message": "You have no credits.", "type": "insufficient_quota", "code": code}
    server.script = lambda e: e.raw({"error": error}, status)
    with pytest.raises(ProofgaugeError, match="Check the account"):
        ask(model_at(server))
    assert len(server.requests) == 1


def test_openrouters_moderation_costs_one_sample_and_its_metadata_is_shown(server):
    metadata = {"reasons": ["violence"], "flagged_input": "API key too long", "provider_name": "P"}
    error = {"code": 403, "message": "Your input was flagged", "metadata": metadata}
    server.script = lambda e: e.say("done") if e.number else e.raw({"error": error}, 403)
    model = model_at(server)
    with pytest.raises(NoReply, match="violence") as raised:
        ask(model)
    assert (type(raised.value), ask(model).text) == (NoReply, "done")


def test_openrouters_402_is_tried_again_only_with_retry_after(server):
    error = {"code": 402, "message": "No budget", "metadata": {"limit_source": "in_flight"}}
    server.script = lambda e: (
        e.say("done") if e.number else e.raw({"error": error}, 402, Retry_After="0")
    )
    assert ask(model_at(server)).text == "done"
    server.script = lambda e: e.raw({"error": error}, 402)
    with pytest.raises(ProofgaugeError, match=r"Check the account.*in_flight"):
        ask(model_at(server))


def test_providers_own_words_are_read_through_openrouter(server):
    raw = json.dumps({"error": {"message": "Unsupported parameter: 'top_p'"}})
    error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}
    server.script = lambda e: e.raw({"error": error}, 400)
    with pytest.raises(ProofgaugeError, match=r"leave out --top-p.*Unsupported parameter"):
        ask(model_at(server, top_p=0.5))


SIZES = st.integers(0, 20_000)


@given(st.sampled_from(list(OVERFLOWS.values())), SIZES, SIZES, SIZES, SIZES)
def test_fitted_limit_always_falls(words, window, prompt, limit, estimate):
    message = words.format(window=window, prompt=prompt, limit=limit, total=0, least=1)
    room = room_for_reply(Refusal(message, 400), limit, estimate)
    assert room is None or 0 < room.tokens < limit


KEYS = st.sampled_from(["error", "message", "code", "type", "metadata", "raw"])
BODIES = st.recursive(
    st.none() | st.integers(390, 410) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(BODIES)
def test_any_body_is_a_refusal_that_keeps_its_status(body):
    refusal = Refusal.in_bytes(json.dumps(body).encode(), 503)
    assert (refusal.status, refusal.is_overflow, refusal.objected_to(["seed"])) == (503, False, [])
