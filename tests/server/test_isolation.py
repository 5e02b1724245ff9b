"""One client's snippet must not show in another's result."""

import psutil
import pytest
from helpers import TRUE, living, wait_until
from serving import SPIN, errors, is_valid, pending, serving

PROOF = f"{TRUE} := by omega"
PADDING = "".join(f"theorem pad{n} : {n} + 0 = {n} := rfl\n" for n in range(12))
BREAK_LINTERS = 'Lean.Elab.Command.lintersRef.set #[{ run := fun _ => throwError "sabotage" }]'
SABOTAGE = {
    "command": f"run_cmd {BREAK_LINTERS}",
    "tactic": f"example : True := by\n  run_tac {BREAK_LINTERS}\n  trivial",
    "term": f"example : True := by_elab do\n  {BREAK_LINTERS}\n  return Lean.mkConst ``True.intro",
    "declaration": f"{TRUE} := sorry",
    "option": "set_option maxHeartbeats 1",
    "macro": "macro_rules | `(tactic| omega) => `(tactic| fail)",
    "thread": "#eval discard <| IO.asTask (prio := .dedicated) (repeat IO.sleep 1 : IO Unit)",
}


@pytest.fixture(scope="module")
def server():
    """With one worker slot, whatever one snippet leaves behind would meet the next."""
    with serving("--jobs", 1, "--answer-memory-mb", 400) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize("kind", SABOTAGE)
def test_sabotage_reaches_no_later_snippet(server, kind):
    evil, good = (f"import Lean\n{PADDING}{text}" for text in (SABOTAGE[kind], PROOF))
    assert "response" in server.result(evil)
    assert server.result(good)["response"] == {"env": 0}
    assert server.results(evil, good, evil)[1]["response"] == {"env": 0}


def test_code_in_a_shared_prefix_cannot_carry_one_request_into_another(server):
    prefix = f'import Lean\nelab "sabotage" : tactic => {BREAK_LINTERS}\n{PADDING}'
    for _ in range(2):
        assert (
            "sabotage"
            in errors(server.result(f"{prefix}example : True := by sabotage; trivial"))[0]
        )
        # With an open `sorry` it is not replayed, and so needs no second kernel.
        result = server.result(f"{prefix}example : True := sorry", debug=True)
        assert result["diagnostics"]["shared_characters"] > 200
        assert errors(result) == []
    assert "needs a second kernel" in server.result(prefix + PROOF)["error"]


@pytest.mark.parametrize(
    "deed",
    [
        'discard <| IO.FS.Handle.mk "/dev/urandom" .read',
        'discard <| IO.Process.spawn { cmd := "/bin/true" }',
    ],
)
def test_prefix_has_no_more_rights_in_a_snapshot_than_in_a_task_process(server, deed):
    code = f"#eval {deed}\n{PADDING}{PROOF}"
    alone = server.result(code, reuse=False, debug=True)
    shared = server.results(code, code + " ", debug=True)[0]
    assert (
        alone["diagnostics"]["shared_characters"] == 0 < shared["diagnostics"]["shared_characters"]
    )
    assert errors(alone)
    assert shared["response"] == alone["response"]


def test_time_limit_is_the_same_whether_or_not_another_client_paid_for_the_prefix(server):
    slow = f"#eval IO.sleep 1000\n{PADDING}{PROOF}"
    assert all("timed out" in r["error"] for r in server.results(slow, slow + " ", timeout=0.5))
    results = server.results(*(slow + " " * n for n in range(20)), timeout=30, debug=True)
    assert all(is_valid(one) and one["diagnostics"]["shared_characters"] for one in results)
    assert "timed out" in server.result(slow, timeout=0.5)["error"]


def test_prefix_that_leaves_a_thread_running_is_not_shared_and_hangs_nothing(server):
    code = f"{SABOTAGE['thread']}\n{PADDING}{PROOF}"
    alone = server.result(code, reuse=False, timeout=1)
    assert [r.get("response") for r in server.results(code, code + " ", timeout=1)] == [
        alone["response"]
    ] * 2


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("#eval (Array.replicate 100000000 0).size", "out of memory"),
        ("partial def deep (n : Nat) : Nat := deep (n + 1) + 1\n#eval deep 0", "Lean "),
        (SPIN, "timed out"),
    ],
)
def test_runaway_snippet_costs_only_itself(server, code, words):
    before, runaway, after = server.results(PROOF, code, PROOF + " ", timeout=2)
    assert words in runaway["error"]
    assert is_valid(before)
    assert is_valid(after)


def test_killed_workers_are_replaced_and_none_is_left_over(server):
    counts = []
    for _ in range(4):
        assert all(map(is_valid, server.results(PADDING + PROOF, PADDING + PROOF + " ")))
        workers = living(server.workers())
        counts.append(len(workers))
        for worker in workers:
            if worker.ppid() != server.process.pid:
                worker.kill()
        wait_until(lambda: len(living(workers)) <= 1)  # noqa: B023
    assert counts[1] == counts[2] == counts[3]


def test_short_limit_does_not_wait_for_another_clients_long_one(lean_server):
    code = f"#eval IO.sleep 500000\n{PADDING}{PROOF}"
    lean_server.results(code, timeout=0.1)
    with pending(
        lean_server, "/api/check", {"snippets": [{"id": "0", "code": code}], "timeout": 600}
    ):
        wait_until(lambda: lean_server.metric("proofgauge_queued"))
        assert "timed out" in lean_server.result(code, timeout=0.5)["error"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_cache_keeps_to_its_memory_budget():
    with serving("--jobs", 1, "--memory-mb", 600) as server:
        for n in range(30):
            prefix = f"def own{n} := {n}\n{PADDING}"
            assert all(map(is_valid, server.results(prefix + PROOF, prefix + PROOF + " ")))
        assert 0 < server.metric("proofgauge_cache_bytes") <= 300 << 20
        assert 1 <= server.metric("proofgauge_cached_parents") < 19
        assert len(psutil.Process(server.process.pid).children(recursive=True)) < 25
