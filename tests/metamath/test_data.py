import shutil
import subprocess

import pytest
from databases import LOGIC, debian, metamath_accepts, opening, saved
from helpers import cli, read_jsonl

from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.steps import notation_of


def test_steps_as_rows_and_as_text(tmp_path):
    path, output = saved(tmp_path, LOGIC), tmp_path / "steps"
    cli("mm", "steps", path, "--label", "a1i", "-o", output)
    first, last = read_jsonl(output)
    assert (first["assertion"], first["goal"]) == ("ax-1", "|- ( p -> ( q -> p ) )")
    assert last["substitutions"] == {"p": "p", "q": "( q -> p )"}
    assert last["premises"] == ["a1i.1", 0]
    cli("mm", "steps", path, "--label", "a1i", "--to", "gptf", "-o", output)
    assert output.read_text().splitlines()[1] == (
        "GOAL [[ |- p ]] |- ( q -> p ) PROOFSTEP [[ |- p |- ( p -> q ) ]] |- q"
        " {{ p : p }} {{ q : ( q -> p ) }}"
    )


def test_line_of_text_is_read_back_as_a_step_that_applies():
    database = open_database(debian("nf"))
    notation = notation_of(database)
    for theorem in database.of_kinds("p")[100::50]:
        env = MetamathProofEnv(database, theorem)
        *_, line = notation.lines_of(theorem)
        assert env.apply(env.root, notation.step_in(line, theorem)) is not None, line


def test_proofs_are_written_in_both_forms_and_all_else_stays(tmp_path):
    normal, compressed = tmp_path / "normal.mm", tmp_path / "compressed.mm"
    cli("mm", "write", debian("hol"), "--to", "normal", "-o", normal)
    cli("mm", "write", normal, "-o", compressed)
    assert compressed.stat().st_size < normal.stat().st_size / 2
    for path in (normal, compressed):
        assert metamath_accepts(path)
        new = set(path.read_text().splitlines()) - set(debian("hol").read_text().splitlines())
        assert max(map(len, new)) == 79
    source = saved(tmp_path, LOGIC.replace("\n", "\r\n"))
    cli("mm", "write", source, "--label", "same", "-o", compressed)
    before, _, after = source.read_bytes().partition(b" same.1 $. $}")
    assert compressed.read_bytes() == before + b"\r\n  (  ) B $. $}" + after
    cli("mm", "write", source, "-o", source, status=2)


def proves(prover, problem):
    if not shutil.which(prover):
        pytest.skip(f"{prover} is not installed")
    flags = {
        "eprover": ["--auto", "-s", "--processed-clauses-limit=2000"],
        "cvc5": ["--lang=tptp", "--full-saturate-quant", "--ho-elim", "--rlimit=50000"],
    }
    done = subprocess.run([prover, *flags[prover], problem], capture_output=True, text=True)
    assert "rror" not in done.stdout + done.stderr, done.stdout + done.stderr
    return any(f"SZS status {word}" in done.stdout for word in ("Theorem", "Unsatisfiable"))


FALSE = """
wrong $p |- ( ph -> ps ) $= ? $.
nodv $p |- ( ph -> A. x ph ) $= ? $.
"""


@pytest.fixture(scope="module")
def predicate_logic(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("tptp"), opening("iset", 700_000) + FALSE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prover", "form"), [("eprover", "fof"), ("cvc5", "th0"), ("cvc5", "th0-plain")]
)
def test_real_prover_proves_theorems_and_no_falsehood(prover, form, predicate_logic, tmp_path):
    def problem(label, *flags):
        cli("mm", "tptp", predicate_logic, "--to", form, "--label", label, *flags, "-o", tmp_path)
        return tmp_path / f"{label}.p"

    assert proves(prover, problem("syl"))
    assert proves(prover, problem("nfv"))
    for label in ("wrong", "nodv"):
        assert not proves(prover, problem(label, "--premises", "retrieved"))


def test_all_earlier_premises_and_no_later_one(predicate_logic, tmp_path):
    flags = ("--to", "fof", "--premises", "all", "--label", "nfv", "-o", tmp_path)
    cli("mm", "tptp", predicate_logic, *flags)
    text = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
    assert "include('axioms/0.ax')." in text
    assert "fof(a_syl," in text
    assert "fof(a_nfv," not in text
