"""`--prover agent` and `--prover sketch` on theorems, with a model that follows a script."""

import json
import re
import shutil
import subprocess
import threading

import pytest
from databases import LOGIC, saved
from helpers import cli, command, read_jsonl, steps, wait_until, write_jsonl

BOTH = "theorem goal (a b : Nat) (h : a < b) : a ≤ b ∧ a ≠ b"
SECRET = "by exact ⟨Nat.le_of_lt h, Nat.ne_of_lt h⟩"


@pytest.fixture
def flags(server, lean_server, tmp_path):
    tasks = write_jsonl(tmp_path / "t", [{"id": "goal", "statement": BOTH, "reference": SECRET}])
    model = ("--model", "m", "--base-url", server.url, "--retries", 0)
    return "run", tasks, *model, "--server", lean_server.url


@pytest.fixture
def run(flags, tmp_path):
    def run(*more, prover="agent", status=0, name="run"):
        done = cli(*flags, "--prover", prover, *more, "-o", tmp_path / name, status=status)
        if status == 2:
            return done.stderr
        cli("export", tmp_path / name, "-o", tmp_path / "rows", status=status)
        return read_jsonl(tmp_path / "rows")[0]

    return run


def test_native_calls_with_malformed_ones_among_them(run, server, tmp_path):
    turns = [
        ([("apply", '{"tactics": ["constr')], "not a JSON object"),
        ([("prove", {}), ("auto", "[]")], "no tool 'prove'"),
        ([("apply", {"tactics": 3})], "Expected `array`"),
        ([("submit", {"answer": "<b>sorry</b>"})], "Not accepted"),
        ([("apply", {"tactics": ["constructor"]}), ("auto", {"state": 1})], "gives state 2"),
        ([("auto", '{"state": 2}'), ("submit", {"answer": "sorry"})], "Accepted.\n\nNot run"),
    ]
    server.script = lambda exchange: exchange.call(*turns[exchange.turn][0])
    row = run()
    assert [seen in s["observation"] for s, (_, seen) in zip(row["steps"], turns, strict=True)] == [
        True
    ] * 6
    assert (row["accepted"], row["text"]) == (True, "by\n  constructor\n  · omega\n  omega")
    body = server.requests[-1].body
    assert "apply" in [tool["function"]["name"] for tool in body["tools"]]
    calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
    assert [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"] == [
        c["id"] for c in calls
    ]
    assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)
    assert not re.search("ne_of_lt|reasoning_content|extra_content", json.dumps(body))

    from playwright.sync_api import sync_playwright

    cli("report", tmp_path / "run", "--html", tmp_path / "page.html")
    program = shutil.which("chromium") or pytest.skip("no Chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        curve = page.get_by_label("pass@1 against tokens")
        assert curve.locator("circle").text_content().endswith("100.0% within 660 tokens")
        page.locator("details.task > summary").click()
        page.get_by_text("Step 4: submit <b>sorry</b>").click()
        page.get_by_text('submit {"answer": "<b>sorry</b>"}').wait_for()
        page.get_by_text("Not accepted").wait_for()


def test_server_that_takes_no_tools_gets_the_text_protocol(run, server):
    def script(exchange):
        if "tools" in exchange.body:
            return exchange.refuse(400, '"auto" tool choice requires --enable-auto-tool-choice')
        assert "ACTION: apply [STATE] TACTICS" in exchange.prompt
        return exchange.say(
            ["Hm.", "ACTION: apply 0\n```\nrfl\n```\n```\nomega\n```"][exchange.turn]
        )

    server.script = script
    assert "give --tool-calls text" in run("--tool-calls", "native", status=2, name="native")
    row = run()
    assert (row["accepted"], row["usage"]["calls"]) == (True, 2)
    assert row["steps"][0]["observation"].startswith("That is no action")


def test_each_budget_ends_an_attempt(run, server):
    server.script = lambda exchange: exchange.call(("merge", {}))
    prices = ("--price-in", 1000, "--price-out", 0)
    for turns, budget in enumerate(
        [("--agent-steps", 1), ("--agent-tokens", 111), ("--agent-cost", 0.25, *prices)], 1
    ):
        row = run(*budget, name=str(turns))
        assert (row["accepted"], row["reason"], len(row["steps"])) == (False, "no_answer", turns)
    # The run's own budget is no failure of the attempt.
    assert run("--max-total-tokens", 200, status=3)["accepted"] is None
    assert "--price-in" in run("--agent-cost", 1, status=2)


def test_killed_run_resumes_and_pays_for_no_turn_twice(run, flags, server, tmp_path):
    turns = [
        ("apply", {"tactics": ["refine ⟨?_, ?_⟩"]}),
        ("auto", {"state": 1}),
        ("auto", {"state": 2}),
    ]
    killed = threading.Event()

    def script(exchange):
        if exchange.turn == 2:
            killed.wait()
        exchange.call(turns[exchange.turn], reasoning="Hm.", extra_content={"signed": "x"})

    server.script = script
    with subprocess.Popen(command(*flags, "--prover", "agent", "-o", tmp_path / "run")) as first:
        wait_until(lambda: len(server.requests) == 3)
        first.kill()
    killed.set()
    row = run()
    assert (row["accepted"], row["usage"]["calls"]) == (True, 3)
    assert [request.turn for request in server.requests] == [0, 1, 2, 2]
    assert server.requests[2].body == server.requests[3].body
    # Some servers refuse a conversation without what they sent with its calls.
    first = server.requests[3].body["messages"][1]
    (call,) = first["tool_calls"]
    assert (first["content"], first["reasoning_content"]) == (None, "Hm.")
    assert call["extra_content"] == {"signed": "x"} and "⟨?_" in call["function"]["arguments"]


@pytest.mark.slow
def test_sketch_is_repaired_searched_and_recursed_on(run, server):
    hard = "∃ n, n * n = 1369 + a - a"
    outline = "```lean\nby\n  have h1 : {} := by sorry\n  have h2 : a ≤ b := by sorry\n  omega\n```"

    def script(exchange):
        if "goal_part1" in exchange.prompt:
            return exchange.say("```lean\nby\n  refine ⟨37, ?_⟩\n  sorry\n```")
        return exchange.say(outline.format(["a + 2 < b", hard][exchange.turn]))

    server.script = script
    search = (*steps(12), "--context", "state")
    assert run(*search, "--max-total-tokens", 200, prover="sketch", status=3)["accepted"] is None
    row = run(*search, prover="sketch")
    assert (row["accepted"], len(server.requests)) == (True, 3)
    wrong, whole, part = row["steps"]
    assert "is false for a := 0, b := 1" in wrong["observation"]
    assert whole["observation"].startswith("Steps: 2. Closed with no further outline: 1. Accepted")
    assert part["action"] == "outline goal/1"
    assert "goal_part1_part1" in row["text"] and "sorry" not in row["text"]


def test_sketch_keeps_an_answer_that_only_the_official_one_allows(run, flags, server):
    text = "def answer : Nat → Nat := {}\ntheorem goal (n : Nat) : n * n = answer n := {}"
    official = {"answer": "fun n => n * n"}
    question = {"id": "q", "statement": text.format("sorry", "sorry"), "official_answers": official}
    write_jsonl(flags[1], [question])
    server.script = lambda exchange: exchange.say(text.format(official["answer"], "rfl"))
    assert run(prover="sketch")["accepted"] and len(server.requests) == 1


def test_metamath_agent_sees_only_earlier_assertions(server, tmp_path):
    cli("extract", saved(tmp_path, LOGIC), "-o", tmp_path / "all")
    rows = [row for row in read_jsonl(tmp_path / "all") if row["id"] == "a1i"]
    turns = [
        (("search", {"words": "a1i"}), "No earlier assertion"),
        (("search", {"words": "ax- ->"}), "ax-mp $a |- q"),
        (("search_goal", {}), "ax-mp"),
        (("check", {"proof": "wp"}), "Not accepted"),
        (("apply", {"steps": ["a1i", "ax-1", "ax-mp {{ p : p }}"]}), "no earlier assertion or"),
        (("apply", {"state": 1, "steps": ["a1i.1"]}), "does not fit"),
        (("apply", {"state": 1, "steps": ["ax-1"]}), "Accepted"),
    ]
    server.script = lambda exchange: exchange.call(turns[exchange.turn][0])
    model = ("--model", "m", "--base-url", server.url, "--retries", 0)
    cli("run", write_jsonl(tmp_path / "t", rows), "--prover", "agent", *model, "-o", tmp_path / "r")
    cli("export", tmp_path / "r", "-o", tmp_path / "rows")
    (row,) = read_jsonl(tmp_path / "rows")
    for step, (_, seen) in zip(row["steps"], turns, strict=True):
        assert seen in step["observation"]
    assert row["accepted"]
