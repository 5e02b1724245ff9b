import random
from pathlib import Path

import pytest
from databases import CASES, LOGIC, debian, metamath_accepts, opening, saved
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from mutations import Mutator, first_fault

SUITE = Path(__file__).parents[3] / "shared" / "data" / "third-party" / "metamath-test"


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_known_case(case, tmp_path):
    assert (first_fault(saved(tmp_path, case["text"])) is None) == case["valid"], case["why"]


@pytest.mark.skipif(not SUITE.exists(), reason="the third-party samples are absent")
def test_public_test_suite():
    files = [path for path in SUITE.glob("*.mm") if "includee" not in path.name]
    assert len(files) > 10
    assert {p.name for p in files if first_fault(p)} == {p.name for p in files if "bad" in p.name}


@pytest.mark.parametrize("name", ["set", "iset", "nf", "ql", "hol"])
def test_real_database(name):
    verified, _, total = cli("mm", "verify", debian(name)).stdout.split()[:3]
    assert int(verified) == int(total) > 100


def test_error_has_file_line_label_step_and_both_formulas(tmp_path):
    path = saved(tmp_path, LOGIC.replace("a1i.1 wp wq ax-1", "a1i.1 wq wp ax-1"))
    done = cli("mm", "verify", path, status=1)
    assert f"{path}:16: a1i, step 9: the hypothesis `maj` of `ax-mp`" in done.stderr
    assert "expected: |- ( p -> ( q -> p ) )\n  found:    |- ( q -> ( p -> q ) )" in done.stderr
    assert done.stdout == "7 of 8 proofs are verified, 1 are wrong and 0 incomplete.\n"


def test_incomplete_proof_is_a_negative_result_and_a_missing_file_bad_input(tmp_path):
    path = saved(tmp_path, LOGIC + "open $p |- ( p -> p ) $= ? $.")
    assert "0 are wrong and 1 incomplete" in cli("mm", "verify", path, status=1).stdout
    assert "none.mm" in cli("mm", "verify", tmp_path / "none.mm", status=2).stderr


def test_includes_are_read_once_and_a_cycle_is_named(tmp_path):
    saved(tmp_path, "$[ db.mm $]\n" + LOGIC, "base.mm")
    path = saved(tmp_path, "$[ base.mm $] $[ base.mm $] t $p |- T. $= ax-tru $.")
    assert "base.mm:1: an include cycle" in cli("mm", "verify", path).stderr
    saved(tmp_path, LOGIC + "\n\nbad $p |- T. $= wtru $.", "base.mm")
    assert f"base.mm:{LOGIC.count(chr(10)) + 3}: bad" in first_fault(path)


def test_mutants_get_the_verdict_of_metamath(tmp_path):
    mutator, rng, verdicts = Mutator(opening("hol", 30_000)), random.Random(0), set()
    for _ in range(60):
        kind, text = mutator.mutant(rng)
        fault = first_fault(path := saved(tmp_path, text))
        assert (fault is None) == metamath_accepts(path), (kind, fault)
        verdicts.add(fault is None)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LOGIC[: LOGIC.index("wp wq ax-1")], "the file ends inside this proof"),
        (LOGIC[: LOGIC.index("antecedent")], "this comment is never closed"),
        (bytes(range(256)) * 100, "byte 0 is not allowed"),
        ("${ " * 1_000_000, "nested over 1,000 deep"),
        (
            "$c wff ( ) $. $v p $. wp $f wff p $. two $a wff ( p p ) $. t $p wff p $= wp"
            + " two" * 200
            + " $.",
            "grow past 16 million symbols",
        ),
        (LOGIC + "t $p |- T. $= ( ) " + "Y" * 100_000 + "A $.", "this number names no step"),
    ],
    ids=["cut proof", "cut comment", "junk", "nesting", "doubling", "huge number"],
)
def test_hostile_file_gets_a_clear_error(text, cause, tmp_path):
    assert cause in cli("mm", "verify", saved(tmp_path, text), status=1, timeout=60).stderr


SPACES = st.sampled_from([" ", "\n", "\r\n", "\t", "\f", "\n\n ", " $( a ` comment ` $) "])


@given(rng=st.randoms(), spaces=st.lists(SPACES, min_size=1), bom=st.booleans())
def test_spacing_and_comments_change_nothing(tmp_path_factory, rng, spaces, bom):
    words = LOGIC.replace("$( Add an antecedent. $)", "").split()
    picks = random.Random(rng.random())
    text = "\ufeff" * bom + "".join(word + picks.choice(spaces) for word in words)
    assert first_fault(saved(tmp_path_factory.getbasetemp(), text)) is None


@given(words=st.lists(st.sampled_from(sorted(set(LOGIC.split()))), max_size=30))
def test_no_text_proves_a_falsehood(tmp_path_factory, words):
    text = f"{LOGIC} false $p |- p $= {' '.join(words)} $."
    assert first_fault(saved(tmp_path_factory.getbasetemp(), text))


def test_many_proofs_that_expand_are_not_all_tried(tmp_path):
    proofs = "".join(f"t{n} $p wff p $= wp{' two' * 40} $.\n" for n in range(3000))
    text = f"$c wff ( ) $. $v p $. wp $f wff p $. two $a wff ( p p ) $.\n{proofs}"
    done = cli("mm", "verify", saved(tmp_path, text), status=1)
    assert "ten proofs were too large" in done.stderr
    assert "0 are wrong and 0 incomplete, and 3000 are past a limit" in done.stdout
