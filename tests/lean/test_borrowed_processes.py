"""A task process goes on to other tasks, and nothing of one task may reach the next."""

import bisect
from contextlib import closing

import pytest
from helpers import FALSE, TRUE, outcome, task, words

from proofgauge import Checker
from proofgauge.lean.checking.backend import WorkerBackend
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.sandbox.limits import Limits, WorkerError
from proofgauge.lean.snippets.runner import Snippets
from proofgauge.lean.snippets.types import SnippetOptions
from proofgauge.lean.toolchain.workspace import open_workspace
from proofgauge.lean.worker import protocol
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import Process

LEAN = "import Lean\n"
SABOTAGE = 'Lean.Elab.Command.lintersRef.set #[{ run := fun _ => throwError "sabotaged" }]'


@pytest.fixture(scope="module")
def one_slot():
    with Checker(jobs=1, timeout=20, backend="worker") as checker:
        yield checker


@pytest.fixture
def served(monkeypatch):
    """The kinds of request that each process has had, with those of the one it is a fork of."""
    kinds, request, fork = {}, Process.request, Process.fork

    def noting(self, asked, *arguments, **fields):
        kinds.setdefault(self, []).append(type(asked))
        return request(self, asked, *arguments, **fields)

    def inheriting(self):
        kinds[copy := fork(self)] = list(kinds.get(self, []))
        return copy

    monkeypatch.setattr(Process, "request", noting)
    monkeypatch.setattr(Process, "fork", inheriting)
    return kinds


def answering(served):
    return [kinds for kinds in served.values() if protocol.ElaborateAnswer in kinds]


def shifted(n, by=None):
    header = f"def shift (x : Nat) := x + {n}\n/-- Task {n}. -/\n"
    return task(f"theorem goal : shift 0 = {n if by is None else by}", header, id=str(n))


def test_one_process_answers_many_tasks_and_fixes_no_statement_after_an_answer(one_slot, served):
    tasks = [shifted(n, n + n % 2) for n in range(12)]
    assert [outcome(one_slot.check(one, "rfl")) for one in tasks] == ["accepted", "error"] * 6
    assert len(answering(served)) == 1
    for kinds in answering(served):
        later = kinds[kinds.index(protocol.ElaborateAnswer) :]
        assert set(later) == {protocol.ElaborateAnswer, protocol.TakeTask, protocol.LearnInstances}


def test_process_that_has_had_a_task_refuses_to_fix_a_statement():
    text = protocol.TaskText(protocol.Opening("", "Main"), "", TRUE)
    read = protocol.ReadTask(text, protocol.Policy((), False), protocol.Rules(None, [], False))
    with closing(WorkerBackend(open_workspace(None), CheckConfig(jobs=1))) as backend:
        root, _ = backend.tree.root(Context("section\n", "", ()))
        with closing(root.fork()) as process:
            reply = process.request(read)
            assert not process.request(protocol.TakeTask(text, "1"), data=reply.data).value
            take = protocol.TakeTask(text, reply.value.fingerprint)
            assert process.request(take, data=reply.data).value
            with pytest.raises(WorkerError, match="may have seen an answer"):
                process.request(read)


def test_process_follows_a_file_and_never_shows_what_comes_later(one_slot, served):
    theorems = [f"theorem t{n} (a : Nat) : a + {n} = {n} + a" for n in range(8)]
    lines = [f"{theorem} := Nat.add_comm _ _\n" for theorem in theorems]
    tasks = [task(one, "".join(lines[:n]), id=str(n)) for n, one in enumerate(theorems)]
    assert all(one_slot.check_batch((one, "omega") for one in tasks))
    assert len(answering(served)) < 4
    for n in (7, 3, 0):
        assert "t7" in words(one_slot.check(tasks[n], "have := @t7 0 0\nomega"))
    assert "Unknown identifier `t5`" in words(one_slot.check(tasks[3], "have := t5\nomega"))


@pytest.mark.parametrize(
    ("header", "statement", "answer"),
    [
        ("axiom magic : False\n", FALSE, "exact magic.elim"),
        ("", TRUE, f"theorem magic : False := sorry\n{TRUE} := by omega"),
        ("", TRUE, f"axiom magic : False\n{TRUE} := by omega"),
        ("variable (magic : False)\ninclude magic\n", FALSE, "exact magic.elim"),
        ("def magic : False → False := id\n", TRUE, "omega"),
    ],
)
def test_names_of_one_task_are_unknown_in_the_next(one_slot, header, statement, answer):
    assert one_slot.check(task(statement, header), answer)
    assert "`magic" in words(one_slot.check(task(FALSE, "-- next\n"), "exact magic.elim"))


def test_instance_of_one_task_does_not_change_the_next_statement(one_slot):
    assert one_slot.check(task(FALSE, "instance : Add Nat := ⟨fun a _ => a⟩\n"), "rfl")
    assert outcome(one_slot.check(task(FALSE, "-- after an instance\n"), "rfl")) == "error"


@pytest.mark.parametrize(
    ("header", "statement", "answer"),
    [
        (f"{LEAN}run_cmd {SABOTAGE}\n", TRUE, "omega"),
        (LEAN, f"theorem goal : (by run_tac {SABOTAGE}\n                   exact True)", "trivial"),
        (LEAN, f"theorem goal : by_elab do {SABOTAGE}; return .const ``True []", "trivial"),
        (f"{LEAN}def evil : IO Unit := {SABOTAGE}\n#eval evil\n", TRUE, "omega"),
        (LEAN, TRUE, f"run_tac {SABOTAGE}\nomega"),
    ],
)
def test_code_of_one_task_spoils_no_other(one_slot, header, statement, answer):
    before, after = (task(f"theorem goal : {n} = {n}", LEAN, id=str(n)) for n in (1, 2))
    alone = task(header=f"{LEAN}-- alone\n")
    # In one batch they share a prefix snapshot, and one by one a copy of the root.
    batch = [(before, "rfl"), (task(statement, header), answer), (after, "rfl"), (alone, "omega")]
    for verdicts in (one_slot.check_batch(batch), [one_slot.check(*pair) for pair in batch]):
        assert [outcome(verdicts[n]) for n in (0, 2, 3)] == ["accepted"] * 3
        assert "own" not in words(verdicts[1])


@pytest.mark.slow
def test_library_search_remembers_no_lemma_of_another_task(one_slot):
    hidden = "def Hidden (p : Prop) := p\ntheorem reveal (p : Prop) (h : Hidden p) : p := h\n"
    assert one_slot.check(task("theorem goal (p : Prop) (h : Hidden p) : p", hidden), "exact?")
    verdict = one_slot.check(task("theorem goal (p : Prop) : p", "-- later\n"), "exact?")
    assert "could not close" in words(verdict)
    assert "reveal" not in words(verdict)


@pytest.mark.parametrize(
    "use", ["Lean.ofReduceBool b true rfl", "by run b"], ids=["by name", "through a macro"]
)
def test_code_that_the_kernel_runs_ends_its_process(one_slot, served, use):
    header = 'macro "run " b:term : tactic => `(tactic| exact Lean.ofReduceBool $b true rfl)\n'
    answers = [f"def b : Bool := true\ntheorem h : b = true := {use}\n{TRUE} := by omega", "omega"]
    assert all(one_slot.check_batch((task(header=header), answer) for answer in answers))
    assert len(answering(served)) == 2


def test_statement_that_hangs_takes_no_shared_snapshot_with_it(monkeypatch):
    monkeypatch.setattr(CheckConfig, "for_contexts", Limits(1, 1 << 32))
    hanging = [task(f"theorem t : (by sleep {n}0000; exact True)", id=str(n)) for n in range(1, 6)]
    with Checker(jobs=2) as checker:
        assert checker.check(task(), "omega")
        verdicts = checker.check_batch((one, "omega") for bad in hanging for one in (bad, task()))
    assert list(map(outcome, verdicts)) == ["broken_task", "accepted"] * 5


CHAIN = "import Chain\nset_option synthInstance.maxSize 9999\nset_option maxRecDepth 9999\n"


@pytest.fixture(scope="module")
def chain(tmp_path_factory, toolchain):
    root = tmp_path_factory.mktemp("chain")
    (root / "lakefile.toml").write_text('name = "chain"\n[[lean_lib]]\nname = "Chain"\n')
    (root / "Chain.lean").write_text(
        "class Far (n : Nat) : Prop\ninstance : Far 0 := ⟨⟩\ninstance [Far n] : Far (n + 1) := ⟨⟩\n"
        f"class Top : Prop\ninstance [Far ({'Nat.add 0 <| ' * 20}3)] : Top := ⟨⟩\n"
        "theorem top [Top] : True := trivial\n"
        "theorem far (n : Nat) [Far n] : True := trivial\n"
        "class Pick where value : Nat\ninstance : Pick := ⟨0⟩\n"
        "namespace One\nscoped instance : Pick := ⟨1⟩\nend One\nclass Never : Prop\n"
    )
    toolchain.run("lake", "build", "Chain", cwd=root)
    return root


@pytest.fixture(scope="module")
def on_chain(chain):
    with Checker(chain, jobs=1) as checker:
        yield checker


def warm(checker, header, step):
    answers = [f"{step}\nhave h{n} := True.intro\nomega" for n in range(16)]
    # Distinct tasks share no steps.
    tasks = [task(header=f"{header}-- {n}\n") for n in range(16)]
    return [checker.check(*pair) for pair in zip(tasks, answers, strict=True)]


def test_instances_are_remembered_only_where_they_are_the_same(on_chain):
    pick = "have : Pick.value = {} := rfl"
    assert all(warm(on_chain, CHAIN, pick.format(0)))
    assert all(warm(on_chain, f"{CHAIN}open One\n", pick.format(1)))
    assert all(warm(on_chain, CHAIN, f"open One in {pick.format(1)}\n{pick.format(0)}"))
    for n in (2, 3):
        assert all(warm(on_chain, f"{CHAIN}instance own : Pick := ⟨{n}⟩\n", pick.format(n)))


def test_answer_cannot_make_an_instance_seem_missing(on_chain):
    need = "have : Far 20 := inferInstance"
    assert not any(warm(on_chain, CHAIN, f"set_option synthInstance.maxSize 2 in {need}"))
    assert not any(warm(on_chain, "import Chain\nset_option synthInstance.maxSize 2\n", need))
    assert all(warm(on_chain, CHAIN, need))
    assert not any(warm(on_chain, CHAIN, "have : Never := inferInstance"))
    assert all(warm(on_chain, f"{CHAIN}instance : Never := ⟨⟩\n", "have : Never := inferInstance"))


@pytest.mark.parametrize(("usual", "own", "passes"), [(2, 128, True), (128, 2, False)])
@pytest.mark.parametrize("form", ["sized {}", "have : True := sized% (by {}; trivial)"])
def test_option_that_a_macro_sets_is_heeded_whatever_came_before(
    on_chain, usual, own, passes, form
):
    setting = f"set_option synthInstance.maxSize {own} in $inner"
    header = (
        f'{CHAIN}macro "sized " inner:tacticSeq : tactic => `(tactic| {setting})\n'
        f'macro "sized% " inner:term : term => `({setting})\n'
        f"set_option synthInstance.maxSize {usual}\n"
    )
    need, one = "have : Far 20 := inferInstance", task(header=header)
    others = on_chain.check_batch((one, f"have h{n} := trivial\n{need}\nomega") for n in range(17))
    assert {verdict.accepted for verdict in others} == {not passes}
    assert on_chain.check(one, f"{form.format(need)}\nomega").accepted is passes


@pytest.mark.parametrize(("usual", "own", "passes"), [(2, 128, True), (128, 1, False)])
def test_option_that_a_step_of_grind_sets_is_heeded_whatever_came_before(
    on_chain, usual, own, passes
):
    header = (
        "def P : Prop := ∀ a b : Rat, a < b → 2 * a < a + b\n"
        f"set_option synthInstance.maxSize {usual}\n"
    )
    one = task("theorem goal : P", header)
    others = on_chain.check_batch(
        (one, f"have h{n} := trivial\nunfold P\nsym -abstractProof => finish") for n in range(17)
    )
    assert {verdict.accepted for verdict in others} == {not passes}
    answer = f"unfold P\nsym => set_option synthInstance.maxSize {own} in finish"
    assert on_chain.check(one, answer).accepted is passes


def test_remembered_instances_carry_no_proof_past_a_tight_limit(on_chain):
    headers = [f"{CHAIN}set_option maxHeartbeats {limit}\n" for limit in (50, 200, 800, 200000)]
    runs = [warm(on_chain, header, "have : Far 200 := inferInstance") for header in headers]
    outcomes = [set(map(outcome, verdicts)) for verdicts in runs]
    assert (outcomes[0], outcomes[-1]) == ({"error"}, {"accepted"})
    assert list(map(len, outcomes)) == [1] * 4


# What changes such an option is elaborated with no instances from others.
ALONE = "set_option synthInstance.maxSize 129 in skip"


def often(size):
    """Each lemma that `decide +kernel` adds makes Lean forget its instances."""
    return "".join(f"have := far 20\nhave : {n} < 99 := by decide +kernel\n" for n in range(size))


def deep(size):
    return f"have : True := {'by exact ' * size}top\n"


@pytest.mark.parametrize(
    ("limit", "steps", "slack"), [("maxHeartbeats 2500", often, 2), ("maxRecDepth 400", deep, 0)]
)
def test_proof_just_over_a_limit_fails_whatever_came_before(on_chain, limit, steps, slack):
    header = f"{CHAIN}set_option {limit}\n"

    def passes(size, start="skip"):
        return on_chain.check(task(header=header), f"{start}\n{steps(size)}omega").accepted

    too_much = bisect.bisect(range(128), False, key=lambda size: not passes(size, ALONE))
    assert 8 < too_much < 128
    assert all(warm(on_chain, header, steps(1).strip()))
    assert (passes(too_much - 1 - slack), passes(too_much + slack)) == (True, False)


def test_statement_counts_against_an_answers_heartbeats(one_slot):
    facts = " ".join(f"(h{n} : a * {n} + 2 * b - 3 ≤ a ^ 2 + {n})" for n in range(6))
    one = task(f"theorem goal (a b : Int) {facts} : a = a", "set_option maxHeartbeats 1500\n")

    def fails(size, start=""):
        steps = "".join(f"  have : a + {n} * b = a + {n} * b := rfl\n" for n in range(size))
        return not one_slot.check(one, f"{start}{one.statement} := by\n{steps}  rfl")

    helper = "example : True := trivial\n"
    too_much = bisect.bisect(range(128), False, key=lambda size: fails(size, helper))
    assert (fails(too_much - 4), fails(too_much + 4)) == (False, True)


def test_snippet_just_over_a_limit_fails_whatever_came_before(chain):
    def text(size, start="skip"):
        steps = f"{start}\n{deep(size)}trivial".replace("\n", "\n  ")
        return f"{CHAIN}set_option maxRecDepth 400\nexample : True := by\n  {steps}"

    def fails(*parts):
        (outcome,) = snippets.submit([text(*parts)], SnippetOptions(timeout=20))
        return outcome.result().elaboration.has_errors

    with closing(WorkerBackend(open_workspace(chain), CheckConfig(jobs=1))) as backend:
        snippets = Snippets(backend, widen_mathlib=False)
        too_much = bisect.bisect(range(128), False, key=lambda size: fails(size, ALONE))
        assert not any(fails(1) for _ in range(20))
        assert (fails(too_much - 1), fails(too_much)) == (False, True)


def test_kernel_charges_no_answer_for_those_before_it(one_slot, served):
    one = task(header="set_option maxHeartbeats 300\n")
    heavy = "have h{} : (List.range 200).foldl (· + ·) 0 = 19900 := by decide +kernel\nomega"
    assert all(one_slot.check_batch((one, heavy.format(n)) for n in range(60)))
    assert len(answering(served)) == 1


def test_copies_of_a_root_are_kept_and_end_with_it():
    with closing(WorkerBackend(open_workspace(None), CheckConfig(jobs=2))) as backend:
        root, _ = backend.tree.root(Context("section\n", "", ()))
        with root.lend(itself=True) as own:
            assert own is root.process
        with root.lend(itself=False) as first, root.lend(itself=False) as second:
            assert len({own, first, second}) == 3
        with root.lend(itself=False) as again:
            assert again in (first, second)
    assert not first.alive
    assert not second.alive
