"""Answers with no syntax steps: worksheets, numbered steps and logical labels."""

import random

import pytest
from databases import LOGIC, metamath_accepts, opening, saved
from helpers import cli, outcome, read_jsonl, words, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from step_forms import STYLES, logical_labels, numbered, steps_of, worksheet

from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.database.tasks import bare_tasks

SYL = """$( <MM> <PROOF_ASST> THEOREM=syl LOC_AFTER=?

* A comment, in which
  9::ax-tru |- p is no step.
h50::syl.1   |- ( p -> q )
h51::syl.2   |- ( q -> r )
!d3:51:a1i   |- ( p ->
                  ( q -> r ) )
53:d3:a2i    |- ( ( p -> q ) -> ( p -> r ) )
qed:50,53:ax-mp |- ( p -> r )

$d x p
$)"""
RIGHT = {
    "worksheet": SYL,
    "with an open proof": SYL.replace("$d x p", "$= ? $."),
    "fenced and indented": "So:\n```metamath\n  " + SYL.replace("\n", "\n  ") + "\n```\nDone.",
    "completion": SYL.partition("step.\n")[2] + "\n```\nThat is all.",
    "premises swapped": SYL.replace("50,53", "53,50"),
    "premises left out": SYL.replace("50,53", "?").replace(":d3:", "::"),
    "labels left out": SYL.replace("a1i", "").replace("a2i", "?").replace("ax-mp", ""),
    "formulas left out": "h1::syl.1\nh2::syl.2\n3:2:a1i\n4:3:a2i\nqed:1,4:ax-mp",
    "work variables": SYL.replace("( ( p -> q ) -> ( p -> r ) )", "( &W1 -> &W2 )"),
    "another's names for hypotheses": SYL.replace("syl.1", "mine.1").replace("::syl.2", ""),
    "local reference": SYL.replace("qed:50,53", "54::#53\nqed:50,54"),
    "prose": "We argue in 2 parts.\n1. First the idea.\n\n"
    "1. ⊢ (q -> r)  (hypothesis 2)\n"
    "2. ⊢ (p -> (q -> r))  -- by a1i from step 1\n"
    "3. |- ((p -> q) -> (p -> r))\n     [a2i, 2]\n"
    "4. |- (p -> r)  (modus ponens on syl.1 and 3)\n\nThis ends the proof.",
    "no turnstile": "1. ( p -> ( q -> r ) ) (a1i syl.2)\n2. a2i 1\n3. ( p -> r ) (ax-mp 2)",
    "formulas alone": "|- ( p -> ( q -> r ) )\n|- ( ( p -> q ) -> ( p -> r ) )\n|- ( p -> r )",
    "labels": "syl.1 syl.2 a1i\na2i ax-mp",
    "labels with commas": "```\nsyl.1, syl.2, a1i, a2i, ax-mp\n```",
}


@pytest.mark.parametrize("form", RIGHT)
def test_proof_is_read(verifier, logic, form):
    verdict = verifier.check(logic["syl"], RIGHT[form])
    assert verdict.accepted, words(verdict)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (
            SYL.replace("53:d3", "53:51"),
            9,
            "step 53: premise 1 of `a2i` is not what was given\n"
            "  expected: |- ( p -> ( q -> r ) )\n  found:    |- ( q -> r )",
        ),
        (SYL.replace("a2i", "ax-1"), 9, "step 53: `ax-1` takes 0 premises, not 1 (`a2i` would"),
        (SYL.replace("d3:a2i", ":ax-1"), 9, "expected: |- ( $wff1 -> ( $wff2 -> $wff1 ) )"),
        (SYL.replace("a2i", "a3i"), 9, "the database has no label `a3i`"),
        (SYL.replace("a2i", "syl"), 9, "`syl` cannot be cited here"),
        (SYL.replace("a2i", "wi"), 9, "`wi` is no logical step"),
        (SYL.replace("53:d3", "53:53"), 9, "it cites `53`, which is no earlier step"),
        (SYL.replace("( q -> r ) )", "q -> r )"), 7, "step d3: its formula is not well formed"),
        (SYL.replace("-> q )\nh51", "→ q )\nh51"), 5, "`→` is no symbol"),
        (SYL.partition("qed")[0], 9, "the last step must give the theorem"),
        (SYL.replace("qed:", "60::ax-tru |- p\nqed:"), 10, "step 60: `ax-tru` gives"),
        ("h1:: |- ( p -> r )", 1, "no assertion gives it"),
        ("1. |- p -> r (hyp)", 1, "not well formed"),
        ("1. |- ( p -> r ) (by magic)", 1, "no label `magic`"),
        ("qed::ax-mp |- ( p -> r )", 1, "needed: |- ( $wff1 -> ( p -> r ) )"),
        ("syl.2 a1i\nsyl.1 a2i ax-mp", 2, "step 4, `a2i`: premise 1 of `a2i` is not what was"),
        ("syl.2 a1i a2i", 1, "found:    |- ( ( $wff1 -> q ) -> ( $wff1 -> r ) )"),
        ("syl.2 ax-mp", 1, "it takes 2 premises, and there are 1 before it"),
        ("syl.1 syl.2", 1, "the labels leave 2 formulas"),
    ],
)
def test_error_names_the_step_and_what_was_needed(verifier, logic, text, line, said):
    verdict = verifier.check(logic["syl"], text)
    assert (outcome(verdict), verdict.messages[0].line) == ("error", line)
    assert said in words(verdict)


def test_dummies_are_chosen_and_the_theorems_own_disjointness_holds(verifier, logic):
    verdict = verifier.check(logic["same"], "same.1 ax-5 ax-mp ax-drop")
    assert verdict.accepted and len(verdict.extra_dv) == 1
    text = "1::ax-5 |- ( p -> A. x p )\nqed::ax-1 |- ( p -> ( A. x p -> p ) )"
    said = words(verifier.check(logic["free"], text))
    assert "step 1: `ax-5` has a `$d` that the theorem's do not meet, between" in said


def test_step_cannot_rest_on_an_unproved_theorem(verifier, tmp_path):
    database = open_database(saved(tmp_path, LOGIC + "any $p |- p $= ? $. last $p |- q $= ? $."))
    (task,) = bare_tasks(database, [database.required("last")])
    texts = ("any", "qed::any |- q", "qed:: |- q")
    assert not any(verifier.check(task, text) for text in texts)


PIECES = [*SYL.split(), *"\n\n\n :,.()|*#?", "⊢", "qed", "1.", "2:", "by", "&W1", "`", "$=", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["", " "]))
def test_any_text_gets_a_verdict_and_proves_no_falsehood(verifier, unprovable, pieces, space):
    assert verifier.check(unprovable, space.join(pieces)).accepted is False


@pytest.fixture(scope="module")
def unprovable(tmp_path_factory):
    path = saved(tmp_path_factory.mktemp("false"), LOGIC + "no $p |- ( p -> q ) $= ? $.")
    return bare_tasks(database := open_database(path), [database.required("no")])[0]


def test_librarys_own_proofs_in_each_form(verifier, tmp_path):
    database, rng = open_database(saved(tmp_path, opening("iset", 700_000))), random.Random(0)
    theorems = rng.sample([t for t in database.of_kinds("p") if not database.is_syntax(t)], 150)
    for theorem, task in zip(theorems, bare_tasks(database, theorems), strict=True):
        steps = steps_of(database, theorem)
        texts = [worksheet(database, theorem), logical_labels(database, steps)]
        for text in (*texts, *(numbered(database, steps, style) for style in STYLES)):
            assert verifier.check(task, text), text
        label, formula, cited = steps[place := rng.randrange(len(steps))]
        steps[place] = label, formula.replace("|-", "|- -."), cited
        assert outcome(verifier.check(task, numbered(database, steps))) == "error"


def test_answers_are_written_into_the_database_and_as_worksheets(verifier, logic, tmp_path):
    database = logic["syl"].database.path
    rows = [("syl", SYL.replace("a2i", "a1i")), ("syl", SYL), ("same", "same.1 ax-5 ax-mp ax-drop")]
    answers = write_jsonl(tmp_path / "p", [{"task_id": name, "text": text} for name, text in rows])
    cli("mm", "write", database, "--answers", answers, "-o", tmp_path / "out.mm")
    assert metamath_accepts(tmp_path / "out.mm")
    for _ in range(2):
        cli("mm", "worksheets", database, "--answers", answers, "-o", tmp_path / "sheets")
    assert sorted(path.name for path in (tmp_path / "sheets").iterdir()) == ["same.mmp", "syl.mmp"]
    sheet = (tmp_path / "sheets" / "same.mmp").read_text()
    assert "\nqed:3:ax-drop" in sheet and "\n$d p x\n" in sheet
    assert verifier.check(logic["same"], sheet)
    assert verifier.check(logic["same"], sheet.partition("$=")[0])


def test_audit_finds_twins_instances_and_unproved_theorems(verifier, tmp_path):
    more = "twin $p |- ( q -> T. ) $= wq true $. open $p |- ( p -> q ) $= ? $."
    cli("extract", saved(tmp_path, LOGIC + more), "-o", tasks := tmp_path / "tasks.jsonl")
    chosen = [row for row in read_jsonl(tasks) if row["id"] in ("twin", "open", "weak")]
    write_jsonl(tasks, [*chosen, chosen[0] | {"id": "gone"}])
    cli("audit", tasks, "--search-time", 0.2, "-o", tmp_path / "found")
    assert [(row["task_id"], row["kind"]) for row in read_jsonl(tmp_path / "found")] == [
        ("weak", "trivial"),
        ("twin", "duplicate"),
        ("twin", "trivial"),
        ("open", "unproved"),
        ("gone", "broken"),
    ]


@pytest.mark.parametrize("text", ["|-`" * 5000 + "p", "1" + ":" * 100_000 + "|"], ids=len)
def test_reply_that_repeats_a_mark_is_rejected_at_once(verifier, logic, text):
    assert verifier.check(logic["syl"], text).accepted is False
