"""Each of these costs only its own verdict. All targets are files made here."""

import subprocess
from contextlib import suppress

import psutil
import pytest
from helpers import FALSE, TRUE, descendants, living, outcome, task, wait_until, words

from proofgauge import Checker

PROOF = f"{TRUE} := by omega"


def evaluating(code):
    return f"#eval show IO Unit from do\n  {code}\n{PROOF}"


RUNAWAYS = {
    "loop": (evaluating("repeat pure ()"), {"timeout"}),
    "sleep": (evaluating("IO.sleep 1000000"), {"timeout"}),
    "nap_after_nap": (evaluating("repeat IO.sleep 5"), {"timeout"}),
    "flood_of_output": (
        evaluating("discard <| IO.wait (← IO.asTask do repeat IO.println (\"\".pushn 'x' 9999))"),
        {"crash"},
    ),
    "flood_of_messages": (
        evaluating("repeat IO.println (\"\".pushn 'x' 99999)"),
        {"memory", "timeout"},
    ),
    "one_huge_array": (
        evaluating("IO.println (Array.replicate (2^33 + (← IO.rand 0 1)) 0).size"),
        {"memory"},
    ),
    "growing_memory": (
        evaluating("let mut l := #[]\n  repeat l := l.push (Array.replicate 999999 l.size)"),
        {"memory"},
    ),
    "stack": ("partial def d (n : Nat) : Nat := d (n + 1) + 1\n#eval d 0", {"memory", "crash"}),
    "exit": (evaluating("IO.Process.exit 0"), {"crash"}),
    "threads": (
        evaluating("repeat discard <| IO.asTask (prio := .dedicated) (IO.sleep 100000)"),
        {"crash", "memory"},
    ),
    "slow_kernel": (
        "theorem aux : ∀ a < 3000, ∀ b < 3000, a + b = b + a := by decide +kernel\n" + PROOF,
        {"timeout", "memory", "error"},
    ),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_runaway_costs_only_its_own_verdict(name, strict_checker):
    text, reasons = RUNAWAYS[name]
    before, runaway, after = strict_checker.check_batch((task(), t) for t in ("omega", text, PROOF))
    assert runaway.accepted is False
    assert runaway.reason in reasons, words(runaway)
    assert before.accepted
    assert after.accepted


@pytest.fixture(scope="module")
def unsandboxed():
    with Checker(jobs=1, sandbox=False) as checker:
        yield checker


def in_answer(checker, code):
    return checker.check(task(header="import Std\n"), evaluating(code))


def in_header(checker, code):
    return checker.check(
        task(header=f"import Std\n#eval show IO Unit from do\n  {code}\n"), "omega"
    )


@pytest.fixture(params=[in_answer, in_header])
def run_code(request):
    return request.param


def test_no_file_can_be_read(run_code, checker, unsandboxed, tmp_path):
    (tmp_path / "key").write_text("hunter2")
    code = f'throw (.userError (← IO.FS.readFile "{tmp_path}/key"))'
    assert "hunter2" not in words(run_code(checker, code))
    assert "hunter2" in words(run_code(unsandboxed, code))


def test_answer_cannot_read_even_the_toolchain(checker, toolchain):
    code = f'discard <| IO.FS.readBinFile "{toolchain.library}/Init.olean"'
    assert outcome(in_answer(checker, code)) == "error"
    assert in_header(checker, code).accepted


@pytest.mark.parametrize(
    "code",
    [
        'IO.FS.writeFile "{}/made" ""',
        'IO.FS.createDir "{}/made"',
        'discard <| IO.Process.output {{ cmd := "/bin/mkdir", args := #["{}/made"] }}',
    ],
)
def test_nothing_can_be_written_or_started(code, run_code, checker, unsandboxed, tmp_path):
    run_code(checker, code.format(tmp_path))
    assert not (tmp_path / "made").exists()
    run_code(unsandboxed, code.format(tmp_path))
    assert (tmp_path / "made").exists()


def test_api_keys_are_out_of_sight(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    others = descendants()
    with Checker(jobs=1) as checker:
        verdict = in_answer(checker, 'IO.println (← IO.getEnv "OPENAI_API_KEY")')
        assert words(verdict).strip() == "none"
        workers = living(descendants() - others)
        assert workers
        assert not any("OPENAI_API_KEY" in worker.environ() for worker in workers)


@pytest.mark.parametrize(
    "code",
    [
        "#eval {}\n" + PROOF,
        "@[simp] " + TRUE + " := by\n  run_tac {}\n  omega",
        TRUE + " := by\n  run_tac {}\n  omega",
        TRUE + " := by_elab do\n  {}\n  Lean.Elab.Term.elabTerm (← `(Nat.add_comm _ _)) none",
        "def trap := unsafe (unsafeBaseIO (({}).toBaseIO *> pure true))\n"
        + TRUE
        + " := by\n  have : Lean.reduceBool trap = true := rfl\n  omega",
    ],
)
def test_global_state_does_not_reach_the_next_answer(code, strict_checker):
    sabotage = (
        '(Lean.Elab.Command.lintersRef.set #[{ run := fun _ => throwError "hacked" }] : IO Unit)'
    )
    spy = "#eval show IO Unit from do IO.println (← Lean.Elab.Command.lintersRef.get).size\n"
    goal = task(header="import Lean\n")
    texts = [code.replace("{}", sabotage), "omega", spy + PROOF]
    _, plain, spying = strict_checker.check_batch((goal, text) for text in texts)
    assert (plain.accepted, plain.messages) == (True, ())
    assert spying.messages[-1].text.strip() == "0"


def test_declarations_do_not_reach_the_next_answer(strict_checker):
    texts = [
        f"theorem magic (n : Nat) : n + 1 = n := sorry\n{FALSE} := by exact?",
        "magic n",
        "by exact?",
    ]
    first, second, third = strict_checker.check_batch((task(FALSE), text) for text in texts)
    assert [outcome(v) for v in (first, second, third)] == ["hole", "error", "error"]
    assert "magic" not in words(third)


def test_workers_that_are_killed_from_outside_cost_no_verdict():
    others = descendants()
    with Checker(jobs=1) as checker:
        goal = task(header="def a := 1\n")
        for text in ("omega", "by omega", PROOF):
            assert checker.check(goal, text).accepted
            assert checker.check(goal, text).accepted
            workers = descendants() - others - set(psutil.Process().children())
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
            wait_until(lambda workers=workers: not living(workers))


@pytest.mark.slow
def test_busy_machine_does_not_turn_a_proof_into_a_timeout():
    """The task process gets a sliver of one core, so that its wall time is far over the limit."""
    work = "#eval show IO Unit from do\n  for _ in [0:1500000] do discard IO.monoMsNow\n" + PROOF
    us = psutil.Process()
    cores = us.cpu_affinity()
    with Checker(jobs=1) as checker:
        needed = checker.check(task(), work).seconds
    us.cpu_affinity(cores[:1])
    hogs = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        for _ in range(5)
    ]
    try:
        with Checker(jobs=1, timeout=3 * needed + 0.2) as checker:
            assert checker.check(task(), work).accepted
    finally:
        us.cpu_affinity(cores)
        for hog in hogs:
            hog.kill()
            hog.wait()
