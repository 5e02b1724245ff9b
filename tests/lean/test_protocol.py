"""The two sides of the worker's protocol, and what becomes of a bad request or reply."""

import os
import re
import socket
import threading
from contextlib import closing
from pathlib import Path

import pytest

from proofgauge.lean.checking.backend import WorkerBackend, start_process_group
from proofgauge.lean.checking.config import CheckConfig
from proofgauge.lean.sandbox.limits import Limits, WorkerError
from proofgauge.lean.snippets.types import SnippetOptions
from proofgauge.lean.toolchain.workspace import open_workspace
from proofgauge.lean.worker import process, protocol
from proofgauge.lean.worker.build import SOURCES
from proofgauge.lean.worker.nodes import Context
from proofgauge.lean.worker.process import BrokenTaskError, MalformedReply, Process, RequestFailed
from proofgauge.lean.worker.protocol import (
    FinishSnippet,
    Policy,
    ReadImports,
    Request,
    SnippetText,
    VerifierRequest,
    Verify,
)

ROOT = Path(__file__).parents[2]
REQUESTS = [
    kind
    for kind in vars(protocol).values()
    if isinstance(kind, type)
    and issubclass(kind, Request)
    and kind not in (Request, VerifierRequest)
]
RULING = b'{"accepted":%s,"detail":"","axioms":[],"claims":[],"doubt":null,"unfinished":[]}'


def test_both_sides_have_the_same_requests_and_fields():
    source = (SOURCES / "Worker" / "Protocol.lean").read_text("utf-8")
    declaration = source.partition("inductive Request\n")[2].partition("deriving")[0]
    in_lean = {
        name: set(" ".join(re.findall(r"\(([\w ]+) :", fields)).split())
        for name, fields in re.findall(r"\| (\w+)([^|]*)", declaration)
    }
    assert in_lean == {k.__struct_config__.tag: set(k.__struct_encode_fields__) for k in REQUESTS}


def test_every_request_has_a_reply_type_and_is_documented():
    page = (ROOT / "docs" / "protocol.md").read_text("utf-8")
    assert all(map(protocol.decoder_for, REQUESTS))
    assert set(re.findall(r"^\| `([A-Z]\w+)` \|", page, re.MULTILINE)) == {
        k.__name__ for k in REQUESTS
    }


class Unheard(Request[None]):
    pass


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Unheard(), "`unheard` is unknown or ill-typed"),
        (ReadImports(7), "`readImports` is unknown or ill-typed"),
        (Verify(Policy((), "yes")), "`verify` is unknown or ill-typed"),
        (Verify(Policy((), False)), "out of order"),
        (protocol.ElaborateAnswer([]), "out of order"),
    ],
)
def test_worker_refuses_a_bad_request_and_serves_the_next(bad, cause):
    with (
        closing(
            start_process_group(open_workspace(None), CheckConfig(), threading.Event())
        ) as group,
        closing(group.base) as base,
    ):
        with pytest.raises(WorkerError, match=cause):
            base.request(bad)
        assert "Std" in base.request(ReadImports("import Std\n")).value.imports.modules


@pytest.fixture
def reply_to_verify():
    """Asks a stand-in for a process, which sends the given frame."""

    def ask(kind, text, untrusted):
        ours, theirs = socket.socketpair()
        output, their_output = os.pipe()
        with theirs, os.fdopen(their_output, "wb"), pytest.MonkeyPatch.context() as patch:
            # With no handle, nothing is metered or killed.
            patch.setattr(process.psutil, "Process", lambda _: None)
            theirs.sendall(process.FRAME.pack(process.REPLY, 1, 0) + b"0")
            with closing(Process(ours, output, None)) as stand_in:
                theirs.sendall(process.FRAME.pack(kind, len(text), 0) + text)
                return stand_in.request(
                    Verify(Policy((), False)), Limits(60, 1 << 30, untrusted=untrusted)
                )

    return ask


def test_only_a_real_true_accepts(reply_to_verify):
    assert reply_to_verify(process.REPLY, RULING % b"true", False).value.accepted is True
    for other in (b"1", b'"true"', b"null", b"[true]"):
        with pytest.raises(WorkerError):
            reply_to_verify(process.REPLY, RULING % other, False)


@pytest.mark.parametrize(
    ("kind", "text", "if_trusted", "if_untrusted"),
    [
        (process.REPLY, b'{"accepted":true}', WorkerError, MalformedReply),
        (process.REPLY, b"\xff{", WorkerError, MalformedReply),
        (process.FAILURE, b"no such state", WorkerError, RequestFailed),
        (process.BROKEN_TASK, b"[]", BrokenTaskError, MalformedReply),
        (process.BROKEN_TASK, b"[1]", WorkerError, MalformedReply),
    ],
)
def test_whose_fault_a_bad_reply_is(reply_to_verify, kind, text, if_trusted, if_untrusted):
    for untrusted, error in ((False, if_trusted), (True, if_untrusted)):
        with pytest.raises(error):
            reply_to_verify(kind, text, untrusted)


@pytest.mark.parametrize("kind", ["snippet", "module"])
def test_declarations_are_exported_only_if_they_replay(kind):
    config = CheckConfig(jobs=1)
    limits = config.for_contexts
    with closing(WorkerBackend(open_workspace(None), config)) as backend:
        root, _ = backend.tree.root(Context("section\n", "", ()))
        text = SnippetText("theorem mine : 1 = 1 := rfl", "", SnippetOptions(timeout=0))
        with closing(root.fork()) as task_process:
            reply = task_process.request(FinishSnippet(text), limits)
        declarations = reply.data[reply.value.split :]
        assert b'"mine"' in root.verifier().export(kind, None, declarations, limits, config)
        with pytest.raises(WorkerError, match="cannot be exported"):
            root.verifier().export(kind, None, declarations[:-1], limits, config)
