import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import FALSE, TRUE, descendants, living, task, wait_until

import proofgauge
from proofgauge import Checker, ProofgaugeError


def claim(n):
    """True for even n, in a file that grows with n."""
    header = "".join(f"def d{i} := {i}\n" for i in range(n + 1))
    return task(f"theorem goal : d{n} % 2 = 0", header), "by decide"


DOCS = Path(__file__).parents[2] / "docs"


def test_public_surface_is_explicit():
    manual = "".join((DOCS / name).read_text("utf-8") for name in ("python.md", "plugins.md"))
    assert [name for name in proofgauge.__all__ if not re.search(rf"\b{name}\b", manual)] == []
    assert set(proofgauge.__all__) >= {
        *("Checker", "Goal", "Message", "MetamathEnv", "Proof"),
        *("ProofgaugeError", "Task", "Verdict", "load_tasks"),
    }


def test_rewards_follow_the_batch_and_mark_what_has_no_verdict(checker):
    batch = [
        (task(), "omega"),
        (task(FALSE), "omega"),
        (task("theorem t : +"), ""),
        (task(), "simp"),
    ]
    assert checker.rewards(batch) == [1.0, 0.0, None, 0.0]
    assert checker.rewards([]) == []


def test_only_an_accepted_verdict_is_true(checker):
    assert checker.check(task(), "omega")
    assert not checker.check(task(), "sorry")


@pytest.mark.slow
def test_threads_share_one_checker(checker):
    order = [(7 * n) % 40 for n in range(80)]
    with ThreadPoolExecutor(8) as threads:
        verdicts = list(threads.map(lambda n: checker.check(*claim(n)), order))
    assert [verdict.accepted for verdict in verdicts] == [n % 2 == 0 for n in order]


def test_async_calls_do_not_block_the_loop(checker):
    async def main():
        slow = asyncio.create_task(
            checker.acheck(task(), f"#eval IO.sleep 2000\n{TRUE} := by omega")
        )
        await asyncio.sleep(0.1)
        rewards = await checker.arewards([claim(2), claim(3)])
        return rewards, slow.done(), (await slow).accepted

    assert asyncio.run(main()) == ([1.0, 0.0], False, True)


def test_close_ends_workers_and_checks_under_way():
    others = descendants()
    checker = Checker(jobs=1)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(checker.check, task(), "#eval IO.sleep 50000")
        workers = wait_until(lambda: len(found := descendants() - others) >= 4 and found)
        checker.close()
        with pytest.raises(ProofgaugeError, match="closed"):
            waiting.result()
    assert not living(workers)
    with pytest.raises(ProofgaugeError, match="closed"):
        checker.check(task(), "omega")


def test_small_budget_keeps_few_snapshots_and_the_same_verdicts():
    others = descendants()
    with Checker(jobs=2, memory_mb=256) as checker:
        for n in range(24):
            goal = task(f"theorem goal : d = {n}", f"def d := {n}\n")
            assert [checker.rewards([(goal, "rfl")]) for _ in range(3)] == [[1.0]] * 3
        assert len(living(descendants() - others)) <= 12


def test_large_answers_take_turns_and_all_pass():
    large = (
        "#eval show IO Unit from do\n  let a := Array.replicate (25000000 + (← IO.rand 0 1)) 0\n"
    )
    texts = [
        f"{large}  IO.sleep {300 + n}\n  IO.println a.size\n{TRUE} := by omega" for n in range(4)
    ]
    with Checker(jobs=2, memory_mb=600) as checker:
        assert checker.rewards((task(), text) for text in texts) == [1.0] * 4


def test_walks_that_end_at_a_kept_snapshot_leave_no_process_behind():
    others = descendants()
    with Checker(jobs=1) as checker:
        for _ in range(3):
            checker.check(*claim(12))
        for last in range(4, 12):
            checker.check_batch([claim(last - 3), claim(last), claim(12)])
        assert len(living(descendants() - others)) <= 8
