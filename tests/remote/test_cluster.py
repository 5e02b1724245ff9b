"""`--ray`, on two real nodes."""

import subprocess

import pytest
from helpers import FALSE, TRUE, cli, command, read_jsonl, steps, wait_until, write_jsonl
from ray_cluster import free_port, kill_with_descendants, ray_cluster

pytestmark = pytest.mark.slow

pytest.importorskip("ray")


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(2) as cluster, pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.token.items():
            patch.setenv(name, value)
        yield cluster


def files(folder, count, lead=""):
    tasks = [
        {"id": n, "header": f"def own := {n % 4}\n", "statement": FALSE if n % 3 == 0 else TRUE}
        for n in range(count)
    ]
    answers = [
        {"task_id": task["id"], "text": f"{lead}{task['statement']} := by {tactic}"}
        for task in tasks
        for tactic in ("omega", "sorry")
    ]
    return write_jsonl(folder / "t.jsonl", tasks), write_jsonl(folder / "p.jsonl", answers)


def verdicts(path):
    return [{k: v for k, v in row.items() if k != "seconds"} for row in read_jsonl(path)]


def test_cluster_writes_what_the_local_pool_writes(cluster, tmp_path):
    given = files(tmp_path, 16)
    cli("check", *given, "-o", tmp_path / "here.jsonl")
    cli("check", *given, "--ray", cluster.address, "-o", tmp_path / "there.jsonl")
    assert verdicts(tmp_path / "there.jsonl") == verdicts(tmp_path / "here.jsonl")


@pytest.mark.exhaustive
def test_prover_searches_on_the_cluster(cluster, tmp_path):
    tasks, _ = files(tmp_path, 3)
    flags = ("--prover", "best-first", *steps(12), "--ray", cluster.address)
    assert "accepted 2" in cli("run", tasks, *flags, "-o", tmp_path / "run").stdout


def test_fault_on_every_node_is_told_with_no_traceback(cluster, tmp_path):
    flags = ("--ray", cluster.address, "--project", tmp_path, "-o", tmp_path / "r.jsonl")
    assert "not a Lake project" in cli("check", *files(tmp_path, 1), *flags, status=2).stderr


def test_absent_cluster_is_told_at_once(tmp_path):
    for address, words in ((f"127.0.0.1:{free_port()}", "no Ray cluster"), ("head", "HOST:PORT")):
        flags = ("--ray", address, "-o", tmp_path / "r.jsonl")
        assert words in cli("check", *files(tmp_path, 1), *flags, status=2).stderr


@pytest.mark.exhaustive
def test_killing_a_node_loses_and_doubles_nothing(cluster, tmp_path):
    results = tmp_path / "r.jsonl"
    arguments = (*files(tmp_path, 48, "#eval IO.sleep 100\n"), "--ray", cluster.address)
    driver = subprocess.Popen(
        command("check", *arguments, "-o", results), stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: results.exists() and results.read_text().count("\n") >= 30)
    kill_with_descendants(cluster.nodes[0])
    said = driver.communicate(timeout=180)[1]
    assert driver.returncode == 0, said
    assert "was lost" in said
    assert "Checking: 96/96" in said
    assert [(row["task_id"], row["sample"], row["accepted"]) for row in read_jsonl(results)] == [
        (str(n), sample, sample == 0 and n % 3 > 0) for n in range(48) for sample in range(2)
    ]
