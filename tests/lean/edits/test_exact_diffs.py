"""What `git diff` writes is applied exactly."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from helpers import cli
from hypothesis import example, given, settings
from hypothesis import strategies as st

from proofgauge.lean.edits.patching.patch import patched, patched_file

LINES = [
    *("", "a", "  b", "-- tail", "++ [2]", "-- a/A.lean", "++ b/A.lean", "- x", "+", "-", "- "),
    *("@@ -1 +1 @@", "...", "```", "\\ No newline at end of file", "</think>", "é\x0c", "/-"),
    *("<<<<<<< SEARCH", "diff --git a/A.lean b/A.lean", "*** End Patch"),
]
TEXTS = st.lists(st.sampled_from(LINES), max_size=14).map("\n".join)
PATHS = st.sampled_from(["A.lean", "B c.lean", "D/é.lean"])
TREES = st.dictionaries(PATHS, TEXTS, max_size=3)


def git(folder, *arguments):
    plain = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], cwd=folder, env=plain, capture_output=True)
    assert not done.stderr, done.stderr
    return done.stdout.decode()


def git_diff(old, new, *flags):
    with tempfile.TemporaryDirectory() as folder:
        for side, files in (("a", old), ("b", new)):
            Path(folder, side, "D").mkdir(parents=True)
            for path, text in files.items():
                Path(folder, side, path).write_bytes(text.encode())
        return git(folder, "diff", "--no-index", "--no-prefix", "--no-renames", *flags, "a", "b")


@given(TREES, TREES, st.integers(0, 3))
@example({"A.lean": "a\n-- tail\nb\n"}, {"A.lean": "z\n++ [2]\nb\n"}, 3)
@example({"A.lean": "-- a/A.lean\nb\nc\n"}, {"A.lean": "++ b/A.lean\nb\nd\n"}, 0)
def test_diff_of_any_files_gives_the_new_ones(old, new, context):
    changed = patched(git_diff(old, new, f"-U{context}"), old.get, list(old))
    assert {path: text for path, text in (old | changed).items() if text is not None} == new


SAVED = st.builds(
    lambda mark, lines: mark + "".join(lines),
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.sampled_from(["a\n", "a\r\n", "-- b\r\n", "++ c\n", "\r\n"]), min_size=1),
)


@settings(max_examples=60)
@given(SAVED, SAVED, st.integers(0, 3))
def test_each_line_end_and_byte_order_mark_is_as_the_diff_says(old, new, context):
    if diff := git_diff({"A.lean": old}, {"A.lean": new}, f"-U{context}"):
        assert patched_file(diff, old, "/A.lean") == new


OLD = "def xs := [1]\n  -- tail\n-- tail\n\ndef ys := 1\n"
NEW = "def xs := [1]\n  -- tail\n++ [2]\n\ndef ys := 2\n"


def test_command_takes_a_diff_of_two_files_with_other_names(tmp_path):
    (tmp_path / "Old.lean").write_text(OLD)
    (tmp_path / "New.lean").write_text(NEW)
    diff = git(tmp_path, "diff", "--no-index", "Old.lean", "New.lean")
    assert cli("patch", tmp_path / "Old.lean", "-", input=diff).stdout == NEW


def test_mailed_patch_with_a_rename_and_a_copy(tmp_path):
    body = "".join(f"def d{n} := {n}\n" for n in range(20))
    old = {"A.lean": OLD + body, "M n.lean": body.upper()}
    new = {"A.lean": NEW + body, "Copy.lean": OLD + body + "-- more\n", "é.lean": body.upper()}
    git(tmp_path, "init", "-q", "-b", "main")
    for files in (old, new):
        (tmp_path / "M n.lean").unlink(missing_ok=True)
        for path, text in files.items():
            (tmp_path / path).write_text(text)
        git(tmp_path, "add", "-A")
        git(tmp_path, "-c", "user.name=n", "-c", "user.email=e", "commit", "-qm", "Do\n\n- this")
    mail = git(tmp_path, "format-patch", "-1", "-C", "--stdout")
    assert "copy from" in mail
    assert patched(mail, old.get, list(old)) == new | {"M n.lean": None}


@pytest.mark.parametrize("header", ["@@", "@@ -7,5 +7,5 @@", "@@ -1,2 +1,2 @@", "@@ -1,9 +1,9 @@"])
def test_comment_and_append_are_no_file_names_whatever_the_counts(header):
    body = git_diff({"A.lean": OLD}, {"A.lean": NEW}).partition(" @@\n")[2]
    assert patched_file(f"--- a/A.lean\n+++ b/A.lean\n{header}\n{body}", OLD, "/A.lean") == NEW


def test_counts_that_are_one_too_large_do_not_take_the_next_files_names():
    files = {"A.lean": "a\n", "B.lean": "b\n"}
    diff = "".join(
        f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,2 @@\n-{text}+c\n" for path, text in files.items()
    )
    assert patched(diff, files.get, list(files)) == dict.fromkeys(files, "c\n")


PROOF = "theorem t : p := by\n  intro n\n  unfold f\n  simp [f]\n"


@pytest.mark.parametrize(
    ("hunk", "before", "after"),
    [
        (" intro n\n unfold f\n+  skip\n simp [f]", "  simp", "  skip\n  simp"),
        (" intro n\n unfold f\n+    [g]\n simp [f]", "  simp", "    [g]\n  simp"),
        (" intro n\n-unfold f\n+  skip\n simp [f]", "unfold f", "skip"),
        (" intro n\n-  unfold f\n+  skip\n simp [f]", "unfold f", "skip"),
        (" unfold f\n simp [f]\n+\n+def u :=\n+  1", "[f]\n", "[f]\n\ndef u :=\n  1\n"),
        (" unfold f\n simp [f]\n+termination_by n", "[f]\n", "[f]\ntermination_by n\n"),
        ("     intro n\n     unfold f\n+  skip\n     simp [f]", "  simp", "  skip\n  simp"),
        # In these two the added line has lost it too.
        (" intro n\n-unfold f\n+skip\n simp [f]", "unfold f", "skip"),
        (" intro n\n unfold f\n+skip\n simp [f]", "  simp", "  skip\n  simp"),
    ],
)
def test_added_line_is_not_shifted_for_its_contexts_sake(hunk, before, after):
    assert patched_file(f"@@\n{hunk}\n", PROOF, "/A.lean") == PROOF.replace(before, after)
