"""`--strict` and `--tasks`, as an unchanged client sees them."""

from pathlib import Path

import pytest
from helpers import FALSE, TRUE, read_jsonl, write_jsonl
from mixed_snippets import CONTEXT
from serving import errors, is_valid, serving

CASES = read_jsonl(Path(__file__).parents[1] / "data" / "lean-verdicts.jsonl")
CLEAN = CONTEXT.replace("sorry", "unfold double; omega")
TRUST = "run_tac (← Lean.Elab.Tactic.getMainGoal).assign (Lean.mkConst ``True.intro)"
# With no --strict, the client calls each of these valid.
FORGERIES = {
    "axiom": (f"axiom cheat : False\n{FALSE} := cheat.elim", "`cheat`"),
    "goal_as_axiom": ("axiom goal : 1 = 2", "`goal`"),
    "hidden_sorry": (f"set_option warn.sorry false in\n{FALSE} := sorryAx _ false", "`sorry`"),
    "example": ("set_option warn.sorry false in\nexample : False := sorryAx _ false", "`sorry`"),
    "dropped_error": ("#guard_msgs (drop all) in\nexample : 1 = 2 := by omega", "`sorry`"),
    "native": ("example : 2 ^ 10 = 1024 := by native_decide", "axiom"),
    "unsafe": ("unsafe def goal : False := goal", "unsafe"),
    "unsafe_example": ("unsafe example : False := lcProof", "unsafe"),
    "timed_example": ("#time example : 1 = 2 := sorryAx _ false", "`sorry`"),
    "mutual_example": ("mutual\nexample : 1 = 2 := sorryAx _ false\nend", "`sorry`"),
    "partial_example": ("partial example : 1 = 2 := sorryAx _ false", "proofgauge rejects"),
    "example_of_a_macro": (
        'macro "go" : command => `(example : 1 = 2 := sorryAx _ false)\ngo',
        "`sorry`",
    ),
    "hidden_failure": (
        "#guard_msgs (drop error) in\ntheorem Nat.add_comm : 1 = 2 := rfl",
        "not declared",
    ),
    "hidden_limit": (
        "#guard_msgs (drop error) in\nset_option maxHeartbeats 1 in\nexample : 1 = 2 := by grind",
        "proofgauge rejects",
    ),
    "exit": (f"#exit\n{FALSE} := rfl", "#exit"),
    "kernel": (
        f"import Lean\nset_option debug.skipKernelTC true in\n{FALSE} := by {TRUST}",
        "kernel",
    ),
}


@pytest.fixture(scope="module")
def strict():
    with serving("--strict") as server:
        yield server


@pytest.mark.parametrize("name", FORGERIES)
def test_forgery_becomes_an_error_message(name, strict, lean_server):
    code, words = FORGERIES[name]
    assert is_valid(lean_server.result(code))
    assert words in errors(strict.result(code))[0]


def test_right_snippets_stay_valid(strict):
    whole = [c for c in CASES if c["accept"] and c["text"].startswith(("theorem", "def", "induc"))]
    codes = [c["header"] + c["text"] for c in whole if not c["id"].startswith("header-")]
    codes += [
        "def zadd : (n : Nat) → 0 + n = n | 0 => rfl | n + 1 => congrArg Nat.succ (zadd n)",
        'macro "go" n:ident : command => `(theorem $n : 1 = 1 := rfl)\ngo one',
        "instance : Add Unit := ⟨fun a _ => a⟩",
        "namespace A\nprivate theorem «a b».c : True := trivial\n"
        + "example (n : Nat) : (match n with | 0 => 1 | _ => 1) = 1 := by split <;> omega\n" * 2,
        "partial def loop (n : Nat) : Nat := loop n\nstructure P where x : Nat\nderiving Repr, BEq",
        "def f : Nat → Nat | 0 => 1 | n + 1 => f n\n" + "example : f 1 = 1 := by simp [f]\n" * 2,
        "variable (n : Nat) (h : 0 < n)\nexample : n ≠ 0 := by omega\nexample : Nat := n\n#exit",
    ]
    assert len(codes) > 15
    assert [errors(result) for result in strict.results(*codes)] == [[]] * len(codes)


def test_shared_prefix_is_replayed_too(strict):
    for prefix, valid in ((CLEAN, True), ("axiom cheat : False\n" + CLEAN, False)):
        codes = [
            f"{prefix}example : Shared.double {n} 0 = 2 * {n} := Shared.double_eq _"
            for n in range(4)
        ]
        results = strict.results(*codes, debug=True)
        assert all(result["diagnostics"]["shared_characters"] for result in results)
        assert [is_valid(result) for result in results] == [valid] * 4


def test_allowed_native_claims_are_evaluated_again():
    lie = next(case["text"] for case in CASES if case["id"] == "native-implemented-by")
    with serving("--strict", "--allow-native", "--jobs", 1) as server:
        true, false = server.results(CLEAN + FORGERIES["native"][0], CLEAN + lie)
    assert is_valid(true)
    assert "does not hold" in errors(false)[0]


EARLIER = "namespace N\ntheorem small : 1 < 2 := by decide\n"
TASKS = [
    {"id": "true", "header": "import Init\n", "statement": TRUE},
    {"id": "hard", "header": "", "statement": "theorem hard (n : Nat) : n + 1 = n"},
    {"id": "small", "header": "namespace N\n", "statement": "theorem small : 1 < 2"},
    {"id": "big", "header": EARLIER, "statement": "theorem big : 1 < 3"},
    {
        "id": "own",
        "header": "axiom c : Nat\naxiom pos : 0 < c\n",
        "statement": "theorem own : c ≠ 0",
    },
    {"id": "broken", "header": "", "statement": "theorem broken : Nowhere.x = 1"},
]


@pytest.fixture(scope="module")
def holding(tmp_path_factory):
    with serving("--tasks", write_jsonl(tmp_path_factory.mktemp("s") / "t.jsonl", TASKS)) as server:
        yield server


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (f"import Init\n{TRUE} := by omega", None),
        (f"{EARLIER}theorem big : 1 < 3 := Nat.lt_trans small (by decide)\nend N", None),
        ("axiom c : Nat\naxiom pos : 0 < c\ntheorem own : c ≠ 0 := Nat.ne_of_gt pos", None),
        ("theorem hard (n : Nat) : n + 0 = n := rfl", "task hard: other_statement"),
        (f"theorem hard : True := trivial\n{TRUE} := by omega", "task hard: other_statement"),
        ("axiom x : False\ntheorem hard (n : Nat) : n + 1 = n := x.elim", "task hard: axiom"),
        (f"{TRUE} := by omega\ntheorem\n  «hard» : 1 = 2 := sorryAx _ false", "task hard"),
        (f"theorem\n  {TRUE.removeprefix('theorem')} := by omega -- </think> ```", None),
        (f"theorem small : True := trivial\n{TRUE} := by omega", None),
        ("theorem other : True := trivial", "none of the tasks"),
        ("-- theorem goal\n", "none of the tasks"),
    ],
)
def test_snippet_is_held_to_the_task_that_it_names(holding, code, words):
    result = holding.result(code)
    assert is_valid(result) if words is None else words in errors(result)[0]


def test_broken_task_is_the_servers_error_and_not_leans(holding):
    assert "broken_task" in holding.result("theorem broken : True := trivial")["error"]


def test_own_route_knows_the_servers_tasks(holding):
    reply = holding.http.post("/v1/check", json={"answers": [{"task_id": "true", "text": "omega"}]})
    assert reply.json()["verdicts"][0]["accepted"] is True
