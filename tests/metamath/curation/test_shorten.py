import re
import signal
import subprocess
import sys

import pytest
from databases import (
    LOGIC,
    debian,
    metamath,
    metamath_accepts,
    opening,
    saved,
    saved_again,
    sketched,
)
from helpers import cli, read_jsonl, steps, write_jsonl

from proofgauge.core import InputError
from proofgauge.metamath import _native
from proofgauge.metamath.curation.apply import apply
from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.curation.guard import breaches
from proofgauge.metamath.curation.shorten import ShortenOptions, shorten
from proofgauge.metamath.curation.shortening import size_of
from proofgauge.metamath.database.model import Database
from proofgauge.models.options import ModelOptions

HELPER = "${ q.1 $e |- p $.  COMMENT quick $p |- ( q -> ( r -> p ) ) $= { a1i a1i q.1 } $. $}\n"
LONG = "${ l.1 $e |- p $.  MARK long $p |- ( T. -> ( T. -> p ) ) $= { ax-mp a1i l.1 ax-1 } $. $}\n"
BY_QUICK = "wp wtru wtru l.1 quick"
MATHBOX = "mathbox $p |- T. $= ax-tru $.\n$( #*#*\n  Mathbox for A\n$)\n"
BY_TRUTH = "{ ax-mp ax-tru a1i a1i a1i q.1 }"
# Each is what stands before the long proof, its comment, and why it may not cite `quick`.
BARS = {
    "usage": (HELPER.replace("COMMENT", "$( (New usage\n is discouraged.) $)"), "", "discouraged"),
    "axiom": (HELPER.replace("{ a1i a1i q.1 }", BY_TRUTH), "", "rest on ax-tru"),
    "definition": (
        "df-t $a |- T. $.\n"
        + HELPER.replace("{ a1i a1i q.1 }", BY_TRUTH.replace("ax-tru", "df-t")),
        "",
        "rest on df-t",
    ),
    "unproved": (HELPER.replace("{ a1i a1i q.1 }", "?"), "", "rest on quick"),
    "mathbox": (MATHBOX + HELPER + "$( #*#*\n  Mathbox for B\n$)\n", "", "another mathbox"),
    "avoided": (HELPER + "$( $j usage 'long' avoids 'ax-5'\n 'quick'; $)\n", "", "rest on quick"),
    "frozen": (HELPER, "$( (Proof modification is discouraged.) $)", "discouraged"),
}


def library(folder, before=HELPER, mark=""):
    return sketched(folder, LOGIC + before.replace("COMMENT", "") + LONG.replace("MARK", mark))


def shortened(path, *patterns, prover="none", search_steps=40):
    output = path.with_name(f"{prover}.mm")
    limits = ShortenOptions(search_steps=search_steps, search_time=3600)
    assert not shorten(path, output, patterns, prover, limits, ModelOptions(), None, 1)
    rows = read_jsonl(path.with_name(f"{prover}.changes.jsonl"))
    return Database(output), {row["label"]: row for row in rows}


def test_part_of_a_proof_gives_way_to_an_earlier_theorem(tmp_path):
    path = library(tmp_path)
    new, changes = shortened(path, "long")
    assert changes["long"]["proof"] == "( wtru quick ) ACCBD"
    start = path.read_text().rindex("$=") + 2
    assert new.path.read_text() == path.read_text()[:start] + "\n  ( wtru quick ) ACCBD $. $}\n"
    assert "which alone cites `quick`" in path.with_name("none.report.md").read_text()


@pytest.mark.parametrize("prover", ["none", "auto"])
@pytest.mark.parametrize("bar", BARS)
def test_conventions_bar_what_would_verify(bar, prover, tmp_path):
    before, mark, cause = BARS[bar]
    path = library(tmp_path, before, mark)
    new, _ = shortened(path, "long", prover=prover)
    assert "quick" not in new.native.proof(new.required("long"))
    changes = write_jsonl(tmp_path / "c.jsonl", [{"label": "long", "proof": BY_QUICK}])
    with pytest.raises(InputError, match=f"nothing is written, because of long: .*{cause}"):
        apply(path, changes, (), tmp_path / "out.mm")
    assert not (tmp_path / "out.mm").exists()


def test_own_mathbox_and_what_others_avoid_may_be_cited(tmp_path):
    before = MATHBOX + HELPER + "$( $j usage 'mathbox' avoids 'quick'; $)\n"
    assert "quick" in shortened(library(tmp_path, before), "long")[1]["long"]["proof"]


def test_mathbox_is_left_alone_unless_it_is_asked_for(tmp_path):
    path = library(tmp_path, HELPER + MATHBOX)
    assert "long" not in shortened(path, "l*")[1]
    cli("mm", "shorten", path, "--label", "l*", "--mathboxes", "-o", tmp_path / "all.mm")
    assert [row["label"] for row in read_jsonl(tmp_path / "all.changes.jsonl")] == ["long"]


@pytest.mark.parametrize("mark", ["", "$( Truth. $)", "$( Truth. (New usage is discouraged.) $)"])
def test_credit_is_added_and_a_lemma_that_is_left_unused_is_named(mark, tmp_path):
    detour = "${ d.1 $e |- p $. detour $p |- ( T. -> p ) $= { same a1i d.1 } $. $}\n"
    long = LONG.replace("MARK", mark).replace("ax-mp a1i l.1 ax-1", "detour same detour l.1")
    path = sketched(tmp_path, LOGIC + HELPER.replace("COMMENT", "") + detour + long)
    flags = ("--label", "long", "--contributor", "AB", "--date", "2030-01-02", "--prover", "none")
    said = cli("mm", "shorten", path, *flags, "-o", tmp_path / "out.mm").stdout
    assert "These lose their last use: detour." in said
    assert "last use\n\n`detour`\n" in (tmp_path / "out.report.md").read_text()
    new = Database(tmp_path / "out.mm")
    comment = " ".join(new.native.comment(new.required("long")).split())
    credit = "(Proof shortened by AB, 2-Jan-2030.)"
    assert comment == re.sub(r" (?=\(New|\$\))", f" {credit} ", mark or "$( $)", count=1)
    apply(path, tmp_path / "out.changes.jsonl", (), tmp_path / "again.mm")
    assert (tmp_path / "again.mm").read_text() == new.path.read_text()


@pytest.mark.slow
@pytest.mark.exhaustive
def test_real_library_with_usage_lines_keeps_to_them_and_to_its_layout(real, tmp_path):
    old, new, changes = real
    gains = {
        label: set(new.native.cited(theorem)) - set(old.native.cited(theorem))
        for label in changes
        for theorem in [old.required(label)]
    }
    # `$j usage` speaks of all that a proof rests on, so only what is wholly new is barred.
    barred = {
        label: one
        for label in list(changes)[::2]
        for one in sorted(gains[label])[-1:]
        if not old.rests_on([one])[old.required(label)]
    }
    assert len(barred) > 10
    lines = (f"$( $j usage '{x}' avoids '{old.label(one)}'; $)\n" for x, one in barred.items())
    path = saved(tmp_path, old.path.read_text() + "".join(lines))
    cli("mm", "shorten", path, "--prover", "none", "--contributor", "AB", "-o", tmp_path / "out.mm")
    guarded = Database(tmp_path / "out.mm")
    assert not [x for x, one in barred.items() if guarded.rests_on([one])[old.required(x)]]
    assert guarded.path.read_text().count(" AB,") > 20
    assert saved_again(guarded.path) == guarded.path.read_text()


def test_no_disjoint_condition_is_added(tmp_path):
    text = """
    ${ $d q r $.  a.1 $e |- p $.  ap $p |- ( q -> ( r -> p ) ) $= { a1i a1i a.1 } $. $}
    ${ b.1 $e |- p $.  plain $p |- ( q -> ( r -> p ) ) $= { a1i a1i b.1 } $. $}
    ${ $d q r $.  c.1 $e |- p $.  able $p |- ( q -> ( r -> p ) ) $= { a1i a1i c.1 } $. $}
    """
    assert shortened(sketched(tmp_path, LOGIC + text), "plain", "able", prover="auto")[
        1
    ].keys() == {"able"}


@pytest.mark.slow
def test_search_finds_what_no_replacement_does(tmp_path):
    path = saved(tmp_path, opening("iset", 250_000))
    _, replaced = shortened(path, "*an*")
    new, searched = shortened(path, "*an*", prover="auto", search_steps=10)
    assert searched.keys() > replaced.keys()
    assert "search" in {row["found_by"] for row in searched.values()}
    assert metamath_accepts(new.path)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    path = saved(tmp_path_factory.mktemp("real"), opening("iset", 900_000))
    return Database(path), *shortened(path)


@pytest.mark.slow
def test_real_proofs_get_shorter_and_are_laid_out_as_metamath_does(real):
    old, new, changes = real
    assert len(changes) > 50
    for theorem in old.of_kinds("p"):
        if old.label(theorem) in changes:
            assert size_of(new, theorem) < size_of(old, theorem)
            assert new.step_counts([theorem])[theorem] <= old.step_counts([theorem])[theorem]
        else:
            assert new.native.proof(theorem) == old.native.proof(theorem)
    assert metamath_accepts(new.path)
    assert saved_again(new.path) == new.path.read_text()


@pytest.mark.parametrize("start", ["  long $p", "  long\n      $p", "    long $p\n      "])
def test_proof_is_indented_as_metamath_does(start, tmp_path):
    path = library(tmp_path)
    saved(tmp_path, path.read_text().replace(" long $p", f"\n{start}"))
    new, _ = shortened(path, "long")
    ours, theirs = (
        text.partition("long")[2] for text in (new.path.read_text(), saved_again(new.path))
    )
    assert "quick" in ours
    assert ours == theirs


def test_search_takes_no_dummy_variable_of_another_mathbox(tmp_path):
    twice = "wp wp wi wp wp wi wp own wp own ax-sp ax-use wp wp wi own wp wp wi own ax-sp ax-use"
    text = (
        "$c ( ) -> wff setvar |- A. T. $.  $v p q $.  wp $f wff p $.  wq $f wff q $.\n"
        "wi $a wff ( p -> q ) $.  wtru $a wff T. $.  ax-tru $a |- T. $.\n"
        "${ $v x $.  vx $f setvar x $.  wal $a wff A. x p $.  ax-sp $a |- ( A. x p -> p ) $.\n"
        "  use.1 $e |- ( A. x p -> p ) $.  ax-use $a |- ( p -> p ) $. $}\n"
        "${ min $e |- p $.  maj $e |- ( p -> q ) $.  ax-mp $a |- q $. $}\n"
        f"{MATHBOX}$v w $.  vw $f setvar w $.\n$( #*#*\n  Mathbox for B\n$)\n"
        f"$v y $.  own $f setvar y $.  t $p |- ( p -> p ) $= {twice} ax-mp $.\n"
    )
    new, changes = shortened(saved(tmp_path, text), "t", prover="auto", search_steps=400)
    assert "own" in changes["t"]["proof"].split()
    assert metamath_accepts(new.path)


@pytest.mark.slow
def test_metamath_traces_no_new_axiom(real):
    old, new, changes = real

    def axioms(database):
        said = metamath(database.path, *(f"show trace_back {x} /essential/axioms" for x in changes))
        return [
            set(re.findall(r"(?:ax|df)-\S+", part))
            for part in said.split("MM> ")
            if "assumes" in part
        ]

    pairs = list(zip(axioms(old), axioms(new), strict=True))
    assert len(pairs) > 50
    assert all(after <= before for before, after in pairs)


def test_measured_size_is_the_written_one():
    database = Database(debian("nf"))
    shortener = _native.Shortener(database.library, Conventions(database).native)
    for theorem in list(database.step_counts(database.of_kinds("p")))[::40]:
        proof, size, count = shortener.shorten(theorem, database.native.proof(theorem))
        assert size == len(database.native.recode(theorem, proof, True))
        assert count == len(database.library.trace(theorem, proof))


KILLED_AT_THE_100TH = """
import itertools, os, signal
from proofgauge.cli import main
from proofgauge.metamath.curation import shorten

session, count = shorten.ShorteningSession, itertools.count(1)
shorten.ShorteningSession = lambda *given: (
    os.kill(os.getpid(), signal.SIGKILL) if next(count) == 100 else session(*given)
)
main()
"""


@pytest.mark.slow
def test_same_command_finishes_after_a_kill(tmp_path):
    path, output = saved(tmp_path, opening("iset", 120_000)), tmp_path / "o.mm"
    flags = ["mm", "shorten", str(path), "--jobs", "1", "-o", str(output), "--prover"]
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_100TH, *flags, "none"])
    assert killed.returncode == -signal.SIGKILL
    assert not output.exists()
    assert "Resuming: 99 of" in cli(*flags, "none").stderr
    assert output.read_bytes() == shortened(path)[0].path.read_bytes() != path.read_bytes()
    assert "cannot resume" in cli(*flags, "auto", status=2).stderr


def test_failed_model_is_no_result_and_is_asked_again(server, tmp_path):
    path = library(tmp_path, "")
    arguments = ["mm", "shorten", path, "--label", "syl", "--model", "m", "--base-url", server.url]
    arguments += ["--retries", 0, *steps(20), "--expansions", 1, "-o", tmp_path / "o.mm"]
    server.script = lambda exchange: exchange.refuse(500, "down")
    cli(*arguments, status=3)
    server.script = lambda exchange: exchange.say("ax-tru $. bad $a |- p $.")
    assert "Resuming" not in cli(*arguments).stderr
    assert "bad" not in (tmp_path / "o.mm").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("free $p |- ( p -> ( A. x p -> p ) ) $= wp wp vx wal ax-1 $.", "", "missing"),
        ("free $p", "$d p x $.  free $p", "statement would change"),
        ("free $p", "new $a |- p $.  free $p", "new axiom"),
        ("wp wp vx wal ax-1", "?", "incomplete"),
        ("wp wp vx wal ax-1", "wp wp ax-1", "free"),
    ],
)
def test_guard(old, new, cause, tmp_path):
    before = Conventions(Database(saved(tmp_path, LOGIC)))
    assert not list(breaches(before, before))
    after = Conventions(Database(saved(tmp_path, LOGIC.replace(old, new), "new.mm")))
    assert cause in " ".join(next(breaches(before, after)))


def test_proof_of_many_needless_steps(tmp_path):
    text = f"${{ d.1 $e |- p $.  deep $p |- p $= {'wp ' * 1500}d.1{' same' * 1500} $. $}}"
    assert shortened(saved(tmp_path, LOGIC + text), "deep")[1]["deep"]["proof"] == "( ) B"
