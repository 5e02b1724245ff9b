"""Every task and sample is counted once, whatever the files lack or call it."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import TRUE, cli, read_jsonl, write_jsonl

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.api.export import export
from proofgauge.api.predictions import open_predictions
from proofgauge.core import Prices, Reply, Usage
from proofgauge.report.scores import make_report, score
from proofgauge.report.tally import read_tally
from proofgauge.runs.names import Names, as_stored
from proofgauge.runs.store import open_run

STORED = Path(__file__).parents[1] / "data" / "format-1"


def figures(path):
    return score(read_tally(path, "it"))


def bounds(group):
    return pytest.approx(group.pass_at_k["1"].bounds)


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def test_tasks_with_no_prediction_stay_in_the_count(tmp_path):
    rows = [{"id": f"t{n}", "statement": TRUE, "split": "ab"[n // 4 > 0]} for n in range(10)]
    (answers := tmp_path / "p.csv").write_text("Task ID;Text\nt0;by omega\nt1;by omega\n")
    output = tmp_path / "r"
    check = ("check", write_jsonl(tmp_path / "t", rows), answers, "-o", output)
    table = " ".join(cli(*check).stdout.split())
    assert "pass@1 20.0% to 100.0%" in table
    assert "t2, t3, t4, t5, t6, t7, t8, t9" in table
    whole = figures(output)
    assert (whole.tasks, whole.unanswered) == (10, [f"t{n}" for n in range(2, 10)])
    assert (bounds(whole), bounds(whole.splits["a"])) == ((0.2, 1), (0.5, 1))
    with open_predictions(output, [row["id"] for row in rows]) as again:
        assert (list(again.places), again.is_unfinished) == (["t0", "t1"], False)
    assert "a subset of 10" in " ".join(cli(*check, "--answered-only").stdout.split())
    assert (bounds(figures(output)), figures(output).left_out_tasks) == ((1, 1), 8)
    cli(*check, "--split", "a")
    assert (bounds(figures(output)), figures(output).left_out_tasks) == ((0.5, 1), 6)


def test_run_of_some_tasks_is_reported_as_a_subset(tmp_path):
    folder = tmp_path / "run"
    run = ("run", STORED / "tasks.jsonl", "--prover", "reference", "-o", folder)
    assert "a subset of 3" in " ".join(cli(*run, "--limit", 1).stdout.split())
    export(folder, tmp_path / "results")
    assert figures(tmp_path / "results").left_out_tasks == 2
    cli(*run, "--split", "test")
    assert figures(folder).left_out_tasks == 1
    assert "subset" not in cli(*run).stdout


@pytest.mark.parametrize("seconds", [None, "N/A", float("nan")])
def test_results_with_no_times_keep_their_score(tmp_path, seconds):
    rows = [row | {"seconds": seconds} for row in read_jsonl(STORED / "results.jsonl")]
    assert bounds(figures(write_jsonl(tmp_path / "r", rows))) == (0.5, 0.5)


def test_stored_results_that_only_count_their_missing_tasks_are_not_inflated(tmp_path):
    rows = read_jsonl(STORED / "results.jsonl")
    partial = figures(write_jsonl(tmp_path / "r", [r | {"unanswered_tasks": 3} for r in rows]))
    assert (partial.tasks, len(partial.unanswered), bounds(partial)) == (6, 3, (0.25, 0.75))
    cut = figures(write_jsonl(tmp_path / "r", rows[:1]))
    assert (cut.tasks, cut.samples, bounds(cut)) == (6, 6, (1 / 6, 1))


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ({"a": [2, 1], "b": [1, 2]}, {"a": ["1", "2"], "b": ["1", "2"]}),
        ({"a": [1, 2], "b": [3, 4]}, {"a": ["1", "2"], "b": ["3", "4"]}),
        ({"a": [100, 200], "b": [200]}, {"a": ["100", "200"], "b": ["", "200"]}),
    ],
)
@pytest.mark.parametrize("generator", ["theirs", {"model": "theirs"}])
def test_samples_may_be_numbered_in_any_way(numbers, expected, generator, tmp_path):
    rows = [
        {"task_id": name, "sample": n, "text": str(n), "generator": generator, "accepted": True}
        for name, own in numbers.items()
        for n in own
    ]
    with open_predictions(write_jsonl(tmp_path / "p", rows), numbers) as found:
        texts = {
            name: [found.attempt(name, n).text for n in range(len(places))]
            for name, places in found.places.items()
        }
    assert texts == expected
    as_results = figures(tmp_path / "p")
    assert (as_results.samples, as_results.missing_verdicts) == (4, 4 - len(rows))


def test_unfinished_predictions_keep_their_slow_samples_in_the_count(tmp_path):
    row = {"text": "rfl", "generator": {"model": "m"}, "planned_rows": 4}
    rows = [row | {"task_id": "a", "sample": 0}, row | {"task_id": "b", "sample": 1}]
    with open_predictions(write_jsonl(tmp_path / "p", rows), "ab") as found:
        present = [[place is not None for place in found.places[name]] for name in "ab"]
        assert (present, found.is_unfinished) == ([[True, False], [False, True]], True)


def test_id_stays_as_a_folder_grows_and_short_names_still_match(tmp_path):
    (tmp_path / "A.lean").write_text("theorem spec : 1 = 1 := sorry\nexample : 2 = 2 := sorry\n")
    before = load_tasks(tmp_path)
    names = Names(before)
    assert [names.admit(name) for name in ("spec", "A:2")] == [t.id for t in names.tasks()]
    (tmp_path / "B.lean").write_text("theorem spec : 3 = 3 := sorry\n")
    after = load_tasks(tmp_path)
    assert (after[:2], after[0].id, after[2].id) == (before, "A:spec", "B:spec")
    with pytest.raises(ValueError, match=r"could mean several tasks.*A:spec, B:spec"):
        Names(after).admit("spec")
    names = Names(after)
    names.admit("spec", after[2].digest)
    assert [task.id for task in names.tasks()] == ["A:spec", before[1].id, "spec"]


def test_run_that_knows_a_task_by_its_short_name_resumes_and_compares(stored, tmp_path):
    rows = read_jsonl(stored / "tasks.jsonl")
    longer = [row | {"format": 1, "id": f"F:{row['id']}", "aliases": [row["id"]]} for row in rows]
    tasks = write_jsonl(tmp_path / "t", longer)
    done = cli("run", tasks, "--prover", "reference", "-n", 2, "-o", stored / "run")
    assert "Resuming: 3 of 6" in done.stderr
    assert [t.id for t in as_stored(load_tasks(tasks), stored / "results.jsonl")] == [
        row["id"] for row in rows
    ]
    renamed = [r | {"task_id": f"F:{r['task_id']}"} for r in read_jsonl(stored / "results.jsonl")]
    both = [read_tally(path) for path in (stored / "run", write_jsonl(tmp_path / "r", renamed))]
    (difference,) = make_report(both).differences
    assert (difference.tasks, difference.warnings) == (3, [])


@pytest.mark.parametrize("name", ["exercise_1_2", "p"])
def test_prediction_follows_its_row_among_others_of_that_name(name, tmp_path):
    rows = [{"name": name, "formal_statement": f"theorem t : {n} = {n} :="} for n in range(3)]
    tasks = load_tasks(write_jsonl(tmp_path / "t", rows))
    fewer = load_tasks(write_jsonl(tmp_path / "t", rows[::2]))
    assert [task.id for task in fewer] == [task.id for task in tasks[::2]]
    by_order = Names(tasks)
    by_order.admit(f"{name}#3")
    assert by_order.tasks()[2].id == f"{name}#3"
    turned = Names(load_tasks(write_jsonl(tmp_path / "t", rows[::-1])))
    for task in tasks:
        turned.admit(task.id, task.digest)
    assert [(t.id, t.statement) for t in turned.tasks()] == [
        (t.id, t.statement) for t in tasks[::-1]
    ]


def test_two_names_for_one_task_are_refused(tmp_path):
    (tmp_path / "A.lean").write_text("theorem spec : 1 = 1 := sorry\n")
    rows = [{"task_id": name, "text": "rfl"} for name in ("spec", "A:spec")]
    with (
        pytest.raises(ProofgaugeError, match="p:2: 'spec' and 'A:spec' both name"),
        open_predictions(write_jsonl(tmp_path / "p", rows), Names(load_tasks(tmp_path))),
    ):
        pass


def test_format_1_opens_with_its_scores_and_resumes(stored):
    assert bounds(figures(stored / "results.jsonl")) == (1 / 2, 1 / 2)
    assert bounds(figures(stored / "run")) == (2 / 3, 2 / 3)
    answers = stored / "predictions.jsonl"
    answers.write_text(json.dumps([*read_jsonl(answers), {"task_id": "comm", "text": "by omega"}]))
    done = cli("check", stored / "tasks.jsonl", answers, "-o", stored / "results.jsonl")
    assert "Resuming: 6 of 7" in done.stderr
    assert bounds(figures(stored / "results.jsonl")) == (5 / 9, 5 / 9)


def test_export_of_an_unfinished_run_has_its_scores_and_its_cost(stored):
    tasks = load_tasks(stored / "tasks.jsonl")
    with open_run(stored / "run", write=True) as store:
        store.plan(tasks, 2, store.about("settings"), prices=Prices(2, 10))
        usage = Usage(calls=1, prompt_tokens=1_000_000, completion_tokens=500_000)
        store.add_reply(tasks[0], 1, 0, Reply(text="rfl", usage=usage))
    assert export(stored / "run", stored / "out") == 3
    run, exported = figures(stored / "run"), figures(stored / "out")
    assert (exported.cost, exported.pass_at_k, exported.splits) == (7, run.pass_at_k, run.splits)
    with open_predictions(stored / "run", Names(tasks)) as found:
        assert found.prices == Prices(2, 10)
