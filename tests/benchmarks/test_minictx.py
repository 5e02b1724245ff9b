from collections import Counter
from pathlib import Path

import pytest
from helpers import cli, read_jsonl, task, write_jsonl

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.core.splits import by_file

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "third-party"
ROW = {
    "srcContext": "def two := 2\r\n\r\n",
    "theoremStatement": "@[simp] theorem is_two : two = 2 ",
    "theoremName": "is_two",
    "file": "repo/Lib/File.lean",
    "theoremCreated": {"commit": None, "date": None},
    "dependencyMetadata": {"inFilePremises": True, "repositoryPremises": False},
}


@pytest.mark.parametrize("proof", [":= rfl", "rfl", "by\n  rfl", ":= by rfl"])
def test_proof_is_a_reference_with_or_without_its_sign(proof, tmp_path, checker):
    row = ROW | {"proofMetadata": {"hasProof": True, "proof": proof}}
    (loaded,) = load_tasks(write_jsonl(tmp_path / "rows.jsonl", [row]))
    assert (loaded.id, loaded.date, loaded.labels[-1]) == (
        "Lib.File:is_two",
        None,
        "premises: in-file",
    )
    assert checker.check(loaded, loaded.reference).accepted


def test_instance_with_no_name_in_its_row_is_named_by_its_statement(tmp_path):
    statements = ["instance (priority := 100) one : Inhabited Nat", "instance : Inhabited Int"]
    row = ROW | {"srcContext": "namespace N\n", "theoremName": None}
    rows = [row | {"theoremStatement": statement} for statement in statements]
    named, nameless = load_tasks(write_jsonl(tmp_path / "rows.jsonl", rows))
    assert (named.id, nameless.id.partition("#")[0]) == ("Lib.File:N.one", "Lib.File:instance")
    assert load_tasks(write_jsonl(tmp_path / "rows.jsonl", rows[1:])) == [nameless]


def test_bad_row_names_its_line_and_field(tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", [ROW, ROW | {"theoremCreated": {"date": "May"}}])
    with pytest.raises(ProofgaugeError, match=r"rows.jsonl:2: 'May' is no date.*theoremCreated"):
        load_tasks(path)


@pytest.mark.parametrize("name", ["minictx-mathlib.jsonl", "minictx-scilean.jsonl"])
def test_published_rows_load_and_are_written_back(name, tmp_path):
    if not (SAMPLES / name).exists():
        pytest.skip("the third-party samples are absent")
    cli("convert", SAMPLES / name, "--to", "minictx", "-o", tmp_path / name)
    assert load_tasks(tmp_path / name) == load_tasks(SAMPLES / name)
    for ours, theirs in zip(read_jsonl(tmp_path / name), read_jsonl(SAMPLES / name), strict=True):
        for key in ("srcContext", "theoremName", "theoremCreated", "fileCreated"):
            assert ours[key] == theirs[key]
        for key in ("lineInFile", "tokenPositionInFile"):
            assert ours["positionMetadata"][key] == theirs["positionMetadata"][key]


def test_split_by_file_keeps_files_whole_and_stays_as_the_library_grows():
    tasks = [task(id=f"{n}.{k}", module=f"Lib.F{n}") for n in range(500) for k in range(2)]
    split = by_file(tasks)
    assert [t.split for t in split[::2]] == [t.split for t in split[1::2]]
    assert by_file(tasks[:100]) == split[:100]
    sizes = Counter(t.split for t in split)
    assert 60 < sizes["valid"] < 140
    assert 60 < sizes["test"] < 140
