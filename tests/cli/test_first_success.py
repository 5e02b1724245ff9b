import json

import pytest
from helpers import FALSE, TRUE, cli, read_jsonl, write_jsonl

ANSWERS = {"early": ["omega", "rfl", "omega", "rfl"], "late": ["rfl", "skip", "omega", "omega"]}
ANSWERS["never"] = ["omega", "rfl", "skip", "simp"]


@pytest.fixture
def tasks(tmp_path):
    rows = [{"id": name, "statement": FALSE if name == "never" else TRUE} for name in ANSWERS]
    return write_jsonl(tmp_path / "tasks.jsonl", rows)


def score_of(path):
    score = json.loads(cli("report", path, "--json").stdout)
    return score, {k: round(3 * one["value"], 6) for k, one in score["pass_at_k"].items()}


def test_check_stops_at_a_success_and_can_check_the_rest_later(tasks, tmp_path):
    rows = [{"task_id": name, "text": text} for name, texts in ANSWERS.items() for text in texts]
    results = tmp_path / "results.jsonl"
    command = ("check", tasks, write_jsonl(tmp_path / "p.jsonl", rows), "-o", results, "--jobs", 1)
    for _ in range(2):
        cli(*command, "--first-success")
        stored = read_jsonl(results)
        assert [n for n, row in enumerate(stored) if row["reason"] == "skipped"] == [1, 2, 3, 7]
        assert [row["text"] for row in stored] == [row["text"] for row in rows]
    score, solved = score_of(results)
    assert solved == {"1": 1, "2": 1, "4": 2}
    assert (score["missing_verdicts"], score["compiles_at_k"]) == (0, {})
    assert any("4 samples were skipped" in warning for warning in score["warnings"])
    cli(*command)
    assert score_of(results)[1] == {"1": 1, "2": round(5 / 3, 6), "4": 2}


def test_run_asks_the_model_no_more_about_a_solved_task(tasks, tmp_path, server):
    folder, exported = tmp_path / "run", tmp_path / "rows.jsonl"
    model = ("--prover", "whole-proof", "--model", "m", "--base-url", server.url)
    command = ("run", tasks, *model, "-n", 200, "--concurrency", 1, "--first-success", "-o", folder)
    cli(*command)
    cli("export", folder, "-o", exported)
    skipped = [row["task_id"] for row in read_jsonl(exported) if row["reason"] == "skipped"]
    assert set(skipped) == {"early", "late"}
    assert len(server.requests) == 600 - len(skipped)
    cli(*command)
    assert len(server.requests) == 600 - len(skipped)
    assert set(score_of(folder)[1].values()) == set(score_of(exported)[1].values()) == {2}
