import itertools
import re
import subprocess

import pytest
from helpers import cli, steps

MANY = """def double : Nat → Nat
  | 0 => 0
  | n + 1 => double n + 2

theorem double_eq (n : Nat) : double n = 2 * n := sorry

-- A sorry in a comment, and in "a sorry string", stays.
theorem several (a b : Nat) (h : a < b) : a ≤ b ∧ a + b = b + a ∧ double a = a + a := by
  have key : a ≤ b := by sorry -- é
  refine ⟨key, sorry, ?_⟩
  · admit

def first (xs : Array Nat) (h : 1 < xs.size) : Nat := xs[0]'sorry

example {α : Type u} (xs : List α) (n : Nat) : xs ++ [] = xs ∧ double n % 2 = 0 := by
  constructor <;> sorry

@[simp] theorem each (xs : List Nat) : (xs.map double).length = xs.length := by
  induction xs with
  | nil => sorry
  | cons x xs ih => let y := 3; sorry"""

HARD = """theorem wrong (n : Nat) : ∃ p, p > n ∧ p * p = 2 := sorry
theorem uses (n : Nat) : ∃ p, p > n ∧ p * p = 2 := by sorry
theorem broken : 1 = 1 := by exact nothing
def data : Nat := sorry
theorem after (a : Nat) : a < a + 1 := by
  sorry
"""


@pytest.fixture(autouse=True)
def own_journal(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("journal")
    monkeypatch.setattr("proofgauge.lean.filling.journal.cache_dir", lambda: folder)


def prove(path, *flags, status=0):
    return cli("prove", path, *steps(120), *flags, status=status)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_each_sorry_is_filled_and_nothing_else_changes(tmp_path, toolchain):
    path = tmp_path / "Many.lean"
    path.write_bytes(saved := b"\xef\xbb\xbf" + MANY.replace("\n", "\r\n").encode())
    done = prove(path, "--write")
    assert "Filled 8 of 8" in done.stderr
    assert "unfinished" not in done.stderr
    filled = path.read_bytes()
    assert filled.count(b"\n") == filled.count(b"\r\n")
    assert b"?\r" not in filled
    kept = [line for line in saved.split(b"\r\n") if b"sorry" not in line and b"admit" not in line]
    lines = iter(filled.split(b"\r\n"))
    assert all(line in lines for line in kept)
    assert filled.count(b"sorry") == 2
    path.write_bytes(filled[3:])
    lean = subprocess.run([toolchain.prefix / "bin" / "lean", path], capture_output=True, text=True)
    assert lean.returncode == 0
    assert "uses `sorry`" not in lean.stdout


@pytest.mark.slow
def test_diff_is_printed_and_what_is_left_or_unfinished_is_told(tmp_path):
    path = tmp_path / "Hard.lean"
    path.write_text(HARD, "utf-8")
    done = prove(path, status=1)
    assert path.read_text("utf-8") == HARD
    for words in (
        "Hard.lean:1:52: left: no proof was found",
        "Hard.lean:2:54: left: the only proof found rests on the unfinished `wrong`",
        "Hard.lean:3: the file has an error here",
        "Hard.lean:4:18: left: it stands for data",
        "Hard.lean:6:2: filled\nFilled 1 of 4.",
    ):
        assert words in done.stderr
    assert [line[0] for line in done.stdout.splitlines()[3:]] == list("   -+")


@pytest.mark.slow
def test_signatures_stay_and_no_hidden_sorry_passes_in_silence(tmp_path):
    (path := tmp_path / "A.lean").write_text(
        "section\nvariable (x : Nat) (hx : 5 < x)\ndef pick : Fin (x + 1) := ⟨x - 1, sorry⟩\nend\n"
        "def three := pick 3\n"
        "theorem chain (n : Nat) : n = 5 := by\n  have h : n = 5 := sorry\n  sorry\n"
        "def next (n : Nat) := n + 1\n"
        "@[simp] theorem wrong (n : Nat) : next n = 7 * n := by stop trivial\n"
        "example (n : Nat) : next n = n * 7 := by\n  have := wrong n\n  sorry\n"
        "theorem clean (n : Nat) : next (n + 1) > 0 := sorry\n"
        "#exit\nexample : True := sorry\n",
        "utf-8",
    )
    said = [
        line.partition(": ")[2]
        for line in prove(path, status=1).stderr.splitlines()
        if "A.lean" in line
    ]
    assert said == [
        "filled",
        "left: no proof was found",
        "written, but not proved: a hypothesis of its goal still has a `sorry`",
        "written, but not proved: its declaration rests on the unfinished `wrong`",
        "filled",
        "left: Lean does not reach it",
    ]


@pytest.mark.slow
def test_only_what_rests_on_no_other_sorry_counts_as_filled(tmp_path, server):
    (path := tmp_path / "A.lean").write_text(
        "theorem base : 1 = 1 := sorry\n"
        "theorem uses : 1 = 1 ∧ True := sorry\n"
        "example : 1 = 2 ∧ 2 = 2 := ⟨sorry, sorry⟩\n"
        "example : 1 = 2 := have h : 1 = 2 := sorry; sorry\n"
        "example : 1 = 2 := by\n  obtain ⟨h, _⟩ : 1 = 2 ∧ True := by sorry\n  sorry\n"
        "example : 1 = 2 := by\n  suffices h : 1 = 2 by sorry\n  sorry\n",
        "utf-8",
    )
    steps = itertools.cycle(["rfl", "exact ⟨base, trivial⟩", "exact h"])
    server.script = lambda exchange: exchange.say(next(steps))
    flags = ("--model", "m", "--base-url", server.url, "--tactics", 3, "--jobs", 1)
    done = prove(path, *flags, status=1)
    assert re.findall(r"A.lean:.*?: (\w+)", done.stderr) == [
        *("filled", "filled", "left", "filled"),
        *("left", "written", "left", "written", "written", "left"),
    ]
    assert "Filled 3 of 10." in done.stderr


def test_fills_outlive_a_server_that_fails(tmp_path, server):
    (path := tmp_path / "A.lean").write_text("example : 1 = 1 := sorry\nexample : 2 = 2 := sorry\n")
    server.script = lambda exchange: (
        exchange.refuse(401, "no") if exchange.number else exchange.say("rfl")
    )
    done = prove(
        path, "--model", "m", "--base-url", server.url, "--tactics", 1, "--jobs", 1, status=3
    )
    assert (done.stdout.count(":= rfl"), "API key" in done.stderr) == (1, True)


def test_same_command_goes_on_after_a_fault_and_starts_anew_after_its_end(tmp_path, server):
    (tmp_path / "A.lean").write_text("example : 1 = 1 := sorry\nexample : 1 = 2 := sorry\n")
    (tmp_path / "B.lean").write_text("example : 3 = 3 := sorry\nexample : 4 = 4 := sorry\n")
    (tmp_path / "Whole.lean").write_text("import NeverRead\n")
    flags = ("--model", "m", "--base-url", server.url, "--tactics", 1, "--jobs", 1)
    server.script = lambda exchange: (
        exchange.refuse(401, "no") if exchange.number == 3 else exchange.say("rfl")
    )
    assert "In all, filled 2 of 4 in 3 files" in prove(tmp_path, *flags, status=3).stderr
    asked = len(server.requests)
    done = prove(tmp_path, *flags, status=1)
    assert (len(server.requests) - asked, done.stdout.count(":= rfl")) == (1, 3)
    prove(tmp_path, *flags, status=1)
    assert len(server.requests) - asked == 5


# A statement, the steps that the model gives, and what stands in the place of the `sorry`.
KEPT = [
    ("(a : Nat) : a = a ∧ True := ⟨sorry, trivial⟩", ["rfl"], "rfl"),
    ("(p : Prop) : p ↔ p := id sorry", ["rfl"], "(by rfl)"),
    ("(a : Nat) : a ≤ a := id sorry", ["exact Nat.le_refl a"], "(Nat.le_refl a)"),
    ("(a b : Nat) (h : a + 0 < b) : a ≤ b := sorry", ["simp_all", "omega"], "by omega"),
    (
        "(p q : Nat → Prop) (h : ∀ a, p a → q (a + 0)) (k : p 1) : ∃ a, q a ∧ True := sorry",
        ["simp_all", "exact ⟨1, h 1 k⟩"],
        "by grind",
    ),
    (": Q ∧ True := by\n  sorry", ["simp_all", "exact q"], "simp_all only [and_true]\n  exact q"),
]


def test_fills_are_those_that_a_maintainer_would_keep(tmp_path, server):
    header = "@[irreducible] def Q := 2 ^ 5 ∣ 64\ntheorem q : Q := by unfold Q; decide\n"
    stated = "".join(f"example {statement}\n" for statement, _, _ in KEPT)
    (path := tmp_path / "A.lean").write_text(header + stated, "utf-8")
    steps = (step for _, script, _ in KEPT for step in script)
    server.script = lambda exchange: exchange.say(next(steps))
    prove(path, "--model", "m", "--base-url", server.url, "--tactics", 1, "--jobs", 1, "--write")
    filled = (f"example {statement.replace('sorry', fill)}\n" for statement, _, fill in KEPT)
    assert path.read_text("utf-8") == header + "".join(filled)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_file_of_a_project_sees_its_unbuilt_imports(tmp_path):
    (tmp_path / "lakefile.toml").write_text(
        'name = "p"\n[[lean_lib]]\nname = "Base"\n[[lean_lib]]\nname = "Top"\n'
    )
    (tmp_path / "Base.lean").write_text("opaque f : Nat\ntheorem later : f = 3 := sorry\n")
    (tmp_path / "Top.lean").write_text("import Base\ntheorem t : f + 1 = 4 := by sorry\n")
    done = prove(tmp_path / "Top.lean", status=1)
    assert (done.stdout, "rests on the unfinished `later`" in done.stderr) == ("", True)


@pytest.mark.slow
def test_project_is_filled_in_the_order_of_its_imports(tmp_path):
    libraries = "".join(f'[[lean_lib]]\nname = "{name}"\n' for name in ("App", "Middle", "Zero"))
    (tmp_path / "lakefile.toml").write_text(f'name = "p"\n{libraries}')
    (tmp_path / "Zero.lean").write_text("theorem base (a : Nat) : a < a + 1 := sorry\n")
    (tmp_path / "Middle.lean").write_text("import Zero\n")
    (tmp_path / "App.lean").write_text(
        "import Middle\ntheorem t : 1 < 2 ∧ 2 = 2 := ⟨base 1, sorry⟩\n", "utf-8"
    )
    done = prove(tmp_path / "App.lean", tmp_path / "Zero.lean", "--write")
    assert re.findall(r"(\w+).lean:.*: (.*)", done.stderr) == [
        ("Zero", "filled"),
        ("App", "filled"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tactic",
    [
        "first | omega | run_tac pure ()",
        "first | omega | sorry",
        "set_option debug.skipKernelTC true in omega",
        "exact goal a",
        "first | (have : 1 < 2 := (by native_decide); fail) | omega",
        "run_tac (← Lean.Elab.Tactic.getMainGoal).assign (Lean.mkConst ``True.intro)",
    ],
)
@pytest.mark.exhaustive("run_tac (")
def test_models_code_and_cheats_never_reach_the_file(tmp_path, server, tactic):
    path = tmp_path / "A.lean"
    imports = "import Lean\n" if "run_tac" in tactic else ""
    path.write_text(f"{imports}theorem goal (a : Nat) : a < a + 1 := by sorry\n")
    server.script = lambda exchange: exchange.say(f"```lean\n{tactic}\n```")
    done = prove(path, "--model", "m", "--base-url", server.url, "--tactics", 1, status=1)
    assert (done.stdout, len(server.requests)) == ("", 1)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("A.txt", b"", "takes a .lean file"),
        ("A.lean", b"\xff", "A.lean:1: the file is not UTF-8"),
        ("A.lean", b"import No", "unknown module"),
    ],
)
def test_bad_file_is_named(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    assert complaint in prove(tmp_path / name, status=2).stderr
