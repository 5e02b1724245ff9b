import json
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import ProofgaugeError
from proofgauge.core import NoReply, Turn
from proofgauge.models.endpoint import resolve_url
from proofgauge.models.options import ModelOptions
from proofgauge.models.wire import Assembly, Garbled


def ask(server, **options):
    model = ModelOptions(**{"model": "m", "base_url": server.url} | options).open_model()
    return model.complete([Turn("user", "Prove it.")], 7)


@pytest.mark.parametrize(
    ("given", "api", "path"),
    [
        ("http://h:1", None, "/v1/chat/completions"),
        ("http://h:1/v1/", None, "/v1/chat/completions"),
        ("http://h:1/x/chat/completions", None, "/x/chat/completions"),
        ("http://h:1/v1/completions", None, "/v1/completions"),
        ("http://h:1/v1?api-version=2", "completions", "/v1/completions?api-version=2"),
    ],
)
def test_url_may_be_a_base_or_a_full_one(given, api, path):
    assert str(resolve_url(given, api)[0]) == f"http://h:1{path}"


def test_reply_has_its_reasoning_finish_reason_and_tokens(server):
    server.script = lambda e: e.say("a\u2028😀b", "length", reasoning="hmm")
    reply = ask(server, temperature=0.5)
    assert (reply.text, reply.reasoning, reply.finish_reason) == ("a\u2028😀b", "hmm", "length")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (100, 10)
    body = server.requests[0].body
    assert (body["stream"], body["seed"], body["temperature"]) == (True, 7, 0.5)
    assert "n" not in body


def test_server_that_ignores_streaming_and_counts_nothing(server):
    server.script = lambda e: e.raw({"choices": [{"text": "by omega"}]})
    reply = ask(server, api="completions")
    assert (reply.text, reply.usage.estimated, server.requests[0].prompt) == (
        "by omega",
        True,
        "Prove it.",
    )


def test_whole_reply_is_kept_despite_odd_counts_a_cut_end_and_a_dummy_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    event = json.dumps({"choices": [{"text": "exact anything"}], "usage": {"prompt_tokens": None}})
    server.script = lambda e: e.raw(
        f"data: {event}\n\ndata: [DONE]\n\n".encode(), Content_Length="9999"
    )
    reply = ask(server, retries=0)
    assert (reply.text, reply.usage.estimated) == ("exact anything", True)


def test_rules_of_reasoning_models_are_learned(server):
    def script(e):
        if "max_tokens" in e.body:
            e.refuse(
                400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            )
        elif "stream_options" in e.body:
            e.refuse(422, "Extra inputs are not permitted: stream_options")
        else:
            e.say("done")

    server.script = script
    assert ask(server, max_tokens=99).text == "done"
    assert server.requests[-1].body["max_completion_tokens"] == 99


def test_retry_after_is_honoured(server):
    times = []

    def script(e):
        times.append(time.monotonic())
        e.say("done") if e.number else e.refuse(429, "slow down", Retry_After="1.2")

    server.script = script
    assert ask(server).text == "done"
    assert times[1] - times[0] >= 1.2


def test_slow_drip_is_ended_by_the_request_timeout(server):
    def script(e):
        e.raw(b": waiting\n")
        for _ in range(200):
            time.sleep(0.05)
            e.wfile.write(b": waiting\n")

    server.script = script
    with pytest.raises(NoReply, match=r"within 0\.3 s"):
        ask(server, request_timeout=0.3, retries=0)


def test_prompt_that_is_too_long_costs_one_sample(server):
    server.script = lambda e: e.refuse(400, "This model's maximum context length is 2048 tokens.")
    with pytest.raises(NoReply, match="context length"):
        ask(server)
    assert len(server.requests) == 1


def test_endpoint_that_is_not_there_is_named(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ProofgaugeError, match=r"nothing answers at http://127\.0\.0\.1"):
            ask(server, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}", retries=1)


@given(
    st.text(min_size=1).filter(str.strip),
    st.integers(1, 9),
    st.integers(1, 40),
    st.sampled_from(["\n", "\r\n"]),
)
def test_stream_reads_the_same_however_it_is_cut(text, step, size, newline):
    events = [
        {"choices": [{"delta": {"content": text[n : n + step]}}]} for n in range(0, len(text), step)
    ]
    lines = [
        ": hello",
        *(f"data: {json.dumps(e, ensure_ascii=False)}" for e in events),
        "data: [DONE]",
    ]
    data = (newline * 2).join(lines).encode()
    assembly = Assembly()
    assembly.read(data[n : n + size] for n in range(0, len(data), size))
    assert assembly.reply().text == text


KEYS = st.sampled_from(["choices", "delta", "message", "content", "usage", "prompt_tokens", "text"])
junk = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(junk)
def test_any_body_is_a_reply_or_garbled(body):
    assembly = Assembly()
    try:
        assembly.read([json.dumps(body).encode()])
        assert assembly.reply().text.strip()
    except Garbled as error:
        assert str(error)
