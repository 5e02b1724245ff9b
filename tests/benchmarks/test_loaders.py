import json
import re
from pathlib import Path

import pyarrow.parquet
import pytest
from helpers import TRUE, cli, outcome, read_jsonl, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.lean.syntax.text import declarations, masked, without_body

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "third-party"
needs_samples = pytest.mark.skipif(
    not SAMPLES.is_dir(), reason="the third-party samples are absent"
)


def sample(name):
    return list(zip(read_jsonl(SAMPLES / name), load_tasks(SAMPLES / name), strict=True))


@needs_samples
def test_ma_proofbench_helpers_are_context():
    for row, task in sample("ma-proofbench.jsonl"):
        assert task.header + task.statement == row["formal_statement"]
        assert task.statement.startswith("theorem ma_proofbench_l1_")
        assert (task.id, task.split, task.toolchain) == (str(row["id"]), "level1", "4.28.0")
        assert task.tags == {"topic": row["topic"], "subcategory": row["tag"]}


@needs_samples
@pytest.mark.parametrize("name", ["deepseek-minif2f.jsonl", "deepseek-proofnet.jsonl"])
def test_deepseek_rows_keep_header_and_statement(name):
    pairs = sample(name)
    for row, task in pairs:
        assert (task.header, task.statement) == (row["header"], row["formal_statement"].rstrip())
        assert task.id.partition("#")[0] == row["name"]
        assert task.informal in row["informal_prefix"]
    assert len({task.id for _, task in pairs}) == len(pairs)


@needs_samples
def test_minif2f_with_no_header_gets_the_default():
    for row, task in sample("minif2f.jsonl"):
        assert (task.id, task.statement, task.split) == (
            row["full_name"],
            row["statement"],
            row["split"],
        )
        assert task.header.startswith("import Mathlib\n")


FILE = """import Std
/- theorem hidden : False := sorry -/
namespace A
def text := "theorem quoted : False := sorry"
theorem done : 1 = 1 := rfl -- no sorry here

/-- The first. -/
@[simp] theorem first (n : Nat)
: n + 0 = n :=
sorry

  theorem second : 2 = 2 := by
    open Nat in
    sorry
end A
open Nat in example : 3 = 3 := by sorry
deriving instance Repr for Unit
"""


def test_folder_gives_a_task_for_each_hole(tmp_path, checker):
    (tmp_path / "Test").mkdir()
    (tmp_path / "Test" / "One.lean").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    tasks = load_tasks(tmp_path)
    assert [(t.id.partition("#")[0], t.split) for t in tasks] == [
        (f"Test/One:{name}", "test") for name in ("A.first", "A.second", "example")
    ]
    assert [task.informal for task in tasks] == ["The first.", None, None]
    assert all(FILE.startswith(task.header + task.statement) for task in tasks)
    assert checker.rewards((task, "rfl") for task in tasks) == [1.0] * 3


def test_putnam_answer_is_filled_in_so_that_it_cannot_be_changed(tmp_path, checker):
    (tmp_path / "lean4" / "src").mkdir(parents=True)
    (tmp_path / "informal").mkdir()
    (tmp_path / "informal" / "putnam.json").write_text(
        '[{"problem_name": "putnam_0_a1", "tags": ["sums"]}]'
    )
    (tmp_path / "lean4" / "lean-toolchain").write_text("leanprover/lean4:v4.27.0")
    statement = "theorem putnam_0_a1 : 2 + 3 = putnam_0_a1_solution"
    source = (
        f"abbrev putnam_0_a1_solution : Nat := sorry\n-- 5\n/--\nAdd.\n-/\n{statement} :=\nsorry\n"
    )
    (tmp_path / "lean4" / "src" / "putnam_0_a1.lean").write_text(source)
    (task,) = load_tasks(tmp_path / "lean4" / "src")
    assert (task.tags, task.toolchain, task.options) == (
        ["sums"],
        "4.27.0",
        {"autoImplicit": False},
    )
    assert checker.check(task, "decide").accepted
    changed = f"abbrev putnam_0_a1_solution : Nat := 6\n{statement} := sorry"
    assert outcome(checker.check(task, changed)) == "other_statement"


def test_ma_proofbench_folder_takes_ids_and_topics_from_the_file_beside_it(tmp_path):
    text = "import Std\n\ntheorem ma_proofbench_l2_00 : True := by\n  sorry"
    row = {
        "id": 101,
        "split": "level2",
        "formal_statement": text,
        "header": "import Std",
        "topic": "T",
    }
    write_jsonl(tmp_path / "ma_proofbench.jsonl", [row])
    (tmp_path / "level2").mkdir()
    (tmp_path / "level2" / "ma_proofbench_l2_00.lean").write_text(text)
    assert (
        load_tasks(tmp_path)
        == load_tasks(tmp_path / "level2")
        == load_tasks(tmp_path / "ma_proofbench.jsonl")
    )


ROWS = [
    {"name": "p", "header": "import Std\n", "formal_statement": f"{TRUE} := by\n"},
    {"name": "p", "header": "", "formal_statement": "def two := 2\n\ndef goal : Fin two :="},
]


@pytest.mark.parametrize("comment", ["/-- Add. -/\n", "/-!\nAdd.\n-/", "/-\nAdd.\n-/"])
def test_informal_text_loses_its_comment_marks(comment, tmp_path):
    (task,) = load_tasks(write_jsonl(tmp_path / "t", [ROWS[0] | {"informal_prefix": comment}]))
    assert task.informal == "Add."


def test_row_keeps_a_statement_that_opens_a_namespace(tmp_path):
    statement = "theorem t :\nopen Nat in\nsucc 0 = 1 := by"
    (task,) = load_tasks(write_jsonl(tmp_path / "t", [{"formal_statement": statement}]))
    assert task.statement == statement


def test_ape_bench_table_gives_edits(tmp_path):
    row = {"full_instruction": "Add b.", "file_path_after": "A.lean", "commit_hash": "ab" * 20}
    rows = [row | {"content_before": old, "content_after": "a\nb"} for old in ("a\n", "")]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "table")
    changed, new = load_tasks(tmp_path / "table")
    assert (changed.files, new.files) == ({"A.lean": "a\n"}, {"A.lean": None})
    assert changed.reference == "--- a/A.lean\n+++ b/A.lean\n@@ -1 +1,2 @@\n a\n+b\n"
    assert (changed.instruction, changed.commit) == ("Add b.", "ab" * 20)
    assert changed.id != new.id


def test_parquet_reads_as_json_lines_do_and_converts(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "table")
    tasks = load_tasks(tmp_path / "table")
    assert tasks == load_tasks(write_jsonl(tmp_path / "rows", ROWS))
    assert [(task.id, task.header) for task in tasks] == [
        ("p", "import Std\n"),
        (f"p#{tasks[1].mark}", "def two := 2\n\n"),
    ]
    cli("convert", tmp_path / "table", "-o", tmp_path / "ours")
    assert load_tasks(tmp_path / "ours") == tasks
    (tmp_path / "table").write_bytes((tmp_path / "table").read_bytes()[:-9])
    with pytest.raises(ProofgaugeError, match="not a whole Parquet file"):
        load_tasks(tmp_path / "table")


def test_hub_data_set_is_read_from_the_hubs_cache(tmp_path):
    repository, commit = tmp_path / "datasets--some--set", "0" * 40
    (repository / "snapshots" / commit / "data").mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    for split, row in zip(("test", "validation"), ROWS, strict=True):
        write_jsonl(repository / "snapshots" / commit / "data" / f"{split}-0.jsonl", [row])
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    cli("convert", "hf:some/set", "-o", tmp_path / "t", env=offline)
    assert [row["split"] for row in read_jsonl(tmp_path / "t")] == ["test", "validation"]
    assert (
        "cannot be downloaded"
        in cli("convert", "hf:no/set", "-o", tmp_path / "t", env=offline, status=2).stderr
    )


def test_bad_benchmark_row_is_named(tmp_path):
    (tmp_path / "t").write_text(
        json.dumps(ROWS[0]) + '\n{"name": "q", "formal_statement": "hello"}\n'
    )
    with pytest.raises(ProofgaugeError, match="t:2: the statement holds no theorem"):
        load_tasks(tmp_path / "t")


PIECES = [
    "/-",
    "-/",
    "--",
    '"',
    "'",
    "\\",
    "\n",
    " ",
    "«",
    "»",
    "theorem t",
    "sorry",
    ":=",
    "by",
    "end",
]
lean_like = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(lean_like)
def test_masking_keeps_positions_and_declarations_lie_in_order(text):
    assert len(masked(text)) == len(text)
    assert text.startswith(without_body(text))
    ends = [end for found in declarations(text) for end in (found.start, found.stop)]
    assert ends == sorted(ends)


@given(lean_like)
def test_nothing_in_a_comment_is_a_declaration(text):
    comment = re.sub(r"/-|-/", " ", text.replace("-", " - "))
    found = declarations(f"/- {comment} -/\ntheorem real : True := sorry")
    assert [declaration.name for declaration in found] == ["real"]
