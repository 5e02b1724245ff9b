import datetime
import re
from collections import Counter

import pytest
from databases import (
    LOGIC,
    debian,
    markup_faults,
    metamath_accepts,
    opening,
    saved,
    saved_again,
    sketched,
)
from helpers import cli, read_jsonl, write_jsonl

from proofgauge.core import InputError
from proofgauge.metamath.curation.apply import apply
from proofgauge.metamath.curation.conventions import Conventions
from proofgauge.metamath.curation.guard import breaches
from proofgauge.metamath.curation.refactor import LemmaFilter, refactor
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.splits import canonical
from proofgauge.metamath.database.writing import theorem_text

FROZEN = "$( (Proof modification is\n discouraged.) $)"
MATHBOXES = "mathbox $p |- T. $= ax-tru $.\n"


def users(name, count=6, comment=""):
    """Theorems that all take the same three steps."""
    return "".join(
        f"${{ {name}{n}.1 $e |- p $.  {comment} {name}{n} $p |- ( T. -> ( T. -> ( q -> p ) ) ) $= "
        f"{{ a1i a1i a1i {name}{n}.1 }} $. $}}\n"
        for n in range(count)
    )


# With a fourth variable, as the lemma for those steps needs.
BASE = LOGIC + "$v s $.  ws $f wff s $.\n"
EARLY = LOGIC.replace("wi $a", "$v s $.  ws $f wff s $.\nwi $a")


def heading(name):
    return f"$(\n#*#*#*#\n   Mathbox for {name}\n#*#*#*#\n$)\n"


def refactored(path, *patterns, **lemma_filter):
    output = path.with_name("out.mm")
    refactor(path, output, patterns, LemmaFilter(**lemma_filter), None, None, "proofgauge", None)
    assert metamath_accepts(output)
    return Database(output), [
        row["label"] for row in read_jsonl(path.with_name("out.changes.jsonl"))
    ]


def citers(database, label):
    cited = database.required(label)
    return [database.label(t) for t in database.of_kinds("p") if cited in database.native.cited(t)]


def without_proofs(text):
    return re.sub(r"\$=\s[^$]*\$\.", "$=", text)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    path = saved(tmp_path_factory.mktemp("real"), debian("iset").read_text())
    return path, *refactored(path, limit=60)


@pytest.mark.slow
def test_real_library_gets_lemmas_that_are_used_new_and_smaller(real):
    path, new, labels = real
    old = Database(path)
    assert len(labels) == 60
    used = Counter(new.label(c) for t in new.of_kinds("p") for c in new.native.cited(t))
    assert min(used[label] for label in labels) >= 5
    statements = {canonical(new, new.required(label)) for label in labels}
    assert len(statements) == 60
    assert statements.isdisjoint(canonical(old, one) for one in old.of_kinds("ap"))
    before, after = (sum(d.step_counts(d.of_kinds("p")).values()) for d in (old, new))
    report = path.with_name("out.report.md").read_text()
    assert f"{before:,} before and {after:,} after" in report
    savings = list(map(int, re.findall(r"^\| `\S+` \| (\d+) ", report, re.MULTILINE)))
    assert savings == sorted(savings, reverse=True)
    assert 0 < sum(savings) <= before - after


@pytest.mark.slow
def test_real_lemmas_are_named_and_stated_as_the_librarys_are(real):
    path, _, labels = real
    rows = {row["term"]: row for row in read_jsonl(path.with_name("out.changes.jsonl"))}
    assert rows["eleq1d(fveq2)"]["label"] == "fveq2eleq1"
    assert rows["oveq2d(oveq2)"]["label"] == "2oveq2"
    assert rows["syl2anc($1, $2, addclpr)"]["label"] == "addclprd"
    assert rows["syl2anc($1, $2, addclpr)"]["comment"].startswith(
        "Closure of addition on positive reals.  Deduction form of ~ addclpr ."
    )
    assert max(map(len, labels)) <= 20
    assert not [term for term in rows if re.match(r"adant[lr]\(", term)]


def test_hypothesis_that_the_library_proves_is_discharged(tmp_path):
    """Half of the proofs take a detour to it."""
    text = "${ tt.1 $e |- T. $. tt $p |- ( p -> T. ) $= { a1i tt.1 } $. $}\n" + "".join(
        f"u{n} $p |- ( q -> ( r -> ( p -> T. ) ) ) $= {{ a1i a1i tt {way} }} $.\n"
        for n, way in enumerate(["ax-tru"] * 6 + ["same ax-tru", "ax-mp ax-tru true"] * 3)
    )
    new, labels = refactored(sketched(tmp_path, EARLY + text))
    assert labels
    given = [new.formula(e) for label in labels for e in new.essentials(new.required(label))]
    assert "|- T." not in given


@pytest.mark.slow
def test_real_library_keeps_its_text_its_layout_and_its_markup(real):
    path, new, labels = real
    text = new.path.read_text()
    for label in labels:
        block = text.rfind("\n\n", 0, text.index(f" {label} $p"))
        text = text[:block] + text[text.index("\n\n", block + 1) :]
    assert without_proofs(text) == without_proofs(path.read_text())
    assert saved_again(new.path) == new.path.read_text()
    assert markup_faults(new.path) == markup_faults(path)


def test_comments_are_wrapped_as_those_of_a_real_library():
    database, count = Database(debian("iset")), 0
    for theorem in database.of_kinds("p"):
        comment = database.native.comment(theorem)
        # Of the kind that lemmas get, in a block of their own.
        if re.fullmatch(r"\$\( [\w ,~-]+ \.  \(Con[\w ,-]+(\n {7}[\w ,-]+)?\.\) \$\)", comment):
            words = " ".join(comment.split()[1:-1]).replace(" . ", " .  ")
            if "\n" in comment:
                count += 1
                assert f"    {comment}\n" in theorem_text("t", ["|- p"], "|- p", [], words, "?")
    assert count > 40


@pytest.mark.slow
def test_changes_apply_together_or_alone(real, tmp_path):
    path, new, labels = real
    changes = path.with_name("out.changes.jsonl")
    apply(path, changes, (), tmp_path / "all.mm")
    assert (tmp_path / "all.mm").read_bytes() == new.path.read_bytes()
    cli("mm", "apply", path, changes, "--label", labels[-1], "-o", tmp_path / "one.mm")
    one = Database(tmp_path / "one.mm")
    assert [label for label in labels if one.has_label(label)] == labels[-1:]
    assert citers(one, labels[-1]) == citers(new, labels[-1])


def test_lemma_has_its_statement_name_comment_and_place(tmp_path):
    path = sketched(tmp_path, "$( db.mm - Version of 3-Feb-2021 $)\n" + EARLY + users("u"))
    new, labels = refactored(path)
    assert labels == ["3a1i"]
    assert new.label(new.required("a1i") + 2) == "3a1i"
    assert (
        "    3a1i.1 $e |- p $.\n"
        "    $( Special case of ~ a1i with its hypothesis from ~ a1i .  (Contributed by\n"
        "       proofgauge, 3-Feb-2021.) $)\n"
        "    3a1i $p |- ( q -> ( r -> ( s -> p ) ) ) $=\n"
    ) in new.path.read_text()
    refactor(path, new.path, (), LemmaFilter(), None, None, "A. Person", datetime.date(2030, 12, 1))
    assert "(Contributed by A. Person, 1-Dec-2030.)" in " ".join(new.path.read_text().split())


def test_lemma_waits_for_its_variables(tmp_path):
    new, (label,) = refactored(sketched(tmp_path, BASE + users("u")))
    assert new.native.find("ws") < new.required(label) < new.required("u0")


def test_disjoint_and_dummy_variables(tmp_path):
    text = "".join(
        f"${{ $d x p $.  $d y p $.  $d x y $.  h{n} $e |- p $.  u{n} $p |- A. x p $= "
        f"wp vx wal vy wp vx wal wp vx wal vy wal wp wp vx wal h{n} wp vx ax-5 ax-mp "
        "wp vx wal vy ax-5 ax-mp ax-drop $. $}\n"
        for n in range(6)
    )
    row = {"label": "new", "term": "ax-drop(ax-mp(ax-mp($1, ax-5), ax-5))"}
    changes = write_jsonl(tmp_path / "c.jsonl", [row])
    apply(saved(tmp_path, LOGIC + text), changes, (), tmp_path / "out.mm")
    new = Database(tmp_path / "out.mm")
    assert [sorted(group) for group in new.native.disjoint(new.required("new"))] == [["p", "x"]]
    assert len(citers(new, "new")) == 6
    assert "vy" in new.native.proof(new.required("new"))
    assert metamath_accepts(new.path)


@pytest.mark.parametrize("in_mathbox", [False, True])
@pytest.mark.parametrize("is_apart", [False, True])
def test_lemma_waits_for_its_dummy_variable_and_takes_none_of_another_mathbox(
    in_mathbox, is_apart, tmp_path
):
    """The library's own setvars are local, but for `z`, which a `$d` may rule out."""
    start = (
        "$c ( ) -> wff setvar |- A. T. $.  $v p q $.  wp $f wff p $.  wq $f wff q $.\n"
        + ("$v z $.  vz $f setvar z $.\n" if is_apart else "")
        + "wi $a wff ( p -> q ) $.  wtru $a wff T. $.  ax-tru $a |- T. $.\n"
        "${ $v x v $.  vx $f setvar x $.  vv $f setvar v $.  wal $a wff A. x p $.\n"
        "  ${ drop.1 $e |- A. x p $.  ax-drop $a |- p $. $}\n"
        + (
            "  ${ $d x v $.  gen.1 $e |- p $.  ax-gen $a |- A. x A. v p $. $} $}\n"
            if is_apart
            else "  ${ gen.1 $e |- p $.  ax-gen $a |- A. x p $. $} $}\n"
        )
    )
    if in_mathbox:
        start += MATHBOXES + heading("A") + "$v w $.  vw $f setvar w $.\n" + heading("B")
    conditions, formula = ("$d y z $.", "A. z p") if is_apart else ("", "p")
    user = f"${{ {conditions} h $e |- p $.  u $p |- {formula} $= "
    user += "wp vz wal vy wp vy vz" if is_apart else "wp vy wp vy"
    user += " h ax-gen ax-drop $. $}\n"
    path = saved(tmp_path, start + "$v y $.  vy $f setvar y $.\n" + user)
    changes = write_jsonl(tmp_path / "c.jsonl", [{"label": "new", "term": "ax-drop(ax-gen($1))"}])
    apply(path, changes, (), tmp_path / "out.mm")
    new = Database(tmp_path / "out.mm")
    assert citers(new, "new") == ["u"]
    assert "vy" in new.native.proof(new.required("new")).split()
    assert metamath_accepts(new.path)


def test_what_the_library_has_is_not_added_again(tmp_path):
    twin = "${ w.1 $e |- s $.  w $p |- ( p -> ( q -> ( r -> s ) ) ) $= { a1i a1i a1i w.1 } $. $}\n"
    new, labels = refactored(sketched(tmp_path, EARLY + users("u") + twin))
    assert canonical(new, new.required("w")) not in {
        canonical(new, new.required(x)) for x in labels
    }


def test_discouraged_marks(tmp_path):
    path = sketched(tmp_path, EARLY + users("u") + users("f", comment=FROZEN))
    new, (label,) = refactored(path)
    assert citers(new, label) == [f"u{n}" for n in range(6)]
    marked = path.read_text().replace("Add an antecedent.", "(New usage is discouraged.)")
    new, labels = refactored(saved(tmp_path, marked))
    assert (labels, new.path.read_text()) == ([], marked)
    changes = write_jsonl(tmp_path / "c.jsonl", [{"label": "new", "term": "a1i(a1i($1))"}])
    with pytest.raises(InputError, match="new usage of a1i is discouraged"):
        apply(path, changes, (), tmp_path / "out.mm")


def test_lemma_of_one_mathbox_stands_in_it_and_one_of_two_in_the_main_part(tmp_path):
    start = EARLY + MATHBOXES + heading("A") + "other $p |- T. $= ax-tru $.\n" + heading("B")
    new, (label,) = refactored(sketched(tmp_path, start + users("b")))
    assert new.path.read_text().index(f"{label} $p") > new.path.read_text().index("Mathbox for B")
    new, (label,) = refactored(sketched(tmp_path, start + users("b") + heading("C") + users("c")))
    assert new.required(label) < new.required("mathbox")
    assert len(citers(new, label)) == 12


def test_lemma_that_cites_a_mathbox_is_used_in_no_other(tmp_path):
    own = "${ own.1 $e |- p $.  own $p |- ( q -> p ) $= { a1i own.1 } $. $}\n"
    text = heading("A") + own + users("a") + heading("B") + users("b")
    text = text.replace("{ a1i a1i a1i", "{ own own own")
    new, (label,) = refactored(sketched(tmp_path, EARLY + MATHBOXES + text))
    assert citers(new, label) == [f"a{n}" for n in range(6)]


def test_lemma_takes_no_variable_of_another_mathbox(tmp_path):
    text = (
        LOGIC + MATHBOXES + heading("A") + "$v s $.  ws $f wff s $.\n" + heading("B") + users("b")
    )
    new, labels = refactored(path := sketched(tmp_path, text))
    assert labels
    assert all("s" not in new.formula(new.required(label)).split() for label in labels)
    late = saved(
        tmp_path, path.read_text() + "late $p |- ( s -> T. ) $= wtru ws ax-tru a1i $.", "late.mm"
    )
    assert list(breaches(Conventions(Database(path)), Conventions(Database(late)))) == [
        ("late", "ws is in another mathbox")
    ]


def test_joined_changes_pass_over_a_lemma_that_has_lost_its_uses(tmp_path, caplog):
    path = sketched(tmp_path, EARLY + users("u", 2))
    lemma = {"term": "a1i(a1i(a1i($1)))", "comment": "Thrice."}
    other = "wtru wq wp wi wi wtru wq wp wi wtru wq wp wi wi wp wq u0.1 a1i"
    other += " wq wp wi wtru ax-1 ax-mp a1i"
    rows = [
        {"label": "u0", "proof": other},
        *({"label": f"for{u}", "users": [u], **lemma} for u in ("u0", "u1")),
    ]
    apply(path, write_jsonl(tmp_path / "c.jsonl", rows), (), tmp_path / "out.mm")
    new = Database(tmp_path / "out.mm")
    assert (new.has_label("foru0"), citers(new, "foru1")) == (False, ["u1"])
    assert "foru0 is left out" in caplog.text
    assert "Thrice.  (Contributed by proofgauge" in new.path.read_text()


def test_outermost_hypotheses_and_conditions_reach_no_lemma(tmp_path):
    text = EARLY.replace(
        "ax-tru", "$v t u $.  wt $f wff t $.  wu $f wff u $.  $d r s $.\nax-tru", 1
    )
    new, (label,) = refactored(sketched(tmp_path, text + users("u")))
    assert not new.native.disjoint(new.required(label))
    assert refactored(sketched(tmp_path, EARLY + users("u") + "$d p q $.\n"))[1] == ["3a1i"]
    text = EARLY.replace("ax-tru $a", "always $e |- T. $.  ax-tru $a").partition("${\n  a1i.1")[0]
    assert refactored(saved(tmp_path, text))[1] == []


def test_labels_and_limits_choose(tmp_path):
    path = sketched(tmp_path, EARLY + users("u") + users("v"))
    new, (label,) = refactored(path, "v*")
    assert citers(new, label) == [f"v{n}" for n in range(6)]
    for lemma_filter in ({"min_uses": 13}, {"max_symbols": 5}, {"max_hypotheses": 0}):
        assert refactored(path, **lemma_filter)[1] == []


def test_includes_line_ends_and_unproved_theorems(tmp_path):
    whole = sketched(tmp_path, EARLY + users("u") + "open $p |- T. $= ? $.\n").read_text()
    saved(tmp_path, whole[: len(EARLY)].replace("\n", "\r\n"), "logic.mm")
    rest = "\ufeff$[ logic.mm $]\n" + whole[len(EARLY) :]
    path = saved(tmp_path, rest.replace("\n", "\r\n"))
    cli("mm", "refactor", path, "-o", tmp_path / "out.mm")
    new = Database(tmp_path / "out.mm")
    assert len(citers(new, "3a1i")) == 6
    assert list(map(new.label, new.faults)) == ["open"]
    assert not re.search(rb"[^\r]\n", new.path.read_bytes())
    assert "overwrite" in cli("mm", "refactor", path, "-o", tmp_path / "logic.mm", status=2).stderr


@pytest.mark.parametrize("command", ["refactor", "shorten", "compress"])
def test_invalid_database_is_refused_with_the_verifiers_error(command, tmp_path):
    path = saved(tmp_path, LOGIC.replace("wtru wp ax-1 $.", "wp wtru ax-1 $."))
    error = cli("mm", "verify", path, status=1).stderr
    assert cli("mm", command, path, "-o", tmp_path / "out.mm", status=2).stderr == error
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "SYL", "term": "a1i(a1i($1))"}, "is taken"),
        ({"label": "newOLD", "term": "a1i(a1i($1))"}, "would object"),
        ({"label": "new", "term": "a2i(a2i($1))"}, "no place"),
        ({"label": "new", "term": "a1i(a1i($1))", "users": ["typo"]}, "'typo' is no theorem"),
        ({"label": "new", "term": "nothing($1)"}, "no proved assertion"),
        ({"label": "new", "term": "a1i(a1i($1))", "comment": "$) bad $a |- p $. $("}, "no `\\$`"),
        ({"label": "a $a |- p $. b", "term": "a1i(a1i($1))"}, "cannot be a label"),
        ({"label": "weak", "proof": "ax-tru"}, "does not hold"),
        ({"label": "weak", "proof": "wtru wp ax-1 $. bad $a |- p"}, "does not hold"),
        ({"label": "ax-1", "proof": "ax-tru"}, "no theorem"),
        ({"label": "weak"}, "either"),
        ({"label": "weak", "proof": "", "format": 2}, "newer"),
    ],
)
def test_bad_change_is_named_with_its_line(change, cause, tmp_path):
    path = sketched(tmp_path, EARLY + users("u"))
    changes = write_jsonl(
        tmp_path / "c.jsonl",
        [{"label": "one", "term": "a1i(a1i(a1i($1)))", "users": ["u0"]}, change],
    )
    with pytest.raises(InputError, match=f"c.jsonl:2: .*{cause}"):
        apply(path, changes, (), tmp_path / "out.mm")
    assert not (tmp_path / "out.mm").exists()


@pytest.mark.slow
@pytest.mark.exhaustive
def test_network_learns_and_its_marks_become_lemmas(tmp_path):
    pytest.importorskip("torch")
    from proofgauge import load_tasks
    from proofgauge.api.train import train
    from proofgauge.core.options.checking import LocalOptions
    from proofgauge.metamath.learning.inlinings import baseline_scores, exact_share, examples_of
    from proofgauge.metamath.learning.marker import Marker
    from proofgauge.metamath.learning.training_split import TrainingSplit
    from proofgauge.training.options import TrainOptions

    path, tasks, model = (
        saved(tmp_path, opening("iset", 500_000)),
        tmp_path / "t.jsonl",
        tmp_path / "m",
    )
    cli("extract", path, "--held-out", 0.1, "-o", tasks)
    how = TrainOptions(method="refactor", layers=2, width=32, steps=200, learning_rate=0.01)
    train(str(tasks), model, how, LocalOptions())
    split = TrainingSplit.of_tasks(load_tasks(tasks), "")
    learned, held = (examples_of(split, name, 0) for name in ("train", "valid"))
    baseline = exact_share(held, baseline_scores(learned, held))
    assert Marker.load(model).assess(held)["exact match"] > baseline

    def inlined(graphs):
        return {tuple(graph.labels[graph.is_inlined]) for graph in graphs}

    # Other theorems may have the same proof, but most that are held out are new.
    assert len(inlined(held) - inlined(learned)) > len(inlined(held)) * 0.8
    refactor(
        path, tmp_path / "out.mm", (), LemmaFilter(min_uses=3), "network", model, "proofgauge", None
    )
    assert {row["found_by"] for row in read_jsonl(tmp_path / "out.changes.jsonl")} == {"network"}
    assert metamath_accepts(tmp_path / "out.mm")
    said = cli("mm", "shorten", path, "--model", model, "-o", tmp_path / "s.mm", status=2).stderr
    assert "guides no search" in said


def test_example_marks_just_the_inlined_steps(tmp_path):
    from proofgauge.metamath.curation.terms import Terms
    from proofgauge.metamath.learning.inlinings import graph_of, regions, term_of

    database = Database(saved(tmp_path, LOGIC))
    syl = database.required("syl")
    graph = graph_of(database, syl, 2)
    labels = list(map(database.label, graph.labels))
    assert labels == ["syl.1", "syl.2", "ax-1", "ax-mp", "a2i", "ax-mp"]
    assert graph.is_inlined.tolist() == [False, False, True, True, False, False]
    assert sorted(graph.edges.tolist()) == [[0, 5], [1, 3], [2, 3], [3, 4], [4, 5]]
    (_, top, steps), *_ = regions(graph_of(database, syl), [-1, 0.5, 1, 2, -3])
    terms, ((_, outline),) = Terms(database), database.outlines([syl])
    assert terms.text_of(term_of(terms.native, outline, top, steps)) == "a2i(a1i($1))"
