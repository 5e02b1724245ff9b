import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.lean.edits.agent import EditToolbox
from proofgauge.lean.tools.toolbox import LeanTools
from proofgauge.models.wire import Assembly
from proofgauge.provers.agent.text_protocol import call_in

TOOLS = {**EditToolbox.tools, **LeanTools.tools}
PIECES = ["ACTION:", " apply", " read", "\n", "```", "{", "}", '"state"', ":", " 3", "`", "é", " "]
CODE = (
    st.text("ab ·`⊢{\n", min_size=1).map(lambda text: f"x{text}x").filter(lambda t: "```" not in t)
)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("So.\n**Action:** `auto 2`", {"state": 2}),
        ("ACTION: apply 1 simp [h]", {"state": 1, "tactics": ["simp [h]"]}),
        ("ACTION: apply omega\nACTION: submit", {"tactics": ["omega"]}),
        ('ACTION: apply {"tactics": ["a", "b"]} I hope', {"tactics": ["a", "b"]}),
        ('ACTION: lookup\n```json\n{"name": "f"}\n```', {"name": "f"}),
        ("ACTION: check\n```lean\n  by\n    simp", {"code": "by\n  simp"}),
        ("ACTION: read A.lean 3-9", {"path": "A.lean", "first": 3, "last": 9}),
    ],
)
def test_action_fills_the_arguments(text, arguments):
    assert json.loads(call_in(text, TOOLS).arguments) == arguments


@given(st.integers(0, 9999), st.lists(CODE, min_size=1, max_size=4))
def test_blocks_arrive_as_they_were_written(state, tactics):
    text = f"ACTION: apply {state}\n" + "".join(f"```lean\n{t}\n```\n" for t in tactics)
    got = json.loads(call_in(text, TOOLS).arguments)
    assert got["state"] == state
    assert [t.split() for t in got["tactics"]] == [t.split() for t in tactics]


@given(st.lists(st.sampled_from(PIECES), max_size=24).map("".join))
def test_any_text_gives_an_object_or_no_call(text):
    call = call_in(text, TOOLS)
    assert call is None or isinstance(json.loads(call.arguments), dict)


@given(
    st.lists(st.text('{}"a\\😀', max_size=9), min_size=1, max_size=3),
    st.integers(1, 4),
    st.sampled_from(["counted", "all 0", "none"]),
)
def test_streamed_calls_are_put_together(written, size, indices):
    pieces = []
    for n, text in enumerate(written):
        index = {"counted": {"index": n}, "all 0": {"index": 0}, "none": {}}[indices]
        pieces.append({**index, "id": f"id{n}", "function": {"name": f"f{n}"}})
        cuts = range(0, len(text), size)
        pieces += [{**index, "function": {"arguments": text[at : at + size]}} for at in cuts]
    events = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    assembly = Assembly()
    assembly.read(f"data: {line}\n".encode() for line in [*map(json.dumps, events), "[DONE]"])
    calls = [(call.id, call.name, call.arguments) for call in assembly.reply().calls]
    assert calls == [(f"id{n}", f"f{n}", text) for n, text in enumerate(written)]
