import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from proofgauge import Message
from proofgauge.lean.syntax.reply import locate, split_reply

PIECES = [
    *("```", "```lean", "~~~", "\n", "\n", " ", "> ", "- ", "\t", "\r", "`"),
    *("/-", "-/", "--", '"', "'", 'r#"', "<think>", "</think>", "<answer>", "</s>", "é", "by a"),
]
replies = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
code = st.text("ab :=·\n", min_size=1).filter(str.strip)
prose = st.text("ab .*#\n")


@given(replies)
def test_every_position_in_a_block_maps_to_the_same_character_of_the_reply(reply):
    lines, blocks = reply.split("\n"), split_reply(reply)
    for number, line in enumerate((line for b in blocks for line in b.text.split("\n")), 1):
        for column, character in enumerate(line):
            (at,) = locate(blocks, [Message(severity="error", text="", line=number, column=column)])
            assert lines[at.line - 1][at.column] == character


@st.composite
def well_formed_fence(draw):
    run = draw(st.sampled_from(["```", "````", "~~~"]))
    lines = [
        run + draw(st.sampled_from(["lean", " lean4", "lean a=b"])),
        *draw(code).split("\n"),
        run,
    ]
    for first, later in draw(
        st.lists(st.sampled_from([("> ", "> "), ("- ", "  "), ("1. ", "   ")]), max_size=3)
    ):
        lines = [first + lines[0], *(later + line for line in lines[1:])]
    return "\n".join(lines)


@given(st.lists(st.tuples(prose, well_formed_fence()), min_size=1, max_size=4), prose)
def test_well_formed_markdown_is_read_as_commonmark_reads_it(parts, ending):
    reply = "".join(f"So{words}\n\nThen\n\n{fence}\n\n" for words, fence in parts) + ending
    expected = [token.content for token in MarkdownIt().parse(reply) if token.type == "fence"]
    found = [block.text for block in split_reply(reply) if block.kind == "lean"]

    def lines(text):
        return [line.rstrip() for line in text.rstrip().split("\n")]

    assert list(map(lines, found)) == list(map(lines, expected))


@given(code)
def test_text_with_no_fence_is_one_block(text):
    assert [(block.text, block.kind) for block in split_reply(text)] == [(text, "loose")]


def test_only_the_last_blocks_of_very_many_are_kept():
    blocks = split_reply("".join(f"```\n{n}\n```\n" for n in range(20_000)))
    assert (len(blocks), blocks[-1].text) == (32, "19999\n")


@pytest.mark.parametrize("opener", ["/- ", 'r#"\\', "'", "`a", "<think> "])
def test_openers_that_never_close_hide_no_later_block(opener):
    reply = f"So {opener * 20_000}\n```lean\nomega\n```"
    assert split_reply(reply)[-1].text == "omega\n"
