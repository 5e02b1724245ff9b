import json
import os
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

import psutil
import pytest
from helpers import FALSE, TRUE, cli, command, living, read_jsonl, wait_until, write_jsonl


def arithmetic(count):
    return [
        {"id": f"t{n}", "header": "", "statement": f"theorem t (a : Nat) : a + {n} = {n} + a"}
        | {"reference": "by omega" if n % 2 else "by decide", "split": "test" if n else "train"}
        for n in range(count)
    ]


@pytest.fixture
def tasks(tmp_path):
    return write_jsonl(tmp_path / "tasks.jsonl", arithmetic(4))


def exported(run):
    cli("export", run, "-o", run.with_suffix(".jsonl"))
    return read_jsonl(run.with_suffix(".jsonl"))


def keys(rows):
    return [(row["task_id"], row["sample"], row["accepted"]) for row in rows]


def test_auto_proves_what_automation_can(tmp_path):
    header = "def len : List Nat → Nat\n  | [] => 0\n  | _ :: r => len r + 1\n"
    rows = [
        {"id": "easy", "statement": TRUE},
        {"id": "induction", "header": header, "statement": "theorem t (l) : len l = l.length"},
        {"id": "false", "statement": FALSE},
    ]
    cli("run", write_jsonl(tmp_path / "t", rows), "--prover", "auto", "-o", tmp_path / "run")
    easy, induction, false = exported(tmp_path / "run")
    assert (easy["accepted"], induction["accepted"], false["accepted"]) == (True, True, False)
    assert "induction l" in induction["text"]


def test_run_can_grow_and_keeps_its_rows(tasks, tmp_path):
    run = ("run", tasks, "--prover", "reference", "-o", tmp_path / "run")
    cli(*run, "--limit", 2, "--jobs", 1)
    assert "Resuming: 2 of 8" in cli(*run, "-n", 2, "--jobs", 2).stderr
    expected = [(f"t{n}", sample, n % 2 == 1) for n in range(4) for sample in range(2)]
    assert keys(exported(tmp_path / "run")) == expected
    figures = json.loads(cli("report", tmp_path / "run", "--json").stdout)
    assert (figures["tasks"], figures["pass_at_k"]["2"]["value"]) == (4, 0.5)


def test_change_of_meaning_is_refused_and_named(tasks, tmp_path):
    run = ("run", tasks, "-o", tmp_path / "run")
    same = ("--prover", "reference", "-n", 2)
    cli(*run, *same)
    before = exported(tmp_path / "run")
    for flags, difference in [
        (("--prover", "auto", "-n", 2), 'prover was "reference" and is now "auto"'),
        ((*same, "--timeout", 9), "timeout was 60.0 and is now 9.0"),
        ((*same, "--allow-native"), "allow_native was false"),
        (("--prover", "reference"), "sample 1 of task 't0' is now left out"),
        ((*same, "--split", "test"), "task 't0'"),
    ]:
        assert difference in cli(*run, *flags, status=2).stderr
    tasks.write_text(tasks.read_text().replace("a + 3", "a + 4"))
    assert "task 't3' has changed" in cli(*run, *same, status=2).stderr
    assert exported(tmp_path / "run") == before


def test_broken_task_has_no_verdict_until_it_is_mended(tmp_path):
    rows = [
        *arithmetic(2),
        {"id": "b", "header": "open Nope\n", "statement": TRUE, "reference": "omega"},
    ]
    run = (
        "run",
        write_jsonl(tmp_path / "t", rows),
        "--prover",
        "reference",
        "-o",
        tmp_path / "run",
    )
    done = cli(*run, status=3)
    assert "broken tasks 1" in done.stdout
    assert "Nope" in done.stderr
    rows[2]["header"] = ""
    write_jsonl(tmp_path / "t", rows)
    assert "accepted 2" in cli(*run).stdout


def predictions(path, count, samples=2):
    texts = ("by omega", "by decide")
    rows = (
        {"task_id": f"t{n}", "text": texts[s % 2]} for s in range(samples) for n in range(count)
    )
    return write_jsonl(path, rows)


def test_check_writes_a_row_for_each_prediction_and_resumes(tasks, tmp_path):
    output = tmp_path / "results.jsonl"
    check = ("check", tasks, predictions(tmp_path / "p", 3), "-o", output)
    assert "1 of 4 tasks have no prediction" in cli(*check).stderr
    expected = [(f"t{n}", sample, sample == 0) for n in range(3) for sample in range(2)]
    expected += [("t3", 0, None), ("t3", 1, None)]
    assert keys(read_jsonl(output)) == expected
    output.write_bytes(b"".join(output.read_bytes().splitlines(keepends=True)[:6])[:-50])
    assert "Resuming: 5 of 6" in cli(*check).stderr
    assert keys(read_jsonl(output)) == expected
    assert "timeout was" in cli(*check, "--timeout", 5, status=2).stderr
    (tmp_path / "p").write_text((tmp_path / "p").read_text().replace("decide", "simp"))
    assert "the text of sample 1 of task 't0' has changed" in cli(*check, status=2).stderr


def test_check_takes_a_run_as_predictions(tasks, tmp_path):
    cli("run", tasks, "--prover", "reference", "-o", tmp_path / "run")
    cli("check", tasks, tmp_path / "run", "-o", tmp_path / "again")
    assert keys(read_jsonl(tmp_path / "again")) == keys(exported(tmp_path / "run"))


def test_prediction_for_an_unknown_task_is_refused_before_any_work(tasks, tmp_path):
    done = cli("check", tasks, predictions(tmp_path / "p", 5), "-o", tmp_path / "r", status=2)
    assert "p:5: a prediction for the unknown task 't4'" in done.stderr
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize("content", ["my notes", "my notes\n", '{"task_id": "t0", "text": ""}\n'])
def test_check_never_overwrites_another_file(content, tasks, tmp_path):
    (tmp_path / "r").write_text(content)
    cli("check", tasks, predictions(tmp_path / "p", 1), "-o", tmp_path / "r", status=2)
    assert (tmp_path / "r").read_text() == content


class Job:
    """`run` or `check` on 200 samples."""

    def __init__(self, name, folder):
        tasks = write_jsonl(folder / "t", arithmetic(100))
        self.output = folder / "out"
        middle = (
            ("--prover", "reference", "-n", 2)
            if name == "run"
            else (predictions(folder / "p", 100),)
        )
        self.arguments = (name, tasks, *middle, "-o", self.output)

    def stored(self):
        if not self.output.is_dir():
            return self.output.read_bytes().count(b"\n") if self.output.exists() else 0
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.output / "run.sqlite")) as run:
            return run.execute("SELECT count(*) FROM results").fetchone()[0]
        return 0

    def finish(self):
        cli(*self.arguments)
        rows = exported(self.output) if self.output.is_dir() else read_jsonl(self.output)
        assert [key[:2] for key in keys(rows)] == [(f"t{n}", s) for n in range(100) for s in (0, 1)]
        assert sum(row["accepted"] for row in rows) == 100


@pytest.fixture(params=["run", "check"])
def job(request, tmp_path):
    return Job(request.param, tmp_path)


@pytest.mark.slow
@pytest.mark.exhaustive("check")
def test_same_command_finishes_after_kill_and_interrupt(job):
    for rows, how, status in (
        (1, signal.SIGKILL, -9),
        (50, signal.SIGINT, 130),
        (100, signal.SIGKILL, -9),
    ):
        with subprocess.Popen(
            command(*job.arguments), stderr=subprocess.PIPE, start_new_session=True
        ) as run:
            wanted = max(rows, job.stored() + 1)
            wait_until(lambda: job.stored() >= wanted)  # noqa: B023
            workers = psutil.Process(run.pid).children(recursive=True)
            seen = job.stored()
            os.killpg(run.pid, how)
            assert b"Traceback" not in run.communicate()[1]
        assert (run.returncode, bool(workers)) == (status, True)
        wait_until(lambda: not living(workers), 10)  # noqa: B023
        assert job.stored() >= seen
    job.finish()


@pytest.mark.slow
@pytest.mark.exhaustive("check")
def test_failed_write_is_explained_and_the_run_goes_on_later(job):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = cli(*job.arguments, status=2, preexec_fn=fill_the_disk)
    assert f"error: {job.output}" in done.stderr
    job.finish()


def test_few_file_descriptors_cost_only_speed(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    rows = [
        row | {"header": f"def d := {n}\n" + "--\n" * 700} for n, row in enumerate(arithmetic(30))
    ]
    run = ("run", write_jsonl(tmp_path / "t", rows), "--prover", "reference", "--jobs", 32)
    assert "accepted 15" in cli(*run, "-o", tmp_path / "run", preexec_fn=limit).stdout


def test_spinning_answer_dies_with_the_harness_and_locks_the_output(tasks, tmp_path):
    spin = write_jsonl(
        tmp_path / "p", [{"task_id": "t0", "text": "#eval show IO Unit from do repeat pure ()"}]
    )
    arguments = ("check", tasks, spin, "-o", tmp_path / "r")
    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as run:
        try:
            wait_until((tmp_path / "r").exists)
            assert "another proofgauge" in cli(*arguments, status=2).stderr
            harness = psutil.Process(run.pid)
            wait_until(
                lambda: any(p.cpu_times().user > 1 for p in harness.children(recursive=True))
            )
            workers = harness.children(recursive=True)
        finally:
            run.kill()
    wait_until(lambda: not living(workers), 10)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--prover", "nope"), "no prover 'nope'"),
        (("--prover", "auto", "-n", 0), "-n must be"),
        (("--prover", "auto", "--jobs", 0), "jobs must be"),
        (("--prover", "auto", "--timeout", "nan"), "timeout must be"),
        (("--prover", "auto", "--split", "dev"), "splits here: test, train"),
        ((), "--prover"),
    ],
)
def test_bad_usage_exits_with_2(flags, cause, tasks, tmp_path):
    assert cause in cli("run", tasks, *flags, "-o", tmp_path / "run", status=2).stderr
    assert not (tmp_path / "run").exists()


def test_run_from_a_newer_release_is_refused(tasks, tmp_path):
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "needs a newer proofgauge" in cli("report", tmp_path, status=2).stderr


def test_unfinished_results_file_says_so(tasks, tmp_path):
    output = tmp_path / "r"
    cli("check", tasks, predictions(tmp_path / "p", 3), "-o", output)
    output.write_bytes(b"".join(output.read_bytes().splitlines(keepends=True)[:3])[:-40])
    figures = json.loads(cli("report", output, "--json").stdout)
    assert (figures["tasks"], figures["missing_verdicts"]) == (4, 6)
    for group in (figures, figures["splits"]["train"]):
        assert group["pass_at_k"]["1"]["bounds"] == [1 / 8, 7 / 8]
    assert "unfinished" in figures["warnings"][1]
    assert "1 task had no prediction" in figures["warnings"][2]


def test_refused_check_changes_nothing_and_a_last_newline_may_be_missing(tasks, tmp_path):
    output = tmp_path / "r"
    cli("check", tasks, predictions(tmp_path / "p", 1), "-o", output)
    output.write_bytes(before := output.read_bytes().rstrip())
    check = ("check", tasks, predictions(tmp_path / "p", 2), "-o", output)
    cli(*check, "--timeout", 5, status=2)
    assert output.read_bytes() == before
    assert "Resuming: 2 of 4" in cli(*check).stderr
    assert [row["accepted"] for row in read_jsonl(output)] == [True, False] * 2 + [None] * 4


def test_closed_pipe_changes_neither_the_work_nor_the_status(tasks, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    run = command("run", tasks, "--prover", "reference", "-o", tmp_path / "run")
    assert subprocess.run(run, stdout=writer, stderr=writer).returncode == 0
    os.close(writer)
    assert len(exported(tmp_path / "run")) == 4
