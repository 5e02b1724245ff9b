"""Each kind of task and of prover works here, at a server and on a cluster."""

import os

import pytest
from databases import LOGIC, saved
from edited_library import git, make_repository
from helpers import cli, outcome, steps, write_jsonl
from msgspec.structs import replace
from ray_cluster import ray_cluster
from serving import serving

from proofgauge import Checker, ProofgaugeError, load_tasks
from proofgauge.runs.store import open_run

pytestmark = pytest.mark.slow

ZERO = "def zero : Nat → Nat\n  | 0 => 0\n  | n + 1 => zero n\n"
SEARCHED = [
    {"id": "steps", "header": ZERO, "statement": "theorem goal (n : Nat) : zero n = 0"},
    {"id": "broken", "statement": "theorem goal : Nowhere.x = 1"},
]


@pytest.fixture(scope="module")
def library(own_cache, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "PROOFGAUGE_CACHE", str(own_cache))
        root = make_repository(tmp_path_factory.mktemp("repository"), commits=2)
        cli("extract", root, "--edits", "-o", path := root.parent / "edits.jsonl")
        yield root, path


@pytest.fixture(scope="module")
def served(library):
    with serving("--project", library[0], "--jobs", 2) as server:
        yield server.url


@pytest.fixture(scope="module", params=["--server", "--ray"])
def elsewhere(request, library):
    if request.param == "--server":
        yield "--server", request.getfixturevalue("served")
        return
    pytest.importorskip("ray")
    with ray_cluster(2) as cluster, pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.token.items():
            patch.setenv(name, value)
        yield "--ray", cluster.address


def rows_of(tasks, folder, *flags, status=0):
    cli("run", tasks, *flags, "-o", folder / "run", status=status)
    with open_run(folder / "run") as store:
        return list(store.results())


@pytest.mark.exhaustive("--ray")
def test_search_with_the_default_policy(elsewhere, tmp_path):
    tasks = write_jsonl(tmp_path / "t.jsonl", SEARCHED)
    flags = ("--prover", "best-first", "--search-time", 600, *elsewhere)
    found, broken = rows_of(tasks, tmp_path, *flags, status=3)
    assert (outcome(found), outcome(broken)) == ("accepted", "broken_task")
    assert "induction " in found.text


@pytest.mark.exhaustive("--ray")
def test_search_with_a_model(elsewhere, server, tmp_path):
    def script(exchange):
        goal = exchange.prompt.rpartition("⊢")[2]
        exchange.say("induction n" if goal.startswith(" zero n") else "simp_all [zero]")

    server.script = script
    tasks = write_jsonl(tmp_path / "t.jsonl", SEARCHED[:1])
    flags = ("--prover", "best-first", "--model", "m", "--base-url", server.url, "--tactics", 1)
    rows = rows_of(tasks, tmp_path, *flags, "-n", 4, "--search-time", 600, *elsewhere)
    assert [(row.accepted, row.text.split()[1]) for row in rows] == [(True, "induction")] * 4


@pytest.mark.exhaustive("--ray")
def test_agent_on_an_edit(elsewhere, library, server, tmp_path):
    task = load_tasks(library[1])[0]
    turns = [f"ACTION: edit\n```diff\n{task.reference}```", "ACTION: check", "ACTION: done"]
    server.script = lambda exchange: exchange.say(turns[len(exchange.body["messages"]) // 2])
    flags = ("--prover", "agent", "--model", "m", "--base-url", server.url, "--limit", 1)
    (row,) = rows_of(library[1], tmp_path, *flags, *elsewhere)
    assert row.steps[1].observation == "Tiny/Base.lean:9:8: warning: declaration uses `sorry`"
    assert (row.accepted, row.repeats_reference, row.edit.lacking) == (True, True, [])
    assert row.edit.provided


@pytest.mark.exhaustive("--ray")
def test_metamath(elsewhere, tmp_path):
    cli("extract", saved(tmp_path, LOGIC), "-o", tmp_path / "t.jsonl")
    flags = ("--prover", "auto", *steps(200), "--limit", 1, *elsewhere)
    assert [row.accepted for row in rows_of(tmp_path / "t.jsonl", tmp_path, *flags)] == [True]


def test_checker_takes_edits(library, served):
    task = load_tasks(library[1])[0]
    with Checker(library[0]) as here, Checker(server=served) as there:
        for checker in (here, there):
            verdicts = checker.check_batch([(task, task.reference), (task, "Done.")])
            assert list(map(outcome, verdicts)) == ["accepted", "patch"]


def test_server_keeps_its_own_rules_and_builds_only_its_own_history(library, served):
    task = load_tasks(library[1])[0]
    stray = git(library[0], "commit-tree", "HEAD^{tree}", "-m", "Not on the branch").strip()
    with Checker(server=served) as checker, pytest.raises(ProofgaugeError, match="history"):
        checker.check(replace(task, commit=stray), task.reference)
    with (
        Checker(server=served, dependents="several") as checker,
        pytest.raises(ProofgaugeError, match="the same --dependents"),
    ):
        checker.check(task, task.reference)
