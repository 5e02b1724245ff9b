import csv
import io
import json

import pytest
from helpers import write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import ProofgaugeError, Task, load_tasks

ROWS = [
    {"id": "1", "header": 'def s := "a, b"\n', "statement": "theorem a : s = s", "line": 2},
    {"id": "b", "statement": "theorem b :\n  True", "tags": ["x"], "options": {"a": False}},
]
LINES = "".join(f"{json.dumps(row)}\n" for row in ROWS)


def as_csv(rows, names=None, **dialect):
    keys, text = list({key: None for row in rows for key in row}), io.StringIO()
    cells = ([row.get(key) for key in keys] for row in rows)
    csv.writer(text, **dialect).writerows([names or keys, *cells])
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps(ROWS, indent=2).replace("\n]", ",\n]"),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        f"// a note\n```jsonl\n{LINES}```\n",
        LINES.replace("\n", "\r"),
        LINES.replace("}\n", ",}\n"),
        LINES.replace('"header"', '"Header"').replace('"id"', '"ID"'),
        LINES.replace('"1"', "1.0").replace(": 2}", ': "2"}'),
        as_csv(ROWS),
        as_csv(ROWS, delimiter=";", quoting=csv.QUOTE_ALL),
        as_csv(ROWS, delimiter="\t").replace("\r\n", "\r"),
        as_csv(ROWS, ["ID ", "Header", "STATEMENT", "Line", "Tags", "Options"]),
        "\ufeffsep=,\nOur tasks\n\n" + as_csv(ROWS).replace(",2,", ",2.0,") + ",,,,,\n",
    ],
)
def test_other_layouts_give_the_same_tasks(text, tmp_path):
    (tmp_path / "t").write_bytes(text.encode())
    assert load_tasks(tmp_path / "t") == [Task(**row) for row in ROWS]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{"id": "a", "statement": "s"},\n{"id": "b"}\n]', "t:3: .*statement"),
        ('[\n{"id": "a", "statement": "s"},\n', "t:2: the array is not closed"),
        ('[\n{"id": "a",\n"statement" "s"}]', "t:3: not JSON"),
        ('id,statement\na,"s\ns"\nb,∀ n, n = n\n', "t:4: the row has 3 cells for 2 columns"),
        ('id,statement\na,"s\n', "t:2: not CSV"),
        ("id,statement,statement\na,s,t\n", "t:1: two columns"),
        ("some notes\n", "t:1: not JSON, and not CSV"),
        ('{"id": "a", "statement": "s", "headers": "import Std"}', "t:1: `headers` is not read"),
        ('{"id": "a", "statement": "s", "Preamble": "def d := 1"}', "t:1: `Preamble` is not read"),
        ('{"id": "a", "statement": "s", "imports": ["Std"]}', "t:1: `imports` is not read"),
    ],
)
def test_fault_is_named_by_its_line(text, cause, tmp_path):
    (tmp_path / "t").write_text(text)
    with pytest.raises(ProofgaugeError, match=cause):
        load_tasks(tmp_path / "t")


def test_split_that_is_typed_in_several_ways_is_one(tmp_path):
    splits = ("Test", "test", " test. ", "Valid")
    rows = [{"id": n, "statement": "s", "split": split} for n, split in enumerate(splits)]
    tasks = load_tasks(write_jsonl(tmp_path / "t", rows))
    assert [task.split for task in tasks] == ["test", "test", "test", "Valid"]


headers = st.lists(st.text(',;\t"\n []{}1`/a∀', max_size=12), min_size=1, max_size=4)


@given(headers, st.sampled_from(",;\t"), st.sampled_from([None, 1]))
def test_any_text_survives_csv_and_an_array(tmp_path_factory, headers, delimiter, indent):
    path = tmp_path_factory.getbasetemp() / "layout"
    rows = [{"id": str(n), "header": text, "statement": "s"} for n, text in enumerate(headers)]
    for text in (as_csv(rows, delimiter=delimiter), json.dumps(rows, indent=indent)):
        path.write_bytes(text.encode())
        assert load_tasks(path) == [Task(**row) for row in rows]


@given(
    st.sampled_from([as_csv(ROWS), json.dumps(ROWS)]), st.integers(0, 200), st.binary(max_size=4)
)
def test_damaged_file_is_read_or_refused_cleanly(tmp_path_factory, text, at, noise):
    path = tmp_path_factory.getbasetemp() / "damaged-layout"
    path.write_bytes(text.encode()[:at] + noise + text.encode()[at + 2 :])
    try:
        assert all(task.statement for task in load_tasks(path))
    except ProofgaugeError as error:
        assert str(error).startswith(str(path))


def dated(tmp_path, date):
    row = {"id": "a", "statement": "s", "line": "N/A", "created": {"date": date}}
    return load_tasks(write_jsonl(tmp_path / "t", [row]))[0]


@pytest.mark.parametrize(
    "date", ["2024-03-15", "2024/03/15", "15/03/2024", "3/15/2024", "15.03.2024", "15 Mar 2024"]
)
def test_date_that_means_one_day_is_read(date, tmp_path):
    task = dated(tmp_path, date)
    assert (task.date, task.line) == ("2024-03-15", None)


def test_date_that_could_be_two_days_is_refused(tmp_path):
    with pytest.raises(ProofgaugeError, match=r"t:1: .*could be 2024-02-04 or 2024-04-02"):
        dated(tmp_path, "02/04/2024")


def test_lean_file_with_lone_crs_gives_its_tasks(tmp_path):
    (tmp_path / "A.lean").write_bytes(b"-- c\rtheorem a : True := by\r  sorry\r")
    (task,) = load_tasks(tmp_path / "A.lean")
    assert (task.header, task.statement) == ("-- c\n", "theorem a : True := by\n  sorry")
