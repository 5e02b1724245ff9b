"""A small Lake project with a git history, whose commits are edit tasks."""

import os
import subprocess

from proofgauge.lean.edits.patching.patch import diff_of

LAKEFILE = 'name = "tiny"\ndefaultTargets = ["Tiny"]\n[[lean_lib]]\nname = "Tiny"\n'
BASE = """def double (n : Nat) : Nat := n + n

def Small (n : Nat) : Prop := n < 10

def first (xs : List Nat) : Nat := match xs with
  | [] => panic! "empty"
  | x :: _ => x

theorem open_problem : double 2 = 5 := sorry

theorem double_zero : double 0 = 0 := rfl

theorem small_one : Small 1 := by
  unfold Small
  decide
"""
USER = "import Tiny.Base\n\ntheorem uses : double 0 + 1 = 1 := by rw [double_zero]\n"
LEMMAS = """
theorem double_eq (n : Nat) : double n = 2 * n := by
  unfold double
  omega

theorem double_even (n : Nat) : double n % 2 = 0 := by
  unfold double
  omega
"""
RENAMED = (BASE + LEMMAS).replace("double_zero", "double_nil")
HISTORY = {
    "Start": {
        "lakefile.toml": LAKEFILE,
        ".gitignore": ".lake\n",
        "Tiny.lean": "import Tiny.User\nimport Tiny.Other\n",
        "Tiny/Base.lean": BASE,
        "Tiny/User.lean": USER,
        "Tiny/Other.lean": "def other := 1\n",
    },
    "Show that doubling multiplies by two, and is even": {"Tiny/Base.lean": BASE + LEMMAS},
    "Add a remark": {"Tiny/Other.lean": "-- One.\ndef other :=\n  1\n"},
    "Rename double_zero to double_nil\n\nSigned-off-by: Test": {
        "Tiny/Base.lean": RENAMED,
        "Tiny/User.lean": USER.replace("double_zero", "double_nil"),
    },
    "Add `theorem other_is_one : other = 1 := rfl` in a file": {
        "Tiny/Later.lean": "import Tiny.Other\ntheorem other_is_one : other = 1 := rfl\n",
        "Tiny.lean": "import Tiny.User\nimport Tiny.Later\n",
    },
    "Break it": {"Tiny/Other.lean": "def other : Nat := true\n"},
}


def git(root, *arguments, day="2020-01-01"):
    when = {f"GIT_{who}_DATE": f"{day}T12:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    command = [
        "git",
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        *map(str, arguments),
    ]
    done = subprocess.run(
        command, cwd=root, env=os.environ | when, check=True, capture_output=True, text=True
    )
    return done.stdout


def make_repository(root, commits=None):
    (root / "Tiny").mkdir(parents=True)
    git(root, "init")
    for day, (message, files) in enumerate(list(HISTORY.items())[:commits], 1):
        for path, text in files.items():
            (root / path).write_text(text, "utf-8")
        git(root, "add", ".")
        git(root, "commit", "-m", message, day=f"2024-01-0{day}")
    return root


def diff(task, folder="Tiny", **after):
    """Files are named by their stem."""
    return diff_of(task.files.get, {f"{folder}/{stem}.lean": text for stem, text in after.items()})
