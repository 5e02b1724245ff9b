from hypothesis import given
from hypothesis import strategies as st

from proofgauge import Message
from proofgauge.lean.reply import split_reply

PIECES = [
    "```",
    "```lean",
    "~~~",
    "\n",
    "\n",
    " ",
    "/-",
    "-/",
    "--",
    '"',
    "</think>",
    "é",
    "open A",
]
replies = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
code = st.text("ab :=·\n", min_size=1).filter(str.strip)
prose = st.text("ab .*#\n")


@given(replies)
def test_every_position_in_a_block_maps_to_the_same_character_of_the_reply(reply):
    lines = reply.split("\n")
    for block in split_reply(reply, "open A\n")[0]:
        for number, line in enumerate(block.text.split("\n"), 1):
            for column, character in enumerate(line):
                at = block.locate(Message(severity="error", text="", line=number, column=column))
                assert lines[at.line - 1][at.column] == character


@given(st.lists(st.tuples(prose, code), min_size=1, max_size=4), prose)
def test_fenced_code_is_found_whole_and_in_order(parts, ending):
    reply = "".join(f"{words}\n```lean\n{text}\n```\n" for words, text in parts) + ending
    blocks, fenced = split_reply(reply, "")
    assert fenced
    assert [block.text for block in blocks] == [f"{text}\n" for _, text in parts]


@given(code)
def test_text_with_no_fence_is_one_block(text):
    blocks, fenced = split_reply(text, "")
    assert ([block.text for block in blocks], fenced) == ([text], False)


def test_only_the_last_blocks_of_very_many_are_kept():
    blocks, _ = split_reply("".join(f"```\n{n}\n```\n" for n in range(100_000)), "")
    assert (len(blocks), blocks[-1].text) == (32, "99999\n")
