"""Only what the answer did is a crash. All the processes that are killed are this test's own."""

import signal
import threading
from contextlib import suppress

import psutil
import pytest
from helpers import TRUE, descendants, outcome, task, words

from proofgauge import Checker
from proofgauge.lean.worker.process import Process
from proofgauge.lean.worker.protocol import ElaborateAnswer, Verify

SLOW = f"#eval IO.sleep 300\n{TRUE} := by omega"


def killing(monkeypatch, kind, number, times):
    """Signals the process that serves that kind of request, in the midst of its work."""
    request, left = Process.request, [times]

    def interrupted(self, asked, *arguments, **fields):
        if isinstance(asked, kind) and left[0]:
            left[0] -= 1
            if kind is ElaborateAnswer:
                threading.Timer(0.05, self._handle.send_signal, [number]).start()
            else:
                self._handle.send_signal(number)
        return request(self, asked, *arguments, **fields)

    monkeypatch.setattr(Process, "request", interrupted)
    return left


@pytest.mark.slow
@pytest.mark.parametrize("kind", [ElaborateAnswer, Verify])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGXCPU, signal.SIGABRT])
def test_proof_is_tried_again_after_kills(kind, number, strict_checker, monkeypatch):
    left = killing(monkeypatch, kind, number, 3)
    assert outcome(strict_checker.check(task(), SLOW)) == "accepted"
    assert left == [0]


def test_endless_kills_leave_no_verdict(strict_checker, monkeypatch):
    killing(monkeypatch, ElaborateAnswer, signal.SIGKILL, 100)
    verdict = strict_checker.check(task(), SLOW)
    assert (verdict.accepted, verdict.reason) == (None, "checker_fault")
    assert "killed from outside" in words(verdict)


def test_limit_on_cpu_time_from_outside_leaves_no_verdict():
    others = descendants()
    with Checker(jobs=1) as checker:
        assert checker.check(task(), "omega")
        for worker in descendants() - others:
            with suppress(psutil.NoSuchProcess):
                worker.rlimit(psutil.RLIMIT_CPU, (1, 1))
        busy = "#eval show IO Unit from do\n  let t ← IO.monoMsNow\n  repeat discard IO.monoMsNow\n"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("proofgauge.lean.checking.retrying.TRIES_AFTER_FAULTS", 2)
            assert checker.check(task(), busy).accepted is None


@pytest.mark.parametrize("call", ["exit 0", "exit 137", "forceExit 9"])
def test_exit_of_the_answer_is_its_crash(call, strict_checker):
    text = f"#eval (IO.Process.{call} : IO Unit)\n{TRUE} := by omega"
    assert outcome(strict_checker.check(task(), text)) == "crash"
