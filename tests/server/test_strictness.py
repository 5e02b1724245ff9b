"""What is valid, as an unchanged client sees them."""

from importlib import import_module
from pathlib import Path

import pytest
from helpers import FALSE, TRUE, read_jsonl, write_jsonl
from mixed_snippets import BODIES, CONTEXT
from serving import errors, is_valid, kimina_client, serving

CASES = read_jsonl(Path(__file__).parents[1] / "data" / "lean-verdicts.jsonl")
CLEAN = CONTEXT.replace("sorry", "unfold double; omega")
TRUST = "run_tac (← Lean.Elab.Tactic.getMainGoal).assign (Lean.mkConst ``True.intro)"
# With --compile-only, the client calls each of these valid.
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
def compiling():
    with serving("--compile-only", "--jobs", 1) as server:
        yield server


@pytest.mark.parametrize("name", FORGERIES)
def test_forgery_becomes_an_error_message(name, compiling, lean_server):
    code, words = FORGERIES[name]
    assert is_valid(compiling.result(code))
    assert words in errors(lean_server.result(code))[0]


def test_open_sorry_keeps_its_status_with_either_client_and_a_silenced_one_is_an_error(lean_server):
    kimina = kimina_client()
    expected = {
        f"{FALSE} := by sorry": "sorry",
        f"{FALSE} := by admit": "sorry",
        f"axiom c : Nat\ndef d : Nat := sorry\n{FALSE} := sorry": "sorry",
        "example : 1 = 2 := sorry": "sorry",
        f"set_option warn.sorry false in\n{FALSE} := sorry": "lean_error",
        f"#guard_msgs (drop all) in\n{FALSE} := by sorry": "lean_error",
        f"{FALSE} := sorry\n#exit\ntheorem t : nonsense := sorry": "lean_error",
    }
    results = kimina.KiminaClient(lean_server.url).check(list(expected)).results
    assert [result.analyze().status.value for result in results] == list(expected.values())
    codes = [{"custom_id": code, "proof": code} for code in expected]
    for result in lean_server.http.post("/verify", json={"codes": codes}).json()["results"]:
        parsed = import_module("kimina_client.proof_utils").parse_client_response(result)
        assert not parsed["is_valid_no_sorry"]
        assert parsed["is_valid_with_sorry"] == (expected[result["custom_id"]] == "sorry")


def test_replay_changes_nothing_else_that_a_client_sees(lean_server, compiling):
    codes = [body for body in BODIES if "?" not in body]
    pairs = zip(codes, lean_server.results(*codes), compiling.results(*codes), strict=True)
    differing = [code for code, ours, plain in pairs if ours["response"] != plain["response"]]
    assert len(differing) == 3
    for code, word in zip(differing, ("native_decide", "#exit", "axiom cheat"), strict=True):
        assert word in code


def test_right_snippets_stay_valid(lean_server):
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
    assert [errors(result) for result in lean_server.results(*codes)] == [[]] * len(codes)


def test_shared_prefix_is_replayed_too(lean_server):
    for prefix, valid in ((CLEAN, True), ("axiom cheat : False\n" + CLEAN, False)):
        codes = [
            f"{prefix}example : Shared.double {n} 0 = 2 * {n} := Shared.double_eq _"
            for n in range(4)
        ]
        results = lean_server.results(*codes, debug=True)
        assert all(result["diagnostics"]["shared_characters"] for result in results)
        assert [is_valid(result) for result in results] == [valid] * 4


def test_allowed_native_claims_are_evaluated_again_and_strict_refuses_an_open_sorry():
    lie = next(case["text"] for case in CASES if case["id"] == "native-implemented-by")
    with serving("--strict", "--allow-native", "--jobs", 1) as server:
        true, false = server.results(CLEAN + FORGERIES["native"][0], CLEAN + lie)
        assert "`sorry`" in errors(server.result(f"{FALSE} := sorry"))[0]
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
        (f"axiom x : False\n{TRUE} := by omega\nexample : 1 = 2 := x.elim", "axiom `x`"),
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
