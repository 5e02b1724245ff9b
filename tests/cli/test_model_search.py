"""A search whose policy is an endpoint. The server is scripted, and Lean is real."""

import pytest
from helpers import FALSE, cli, read_jsonl, write_jsonl

BOTH = "theorem goal (a b : Nat) : a + b = b + a ∧ True"


def search(tmp_path, server, *flags, statements=(BOTH,), status=0):
    rows = [
        {"id": str(n), "header": "-- the file\n", "statement": s} for n, s in enumerate(statements)
    ]
    model_options = (
        "--model",
        "m",
        "--base-url",
        server.url,
        "--tactics",
        2,
        "--retries",
        0,
        *flags,
    )
    done = cli(
        "run",
        write_jsonl(tmp_path / "t", rows),
        "--prover",
        "best-first",
        *model_options,
        "-o",
        tmp_path / "run",
        status=status,
    )
    cli("export", tmp_path / "run", "-o", tmp_path / "rows", status=status)
    return read_jsonl(tmp_path / "rows"), done.stderr


def tactic_for(exchange):
    target = exchange.prompt.rpartition("⊢ ")[2].partition("\n")[0]
    return "constructor" if "∧" in target else "trivial" if target == "True" else "exact?"


def test_steps_make_a_proof_with_suggestions_in_place_and_the_cost_is_counted(tmp_path, server):
    server.script = lambda exchange: exchange.say(f"Try:\n```lean\n{tactic_for(exchange)}\n```")
    (row,), _ = search(tmp_path, server, "--seed", 1)
    assert row["text"] == "by\n  constructor\n  · exact Nat.add_comm a b\n  trivial"
    assert row["accepted"]
    assert row["usage"]["calls"] == len({request.body["seed"] for request in server.requests}) == 6
    assert f"[CTX]\n-- the file\n{BOTH} := by\n  constructor\n[/CTX]" in server.requests[-1].prompt


def test_likeliest_step_is_tried_first(tmp_path, server):
    def script(exchange):
        text, scores = (("simp [Nat.add_comm]", [-1, -2]), ("grind", [-0.5, -0.5]))[exchange.number]
        exchange.raw(
            {
                "choices": [
                    {"text": text, "finish_reason": "stop", "logprobs": {"token_logprobs": scores}}
                ]
            }
        )

    server.script = script
    (row,), _ = search(
        tmp_path, server, "--api", "completions", "--context", "state", "--concurrency", 1
    )
    assert row["text"] == "by\n  grind"
    assert server.requests[0].body["stop"] == ["[/TAC]"]
    assert "the file" not in server.requests[0].prompt


def test_model_is_asked_about_no_more_goals_than_allowed(tmp_path, server):
    server.script = lambda exchange: exchange.say(
        f"have : {exchange.number} = {exchange.number} := rfl"
    )
    (row,), _ = search(tmp_path, server, "--expansions", 5, statements=[FALSE])
    assert (row["reason"], len(server.requests)) == ("no_answer", 10)


@pytest.mark.slow
def test_failed_call_is_no_failure_of_the_model_and_the_rest_goes_on(tmp_path, server):
    def script(exchange):
        if "long" in exchange.prompt:
            exchange.refuse(400, "This model's maximum context length is 100 tokens")
        elif "flaky" in exchange.prompt and exchange.body["seed"] == min(seeds):
            exchange.refuse(500, "down")
        else:
            exchange.say("omega")

    server.script = lambda exchange: exchange.say("rfl")
    statements = [f"theorem {name} (n : Nat) : n + 1 = n" for name in ("long", "flaky", "sound")]
    (tmp_path / "first").mkdir()
    search(tmp_path / "first", server, "--seed", 0, statements=statements)
    seeds = [request.body["seed"] for request in server.requests if "flaky" in request.prompt]
    server.script = script
    rows, said = search(tmp_path, server, "--seed", 0, statements=statements, status=3)
    assert [row["reason"] for row in rows] == ["model_fault", "model_fault", "no_answer"]
    assert "maximum context length" in said


@pytest.mark.slow
@pytest.mark.exhaustive
def test_budget_holds_over_resumptions(tmp_path, server):
    server.script = lambda exchange: exchange.say("omega")
    statements = [f"theorem goal (a : Nat) : a < a + {n}" for n in (1, 2, 3)]
    for _ in range(2):
        rows, said = search(
            tmp_path,
            server,
            "--max-total-tokens",
            300,
            "--jobs",
            1,
            statements=statements,
            status=3,
        )
        assert sorted(row["accepted"] is True for row in rows) == [False, True, True]
        assert "budget is spent" in said
        assert len(server.requests) == 4
    rows, _ = search(tmp_path, server, "--max-total-tokens", 900, statements=statements)
    assert [row["accepted"] for row in rows] == [True] * 3
