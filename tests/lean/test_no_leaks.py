"""Nothing that a prover or a student is shown holds its theorem's proof, or anything after it.

Each theorem has a word of its own in its name, and another in its proof.
"""

import re
from contextlib import closing

import pytest
from helpers import cli, read_jsonl

from proofgauge import load_tasks
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.context import ContextOptions
from proofgauge.lean.checking.choosing import open_worker
from proofgauge.lean.extraction.traces import trace_files
from proofgauge.lean.proving.context import Fit
from proofgauge.lean.proving.policy import DefaultPolicy
from proofgauge.lean.proving.premises import ImportedPremises, PremiseContext
from proofgauge.lean.proving.proof_env import LeanProofEnv

pytestmark = pytest.mark.slow

COUNT = 4
BASE = "def twice (n : Nat) := n + n\ntheorem twice_imported (n : Nat) : twice n = n + n := rfl\n"
AFTER = "import Tiny\ntheorem twice_downstream (n : Nat) : twice n = n + n := rfl\n"
THEOREM = """open Nat in
/-- doc_{n} -/
@[simp] theorem twice_name_{n} (a : Nat) : twice (a + {n}) = 2 * a + {m} := by
  have proof_{n} : twice (a + {n}) = a + {n} + (a + {n}) := rfl
  rw [proof_{n}]
  omega

"""


def marks(text, kind):
    return {int(n) for n in re.findall(rf"{kind}_(\d)", text)}


def assert_sees_only_what_is_before(text, n):
    assert marks(text, "proof") <= set(range(n))
    assert marks(text, "(?:name|doc)") <= set(range(n + 1))
    assert "downstream" not in text


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "Tiny").mkdir()
    lakefile = 'name = "tiny"\ndefaultTargets = ["Tiny"]\n[[lean_lib]]\nname = "Tiny"\n'
    (root / "lakefile.toml").write_text(f'{lakefile}globs = ["Tiny.*"]\n')
    (root / "Tiny" / "Base.lean").write_text(BASE)
    (root / "Tiny" / "After.lean").write_text(AFTER)
    theorems = "".join(THEOREM.format(n=n, m=2 * n) for n in range(COUNT))
    (root / "Tiny.lean").write_text(f"import Tiny.Base\n\n{theorems}")
    cli("extract", root, "--data", root / ".data", "-o", root / "all.jsonl")
    lines = [line for line in (root / "all.jsonl").read_text().splitlines() if "twice_name" in line]
    (root / "tasks.jsonl").write_text("\n".join(lines))
    return root


@pytest.fixture(scope="module")
def pool(root):
    with closing(open_worker(LocalOptions(project=root), "")) as pool:
        yield pool


def test_memory_retrieval_and_proposals(root, pool):
    def everything(session):
        with closing(LeanProofEnv(session, records=True)) as env:
            premise_context = PremiseContext(env, ImportedPremises(ContextOptions(), "premises", 1))
            (proposal,) = DefaultPolicy(env, premise_context, "premises", "", None).propose(
                [env.root]
            )
            names = [
                p.name
                for index in (premise_context.own, premise_context.imported)
                for p in index.premises
            ]
            # Its own name stands for a recursive call, and for no finished theorem.
            name = session.task.id.removeprefix("Tiny:")
            assert env.apply(env.root, f"clear {name}; exact {name} a", 5) is None
            assert "nknown identifier" in env.complaint
            return (
                repr(premise_context.earlier_steps),
                " ".join(names),
                premise_context.premises_in_words("", 5),
                repr(proposal),
            )

    tasks = load_tasks(root / "tasks.jsonl")
    # The last goes first, so that a process that has read the whole file is at hand.
    for n in (COUNT - 1, 0, 1):
        earlier_steps, names, premises, proposal = pool.submit([(tasks[n], everything)])[0].result()
        assert (
            marks(earlier_steps, "proof")
            == marks(earlier_steps, "name")
            == marks(names, "name")
            == set(range(n))
        )
        assert "theorem twice_imported (n : Nat) : twice n = n + n" in premises
        assert_sees_only_what_is_before(f"{names} {premises} {proposal}", n)
        assert bool(marks(proposal, "proof")) == (n > 0)


@pytest.mark.parametrize("prover", ["whole-proof", "best-first"])
def test_prompts(root, server, tmp_path, prover):
    server.script = lambda exchange: exchange.say("```lean\nrfl\n```")
    flags = ("--model", "m", "--base-url", server.url, "--context", "premises", "--tactics", 1)
    cli("run", root / "tasks.jsonl", "--prover", prover, *flags, "-o", tmp_path / "run")
    prompts = {max(marks(request.prompt, "name")): request.prompt for request in server.requests}
    assert len(prompts) == len(server.requests) == COUNT
    for n, prompt in prompts.items():
        assert f"twice (a + {n}) = " in prompt
        assert marks(prompt, "proof") == set(range(n))
        assert "theorem twice_imported (n : Nat)" in prompt
        assert_sees_only_what_is_before(prompt, n)


def test_training_rows(root, pool):
    tasks = load_tasks(root / "tasks.jsonl")
    (found,) = trace_files(pool, [tasks[0], *tasks[2:]], [tasks[1]], Fit(tokens=1000))
    assert [len(proof.steps) for proof in found.proofs] == [3, 3, 3]
    for n, proof in zip((0, 2, 3), found.proofs, strict=True):
        assert marks(proof.before, "(?:proof|name|doc)") == set(range(n)) - {1}
        assert_sees_only_what_is_before(
            proof.before + proof.steps[0].so_far + proof.steps[0].state, n
        )
        assert not any(step.tactic in step.so_far for step in proof.steps)


def test_instruction_pairs(root):
    rows = read_jsonl(root / ".data" / "Instructions" / "Tiny.jsonl")
    assert len(rows) == COUNT * 10
    for row in rows:
        n = int(row["metadata"]["declName"][-1])
        assert max(marks(row["prompt"], "(?:proof|name|doc)"), default=0) <= n
        assert row["completion"].partition("\n[/")[0] not in row["prompt"].rpartition(f"doc_{n}")[2]
