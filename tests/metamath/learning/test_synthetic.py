import pytest
from databases import debian, metamath_accepts, opening, saved
from helpers import cli

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.database.splits import canonical
from proofgauge.metamath.learning.lessons import Lessons
from proofgauge.metamath.learning.network_learner import NetworkLearner
from proofgauge.metamath.learning.shapes import first_weights
from proofgauge.metamath.learning.synthetic import Theorem, TheoremFilter, synthetic_in
from proofgauge.metamath.learning.training_split import TrainingSplit


@pytest.mark.parametrize("kind", ["forward", "unfold"])
def test_theorems_hold_are_new_and_cite_nothing_held_out(kind, library, tmp_path):
    cli("mm", "synth", library, "-n", 200, "--kind", kind, "-o", output := tmp_path / "out.mm")
    assert metamath_accepts(output)
    split, database = TrainingSplit.of_tasks(load_tasks(library), ""), Database(output)
    new = synthetic_in(database, split)
    assert len(new) == 200
    assert not {label for t in new for label in database.native.cited(t)} & set(split.held_out)
    assert all(max(database.native.cited(t)) < horizon for t, horizon in new.items())
    statements = {canonical(database, theorem) for theorem in new}
    if kind == "forward":
        conclusions = {canonical(database, theorem, False) for theorem in split.held_out}
        assert not conclusions & {canonical(database, theorem, False) for theorem in new}
    stats = _native.UsageStats(database.library, split.citations)
    lessons = Lessons()
    lessons.add(database, stats, new, None, new)
    learner = NetworkLearner(split.usage_stats, first_weights(0), _native.Course.PROVER, 1)
    assert sum("first look" in learner.assess([lesson]) for lesson in lessons.rows[:40]) > 20
    known = split.held_out if kind == "unfold" else split.database.of_kinds("ap")
    assert not statements & {canonical(database, one) for one in known}
    assert len(statements) == 200 or kind == "unfold"


def test_disjoint_variables_are_declared(tmp_path):
    source, output = saved(tmp_path, opening("iset", 900_000)), tmp_path / "out.mm"
    cli("mm", "synth", source, "--kind", "forward", "--kind", "unfold", "-o", output)
    assert output.read_text().partition("from training set")[2].count("$d") > 50
    assert metamath_accepts(output)


def test_theorem_filter(library, tmp_path):
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    held = split.database.label(theorem := split.held_out[-1])
    hypotheses = list(map(split.database.formula, split.database.essentials(theorem)))
    good = Theorem(
        "forward",
        [],
        "|- " + "( ps -> " * 8 + "( rh -> rh )" + " )" * 8,
        labels=[*["a1i"] * 8, "id"],
    )
    others = [
        good,
        Theorem("forward", [], "|- ( ph -> ps )", "wph id"),
        Theorem("forward", [], "|- ( -. ph -> -. ph )", "wph wn id"),
        Theorem(
            "unfold",
            hypotheses,
            split.database.formula(theorem),
            labels=[held, *range(len(hypotheses))],
        ),
    ]
    kept = TheoremFilter(split, tmp_path / "draft.mm").keep([good, *others])
    assert [one.formula for one in kept] == [good.formula]


def test_theorems_of_another_split_are_refused(library, tmp_path):
    cli("mm", "synth", library.with_name("db.mm"), "-n", 5, "-o", tmp_path / "out.mm")
    with pytest.raises(ProofgaugeError, match="another database or split"):
        synthetic_in(Database(tmp_path / "out.mm"), TrainingSplit.of_tasks(load_tasks(library), ""))


@pytest.mark.slow
def test_arithmetic_and_rings(tmp_path):
    kinds, output = ("--kind", "arithmetic", "--kind", "ring"), tmp_path / "out.mm"
    assert (
        "set.mm's notation"
        in cli("mm", "synth", debian("ql"), *kinds, "-o", output, status=2).stderr
    )
    cli("mm", "synth", saved(tmp_path, opening("set", 12_000_000)), "-n", 400, *kinds, "-o", output)
    cli("mm", "verify", output)
    database = Database(output)
    formulas = list(map(database.formula, database.of_kinds("p")[-400:]))
    sums = [formula.replace(";", "").replace(" ", "")[2:] for formula in formulas[:200]]
    for sign, python in {"+": "+", "x.": "*", "/": "/", "^": "**"}.items():
        chosen = [one.replace(sign, python).replace("=", "==") for one in sums if sign in one]
        assert len(chosen) > 15
        assert all(map(eval, chosen))
    assert all(set(formula.split()) & set("ABCD") for formula in formulas[200:])
