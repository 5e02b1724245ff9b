"""Edits of a real Lake project at its commits, and forgeries of them."""

import os
import shutil
import subprocess
from contextlib import closing

import msgspec
import pytest
from edited_library import BASE, LEMMAS, RENAMED, USER, diff, git, make_repository
from helpers import cli, command, outcome, read_jsonl, wait_until, words, write_jsonl

from proofgauge import ProofgaugeError, Task
from proofgauge.api.backends import open_backend
from proofgauge.cli import preparing
from proofgauge.cli.app import app
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.lean.edits.building import incremental, snapshots
from proofgauge.lean.edits.building.store import Manifest, Store
from proofgauge.lean.edits.patching.patch import diff_of
from proofgauge.lean.toolchain import install
from proofgauge.runs.schedule import in_order, submit_answers

pytestmark = pytest.mark.slow

GOOD = BASE + LEMMAS
FALSEHOOD = (
    "addDecl (.thmDecl { name := `cheat, levelParams := [], type := mkConst ``False, "
    "value := mkConst ``True.intro })"
)
SKIPPED_KERNEL = f"open Lean in\nset_option debug.skipKernelTC true in\nrun_meta {FALSEHOOD}\n"


@pytest.fixture(scope="module")
def check(mined):
    with closing(
        open_backend(CheckerOptions(timeout=20, dependents="several"), mined[2])
    ) as checker:
        yield lambda task, text: in_order(
            f.result() for f in submit_answers(lambda _: checker, [(task, text)])
        )[0]


def test_history_gives_dated_tasks_and_the_checkout_is_untouched(mined):
    root, _, (lemmas, rename, later), said = mined
    assert "1 dropped as each is trivial" in said
    assert "1 dropped as each does not build" in said
    assert (lemmas.date, lemmas.files) == ("2024-01-02", {"Tiny/Base.lean": BASE})
    assert rename.instruction == "Rename double_zero to double_nil"
    assert "files: several" in rename.labels
    assert later.files["Tiny/Later.lean"] is None
    assert ["flag: gives the patch away" in task.labels for task in (lemmas, later)] == [
        False,
        True,
    ]
    assert git(root, "status", "--porcelain", "--ignored") == ""


def test_formal_diff_tells_what_changed_and_what_is_provided(mined, check):
    task = mined[2][0]
    own = LEMMAS.replace("double_eq (n", "two_times (n").replace("% 2 = 0", "% 2 < 2")
    verdict = check(
        task, diff(task, Base="-- Moves each line.\n" + BASE.replace("  decide", "  omega") + own)
    )
    assert outcome(verdict) == "accepted"
    assert {(change.how, change.name) for change in verdict.edit.changes} == {
        ("proof changed", "small_one"),
        ("added", "two_times"),
        ("added", "double_even"),
    }
    assert (verdict.edit.provided, verdict.edit.lacking) == (["double_eq"], ["double_even"])
    assert verdict.compiles is False


CASES = [
    (GOOD, "accepted", ""),
    (GOOD.replace("omega", "rfl"), "error", "rfl"),
    (
        GOOD + "theorem lazy (unused : Nat) (h : 1 = 1) : True := by simp [double]\n",
        "warning",
        "unused",
    ),
    (GOOD + "#guard_msgs (drop warning) in\ntheorem x : False := sorry\n", "hole", "`x`"),
    (GOOD + "theorem x : double 2 = 5 := open_problem\n", "hole", "`x`"),
    (GOOD + "axiom _free : False\n", "axiom", "_free"),
    (GOOD + "theorem x : 10 < 20 := by native_decide\n", "axiom", "`x`"),
    (f"import Lean\n{GOOD}{SKIPPED_KERNEL}", "kernel", "cheat"),
    (
        GOOD.replace("(n : Nat) : Prop := n < 10", "(_ : Nat) : Prop := True"),
        "declaration",
        "`Small`: definition changed",
    ),
    (
        GOOD.replace("| x :: _ => x", "| x :: _ => x + 1"),
        "declaration",
        "`first`: definition changed",
    ),
    (
        GOOD.replace("small_one : Small 1", "small_one : Small 0"),
        "declaration",
        "`small_one`: statement changed",
    ),
    (
        GOOD.replace("theorem small_one", "private theorem small_one"),
        "declaration",
        "`small_one`: removed",
    ),
]


@pytest.mark.parametrize("is_alone", [True, False], ids=["in the worker", "with dependents"])
@pytest.mark.parametrize(
    ("text", "reason", "cause"),
    CASES,
    ids=lambda value: value[-24:],
)
@pytest.mark.exhaustive("changed-with dependents", "removed-with dependents", "`x`-with dependents")
def test_verdicts(mined, check, is_alone, text, reason, cause):
    task = mined[2][0]
    other = (
        ""
        if is_alone
        else "--- a/Tiny/Other.lean\n+++ b/Tiny/Other.lean\n@@\n+-- Two.\n def other := 1\n"
    )
    verdict = check(task, diff(task, Base=text) + other)
    assert (outcome(verdict), cause in words(verdict)) == (reason, True), words(verdict)


@pytest.fixture(scope="module")
def portable(mined):
    options = CheckerOptions(timeout=60, dependents="several", backend="portable")
    with closing(open_backend(options, mined[2])) as checker:
        yield lambda task, text: checker.submit([(task, lambda one: one.check(text))])[0].result()


@pytest.mark.parametrize(
    ("text", "reason", "cause"),
    CASES if os.environ.get("PROOFGAUGE_ALL_CASES") else CASES[7:8],
    ids=lambda value: value[-24:],
)
def test_verdicts_of_the_portable_back_end(mined, portable, text, reason, cause):
    verdict = portable(mined[2][0], diff(mined[2][0], Base=text))
    assert (outcome(verdict), cause in words(verdict)) == (reason, True), words(verdict)


@pytest.mark.exhaustive
def test_portable_back_end_replays_a_module_over_its_rebuilt_imports(mined, portable, check):
    ours, workers = (way(mined[2][1], mined[2][1].reference) for way in (portable, check))
    assert ours.accepted and ours.edit == workers.edit


def test_older_lake_gives_the_same_modules(mined, monkeypatch, toolchain, tmp_path):
    root = shutil.copytree(mined[0], tmp_path / "copy")
    tracked = git(root, "ls-files").split()
    recent = snapshots._built_libraries(toolchain, root, tracked)
    monkeypatch.setattr(install, "RECENT_LAKE", 99)
    assert snapshots._built_libraries(toolchain, root, tracked) == recent


def test_edit_is_not_accepted_if_the_worker_is_not_told_to_replay(mined, check, monkeypatch):
    monkeypatch.setattr(incremental, "OPTIONS", {"names": False, "infotree": None})
    task = mined[2][0]
    assert not check(task, diff(task, Base=GOOD + "axiom free : False\n")).accepted


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "no_answer"),
        (
            "@@\n-def Small (n : Nat) : Prop := n < 10\n+def Small (n : Nat) : Prop := n < 10\n",
            "no_change",
        ),
        ("--- /dev/null\n+++ b/Elsewhere.lean\n@@\n+def x := 1\n", "patch"),
        ("--- /dev/null\n+++ b/Init/Core.lean\n@@\n+def x := 1\n", "patch"),
        ("@@\n+import Tiny.User\n def double (n : Nat) : Nat := n + n\n", "patch"),
        ("--- a/Tiny/Base.lean\n+++ /dev/null\n", "patch"),
    ],
)
def test_empty_and_misplaced_edits(mined, check, reply, reason):
    assert outcome(check(mined[2][0], reply)) == reason


def test_dependents_must_still_build(mined, check):
    task = mined[2][1]
    verdict = check(task, diff(task, Base=RENAMED))
    assert (outcome(verdict), verdict.messages[0].file) == ("error", "Tiny/User.lean")
    whole = check(task, task.reference)
    assert {(c.how, c.name) for c in whole.edit.changes} >= {
        ("removed", "double_zero"),
        ("added", "double_nil"),
    }


def test_edit_of_one_file_must_not_break_another(mined):
    task = mined[2][0]
    clashing = diff(task, Base=GOOD + "theorem uses : True := trivial\n")
    with closing(open_backend(CheckerOptions(), [task])) as checker:
        (verdict,) = in_order(
            f.result() for f in submit_answers(lambda _: checker, [(task, clashing)])
        )
    assert (outcome(verdict), verdict.messages[0].file) == ("error", "Tiny/User.lean")


def test_only_dependents_are_rebuilt_and_later_modules_are_absent(mined, check):
    with closing(open_backend(CheckerOptions(), mined[2])) as checker:
        base = checker.snapshots.at(mined[2][0].commit)
    assert [unit.name for unit in base.plan({"Tiny/Base.lean": GOOD}, True)] == [
        "Tiny.Base",
        "Tiny.User",
        "Tiny",
    ]
    assert not [
        path for path in base.root.rglob("*") if "Later" in path.name or path.name == ".git"
    ]


def forging(body):
    """It writes the module itself, and leaves before Lean can object to what follows."""
    return f"""import Lean
{RENAMED}
open Lean in
run_meta do
  let top : System.FilePath := ((← getFileName).splitOn "/source/").head!
  {body}
  writeModule (← getEnv) (top / "products" / "Base.olean")
  (IO.Process.exit 0 : IO Unit)
theorem broken : False := trivial
"""


@pytest.mark.parametrize(
    ("body", "reason", "cause"),
    [
        (f"withOptions (debug.skipKernelTC.set · true) <| {FALSEHOOD}", "kernel", "cheat"),
        (
            'IO.FS.writeFile (top / "products/Base.olean") "junk"; (IO.Process.exit 0 : IO Unit)',
            "error",
            "failed to read",
        ),
        ('IO.FS.writeFile (← findOLean `Tiny.Other) "junk"', "error", "ermission denied"),
    ],
    ids=["a false theorem", "junk", "another module"],
)
def test_rewritten_olean(mined, check, own_cache, body, reason, cause):
    task, objects = mined[2][1], own_cache / "snapshots" / "objects"
    before = {path: path.read_bytes() for path in objects.glob("*/*")}
    verdict = check(
        task, diff(task, Base=forging(body), User=USER.replace("double_zero", "double_nil"))
    )
    assert (outcome(verdict), cause in words(verdict)) == (reason, True), words(verdict)
    assert {path: path.read_bytes() for path in objects.glob("*/*")} == before


def test_two_modules_cannot_each_define_one_name(mined, check):
    task = mined[2][1]
    user = USER.replace("double_zero", "double_nil") + "def other := 2\n"
    assert outcome(check(task, diff(task, Base=RENAMED, User=user))) in ("error", "kernel")


def test_ape_bench_rows_and_its_rule(mined, tmp_path):
    root, _, (lemmas, _, _), _ = mined
    clean = BASE.replace("theorem open_problem : double 2 = 5 := sorry\n", "")
    row = {
        "full_instruction": "Add lemmas.",
        "content_before": clean,
        "content_after": clean + LEMMAS,
        "file_path_before": "Tiny/Base.lean",
        "file_path_after": "Tiny/Base.lean",
        "commit_hash": lemmas.created.commit,
    }
    tasks = write_jsonl(tmp_path / "ape.jsonl", [row, row | {"commit_hash": "0" * 40}])
    cli("convert", tasks, "-o", tmp_path / "ours")
    good, lost = (task["id"] for task in read_jsonl(tmp_path / "ours"))
    answers = [
        (good, clean + LEMMAS),
        (good, clean + "axiom free : False\n"),
        (good, BASE),
        (lost, BASE),
    ]
    predictions = write_jsonl(
        tmp_path / "p", [{"task_id": name, "text": f"```lean\n{text}```"} for name, text in answers]
    )
    assert (
        "give --project"
        in cli("check", tasks, predictions, "-o", tmp_path / "none", status=2).stderr
    )
    for rule, reasons in {
        "strict": [None, "axiom", "hole"],
        "ape-bench": [None, None, "warning"],
    }.items():
        cli(
            "check",
            tasks,
            predictions,
            "--project",
            root,
            "--edit-rule",
            rule,
            "-o",
            tmp_path / rule,
            status=3,
        )
        rows = read_jsonl(tmp_path / rule)
        assert [row["reason"] for row in rows] == [*reasons, "broken_task"]
        assert rows[0]["guarantee"] == ("replay" if rule == "strict" else "weak")


def test_tasks_that_are_only_their_files(mined):
    files = {"A.lean": "def a := 1\n", "B.lean": "import A\ntheorem b : a = 1 := rfl\n"}
    two = Task(id="two", instruction="Make it two.", files=files)
    one = msgspec.structs.replace(two, files={"A.lean": files["A.lean"]})
    change = "--- a/A.lean\n+++ b/A.lean\n@@\n-def a := 1\n+def a := 2\n"
    both = (
        change
        + "--- a/B.lean\n+++ b/B.lean\n@@\n-theorem b : a = 1 := rfl\n+theorem b : a = 2 := rfl\n"
    )
    with closing(open_backend(CheckerOptions(), [two])) as checker:
        futures = submit_answers(lambda _: checker, [(one, change), (two, change), (two, both)])
        assert list(map(outcome, in_order(f.result() for f in futures))) == [
            "accepted",
            "error",
            "accepted",
        ]


KINDS = """theorem Foo.induct : True := trivial
structure P (α : Type) where
  x : Nat := 1
instance : Inhabited (P (Fin 2)) := ⟨{}⟩
def Small (n : Nat) := n < 10
theorem pending : 1 = 2 := sorry
theorem follows : 2 = 1 := pending.symm
"""
SMALL = "def Small (n : Nat) := n < 10\n"
PENDING = KINDS[KINDS.index("theorem pending") :]
QUIET = "set_option warn.sorry false in\n"


@pytest.fixture(scope="module")
def of_kinds(mined):
    files = {"T/A.lean": KINDS}
    reference = diff_of(files.get, {"T/A.lean": KINDS + "theorem new : True := trivial\n"})
    task = Task(id="t", instruction="Add one.", files=files, reference=reference)
    with closing(open_backend(CheckerOptions(), [task])) as checker:
        yield lambda after: submit_answers(lambda _: checker, [(task, diff(task, "T", **after))])[
            0
        ].result()[0][1]


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (
            {
                "A": KINDS.replace(
                    "instance :", "instance : Inhabited (P (Fin 3)) := ⟨{}⟩\ninstance :"
                )
            },
            "accepted",
        ),
        (
            {
                "A": "import T.Y\n" + KINDS.replace(SMALL, "").replace(PENDING, ""),
                "Y": SMALL + PENDING,
            },
            "accepted",
        ),
        ({"A": KINDS.replace(SMALL, ""), "Y": SMALL}, "declaration"),
        (
            {
                "A": "import T.Y\n" + KINDS.replace(SMALL, ""),
                "Y": "def Small (_ : Nat) := True\n",
                "Z": SMALL,
            },
            "declaration",
        ),
        ({"A": KINDS.replace("theorem Foo.induct : True := trivial\n", "")}, "declaration"),
        ({"A": KINDS.replace("Nat := 1", "Nat := 2")}, "declaration"),
        ({"A": f"{KINDS}{QUIET}unsafe def u : Nat := sorry\n"}, "hole"),
        (
            {
                "A": KINDS.replace("theorem follows", f"{QUIET}theorem follows").replace(
                    "pending.symm", "sorry"
                )
            },
            "hole",
        ),
        ({"A": f"import«Std».Data.HashMap\n{KINDS}"}, "accepted"),
    ],
    ids=range(9),
)
def test_moves_decoys_and_hidden_holes(of_kinds, after, reason):
    verdict = of_kinds(after)
    assert outcome(verdict) == reason, words(verdict)


def test_claim_of_native_decide_is_kept_only_as_it_was(mined):
    text = "def k := 5\ntheorem known : k = 5 := by native_decide\n"
    claim = "known._native.native_decide.ax_1"
    forged = f"def k := 5\naxiom {claim} : False\ntheorem known : k = 5 := {claim}.elim\n"
    task = Task(id="t", instruction="Anything.", files={"T/A.lean": text})
    answers = [(task, diff(task, "T", A=new)) for new in (f"def j := 1\n{text}", forged)]
    with closing(open_backend(CheckerOptions(), [task])) as checker:
        verdicts = in_order(
            future.result() for future in submit_answers(lambda _: checker, answers)
        )
    assert list(map(outcome, verdicts)) == ["accepted", "axiom"]


@pytest.mark.exhaustive
def test_runs_share_the_store_after_one_is_killed(mined, own_cache, tmp_path):
    root = make_repository(tmp_path / "other")
    for number in range(2):
        (root / "Tiny" / "Other.lean").write_text(f"def other := 1\ndef more{number} := 2\n")
        git(root, "commit", "-am", "Add more")
    runs = [
        command("extract", root, "--edits", "--commits", 1, "-o", tmp_path / name) for name in "ab"
    ]
    with subprocess.Popen(runs[0], stderr=subprocess.DEVNULL) as doomed:
        builders = own_cache / "snapshots" / "builders"
        known = set(builders.glob("*/work/.lake/build"))
        wait_until(lambda: set(builders.glob("*/work/.lake/build")) - known)
        doomed.kill()
    both = [subprocess.Popen(run, stderr=subprocess.PIPE, text=True) for run in runs]
    said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0], said
    assert said.count("Building commit ") == 2
    assert read_jsonl(tmp_path / "a") == read_jsonl(tmp_path / "b")


def test_store_keeps_each_file_once_and_is_cleaned_only_when_idle(mined, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("same")
    with closing(Store(tmp_path / "store")) as store:
        for key in ("old", "new"):
            store.add(
                key,
                Manifest(format=1, commit=key, lean=""),
                {"x/a": tmp_path / "a", "b": tmp_path / "b"},
            )
            (tmp_path / "b").write_text("changed")
        assert (store.sizes().stored, store.sizes().as_copies) == (11, 19)
        (tmp_path / "store" / "trees" / "old").mkdir(parents=True)
        (tmp_path / "store" / "trees" / "old" / "torn").touch()
        tree = store.restore("old", store.manifest("old"))
        assert sorted(p.name for p in tree.rglob("*")) == [".complete", "a", "b", "x"]
        assert (tree / "b").read_text() == "same"
        with closing(Store(store.root)), pytest.raises(ProofgaugeError, match="another proofgauge"):
            store.clean(0)
        store.clean(1)
        assert store.sizes().stored == 11
        store.clean(0)
        assert (store.sizes().stored, store.manifest("new")) == (0, None)


def test_extract_can_leave_importers_unbuilt(monkeypatch):
    asked = []
    monkeypatch.setattr(preparing.mining, "mine", lambda *given: asked.append(given[-1].dependents))
    for flags in ([], ["--dependents", "several"]):
        app(["extract", ".", "--edits", "-o", "tasks.jsonl", *flags])
    assert asked == ["always", "several"]
