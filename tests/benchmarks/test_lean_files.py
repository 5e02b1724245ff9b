import pytest
from helpers import cli, read_jsonl
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.lean.syntax.sorries import Doubt, sorries_in

LAST = "theorem last : 1 = 1 := sorry\n"
# Each has the theorem `a` before `last`, and nothing else to prove.
HARD = {
    "raw": 'def s := r"\\"\ntheorem a : 1 = 1 := sorry\n',
    "hashes": 'def s := r#"a "/-" b"#\ntheorem a : 1 = 1 := sorry\n',
    "interpolated": 'def s := s!"a{"/-"}b"\ntheorem a : 1 = 1 := sorry\n',
    "nested": 'def s := s!"{s!"{\'"\'}"}{({ fst := 1, snd := 2 } : Nat × Nat)}"\n'
    "theorem a : 1 = 1 := sorry\n",
    "brace": 'def s := "{"\ntheorem a : 1 = 1 := sorry\n',
    "attributes": "@[simp,\n  simp high] theorem a : 1 = 1 := sorry\n",
    "opening": "theorem a :\nopen Nat in\nsucc 0 = 1 := sorry\n",
    "option": "theorem a : 1 = 1 := \nset_option maxRecDepth 99 in\nsorry\n",
    "prefixes": "open Nat in\nset_option maxRecDepth 99 in\ntheorem a : succ 0 = 1 := sorry\n",
    "second": "def d := 1 theorem a : d = 1 := sorry theorem done : 1 = 1 := rfl\n",
    "quotation": 'macro "mk" : command => `(\ntheorem b : False := sorry)\n'
    "theorem a : 1 = 1 := sorry\n",
    "mutual": "mutual\ntheorem a : 1 = 1 := sorry\nend\n",
    "stopped": "theorem a (stop : Nat) : stop = stop := by stop rfl\n",
    "by_the_axiom": "theorem a : 1 = 1 := sorryAx _ false\n",
    "admitted": "theorem a : 1 = 1 := by admit\n",
    "unicode": "def «é sorry» := '∀'\n/-- ∀ -/ private theorem a : ∀ n : Nat, n = n := sorry\n",
}
# Only Lean can tell what these hold.
DOUBTFUL = {
    "glued": "def d := (1)theorem a : d = 1 := sorry\n",
    "token": 'notation "<--" => 1\ndef d := <-- theorem a : d = 1 := sorry\n',
    "command": 'macro "claim" t:term : command => `(example : True := $t)\n'
    "theorem done : 1 = 1 := rfl\nclaim sorry\ntheorem a : 1 = 1 := sorry\n",
}


def folder_of(files, path):
    for name, text in files.items():
        (path / f"{name}.lean").write_text(text + LAST)
    return path


def test_no_theorem_is_lost_with_lean_or_without(tmp_path, checker):
    alone = load_tasks(folder_of(HARD, tmp_path))
    assert [t.id for t in alone] == [f"{n}:{t}" for n in sorted(HARD) for t in ("a", "last")]
    (tmp_path / "None.lean").write_text("def d : Nat := sorry\n")
    said = cli("convert", folder_of(DOUBTFUL, tmp_path), "-o", tmp_path / "t").stderr
    asked = load_tasks(tmp_path / "t")
    assert [task for task in asked if task.module in HARD] == alone
    assert [t.id for t in asked if t.module in DOUBTFUL] == [
        f"{name}:{theorem}" for name in sorted(DOUBTFUL) for theorem in ("a", "last")
    ]
    assert "without Lean" not in said
    assert f"1 of 20 files gave no task: {tmp_path}/None.lean" in said
    assert f"no task: {tmp_path}/None.lean:1, {tmp_path}/command.lean:3" in said
    proofs = [(task, "by intros; rfl") for task in asked if task.id.endswith(":a")]
    assert checker.rewards(proofs) == [1.0] * len(proofs)


@pytest.mark.parametrize(
    ("text", "line"),
    [*zip(DOUBTFUL.values(), (1, 2, 3), strict=True), ("/- open\n", 2), ("sorry\n", 1)],
)
def test_sorry_that_cannot_be_placed_without_lean_is_refused(text, line, tmp_path):
    with pytest.raises(ProofgaugeError, match=rf"F.lean:{line}: .*`sorry`"):
        load_tasks(folder_of({"F": text}, tmp_path))


def test_file_whose_imports_are_absent_is_read_without_lean(tmp_path):
    folder_of({"F": "import Absent\nlemma a : 1 = 1 := sorry\n"}, tmp_path)
    said = cli("convert", tmp_path, "-o", tmp_path / "t").stderr
    assert "Read without Lean: 1 of 1" in said
    assert [row["id"] for row in read_jsonl(tmp_path / "t")] == ["F:a", "F:last"]


def test_dotted_namespace_can_be_closed_in_parts():
    text = f"namespace A.B\nend B\n{LAST}namespace C\nend A.C\n{LAST}"
    assert [hole.name for hole in sorries_in(text).found] == ["A.last", "last"]


def test_linked_folder_is_read_once(tmp_path):
    for name in ("source", "elsewhere"):
        (tmp_path / name).mkdir()
    folder_of({"F": ""}, tmp_path / "elsewhere")
    (tmp_path / "source" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "source" / "loop").symlink_to(tmp_path / "source")
    assert [task.id for task in load_tasks(tmp_path / "source")] == ["link/F:last"]


@given(st.lists(st.sampled_from(sorted(HARD.values())), max_size=6), st.sampled_from(["", "\n"]))
def test_hard_cases_do_not_disturb_each_other(pieces, gap):
    found = sorries_in(gap.join(pieces))
    assert ([hole.name for hole in found.found], found.others) == (["a"] * len(pieces), [])


PIECES = '/- -/ -- " r" r#" "# s!" { } `( ) @[ ] \\ \' theorem def open in sorry := mutual end'


@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=25).map("".join))
def test_any_text_gives_tasks_in_order_or_a_doubt(text):
    try:
        found = sorries_in(text).found
    except Doubt as doubt:
        assert text.startswith("sorry", doubt.position)
    else:
        ends = [end for hole in found for end in (hole.start, hole.stop)]
        assert ends == sorted(ends)
        assert all("sorry" in text[hole.start : hole.stop] for hole in found)
