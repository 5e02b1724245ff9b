import gzip
import json
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import ProofgaugeError, Task, load_tasks
from proofgauge.core.files.jsonl import Rows, write_rows
from proofgauge.core.task import task_row

ROWS = [
    {"id": "a", "header": "", "statement": "theorem a : ∀ n : ℕ, n = n"},
    {"id": "b", "header": "import Std\n", "statement": "theorem b : True"},
]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
CLEAN = "\n".join(LINES) + "\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\n  \n\n").encode(),
        CLEAN.rstrip().encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("}", ', "source": "amc12"}').encode(),
        CLEAN.replace("}", ', "extra": [NaN], "split": null}').encode(),
        b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    ],
)
def test_file_as_people_save_it_reads_as_a_clean_one(data, tmp_path):
    (tmp_path / "t").write_bytes(data)
    assert load_tasks(tmp_path / "t") == [Task(**row) for row in ROWS]


def test_tasks_can_come_through_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(CLEAN.encode(),)).start()
    assert [task.id for task in load_tasks(tmp_path / "pipe")] == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "c", "statem', "not JSON"),
        (b"[1]", "Expected `object`"),
        (b'{"id": "c"}', "statement"),
        (b'{"id": "c", "statement": 3}', "statement"),
        (b'{"id": "c", "statement": " "}', "empty"),
        (b'{"id": "a", "statement": "s"}', "duplicate id 'a', first used on line 1"),
        (b'{"id": "c", "statement": "\xff"}', "not UTF-8"),
        (b'{"id": "c", "statement": "s", "format": 2}', "newer proofgauge"),
        (b'{"id": "c", "statement": "s", "x": ' + b"[" * 100000, "nested too deeply"),
        (b" " * (64 << 20) + b"{}", "over 64 MB"),
    ],
    ids=range(10),
)
def test_bad_row_is_named_by_file_line_and_cause(line, cause, tmp_path):
    (tmp_path / "t").write_bytes(CLEAN.encode() + b"\n" + line + b"\n")
    with pytest.raises(ProofgaugeError) as error:
        load_tasks(tmp_path / "t")
    assert str(error.value).startswith(f"{tmp_path / 't'}:4: ")
    assert cause in str(error.value)


def test_numbered_ids_are_read_as_text(tmp_path):
    (tmp_path / "t").write_text('{"id": 7, "header": null, "statement": "s"}')
    assert load_tasks(tmp_path / "t") == [Task(id="7", statement="s")]


@given(st.lists(st.text(), min_size=1, max_size=5))
def test_any_text_survives_writing_and_reading(tmp_path_factory, headers):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    tasks = [Task(id=str(n), header=f"{h}\u2028", statement="s") for n, h in enumerate(headers)]
    write_rows(path, map(task_row, tasks))
    assert load_tasks(path) == tasks
    assert len(path.read_text("utf-8").splitlines()) == len(tasks)
    with Rows(path, dict) as rows:
        assert all(rows[place] == row for place, row in rows)


@given(st.integers(0, len(CLEAN)), st.binary(max_size=8), st.integers(0, 8))
def test_damaged_file_is_read_or_refused_cleanly(tmp_path_factory, at, noise, cut):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(CLEAN.encode()[:at] + noise + CLEAN.encode()[at + cut :])
    try:
        assert all(task.statement for task in load_tasks(path))
    except ProofgaugeError as error:
        assert str(error).startswith(str(path))


def test_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield {"new": 1}
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    with pytest.raises(ProofgaugeError, match="out: cannot write: No space left"):
        write_rows(tmp_path / "out", rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
