import itertools
import json
import random

import pytest
from helpers import cli, write_jsonl

from proofgauge.report.statistics import difference_interval, pass_at_k, score_interval


def results(path, verdicts, **fields):
    rows = (
        {"task_id": name, "sample": n, "text": "", "accepted": accepted, "guarantee": "replay"}
        | fields
        for name, samples in verdicts.items()
        for n, accepted in enumerate(samples)
    )
    return write_jsonl(path, rows)


def report(*arguments):
    return json.loads(cli("report", *arguments, "--json").stdout)


def test_pass_at_k_is_the_share_of_subsets_with_a_correct_sample():
    for correct, k in itertools.product(range(7), range(1, 7)):
        subsets = list(itertools.combinations([n < correct for n in range(6)], k))
        assert pass_at_k(6, correct, k) == pytest.approx(sum(map(any, subsets)) / len(subsets))


def test_report_gives_powers_of_two_and_refuses_more_than_there_are(tmp_path):
    path = results(tmp_path / "r", {"a": [True, False, False, False], "b": [False] * 4})
    figures = report(path)
    assert figures["tasks"] == 2
    values = {k: estimate["value"] for k, estimate in figures["pass_at_k"].items()}
    assert values == {"1": 0.125, "2": 0.25, "4": 0.5}
    assert "no pass@5" in cli("report", path, "--k", 5, status=2).stderr


def test_missing_verdicts_give_bounds(tmp_path):
    path = results(tmp_path / "r", {"a": [True], "b": [False], "c": [None], "d": [None]})
    figures = report(path)
    assert (figures["missing_verdicts"], figures["pass_at_k"]["1"]["bounds"]) == (2, [0.25, 0.75])
    assert "25.0% to 75.0%" in cli("report", path).stdout


def test_perfect_score_on_few_tasks_is_not_certain():
    assert score_interval([1.0] * 10, range(10)) == pytest.approx((0.7225, 1.0), abs=1e-4)


def simulated_scores(rng, tasks, samples, k, mean, files):
    """Files differ in how hard they are, and so do the tasks in them. Most tasks are hopeless."""
    values = []
    for _ in range(files):
        share = mean if files == tasks else rng.betavariate(4 * mean, 4 * (1 - mean))
        for _ in range(tasks // files):
            rate = rng.random() if rng.random() < share else 0.0
            values.append(pass_at_k(samples, sum(rng.random() < rate for _ in range(samples)), k))
    return values


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tasks", "samples", "k", "mean", "files"),
    [
        (100, 8, 1, 0.3, 100),
        (200, 1, 1, 0.5, 200),
        (200, 8, 8, 0.1, 200),
        (244, 8, 4, 0.6, 244),
        (200, 8, 1, 0.1, 200),
        (400, 2, 1, 0.4, 40),
        (300, 2, 2, 0.4, 15),
    ],
)
def test_interval_covers_the_truth_95_times_in_100(tasks, samples, k, mean, files):
    rng = random.Random(0)
    truth = mean * k / (k + 1)
    clusters = [n // (tasks // files) for n in range(tasks)]
    intervals = [
        score_interval(simulated_scores(rng, tasks, samples, k, mean, files), clusters)
        for _ in range(2000)
    ]
    assert 0.93 <= sum(low <= truth <= high for low, high in intervals) / 2000 <= 0.97


def test_interval_of_a_difference_covers_the_truth_95_times_in_100():
    rng = random.Random(0)
    covered = 0
    for _ in range(2000):
        rates = [rng.random() for _ in range(200)]
        differences = [(rng.random() < rate) - (rng.random() < 0.8 * rate) for rate in rates]
        low, high = difference_interval(differences, range(200))
        covered += low <= 0.1 <= high
    assert 0.93 <= covered / 2000 <= 0.97


def test_runs_are_compared_on_the_tasks_that_they_share(tmp_path):
    old = results(tmp_path / "old", {f"t{n}": [n < 50] for n in range(120)})
    new = results(tmp_path / "new", {f"t{n}": [n < 65] for n in range(100)})
    (difference,) = report(old, new)["differences"]
    estimate = difference["pass_at_k"]["1"]
    assert (difference["tasks"], estimate["value"]) == (100, 0.15)
    assert 0.05 < estimate["low"] < 0.15 < estimate["high"] < 0.25


def test_doubled_rows_and_mixed_guarantees_are_refused(tmp_path):
    one = results(tmp_path / "one", {"a": [True]}).read_text()
    weak = results(tmp_path / "weak", {"b": [True]}, guarantee="replay-unsandboxed").read_text()
    for text, cause in ((one + one, "r:2: a second verdict"), (one + weak, "cannot be pooled")):
        (tmp_path / "r").write_text(text)
        assert cause in cli("report", tmp_path / "r", status=2).stderr


def test_text_from_a_file_stays_text(tmp_path):
    rows = [
        {"task_id": s, "sample": 0, "accepted": True, "split": s} for s in ("[/red]", "\x1b[2J")
    ]
    shown = cli("report", write_jsonl(tmp_path / "r", rows)).stdout
    assert "[/red]" in shown
    assert "\x1b" not in shown


def test_report_names_the_kernel_and_what_awaits_a_second(tmp_path):
    confirmed = results(
        tmp_path / "a", {"a": [True]}, format=1, kernel="Lean 4.35.0", confirmed_by="nanoda"
    )
    figures = report(confirmed)
    assert (figures["kernels"], figures["confirmed_by"]) == ({"Lean 4.35.0": False}, {"nanoda": 1})
    waiting = results(
        tmp_path / "b", {"a": [None]}, format=1, kernel="Lean 4.33.0", reason="unconfirmed"
    )
    said = " ".join(cli("report", waiting).stdout.split())
    assert "Lean 4.33.0, affected by 6 known soundness bugs" in said
    assert "1 answer needs a second kernel" in said
