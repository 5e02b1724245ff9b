import random

import pytest
from damaged_diffs import DAMAGES, damaged
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.lean.edits.patching.hunks import Unplaced
from proofgauge.lean.edits.patching.patch import diff_of, patched

OLD = "import A\n\n" + "".join(
    f"/-- About {word}. -/\ntheorem {word}_le (α : Type) : ∀ n, {word} n ≤ {n} := by\n  intro n\n  simp [{word}]\n\n"
    for n, word in enumerate(["apple", "birch", "cedar", "daisy", "elder", "fennel"])
)
NEW = OLD.replace("  simp [birch]\n", "  unfold birch\n  omega\n").replace(
    "fennel n ≤ 5", "fennel n < 6"
)
ONE = OLD.replace("simp [cedar]", "omega")


def apply(reply, files=None):
    files = {"Lib/A.lean": OLD} if files is None else files
    return patched(reply, files.get, list(files))


@pytest.mark.parametrize("seed", range(60))
def test_diff_that_is_damaged_in_three_ways_is_restored(seed):
    chance = random.Random(seed)
    diff = damaged(OLD, NEW, chance.sample(DAMAGES, 3), chance)
    assert apply(f"Here:\n```diff\n{diff}```\nDone.", {"File.lean": OLD}) == {"File.lean": NEW}


@pytest.mark.parametrize(
    "reply",
    [
        "Lib/A.lean\n```lean\n<<<<<<< SEARCH\n  simp [cedar]\n=======\n  omega\n>>>>>>> REPLACE\n```",
        "<<<<<<< SEARCH\nsimp [cedar]\n=======\nomega\n>>>>>>> REPLACE",
        "<<<<<<< SEARCH\ntheorem cedar_le (a : Type) : forall n, cedar n <= 2 := by\n  intro n\n  simp [cedar]\n"
        "=======\ntheorem cedar_le (a : Type) : forall n, cedar n <= 2 := by\n  intro n\n  omega\n>>>>>>> REPLACE",
        f"<think>```lean\nno\n```</think>**A.lean**\n```lean4\n{ONE}```",
        "```diff\n-  simp [cedar]\n+  omega\n```\nSo it reads:\n```lean\n  omega\n```",
        "\ufeff--- Lib/A.lean\t2020\r\n+++ Lib/A.lean\r\n@@ @@\r\n     intro n\r\n-    simp [cedar]\r\n+    omega\r\n",
        "*** Begin Patch\n*** Update File: Lib/A.lean\n@@\n-  simp [cedar]\n+  omega\n*** End Patch",
    ],
)
def test_each_form_of_edit(reply):
    assert apply(reply) == {"Lib/A.lean": ONE}


def test_files_are_made_moved_and_deleted():
    files = {"A.lean": "a\n", "B.lean": "b\n", "C.lean": "c"}
    after = {"A.lean": None, "C.lean": "c\nd", "D/E.lean": "-- e\n\n+ e\n"}
    moved = "diff --git a/B.lean b/F.lean\nsimilarity index 100%\nrename from B.lean\nrename to F.lean\n"
    assert apply(diff_of(files.get, after) + moved, files) == after | {
        "B.lean": None,
        "F.lean": "b\n",
    }


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("@@\n   intro n\n+  skip\n", "fits in several ways"),
        ("<<<<<<< SEARCH\n  intro n\n=======\n  intros\n>>>>>>> REPLACE", "fits in several ways"),
        ("@@\n+theorem somewhere : True := trivial\n", "no context"),
        (
            "@@\n theorem cedar_le (α : Type) : ∀ n, cedar n ≤ 2 := by\n+  skip\n   simp [cedar]\n",
            "skips lines",
        ),
        ("@@\n   intro n\n-  exact something_else\n+  skip\n", "no line `exact something_else`"),
        ("@@\n-  simp [cedar]\n+  a\n@@\n-  simp [cedar]\n+  b\n", "two hunks"),
        ("```lean\ntheorem cedar_le : True := trivial\n```", "neither a diff nor the whole file"),
        (f"```lean\n{OLD[:300]}\n-- ... rest of the file unchanged\n```", "cannot leave lines out"),
        ("x" * 2_000_001, "over 2,000,000"),
        *(
            (f"--- /dev/null\n+++ {path}\n@@\n+x\n", "not within")
            for path in ("../A.lean", "/tmp/A.lean", "b/L/../../A.lean")
        ),
        *(
            (f"--- /dev/null\n+++ b/{path}\n@@\n+x\n", "may not be changed")
            for path in (
                "lakefile.lean",
                "sub/lakefile.toml",
                "lean-toolchain",
                "lake-manifest.json",
                ".lake/A.lean",
                ".git/hooks/x",
            )
        ),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_or_forbidden_is_refused(reply, complaint):
    with pytest.raises(Unplaced, match=complaint):
        apply(reply)


BULLETS = "/-!\n- one\n- two\n-/\ndef a := 1\n\ndef b := 25\n"
MORE = BULLETS + "def c := 3\n"
ADDS = "@@\n def b := 25\n+def c := 3\n"


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (f"```lean\n{MORE}```\nThen:\n```bash\nlake build\n```", MORE),
        (f"{ADDS}```", MORE),
        (f"{ADDS}</patch>", MORE),
        (f"{ADDS}\nThat adds it.", MORE),
        (
            f"In `A.lean` we have:\n```lean\ndef a := 1\n```\n```diff\n{ADDS}```\nUsage in `T.lean`:\n```lean\nc\n```",
            MORE,
        ),
        (f"```diff\n@@\n-def a := 1\n+def a := 0\n```\nWait, no.\n```diff\n{ADDS}```", MORE),
        ("@@\n- one\n- two\n-/\n-def a := 1\n+def a := 0\n", BULLETS.replace("a := 1", "a := 0")),
        (f"{ADDS}That adds it.", None),
        ("@@\n def a := 1\n \n@[simp]\n+def c := 3\n def b := 25\n", None),
        ("@@\n def b := 25\n+theorem c : a = 1 := by\n  rfl\n", None),
        ("<<<<<<< SEARCH\ndef b := 2\n=======\ndef b := 3\n>>>>>>> REPLACE", None),
        (f"```lean\n{BULLETS[:-13]}-- (other declarations remain the same)\n```", None),
        ("@@ -0,0 +1,8 @@\n" + "".join(f"+{line}\n" for line in MORE.splitlines()), None),
        ("```\n/-\n" + "```\n" * 50_000 + "```" + " " * 100_000 + "`", None),
    ],
    ids=range(14),
)
def test_untidy_reply_is_applied_rightly_or_not_at_all(reply, result):
    if result:
        assert apply(reply, {"A.lean": BULLETS}) == {"A.lean": result}
    else:
        with pytest.raises(Unplaced):
            apply(reply, {"A.lean": BULLETS})


def test_right_line_number_settles_a_tie():
    assert apply("@@ -10,1 +10,2 @@\n   intro n\n+  skip\n")["Lib/A.lean"] == OLD.replace(
        "n\n  simp [birch", "n\n  skip\n  simp [birch"
    )


LINES = st.lists(
    st.sampled_from(
        ["", "a", " b", "-- c", "+", "-", "@@", "...", "```", "--- x", "\\", "/-", "é"]
    ),
    max_size=12,
).map("\n".join)


@given(LINES, LINES)
def test_exact_diff_always_applies_exactly(old, new):
    files = {"A.lean": old}
    assert apply(diff_of(files.get, {"A.lean": new}), files).get("A.lean", old) == new


@given(
    LINES,
    st.lists(
        st.sampled_from(
            [
                "@@",
                "@@ -1,2 +1 @@",
                " a",
                "-a",
                "+x",
                "-...",
                "...",
                "",
                "b",
                "```",
                "--- a/A.lean",
                "+++ b/A.lean",
                "<<<<<<< SEARCH",
                "=======",
                ">>>>>>> REPLACE",
            ]
        )
    ),
)
def test_any_reply_is_applied_or_refused(old, lines):
    try:
        assert set(apply("\n".join(lines), {"A.lean": old})) <= {"A.lean"}
    except Unplaced as refusal:
        assert str(refusal)


def test_command_prints_the_file_or_exits_with_one(tmp_path):
    (tmp_path / "A.lean").write_text(OLD, "utf-8")
    (tmp_path / "good").write_text("@@\n-  simp [cedar]\n+  omega\n")
    (tmp_path / "vague").write_text("@@\n   intro n\n+  skip\n")
    assert cli("patch", tmp_path / "A.lean", tmp_path / "good").stdout == ONE
    refused = cli("patch", tmp_path / "A.lean", tmp_path / "vague", status=1)
    assert (refused.stdout, "several ways" in refused.stderr) == ("", True)


def test_end_of_thinking_inside_a_fenced_hunk_is_text():
    new = OLD.replace("  simp [cedar]", "  simp [cedar] -- </think>")
    diff = diff_of({"Lib/A.lean": OLD}.get, {"Lib/A.lean": new})
    assert apply(f"<think>So.</think>\n```diff\n{diff}```\n") == {"Lib/A.lean": new}
