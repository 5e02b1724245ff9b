import json
import sys
from functools import cache

import pytest
from databases import LOGIC, debian, opening, saved, sketched
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.core import InputError
from proofgauge.metamath.curation.compress import compress, most_general
from proofgauge.metamath.curation.sizes import sizes_of
from proofgauge.metamath.curation.terms import Terms
from proofgauge.metamath.database.model import Database

TWICE = "${ two.1 $e |- p $.  two $p |- p $= { ax-mp two.1 a1i two.1 } $. $}\n"


def analysis(path, *patterns, from_scratch=False):
    compress(path, patterns, from_scratch, 3, output := path.with_suffix(".json"))
    return json.loads(output.read_text())


def by_label(found):
    return {theorem["label"]: theorem for theorem in found["theorems"]}


def trees_of(database):
    """Nested tuples, by another road than outlines. A hypothesis is its number."""
    trees = {}
    for theorem in filter(database.library.is_usable, database.of_kinds("p")):
        given, made = database.essentials(theorem), []
        for label, _, _, premises in database.library.trace(theorem):
            made.append(
                given.index(label) if label in given else (label, *(made[p] for p in premises))
            )
        trees[theorem] = made[-1]
    return trees


def size(tree):
    return 1 if isinstance(tree, int) else 1 + sum(map(size, tree[1:]))


def filled(tree, arguments):
    if isinstance(tree, int):
        return arguments[tree]
    return (tree[0], *(filled(part, arguments) for part in tree[1:]))


def unfolded(tree, body_of):
    if isinstance(tree, int):
        return tree
    parts = [unfolded(part, body_of) for part in tree[1:]]
    body = body_of(tree[0])
    return (tree[0], *parts) if body is None else filled(body, parts)


@pytest.mark.parametrize("name", ["own", "iset"])
def test_sizes_and_savings_are_those_of_really_unfolding(name, tmp_path):
    nested = "${ n.1 $e |- p $.  four $p |- p $= { two two n.1 } $. $}\n"
    path = (
        sketched(tmp_path, LOGIC + TWICE + nested)
        if name == "own"
        else saved(tmp_path, opening("iset", 50_000))
    )
    database = Database(path)
    trees, sizes = trees_of(database), sizes_of(database.outlines(database.of_kinds("p")))
    expansion = cache(lambda label: unfolded(trees[label], expansion) if label in trees else None)
    assert sizes.keys() == trees.keys()
    assert len(sizes) > 8
    total = sum(map(size, trees.values()))
    for theorem, tree in trees.items():
        assert sizes[theorem].tree == size(tree)
        assert sizes[theorem].distinct == len(database.library.trace(theorem))
        assert sizes[theorem].expanded == size(expansion(theorem))
        without = (
            unfolded(t, {theorem: tree}.get) for other, t in trees.items() if other != theorem
        )
        assert sizes[theorem].saving == sum(map(size, without)) - total


def doublings(count):
    steps = ["two", *(f"t{n}" for n in range(count))]
    return "".join(
        f"${{ h{n} $e |- p $.  t{n} $p |- p $= {{ {steps[n]} {steps[n]} h{n} }} $. $}}\n"
        for n in range(count)
    )


def test_expanded_size_is_exact_past_any_machine_number(tmp_path):
    path = sketched(tmp_path, LOGIC + TWICE + doublings(14))
    # `two` has 3 steps and 2 copies of its premise, and each theorem applies the last one twice.
    copies = 2 ** (2**14)
    assert by_label(analysis(path))["t13"]["expanded"] == 3 * (copies - 1) + copies
    assert len(str(copies)) > 4300
    sys.set_int_max_str_digits(4300)


def test_expansion_that_cannot_be_held_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("proofgauge.metamath.curation.analysis.MOST_EXPANDED", 1000)
    with pytest.raises(InputError, match="choose fewer"):
        analysis(sketched(tmp_path, LOGIC + TWICE + doublings(12)), "t11", from_scratch=True)
    with pytest.raises(InputError, match="size of t16 has over"):
        analysis(sketched(tmp_path, LOGIC + TWICE + doublings(40)))


def test_theorems_that_state_less_than_their_proofs_prove(tmp_path):
    extra = """
    ${ idle.1 $e |- q $.  idle $p |- T. $= { ax-tru } $. $}
    ${ $d x q $.  $d x r $.  narrow $p |- ( ( q -> r ) -> A. x ( q -> r ) ) $= { gen } $. $}
    ${ both.1 $e |- ( ( p -> ( q -> p ) ) -> ( ( p -> ( q -> p ) ) -> r ) ) $.
       both $p |- r $= { ax-mp ax-1 ax-mp ax-1 both.1 } $. $}
    """
    found = by_label(analysis(sketched(tmp_path, LOGIC + extra)))
    general = {label: row["most_general"] for label, row in found.items() if row["most_general"]}
    assert general.keys() == {"weak", "free", "idle", "narrow", "both"}
    assert general["weak"]["conclusion"] == "|- ( p -> ( q -> p ) )"
    assert general["idle"]["hypotheses"] == []
    assert general["narrow"]["disjoint"] == [["p", "x"]]
    # A step that is shared may be used at two instances.
    assert len(set(general["both"]["hypotheses"][0].split()) - {"|-", "(", ")", "->"}) == 5


@pytest.mark.parametrize(
    ("term", "said"),
    [
        ("syl($1, ax-1)", "$e |- ( p -> q )\n$p |- ( p -> ( r -> q ) )\n"),
        ("ax-mp $1 ax-1", "$e |- p\n$p |- ( q -> p )\nIt is the statement of a1i.\n"),
        ("ax-mp(ax-tru, ax-5)", "$p |- A. x T.\n"),
        ("ax-mp(ax-tru, ax-tru)", None),
        ("ax-mp($1, $1)", None),
        ("syl(ax-5, ax-far)", None),
    ],
)
def test_most_general_statement_of_a_term(term, said, tmp_path, capsys):
    assert most_general(saved(tmp_path, LOGIC), term) == bool(said)
    assert capsys.readouterr().out == (said or "Its steps do not fit together.\n")


def test_terms_are_read_as_written_and_any_text_is_read_or_refused(tmp_path):
    terms = Terms(Database(saved(tmp_path, LOGIC)))
    texts = st.recursive(
        st.sampled_from(["$1", "$12", "ax-1", "gen"]),
        lambda part: (
            st.builds("a1i({})".format, part) | st.builds("syl({}, {})".format, part, part)
        ),
        max_leaves=20,
    )
    noise = st.lists(
        st.sampled_from(["syl", "a1i", "wi", "min", "$0", "$1", "(", ")", ",", "é", "\0"])
    )

    @given(texts, noise)
    def check(text, words):
        assert terms.text_of(terms.read(text)) == text
        assert terms.read(text.translate(str.maketrans("(),", "   "))) == terms.read(text)
        try:
            term = terms.read(" ".join(words))
        except InputError:
            return
        assert len(list(terms.heads(term))) == sum(word not in "()," for word in words)

    check()
    for text in ("a1i " * 300 + "$1", "syl(a1i($1, $2))", ""):
        with pytest.raises(InputError):
            terms.read(text)


def test_compressor_finds_human_lemmas_again_from_the_axioms(tmp_path):
    made = analysis(saved(tmp_path, opening("iset", 60_000)), from_scratch=True)["compression"]
    assert {"a1i", "syl"} <= set(made["found_again"])
    assert made["after"] < made["before"] / 2
    assert all(proposal["statement"] for proposal in made["proposals"])


def test_on_top_the_savings_of_the_proposals_add_up(tmp_path):
    found = analysis(saved(tmp_path, debian("ql").read_text()))
    made = found["compression"]
    assert made["before"] == sum(theorem["distinct"] for theorem in found["theorems"])
    assert 0 < sum(p["saving"] for p in made["proposals"]) <= made["before"] - made["after"]


def test_saving_with_shared_steps_once(tmp_path):
    # `a1i` has a hypothesis and two steps, and two proofs cite it.
    assert by_label(analysis(saved(tmp_path, LOGIC)))["a1i"]["shared_saving"] == 2 * (2 - 1) - 3


def test_command(tmp_path):
    path = saved(tmp_path, LOGIC + "open $p |- T. $= ? $.\n")
    said = cli("mm", "compress", path).stdout
    assert "Logical steps of 8 proofs" in said
    assert "such as open" in said
    assert "2 state less" in said
    assert "overwrite" in cli("mm", "compress", path, "-o", path, status=2).stderr
    cli("mm", "compress", path, "--term", "ax-mp($1, $1)", status=1)
