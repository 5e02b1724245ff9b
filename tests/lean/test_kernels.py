"""Kernels with known bugs. Tests of a second kernel take its path from PROOFGAUGE_TEST_KERNELS."""

import json
import os
import shutil
from pathlib import Path

import pytest
from helpers import TRUE, outcome, task, words

from proofgauge import Checker, ProofgaugeError
from proofgauge.lean.checking import confirming
from proofgauge.lean.syntax.metaprograms import metaprogram_in
from proofgauge.lean.toolchain.kernels import bugs_of
from proofgauge.lean.worker.verifier import KernelVerifier

PROOF = f"{TRUE} := by omega"
LEAN = "import Lean\nopen Lean Elab Meta\n"
KERNELS = list(filter(None, os.environ.get("PROOFGAUGE_TEST_KERNELS", "").split(os.pathsep)))
METAPROGRAMS = {
    "run_cmd": "run_cmd pure ()",
    "run_meta": "run_meta pure ()",
    "run_tac": "example : True := by\n  run_tac pure ()\n  trivial",
    "by_elab": "example : True := by_elab pure (mkConst ``True.intro)",
    "elab": 'elab "go" : tactic => pure ()',
    "simproc": "simproc mine (_ + 0) := fun _ => pure .continue",
    "eval_in_a_monad": "#eval show CoreM Unit from discard getEnv",
    "eval_of_a_command": "#eval (modifyEnv id : Command.CommandElabM Unit)",
    "elaborator_with_no_monad": "def e : Term.TermElab := fun _ _ _ _ _ _ _ _ w => .ok (.bvar 0) w",
    "unsafe_term": "#eval unsafe (unsafeCast 1 : Nat)",
    "unsafe_loop": "unsafe def no : False := no\n#eval (cast no.elim () : Unit)",
    "implemented_by": "unsafe def go (a : BaseIO Nat) : Nat := unsafeBaseIO a\n"
    "@[implemented_by go] opaque run (a : BaseIO Nat) : Nat\n#eval run (pure 1)",
    "false_proof_that_is_run": "def get (a : Array Nat) := a[0]'sorry\n#eval! get #[1]",
    "through_a_macro": 'macro "go" : command => `(run_cmd pure ())\ngo',
}
FREE = {
    "macro": 'macro "go" x:ident : tactic => do\n  if x.getId == `a then `(tactic| rfl) else `(tactic| omega)',
    "notation": 'notation "⟪" x "⟫" => Nat.succ x\ninfixl:65 " +++ " => Nat.add',
    "syntax": 'declare_syntax_cat sum\nsyntax num : sum\nsyntax "[s|" sum "]" : term\n'
    "macro_rules | `([s| $n:num]) => `($n)",
    "printing": '#eval 1 + 1\n#eval IO.println "a"\n#eval [1].map (· + 1)\n#eval IO.rand 0 0\n#print Nat\n#guard 1 < 2',
    "printing_its_own_type": "inductive T | leaf | node (l r : T)\n#eval T.node .leaf .leaf",
    "deriving": "inductive T | a | b (t : T) deriving Repr, DecidableEq, Hashable, Ord, Inhabited",
    "recursion": "def f (n : Nat) : Nat := if n < 2 then 0 else f (n / 2)\n"
    "partial def g (n : Nat) : Nat := g n\n#eval f 9",
    "sketch_that_is_not_run": "def f (a : Array Nat) := a[0]'sorry",
    "options_of_tactics": "example : 1 = 1 := by\n  first | simp (config := { decide := true })\n"
    "example (h : 1 = 1) : 1 = 1 := by solve_by_elim (maxDepth := 2)",
}


@pytest.mark.parametrize(
    ("version", "fixes"),
    [
        ("4.9.0", [14498, 14577, 14609, 14613, 14616, 14582]),
        ("4.32.1", [14577, 14609]),
        ("4.32.2", [14609]),
        ("4.33.0-rc1", [14498]),
        ("4.33.0", [14582, 14806, 14807, 14833, 14838, 15241]),
        ("4.33.1", [15241]),
        ("4.34.0-rc1", [14582]),
        ("4.34.0", [15241]),
        ("nightly", [14498]),
    ],
)
def test_table_gives_the_first_bugs_that_a_version_has(version, fixes):
    assert [bug.fixes[0] for bug in bugs_of(version)][: len(fixes)] == fixes


def test_later_releases_have_none():
    assert bugs_of("4.34.1") == bugs_of("4.35.0") == bugs_of("4.100.0") == []


@pytest.fixture(scope="module")
def affected():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(confirming, "bugs_of", lambda _: bugs_of("4.33.0"))
        patch.setattr(confirming, "shipped_with", lambda _: None)
        with Checker(jobs=1) as checker:
            yield checker


@pytest.mark.parametrize("name", METAPROGRAMS)
def test_metaprogram_gets_no_verdict_on_an_affected_kernel(name, affected):
    text = f"{METAPROGRAMS[name]}\n{PROOF}"
    verdict = affected.check(task(header=LEAN), text)
    assert (verdict.accepted, verdict.reason) == (None, "unconfirmed"), words(verdict)
    assert "--confirm-with" in words(verdict)
    assert metaprogram_in(text, LEAN)


@pytest.mark.parametrize("name", FREE)
def test_macros_notation_and_printing_stay_free(name, affected, toolchain):
    text = f"{FREE[name]}\n{PROOF}"
    for header in (LEAN, ""):
        verdict = affected.check(task(header=header), text)
        assert outcome(verdict) == "accepted", words(verdict)
    assert (verdict.kernel, verdict.kernel_affected) == (f"Lean {toolchain.version}", True)
    assert metaprogram_in(text) is None


def test_wrong_proof_with_a_metaprogram_is_still_rejected(affected):
    assert outcome(affected.check(task(header=LEAN), f"run_cmd pure ()\n{TRUE} := sorry")) == "hole"


def test_the_tasks_own_elaborators_are_trusted(affected):
    header = f'{LEAN}elab "go" : tactic => do Tactic.evalTactic (← `(tactic| omega))\n'
    for text in ("by go", f"import Lean\ndef first := 1\n{header[12:]}{TRUE} := by go"):
        assert outcome(affected.check(task(header=header), text)) == "accepted"


def test_metaprogram_passes_on_a_kernel_with_no_known_bug(monkeypatch):
    monkeypatch.setattr(confirming, "bugs_of", lambda _: [])
    with Checker(jobs=1) as checker:
        verdict = checker.check(task(header=LEAN), f"run_cmd pure ()\n{PROOF}")
    assert (verdict.accepted, verdict.kernel_affected) == (True, False)


TYPES = """
mutual
inductive Even : Nat → Prop | zero : Even 0 | step : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | step : Even n → Odd (n + 1)
end
inductive Rose (α : Type u) | node (a : α) (kids : List (Rose α)) (more : Nat → Array (Rose α))
def Pred (α : Type) := α → Prop
inductive All (p : Pred α) : Pred (List α) | nil : All p [] | cons : p a → All p r → All p (a :: r)
structure Pair (α : Type u) (β : α → Type v) where
  first : α
  second : let a := first; β a
"""
WITH_TYPES = (
    f"{TYPES}{TRUE} := (fun _ _ _ _ _ _ => Nat.add_comm a b)\n"
    '  (Even 0) (Rose Nat) (@All Nat) (@Pair.second Nat fun _ => Nat) "é\\"" (@Quot.lift.{1, 1})'
)


def test_verifiers_own_checks_pass_honest_types(affected):
    verdict = affected.check(task(), WITH_TYPES)
    assert outcome(verdict) == "accepted", words(verdict)


def test_type_that_is_a_proposition_only_at_times_needs_a_second_kernel(affected):
    text = (
        "set_option bootstrap.inductiveCheckResultingUniverse false in\n"
        f"inductive U : Sort u | unit\n{TRUE} := (fun _ : U.{{1}} => by omega) .unit"
    )
    assert outcome(affected.check(task(), text)) == "unconfirmed"


def test_verifier_refuses_a_type_at_other_parameters_where_reduction_hides_it(affected):
    text = (
        "run_meta\n  let at' (e : Expr) := mkApp (mkConst `W) e\n"
        "  let hidden := mkApp (.lam `t (.sort 1) (mkConst ``Nat) .default) (at' (mkConst ``Nat))\n"
        "  let type := Expr.forallE `α (.sort 1) (.forallE `x hidden (at' (.bvar 1)) .default) .default\n"
        "  addDecl (.inductDecl [] 1\n"
        "    [⟨`W, .forallE `α (.sort 1) (.sort 1) .default, [⟨`W.mk, type⟩]⟩] false)\n"
        f"{TRUE} := (fun _ => by omega) W"
    )
    verdict = affected.check(task(header=LEAN), text)
    assert verdict.accepted is False
    assert "parameters" in words(verdict)


@pytest.mark.parametrize("header", ["", "module\n"])
def test_export_declares_all_that_it_uses_before_it_does(header, tmp_path):
    with Checker(jobs=1, export_proofs=tmp_path / "proofs") as checker:
        accepted, rejected = checker.check_batch(
            (task(header=header, id="../x"), t) for t in (WITH_TYPES, "sorry")
        )
    (file,) = (tmp_path / "proofs").iterdir()
    assert (accepted.exported, rejected.exported) == (file.name, None)
    meta, *rows = map(json.loads, file.read_text("utf-8").splitlines())
    assert meta["meta"]["format"] == {"version": "3.1.0"}
    names, mentioned, declared, axioms = {0: ""}, set(), set(), set()
    for row in rows:
        if "in" in row:
            part = row.get("str") or row["num"]
            names[row["in"]] = f"{names[part['pre']]}.{part.get('str', part.get('i'))}"
        elif "const" in row:
            mentioned.add(row["const"]["name"])
        elif len(row) == 1:
            ((kind, fields),) = row.items()
            members = (
                [m for group in fields.values() for m in group] if kind == "inductive" else [fields]
            )
            declared |= {member["name"] for member in members}
            axioms |= {names[fields["name"]][1:]} if kind == "axiom" else set()
    assert mentioned <= declared
    assert {"0", "add_comm", "rec_1"} <= {names[name].rpartition(".")[2] for name in declared}
    assert axioms <= {"propext", "Quot.sound", "Classical.choice"}


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("true", "does not refuse"),
        ("false", "does not accept"),
        ("no-such-kernel", "needs a program"),
    ],
)
def test_what_is_no_kernel_is_refused(program, cause):
    with pytest.raises(ProofgaugeError, match=cause):
        Checker(confirm_with=program)


@pytest.fixture(params=KERNELS)
def kernel(request):
    return Path(request.param)


@pytest.mark.parametrize("backend", ["worker", "portable"])
def test_second_kernel_confirms_and_is_named(kernel, backend):
    with Checker(jobs=1, confirm_with=kernel, backend=backend) as checker:
        verdicts = checker.check_batch(
            [
                (task(header=LEAN), f"run_cmd pure ()\n{PROOF}"),
                (task(header="module\n"), WITH_TYPES),
            ][: 2 if backend == "worker" else 1]
        )
    for verdict in verdicts:
        assert (outcome(verdict), verdict.confirmed_by) == ("accepted", kernel.name), words(verdict)


def test_second_kernel_is_told_the_tasks_axioms(kernel):
    with Checker(jobs=1, confirm_with=kernel) as checker:
        assert checker.check(task("example : 4 < 6", "axiom «my-ax» : 4 < 6\n"), "«my-ax»")


def test_second_kernel_overrules_an_export_that_was_tampered_with(kernel, monkeypatch):
    export = KernelVerifier.export

    def tampered(*arguments):
        *rest, last = export(*arguments).splitlines()
        goal = json.loads(last)
        goal["def"]["value"] = goal["def"]["type"]
        return b"\n".join([*rest, json.dumps(goal).encode(), b""])

    monkeypatch.setattr(KernelVerifier, "export", tampered)
    with Checker(jobs=1, confirm_with=kernel) as checker:
        verdict = checker.check(task(), "Nat.add_comm a b")
    assert (verdict.accepted, verdict.reason) == (False, "kernel"), words(verdict)


def test_toolchains_own_kernel_is_asked_where_one_is_needed(kernel, monkeypatch, tmp_path):
    monkeypatch.setattr(confirming, "bugs_of", lambda _: bugs_of("4.33.0"))
    monkeypatch.setattr(confirming, "shipped_with", lambda _: Path(shutil.copy(kernel, tmp_path)))
    with Checker(jobs=1) as checker:
        texts = (PROOF, f"run_cmd pure ()\n{PROOF}")
        verdicts = checker.check_batch((task(header=LEAN), text) for text in texts)
    assert [(v.accepted, v.confirmed_by) for v in verdicts] == [(True, None), (True, kernel.name)]
