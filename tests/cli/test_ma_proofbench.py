import json

import pytest
from helpers import cli, read_jsonl, write_jsonl

from proofgauge.benchmarks.ma_proofbench import candidate

HELPER = "def twice (n : Nat) := n + n"
THEOREM = "theorem p1 (n : Nat) : twice n = 2 * n"
PROOF = f"{THEOREM} := by unfold twice; omega"
# The reply's code, then whether it passes the benchmark's rule, and ours.
REPLIES = [
    (f"import Std\n{HELPER}\n{PROOF}", True, True),
    (f"{HELPER}\ntheorem p1 : True := by trivial", True, False),
    (PROOF, False, True),
    (f"{HELPER}\n{THEOREM} := by sorry", False, False),
]


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "benchmark").mkdir()
    common = {
        "header": "import Std",
        "informal_statement": "Twice.",
        "topic": "A",
        "tag": "B",
        "version": "4.33.0",
    }
    rows = [
        {
            "id": 1,
            "split": "level1",
            "formal_statement": f"import Std\n\n{HELPER}\n\n{THEOREM} := by\n  sorry",
        },
        {
            "id": 2,
            "split": "level2",
            "formal_statement": "import Std\n\ntheorem p2 : 1 = 2 := by\n  sorry",
        },
    ]
    write_jsonl(tmp_path / "benchmark" / "ma_proofbench.jsonl", [row | common for row in rows])
    return tmp_path


def infer(checkout, server, *flags, **options):
    env = {
        "EXTERNAL_API_URL": f"{server.url}/chat/completions",
        "EXTERNAL_API_KEY": "a-key-for-tests",
    }
    flags = (
        "--mode",
        "infer",
        "--model_path",
        "m",
        "--output_path",
        "p.jsonl",
        "--api_max_workers",
        1,
        *flags,
    )
    return cli("ma-proofbench", *flags, cwd=checkout, env=env, **options)


def evaluate(checkout, *flags, **options):
    flags = ("--predictions_path", "p.jsonl", "--output_path", "r.jsonl", *flags)
    return cli("ma-proofbench", *flags, cwd=checkout, **options)


def test_both_stages_with_the_benchmarks_flags_and_files(checkout, server):
    (checkout / "evaluation").mkdir()
    (checkout / "evaluation" / "config.py").write_text(
        "raise SystemExit\n"
        "INFERENCE_PROMPT_TEMPLATES = {'mine': '{informal_statement}|{formal_statement}'}"
    )
    server.script = lambda e: e.say(f"```lean4\n{REPLIES[e.number % 4][0]}\n```", reasoning="hm")
    infer(
        checkout,
        server,
        "--num_samples",
        4,
        "--prompt_template",
        "mine",
        "--split",
        "level1",
        "level2",
    )
    body = server.requests[-1].body
    assert (
        body["messages"][0]["content"] == "Twice.|import Std\n\ntheorem p2 : 1 = 2 := by\n  sorry"
    )
    assert [body[k] for k in ("max_tokens", "temperature", "top_p", "reasoning_effort")] == [
        2048,
        0.6,
        0.95,
        "high",
    ]
    first, _ = read_jsonl(checkout / "p.jsonl")
    assert (first["id"], first["lean_candidates"][2]) == (1, f"import Std\n\n{PROOF}")
    assert first["raw_outputs"][0].startswith("<think>\nhm\n</think>\n```lean4")

    shown = evaluate(checkout, "--num_samples", 4).stdout
    rows = read_jsonl(checkout / "r.jsonl")
    assert [(row["compile_complete"], row["accepted"]) for row in rows[:4]] == [
        r[1:] for r in REPLIES
    ]
    assert [row["compile_pass"] for row in rows[:4]] == [True, True, False, True]
    summary = json.loads((checkout / "r_summary.json").read_text())
    assert summary["complete_at_k"]["by_benchmark"]["1"] == {"level1": 0.5, "level2": 0.0}
    assert (
        summary["statement_integrity"]["clean_complete_at_k"]["by_benchmark"]["1"]["level1"] == 0.25
    )
    assert summary["proofgauge"]["tags"]["subcategory: B"]["pass_at_k"]["4"]["value"] == 0.5
    assert summary["proofgauge"]["tokens_per_solved_task"] == 880
    assert "its rule" in shown
    assert "not comparable" not in shown


OURS = ("--prompt_template", "proofgauge")


@pytest.mark.slow
def test_another_prompt_than_the_benchmarks_must_be_asked_for(checkout, server):
    assert "evaluation/config.py" in infer(checkout, server, status=2).stderr
    assert not server.requests
    infer(checkout, server, "--num_samples", 1, *OURS)
    assert "not comparable" in " ".join(evaluate(checkout, "--num_samples", 1).stdout.split())


@pytest.mark.slow
@pytest.mark.exhaustive
def test_published_outputs_are_rescored_and_failed_requests_asked_again(checkout, server):
    raw = f"```lean4\n{REPLIES[0][0]}\n```"
    write_jsonl(
        checkout / "p.jsonl",
        [{"id": 1, "lean_candidates": [REPLIES[0][0], ""], "raw_outputs": [raw, ""]}],
    )
    flags = ("--num_samples", 2, "--limit", 1)
    evaluate(checkout, *flags, status=3)
    assert [(r["accepted"], r["request_status"]) for r in read_jsonl(checkout / "r.jsonl")] == [
        (True, "success"),
        (None, "failed"),
    ]
    cli("check", "benchmark/ma_proofbench.jsonl", "p.jsonl", "-o", "ours", cwd=checkout, status=3)
    assert [row["accepted"] for row in read_jsonl(checkout / "ours")] == [True, None, None, None]
    server.script = lambda e: e.say(raw)
    assert (
        "1 reply from an unknown model" in infer(checkout, server, *flags, *OURS, status=2).stderr
    )
    infer(checkout, server, *flags, *OURS, "--keep-replies")
    assert len(server.requests) == 1
    assert read_jsonl(checkout / "p.jsonl")[0]["raw_outputs"][0] == raw
    evaluate(checkout, *flags)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("```\na\n```\n```lean\nb\n```\n```\ncut", "b"),
        ("<think>```\na\n```</think>```lean4\nb", "b"),
        ("```\na\n```</think>none", None),
    ],
)
def test_candidate_is_the_last_closed_block_after_the_thinking(reply, code):
    assert candidate(reply, "import A") == (f"import A\n\n{code}" if code else "")


def test_candidate_pools_its_header_with_the_problems():
    merged = candidate(
        "```\nimport B\nopen Y X\n\ntheorem t\n```", "import A\n\nopen Z\nopen scoped S"
    )
    assert merged == "import A\nimport B\n\nopen X Y Z\nopen scoped S\n\ntheorem t"


def test_benchmarks_own_settings_give_way_to_a_server_and_typed_ones_do_not(checkout, server):
    server.script = lambda e: (
        e.refuse(400, "Unsupported value: 'temperature'") if "temperature" in e.body else e.say("a")
    )
    done = infer(checkout, server, *OURS, "--eval_temperature", 0.6, status=2)
    assert "leave out --eval_temperature" in done.stderr
    assert "refuses `temperature`" in infer(checkout, server, *OURS, "--num_samples", 1).stderr
