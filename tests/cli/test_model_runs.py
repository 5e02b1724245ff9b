import json
import random
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress

import pytest
from helpers import FALSE, TRUE, cli, command, read_jsonl, wait_until, write_jsonl

PROOF = "```lean\nby omega\n```"
KEY = "sk-a-secret-for-tests"


def statements(count):
    return [
        {"id": f"t{n}", "statement": f"theorem t{n} (a : Nat) : a + {n} = {n} + a"}
        for n in range(count)
    ]


class Job:
    """`run` or `generate` against the scripted server."""

    def __init__(self, name, folder, server):
        self.name, self.folder, self.server = name, folder, server
        self.output = folder / "out"

    def arguments(self, rows, *flags):
        prover = (
            ("--prover", "whole-proof") if self.name == "run" and "--prover" not in flags else ()
        )
        model = ("--model", "m", "--base-url", self.server.url)
        return (
            self.name,
            write_jsonl(self.folder / "t", rows),
            *prover,
            *model,
            *flags,
            "-o",
            self.output,
        )

    def __call__(self, rows, *flags, **options):
        return cli(*self.arguments(rows, *flags), **options)

    def rows(self, status=0):
        if self.name == "generate":
            return read_jsonl(self.output)
        cli("export", self.output, "-o", self.folder / "rows", status=status)
        return read_jsonl(self.folder / "rows")

    def replies_stored(self):
        if self.name == "generate":
            return self.output.read_bytes().count(b"\n") if self.output.exists() else 0
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.output / "run.sqlite")) as run:
            return run.execute("SELECT count(*) FROM replies").fetchone()[0]
        return 0


@pytest.fixture(params=["run", "generate"])
def job(request, tmp_path, server):
    return Job(request.param, tmp_path, server)


@pytest.fixture
def run(tmp_path, server):
    return Job("run", tmp_path, server)


def test_faults_of_the_server_lose_double_and_fail_no_sample(job, server):
    rng = random.Random(0)
    faults = [
        lambda e: e.refuse(429, "slow down", Retry_After="0"),
        lambda e: e.refuse(500, "oops"),
        lambda e: e.raw(b"<html>Bad gateway</html>", 502),
        lambda e: None,
        lambda e: e.say(PROOF, cut=True),
        lambda e: e.raw(b"data: {", Content_Length="999"),
        lambda e: e.say(""),
        lambda e: e.raw(b""),
        lambda e: e.raw(b"{not json"),
        lambda e: e.raw({"choices": []}),
        lambda e: e.raw(b'data: {"choices": [{"text": "by"}]}\n\nerror: {}\n\ndata: [DONE]\n\n'),
        lambda e: e.raw(b'data: {"error": {"message": "overloaded"}}\n\ndata: [DONE]\n\n'),
    ]
    rng.shuffle(faults)

    def script(e):
        faults[e.number % len(faults)](e) if e.number < 44 else e.say(f"-- {e.number}\nby omega")

    server.script = script
    job(statements(10), "-n", 4, "--concurrency", 40)
    rows = job.rows()
    assert [(row["task_id"], row["sample"]) for row in rows] == [
        (f"t{n}", s) for n in range(10) for s in range(4)
    ]
    assert len({row["text"] for row in rows}) == len(server.requests) - 44 == 40
    assert all(row.get("accepted", True) for row in rows)


def test_sample_that_the_server_never_gives_has_no_verdict_until_it_does(job, server):
    server.script = lambda e: e.refuse(503, "down") if "t1" in e.prompt else e.say(PROOF)
    assert "HTTP 503: down" in job(statements(2), "--retries", 1, status=3).stderr
    assert job.rows(status=3)[1].get("accepted") is None
    server.script = lambda e: e.say(PROOF)
    server.requests.clear()
    job(statements(2))
    assert [row["text"] for row in job.rows()] == [PROOF] * 2
    assert len(server.requests) == 1


@pytest.mark.slow
def test_stored_replies_are_not_requested_again_after_a_kill(job, server):
    """The checker is held up by the answers, so that replies are stored that have no verdict."""
    release = threading.Event()
    slow = "by\n  sleep 300\n  omega"
    server.script = lambda e: e.say(slow) if e.number < 12 else release.wait(60)
    with subprocess.Popen(
        command(*job.arguments(statements(16))), stderr=subprocess.DEVNULL
    ) as process:
        wait_until(lambda: job.replies_stored() == 12 and len(server.requests) == 16)
        process.kill()
    release.set()
    server.script = lambda e: e.say(PROOF)
    job(statements(16))
    assert len(server.requests) == 20
    assert sorted(row["text"] for row in job.rows()) == [PROOF] * 4 + [slow] * 12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "message", "advice"),
    [
        (401, f"Incorrect API key provided: {KEY}", "Check the API key"),
        (404, "The model `m` does not exist", "Check the model's name (m)"),
        (400, "Invalid model name", "Check the model's name (m)"),
        (429, "insufficient_quota", "insufficient_quota"),
    ],
)
@pytest.mark.exhaustive("run-40")
def test_wrong_key_or_model_stops_at_once(status, message, advice, job, server):
    server.script = lambda e: e.refuse(status, message)
    done = job(statements(10), "-n", 10, "--concurrency", 2, status=2, env={"OPENAI_API_KEY": KEY})
    assert advice in done.stderr
    assert KEY not in done.stderr
    assert len(server.requests) <= 2


def test_key_is_sent_and_never_stored(job, server):
    server.script = lambda e: e.say(f"-- {e.headers['Authorization']}\nby omega")
    job(statements(1), env={"OPENAI_API_KEY": KEY})
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert not any(
        KEY.encode() in path.read_bytes() for path in job.folder.rglob("*") if path.is_file()
    )


def test_budget_stops_the_calls_and_a_larger_one_goes_on(job, server):
    prices = ("--price-in", 1000, "--price-out", 10000)
    assert "budget is spent" in job(statements(10), *prices, "--max-cost", 0.5, status=3).stderr
    assert len(server.requests) == 3
    job(statements(10), *prices, "--max-cost", 0.5, status=3)
    assert len(server.requests) == 3
    done = job(statements(10), *prices)
    assert len(server.requests) == 10
    assert "2.0000" in done.stdout + done.stderr


def test_requests_in_flight_are_bounded(job, server):
    together, flying, most = threading.Barrier(3, timeout=30), set(), []

    def script(e):
        flying.add(e.number)
        most.append(len(flying))
        together.wait()
        flying.remove(e.number)
        e.say(PROOF)

    server.script = script
    job(statements(12), "--concurrency", 3)
    assert max(most) == 3


def test_other_sampling_is_refused_on_resuming(job):
    job(statements(1))
    assert (
        "temperature was null and is now 0.2"
        in job(statements(1), "--temperature", 0.2, status=2).stderr
    )


def test_repair_feeds_messages_back_and_counts_every_call(run, server):
    def script(e):
        knows = len(e.body["messages"]) > 1 and "t0" in e.prompt
        e.say(PROOF if knows else "<think>secret</think>\n```lean\nby\n  exact nope\n```")

    server.script = script
    shown = run(statements(2), "--prover", "repair", "--rounds", 2).stdout
    mended, hopeless = run.rows()
    assert (mended["accepted"], mended["usage"]["calls"], len(mended["earlier_replies"])) == (
        True,
        2,
        1,
    )
    assert (hopeless["reason"], hopeless["usage"]["calls"]) == ("error", 3)
    assert "model calls 5" in shown
    turns = next(e.body["messages"] for e in server.requests if len(e.body["messages"]) == 3)
    assert "At `exact nope`:\nerror: Unknown identifier `nope`" in turns[2]["content"]
    assert "secret" not in turns[1]["content"]


def test_no_token_is_spent_before_broken_tasks_and_versions_are_reported(run, server):
    rows = [
        {"id": "b", "header": "open Nope\n", "statement": TRUE, "toolchain": "4.9.0"},
        *statements(1),
    ]
    errors = run(rows, "-n", 2, status=3).stderr
    assert "made for Lean 4.9.0" in errors
    assert "1 of 2 tasks do not elaborate" in errors
    assert ["t0" in e.prompt for e in server.requests] == [True, True]


def test_truncated_reply_is_a_failure_that_the_report_points_out(run, server):
    server.script = lambda e: e.say("", "length")
    run(statements(1))
    figures = json.loads(cli("report", run.output, "--json").stdout)
    assert (figures["outcomes"], figures["truncated"]) == ({"no_answer": 1}, 1)
    assert any("token limit" in warning for warning in figures["warnings"])


def test_plain_completions_carry_on_the_file(run, server):
    server.script = lambda e: e.say("  omega\n```\nMore:\n```lean4\ntheorem u : 1 = 1 := rfl\n```")
    run(
        [{"id": "a", "header": "import Std\n", "statement": f"{TRUE} := by sorry"}],
        "--api",
        "completions",
    )
    assert server.requests[0].prompt.endswith(f"```lean4\nimport Std\n{TRUE} := by\n")
    assert run.rows()[0]["accepted"]


def test_generate_needs_no_lean_takes_a_template_and_feeds_check(tmp_path, server):
    (tmp_path / "prompt").write_text("{informal_statement} {other} {α : Type}\n{formal_statement}")
    rows = [
        {"id": "a", "statement": TRUE, "informal": "Not {header}."},
        {"id": "b", "statement": FALSE},
    ]
    generate = Job("generate", tmp_path, server)
    no_lean = {"PROOFGAUGE_LEAN": "/nowhere", "PROOFGAUGE_CACHE": str(tmp_path / "cache")}
    generate(rows, "--prompt", tmp_path / "prompt", "--concurrency", 1, env=no_lean)
    assert (
        server.requests[0].prompt
        == f"Not {{header}}. {{other}} {{α : Type}}\n{TRUE} := by\n  sorry"
    )
    cli("check", tmp_path / "t", generate.output, "-o", tmp_path / "r")
    figures = json.loads(cli("report", tmp_path / "r", "--json").stdout)
    assert (figures["solved"], figures["tokens_per_solved_task"]) == (1, 220)


def test_replies_on_their_way_are_kept_when_the_run_must_stop(job, server):
    together = threading.Barrier(4, timeout=30)

    def script(e):
        together.wait()
        time.sleep(0.5 if e.number else 0)
        e.say(PROOF) if e.number else e.refuse(429, "insufficient_quota")

    server.script = script
    assert "Check the account" in job(statements(8), "--concurrency", 4, status=2).stderr
    assert job.replies_stored() == 3


def test_repair_that_outgrows_the_context_keeps_its_last_verdict(run, server):
    server.script = lambda e: (
        e.refuse(400, "maximum context length") if e.number else e.say("sorry")
    )
    assert "window is full after round 1" in run(statements(1), "--prover", "repair").stderr
    assert run.rows()[0]["reason"] == "hole"


def test_joined_and_cut_prediction_files_are_scored_for_what_they_are(tmp_path, server):
    generate = Job("generate", tmp_path, server)
    generate(statements(1), "-n", 2, "--temperature", 0)
    lines = generate.output.read_text().splitlines(keepends=True)
    for name, kept, samples, warning in (
        ("joined", lines * 2, 4, "temperature 0"),
        ("cut", lines[:1], 2, "1 sample lacks a verdict"),
    ):
        generate.output.write_text("".join(kept))
        cli(
            "check",
            tmp_path / "t",
            generate.output,
            "-o",
            tmp_path / name,
            status=3 * (name == "cut"),
        )
        figures = json.loads(cli("report", tmp_path / name, "--json").stdout)
        assert figures["samples"] == samples
        assert warning in " ".join(figures["warnings"])


def test_sample_of_a_broken_task_is_no_failure_once_the_task_is_mended(run, tmp_path):
    run([{"id": "t0", "header": "open Nope\n", "statement": TRUE}], status=3)
    run.rows(status=3)
    cli(
        "check",
        write_jsonl(tmp_path / "t", statements(1)),
        tmp_path / "rows",
        "-o",
        tmp_path / "r",
        status=3,
    )
    assert read_jsonl(tmp_path / "r")[0]["accepted"] is None
