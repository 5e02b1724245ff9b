import json

import pytest
from helpers import cli, read_jsonl, task, write_jsonl

from proofgauge.lean.proving import auto
from proofgauge.lean.proving.auto import portfolio

pytestmark = pytest.mark.slow

HARD = "∃ p, n < p ∧ ∀ d, 1 < d → d < p → p % d ≠ 0"
# The header, the statement, and the findings that are planted in it.
PLANTED = {
    "sound": ("", f"theorem t (n : Nat) : {HARD}", set()),
    "twin": (
        "-- elsewhere\n",
        f"theorem u (m : Nat) : {HARD.replace('n <', 'm <')}",
        {"duplicate"},
    ),
    "broken": ("", "theorem t : Nope.x = 1", {"broken"}),
    "vacuous": (
        "",
        f"theorem t (n : Nat) (h : n < 2) (g : 5 < n) : {HARD}",
        {"contradictory", "trivial"},
    ),
    "vacuous_by_definition": (
        "def Big (n : Nat) := 9 < n\n",
        f"theorem t (n : Nat) (h : Big n) (g : n = 1) : {HARD}",
        {"contradictory", "trivial"},
    ),
    "same_words_other_meaning": (
        "def Big (n : Nat) := 0 < n\n",
        f"theorem t (n : Nat) (h : Big n) (g : n = 1) : {HARD}",
        set(),
    ),
    "subtraction": ("", "theorem t (a b : Nat) : a - b + b = a", {"false", "truncation"}),
    "guarded_subtraction": ("", "theorem t (a b : Nat) (h : b < a) : a - b + b = a", {"trivial"}),
    "index": ("", "theorem t (f : Nat → Nat) (a b : Nat) : f (a - b) ≤ f (a - b)", {"trivial"}),
    "digits": ("", "theorem t (n : Nat) : n / 10 * 10 ≤ n + 6 / 3", {"trivial"}),
    "reciprocal": ("", "theorem t (n : Int) : 1 / n = 1 / n", {"trivial", "truncation"}),
    "root": (
        "",
        "theorem t (x : Rat) (n : Nat) : x ^ (n / 2) = x ^ (n / 2)",
        {"trivial", "truncation"},
    ),
    "escaped": ("", "theorem t : ∑ k in s, 1 + k = 0", {"broken", "escaped"}),
    "list_of_numbers": ("", "theorem t (l : List Nat) : l.reverse = l", {"false"}),
    "closed": ("", "example : 7 / 2 * 2 = 7", {"false", "truncation"}),
    "under_a_hypothesis": ("variable (n : Nat)\n", "theorem t (h : 0 < n) : 1 < n * n", {"false"}),
    "easy": ("", "theorem t (a b : Nat) : a + b = b + a", {"trivial"}),
    "says_false_itself": ("", "theorem t (n : Nat) (h : n < 0) : False", {"trivial"}),
    "typo": ("", f"theorem t (n : Nat) (h : nn < 5) : {HARD}", {"auto_bound"}),
    "greek": ("", "theorem t (a : α) : a = a", {"trivial"}),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    rows = (
        {"id": name, "header": header, "statement": text}
        for name, (header, text, _) in PLANTED.items()
    )
    flags = ("--search-time", 600, "-o", folder / "found")
    with pytest.MonkeyPatch.context() as patch:
        # Library searches prove none of these, and take most of the time.
        patch.setattr(auto, "portfolio", lambda of: (t for t in portfolio(of) if "?" not in t))
        shown = cli("audit", write_jsonl(folder / "t", rows), *flags).stdout
    assert f"{len(PLANTED)} tasks" in shown
    return read_jsonl(folder / "found")


@pytest.mark.parametrize("name", PLANTED)
def test_planted_faults_are_found_and_no_others(name, findings):
    assert {found["kind"] for found in findings if found["task_id"] == name} == PLANTED[name][2]


def test_each_claim_about_truth_comes_with_a_proof_that_checks(findings, checker):
    claims = [found for found in findings if found["kind"] in ("false", "contradictory")]
    batch = [
        (task(found["statement"], PLANTED[found["task_id"]][0]), found["proof"]) for found in claims
    ]
    assert checker.rewards(batch) == [1.0] * 6


def test_task_that_only_the_worker_could_fault_is_not_called_clean(tmp_path):
    rows = [{"id": "false", "statement": "theorem t (n : Nat) : n + 1 = n"}]
    flags = ("--backend", "portable", "--search-time", 0.1, "--json")
    done = cli("audit", write_jsonl(tmp_path / "t", rows), *flags, status=3)
    assert json.loads(done.stdout)["counts"] == {"unchecked": 1}
