"""Dates from a real git history, and what is made of them."""

import datetime
import json

import pytest
from edited_library import git
from helpers import cli, read_jsonl, write_jsonl

from proofgauge import load_tasks

LAKEFILE = (
    'name = "tiny"\ndefaultTargets = ["Tiny"]\n[[lean_lib]]\nname = "Tiny"\nglobs = ["Tiny.+"]\n'
)
FILLER = "".join(
    f"-- Line {n} of a long remark, by which git knows the file again.\n" for n in range(20)
)
MOVED = "theorem moved (a : Nat) : a + 0 = a := rfl\n"
REPROVED = "theorem reproved : 2 = 2 := by decide\n"
HISTORY = {
    "2020-01-01": {
        "A": f"{FILLER}{MOVED}theorem old_name : 1 < 2 := by decide\n"
        "theorem reproved : 2 = 2 := rfl\n"
    },
    "2021-01-01": {"A": f"{FILLER}theorem new_name : 1 < 2 := by decide\n{REPROVED}", "B": MOVED},
    "2022-01-01": {
        "A": None,
        "Café": f"{FILLER}theorem new_name : 1 < 3 := by decide\n{REPROVED}"
        "theorem late : 5 < 6 := by omega\n",
    },
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """It lies in a folder of its repository."""
    top = tmp_path_factory.mktemp("repository")
    root = top / "lean"
    (root / "Tiny").mkdir(parents=True)
    (root / "lakefile.toml").write_text(LAKEFILE)
    git(top, "init")
    for day, files in HISTORY.items():
        for name, text in files.items():
            path = root / "Tiny" / f"{name}.lean"
            path.write_text(text) if text else path.unlink()
        git(top, "add", ".")
        git(top, "commit", "-m", day, day=day)
    (root / "Tiny" / "B.lean").write_text(MOVED + "theorem fresh : 7 < 8 := by decide\n")
    return root


def extract(project, output, *flags, **expected):
    said = cli("extract", project, "-o", output, *flags, **expected).stderr
    return said, {t.id.partition(":")[2]: t for t in load_tasks(output)} if output.exists() else {}


@pytest.fixture(scope="module")
def tasks(project):
    return extract(project, project / "tasks.jsonl", "--split-by", "date")[1]


def test_dates_follow_moves_renames_and_new_proofs(tasks):
    assert {name: (task.date, task.file_created.date) for name, task in tasks.items()} == {
        "moved": ("2020-01-01", "2021-01-01"),
        "fresh": (datetime.date.today().isoformat(), "2021-01-01"),
        "new_name": ("2020-01-01", "2020-01-01"),
        "reproved": ("2020-01-01", "2020-01-01"),
        "late": ("2022-01-01", "2020-01-01"),
    }
    assert (len(tasks["late"].created.commit), tasks["fresh"].created.commit) == (40, None)


def test_split_by_date_holds_out_the_newest(tasks):
    assert {name for name, task in tasks.items() if task.split != "train"} == {"fresh"}


def test_one_command_makes_a_fresh_minictx_benchmark_that_checks(project, tmp_path):
    output = tmp_path / "fresh.jsonl"
    _, tasks = extract(project, output, "--since", "2022-01-01", "--to", "minictx")
    assert set(tasks) == {"late", "fresh"}
    late = next(row for row in read_jsonl(output) if row["theoremName"] == "late")
    assert late["theoremCreated"]["date"] == "2022-01-01"
    assert late["srcContext"].endswith(REPROVED)
    assert late["proofMetadata"]["proofType"] == "tactic"
    assert (
        "accepted 2" in cli("run", output, "--prover", "reference", "-o", tmp_path / "run").stdout
    )


def test_report_scores_apart_what_the_model_could_have_seen(project, tasks, tmp_path):
    texts = {
        "moved": "```lean\nrfl\n```",
        "new_name": "omega",
        "reproved": "by  decide",
        "late": "rfl",
        "fresh": "omega",
    }
    answers = write_jsonl(
        tmp_path / "p", [{"task_id": tasks[k].id, "text": v} for k, v in texts.items()]
    )
    cli("check", project / "tasks.jsonl", answers, "-o", tmp_path / "r.jsonl", "--answered-only")
    report = ("report", tmp_path / "r.jsonl", "--cutoff", "2021-06-30")
    periods = json.loads(cli(*report, "--json").stdout)["periods"]
    assert {
        k: (p["tasks"], p["pass_at_k"]["1"]["value"], p["repeating"]) for k, p in periods.items()
    } == {
        "by 2021-06-30": (3, 1.0, 2),
        "after 2021-06-30": (2, 0.5, 0),
    }
    assert "2 of 3 accepted answers repeat" in " ".join(cli(*report).stdout.split())


def test_shallow_clone_is_told_and_dates_only_what_it_can(project, tmp_path):
    git(tmp_path, "clone", "--depth=2", f"file://{project.parent}", "clone")
    said, tasks = extract(
        tmp_path / "clone" / "lean", tmp_path / "t.jsonl", "--since", "2000-01-01"
    )
    assert "shallow clone" in said
    assert "3 theorems with no date" in said
    assert set(tasks) == {"late"}


def test_since_with_no_history_or_no_match_is_refused(project, tmp_path):
    output = tmp_path / "t.jsonl"
    assert "no history" in extract("lean:Init.WF", output, "--since", "2020-01-01", status=2)[0]
    assert "newest is of" in extract(project, output, "--since", "2999-01-01", status=2)[0]
    assert not output.exists()
