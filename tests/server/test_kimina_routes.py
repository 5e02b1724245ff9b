"""The published client against the real server."""

import asyncio
import json
import subprocess

import pytest
from helpers import TRUE
from mixed_snippets import BODIES, CONTEXT
from serving import SPIN, errors, is_valid, kimina_client, serving

kimina = kimina_client()
STATUSES = {
    f"{TRUE} := by omega": "valid",
    f"{TRUE} := by sorry": "sorry",
    f"{TRUE} := by rfl": "lean_error",
    SPIN: "timeout_error",
    "#eval (IO.Process.exit 0 : IO Unit)": "server_error",
}


def statuses(reply):
    return [result.analyze().status.value for result in reply.results]


def test_sync_client_gets_each_status(lean_server):
    client = kimina.KiminaClient(lean_server.url)
    assert client.health() == {"status": "ok"}
    client.test()
    assert statuses(client.check(list(STATUSES), timeout=1)) == list(STATUSES.values())


def test_async_client_as_ma_proofbench_calls_it(lean_server):
    async def check():
        client = kimina.AsyncKiminaClient(api_url=lean_server.url)
        snippets = [kimina.Snippet(id=str(n), code=code) for n, code in enumerate(STATUSES)]
        reply = await client.check(snippets, timeout=1, batch_size=1, max_workers=4, debug=True)
        await client.close()
        return reply

    reply = asyncio.run(check())
    assert [result.id for result in reply.results] == ["0", "1", "2", "3", "4"]
    assert statuses(reply) == list(STATUSES.values())


def test_positions_are_in_the_submitted_text_and_sorries_have_goals(lean_server):
    code = "-- é\nimport Init\n\nexample (𝕩 : Nat) : 𝕩 = 1 ∧ 𝕩 = 2 :=\n"
    code += "  ⟨sorry, by\n    sorry⟩\n#check Nat"
    response = lean_server.result(code)["response"]
    assert [(s["pos"], s["endPos"], s["goal"]) for s in response["sorries"]] == [
        ({"line": 6, "column": 4}, {"line": 6, "column": 9}, "𝕩 : Nat\n⊢ 𝕩 = 2"),
        ({"line": 5, "column": 3}, {"line": 5, "column": 8}, "𝕩 : Nat\n⊢ 𝕩 = 1"),
    ]
    assert [(m["severity"], m["pos"]["line"]) for m in response["messages"]] == [
        ("warning", 4),
        ("info", 7),
    ]


@pytest.mark.slow
def test_messages_are_those_of_lean_itself_also_from_a_prefix_snapshot(lean_server, toolchain):
    codes = [CONTEXT + body for body in BODIES[::6] if "?" not in body and "#exit" not in body]
    results = lean_server.results(*codes, debug=True)
    assert all(result["diagnostics"]["shared_characters"] >= 200 for result in results)
    for code, result in zip(codes, results, strict=True):
        command = [toolchain.prefix / "bin" / "lean", "--json", "--stdin", "-DElab.async=false"]
        printed = subprocess.run(command, input=code.encode(), capture_output=True).stdout
        theirs = [json.loads(line) for line in printed.splitlines()]
        assert [(m["pos"], m["endPos"], m["data"]) for m in result["response"]["messages"]] == [
            (m["pos"], m["endPos"], m["data"].strip()) for m in theirs
        ], code


def test_verify_takes_proof_or_code_and_puts_time_in_the_response(lean_server):
    codes = [{"custom_id": 7, "proof": "#check Nat"}, {"custom_id": "b", "code": SPIN}]
    for path in ("/verify", "/one_pass_verify_batch"):
        reply = lean_server.http.post(path, json={"codes": codes, "timeout": 0.3}).json()
        first, second = kimina.VerifyResponse.model_validate(reply).results
        assert (first["custom_id"], first["response"]["messages"][0]["data"]) == ("7", "Nat : Type")
        assert first["response"]["time"] >= 0
        assert second == {"custom_id": "b", "error": "Lean REPL command timed out in 0.3 seconds"}


def tactics_in(trees):
    for tree in trees:
        if tree["kind"] == "TacticInfo":
            yield tree["node"]
        yield from tactics_in(tree["children"])


def test_info_trees_have_each_tactic_with_its_goals(lean_server):
    code = "import Init\n\nexample (p : Prop) : p → p := by\n  intro h\n  exact h"
    client = kimina.KiminaClient(lean_server.url)
    trees = {
        detail: client.check(code, infotree=kimina.Infotree(detail)).results[0].response["infotree"]
        for detail in ("full", "tactics", "original", "substantive")
    }
    step = next(node for node in tactics_in(trees["original"]) if node["stx"]["pp"] == "intro h")
    assert step["goalsBefore"] == ["p : Prop\n⊢ p → p"]
    assert step["goalsAfter"] == ["p : Prop\nh : p\n⊢ p"]
    assert step["stx"]["range"]["start"] == {"line": 4, "column": 2}
    assert trees["full"][0]["kind"] == "CommandInfo"
    kinds = {name: {n["stx"]["kind"] for n in tactics_in(tree)} for name, tree in trees.items()}
    assert "Lean.Parser.Tactic.tacticSeq" in kinds["tactics"] - kinds["substantive"]


@pytest.mark.parametrize(
    ("code", "words"),
    [("import Nowhere\n#check Nat", "Nowhere"), ("/- open\nexample : False := x", "unterminated")],
)
def test_broken_imports_are_an_error_message(lean_server, code, words):
    assert words in errors(lean_server.result(code))[0]


@pytest.mark.parametrize(
    ("start", "rest"),
    [
        ("inductive T\n| a\n/-- Number ", "-/\n| b\nexample := T.b"),
        ("mutual\ndef a := 1\ndef b := ", "\nend\nexample := a"),
        ('def s := "\ntheorem ', '"\nexample := s'),
    ],
)
def test_cut_in_the_middle_of_a_command_changes_nothing(lean_server, start, rest):
    codes = [f'def pad := "{"x" * 300}"\n{start}{n} {rest}' for n in range(3)]
    assert [result["response"] for result in lean_server.results(*codes)] == [{"env": 0}] * 3


def test_imported_definitions_get_their_equation_lemmas(lean_server):
    assert is_valid(lean_server.result("#check @Nat.repeat.induct"))


@pytest.mark.slow
def test_parts_of_mathlib_are_widened_as_kimina_does(toolchain, tmp_path):
    """On a stand-in of two modules."""
    (tmp_path / "lakefile.toml").write_text('name = "m"\n[[lean_lib]]\nname = "Mathlib"\n')
    (tmp_path / "Mathlib").mkdir()
    (tmp_path / "Mathlib" / "Part.lean").write_text("def part := 1\n")
    (tmp_path / "Mathlib.lean").write_text("import Mathlib.Part\ndef whole := 2\n")
    toolchain.run("lake", "build", "Mathlib", cwd=tmp_path)
    code = "import Mathlib.Part\n#eval part + whole"
    with serving("--project", tmp_path) as server:
        (message,) = server.result(code)["response"]["messages"]
        assert (message["data"], message["pos"]["line"]) == ("3", 2)
    with serving("--project", tmp_path, "--exact-imports") as server:
        assert "whole" in errors(server.result(code))[0]
