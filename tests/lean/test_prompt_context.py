import pytest
from helpers import cli, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.core.model import estimate_tokens
from proofgauge.lean.proving.context import Fit, Fitter
from proofgauge.lean.syntax.text import body_start, masked

FILLER = "".join(f"theorem filler{n} : {n} = {n} := by\n  -- easy\n  decide\n\n" for n in range(60))
HEADER = f"""/- A licence. -/
import Std

open Nat

def base := 7

def unused := 8

/-- Documented. -/
@[simp]
def needed (n : Nat) := n + base

{FILLER}theorem nearest : True := trivial

"""
STATEMENT = "theorem goal : needed 1 = 8"


def fitted(tokens, **how):
    return Fitter(HEADER, Fit(tokens=tokens, **how)).before(len(HEADER), STATEMENT)


def test_context_that_fits_is_left_alone():
    assert fitted(10_000) == HEADER


def test_cut_keeps_what_the_statement_uses_the_frame_and_what_is_nearest():
    shown = fitted(200)
    for part in (
        "import Std",
        "open Nat",
        "def base := 7",
        "/-- Documented. -/\n@[simp]\ndef needed",
    ):
        assert part in shown
    assert shown.endswith("decide\n\ntheorem nearest : True := trivial\n\n")
    assert "filler20" not in shown
    assert shown.count("theorem filler") == shown.count("  decide")


def test_cut_of_the_middle_keeps_both_ends_wherever_they_fall():
    start, _, end = fitted(100, cut="middle").partition("\n\n-- (part of the file is left out)\n")
    assert HEADER.startswith(start)
    assert HEADER.endswith(end)
    assert min(len(start), len(end)) > 100


@pytest.mark.parametrize(
    ("without", "gone", "kept"),
    [
        ("proofs", ("decide", "trivial"), ("theorem filler3 : 3 = 3 := …", "n + base")),
        ("lemmas", ("theorem",), ("def needed", "open Nat")),
        ("definitions", ("def ", "Documented", "@[simp]"), ("theorem nearest", "import Std")),
        ("comments", ("licence", "easy", "Documented"), (":= by\n  decide", "@[simp]\ndef needed")),
    ],
)
def test_ablation_removes_its_kind_and_nothing_else(without, gone, kept):
    shown = fitted(10_000, without=(without,))
    assert [part for part in gone if part in shown] == []
    assert [part for part in kept if part not in shown] == []


@given(st.integers(1, 1500), st.integers(0, 59), st.sampled_from(["declarations", "middle"]))
def test_context_keeps_to_its_budget_and_holds_nothing_later(tokens, number, cut):
    offset = HEADER.index(f"theorem filler{number} ")
    shown = Fitter(HEADER, Fit(tokens=tokens, cut=cut)).before(offset, STATEMENT)
    assert estimate_tokens(shown) <= tokens
    assert not any(f"filler{n} " in shown for n in range(number, 60))
    assert "nearest" not in shown


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        ("theorem t (n : Nat := 3) : let x := n; x = n ", ":= rfl"),
        ("theorem t : ∀ n, 0 + n = n", "\n  | 0 => rfl"),
        ("theorem t : match n with\n  | 0 => True\n  | _ => |n| > 0 ", ":= by simp"),
        ('theorem t : "a := b" = s /- := -/ ', "where\n  x := 1"),
    ],
)
def test_body_starts_where_the_signature_ends(signature, body):
    text = signature + body
    assert body_start(masked(text), 0, len(text)) == len(signature)


def test_flags_shape_the_prompt_that_is_sent(server, tmp_path):
    tasks = write_jsonl(
        tmp_path / "t.jsonl", [{"id": "g", "header": HEADER, "statement": STATEMENT}]
    )
    ask = ("generate", tasks, "--model", "m", "--base-url", server.url)
    cli(*ask, "--context", "state", "-o", tmp_path / "a")
    cli(*ask, "--context-tokens", 150, "--without", "proofs", "-o", tmp_path / "b")
    alone, cut = (request.body["messages"][-1]["content"] for request in server.requests)
    assert STATEMENT in alone
    assert "def needed" not in alone
    assert "def needed" in cut
    assert "decide" not in cut.partition(STATEMENT)[0]
    changed = cli(
        *ask, "--context-tokens", 99, "--without", "proofs", "-o", tmp_path / "b", status=2
    )
    assert "context_tokens" in changed.stderr
