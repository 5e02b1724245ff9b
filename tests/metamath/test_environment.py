import pytest
from databases import CASES, LOGIC, debian, metamath_accepts, opening, saved
from helpers import cli, read_jsonl, steps
from hypothesis import given
from hypothesis import strategies as st

from proofgauge import MetamathEnv, Proof
from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.database.writing import rewritten
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.steps import replayed
from proofgauge.provers.search import SEARCHES


def texts(goals):
    return [goal.text for goal in goals]


def test_substitutions_are_given_or_left_to_unification(logic, verifier):
    env = MetamathEnv(logic["a1i"])
    assert texts(env.apply(env.root, "ax-mp {{ p : p }}")) == ["|- ( p -> ( q -> p ) )"]
    (both,) = env.apply(env.root, "ax-mp")
    assert both.text == "|- $wff1\n|- ( $wff1 -> ( q -> p ) )"
    assert env.apply(both, "@2 ax-1\n") == []
    proof = Proof("ax-mp", (Proof("@2 ax-1"),))
    assert verifier.check(logic["a1i"], env.text_of(proof)).accepted
    assert env.text_of(Proof("ax-mp")) == "?"


@pytest.mark.parametrize(
    "step",
    [
        "a1i",
        "syl",
        "min",
        "wi",
        "ax-2",
        "",
        "é",
        "@2 ax-mp",
        "ax-mp {{ p : ( }}",
        "ax-mp {{ x : x }}",
    ],
)
def test_step_that_may_not_be_taken(logic, step):
    env = MetamathEnv(logic["a1i"])
    assert env.apply(env.root, step) is None


def test_disjoint_conditions_hold_now_and_wait_for_work_variables(logic, verifier):
    env = MetamathEnv(logic["free"])
    (goal,) = env.apply(env.root, "ax-mp {{ p : ( p -> A. x p ) }}")[:1]
    assert env.apply(goal, "ax-5") is None
    assert "ax-5" not in env.fitting(goal)
    assert env.apply(env.root, "ax-drop {{ x : x }}") is None
    (waiting,) = env.apply(env.root, "ax-drop")
    assert "$d $setvar1 x" in waiting.text
    same = MetamathEnv(logic["same"])
    detour = same.text_of(Proof("ax-drop\nax-mp\n@2 ax-5"))
    assert len(verifier.check(logic["same"], detour).extra_dv) == 1


def test_index_finds_exactly_the_assertions_that_apply():
    database = open_database(debian("iset"))
    assertions = database.of_kinds("ap")
    for theorem in database.of_kinds("p")[200::900]:
        env = MetamathProofEnv(database, theorem)
        labels = [database.label(one) for one in (*database.essentials(theorem), *assertions)]
        left = env.apply_all([(env.root, label) for label in labels])
        applied = {label for label, goals in zip(labels, left, strict=True) if goals is not None}
        assert set(env.fitting(env.root)) == applied


FORMULAS = st.recursive(
    st.sampled_from(["p", "q", "T.", "x = y"]),
    lambda inner: st.builds("( {} -> {} )".format, inner, inner) | inner.map("A. x {}".format),
)


@given(formula=FORMULAS)
def test_formula_is_printed_as_it_was_parsed(logic, formula):
    env = MetamathEnv(logic["weak"])
    assert env.apply(env.root, f"ax-mp {{{{ p : {formula} }}}}")[0].text == f"|- {formula}"
    assert env.apply(env.root, f"ax-mp {{{{ p : {formula} ) }}}}") is None


@pytest.mark.parametrize("name", ["set", "iset", "nf", "ql", "hol"])
def test_every_formula_has_a_tree(name):
    database = open_database(debian(name))
    assert [s for s in database.of_kinds("feap") if database.library.tree(s) is None] == []


@pytest.mark.parametrize("name", ["set", "ql", "hol"])
def test_proofs_replay_and_metamath_accepts_what_is_written(name, tmp_path):
    database = open_database(saved(tmp_path, opening(name, 1_500_000)))
    proofs = {}
    for theorem in filter(database.library.is_usable, database.of_kinds("p")):
        env = MetamathProofEnv(database, theorem)
        proofs[theorem] = env.text_of(replayed(env))
    assert len(proofs) > 100
    assert metamath_accepts(saved(tmp_path, b"".join(rewritten(database, proofs)), "new.mm"))


@pytest.mark.parametrize("prover", ["auto", *SEARCHES])
def test_search_with_no_model(prover, logic_file, tmp_path):
    cli("run", logic_file, "--prover", prover, *steps(200), "-o", tmp_path / "run")
    cli("export", tmp_path / "run", "-o", tmp_path / "results.jsonl")
    proved = {row["task_id"] for row in read_jsonl(tmp_path / "results.jsonl") if row["accepted"]}
    assert proved >= {"a1i", "a2i", "gen", "same", "true", "weak", "free"}


def test_endpoint_model_is_a_policy(logic_file, server, tmp_path):
    def script(exchange):
        at_root = "]] |- ( q -> p ) PROOFSTEP" in exchange.prompt
        stated = "[[ |- p |- ( p -> q ) ]] |- q {{ p : p }} {{ q : ( q -> p ) }}"
        exchange.say(f" {stated}" if at_root else "ax-1")

    server.script = script
    flags = ("--model", "m", "--base-url", server.url, "--api", "completions", "--tactics", 1)
    flags += steps(20)
    done = cli("run", logic_file, "--prover", "htps", "--limit", 1, *flags, "-o", tmp_path / "run")
    assert "100.0%" in done.stdout
    assert server.requests[0].prompt == "GOAL [[ |- p ]] |- ( q -> p ) PROOFSTEP"


def test_database_with_no_grammar_is_checked_and_cannot_be_searched(tmp_path):
    text = next(case["text"] for case in CASES if case["id"] == "empty-substitution")
    cli("extract", saved(tmp_path, text), "-o", tasks := tmp_path / "tasks.jsonl")
    assert "100.0%" in cli("run", tasks, "--prover", "reference", "-o", tmp_path / "a").stdout
    refused = cli("run", tasks, "--prover", "auto", "-o", tmp_path / "b", status=2)
    assert "formulas cannot be parsed, since" in refused.stderr


def test_formula_that_is_too_deep_costs_only_its_own_theorem(tmp_path):
    deep = f"deep $p |- {'( T. -> ' * 50_000}T.{' )' * 50_000} $= ? $."
    cli("extract", saved(tmp_path, LOGIC + deep), "-o", tasks := tmp_path / "tasks.jsonl")
    done = cli("run", tasks, "--prover", "auto", *steps(20), "-o", tmp_path / "r", status=3)
    assert "No verdict on deep" in done.stderr
