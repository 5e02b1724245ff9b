from hypothesis import given
from hypothesis import strategies as st

from proofgauge.core.text import normalised, saved_like

LINES = st.lists(st.tuples(st.text("ab ", max_size=2), st.sampled_from(["\n", "\r\n"])))


@given(LINES, st.sampled_from(["", "\ufeff"]), st.sampled_from(["", "last"]))
def test_text_that_is_not_changed_is_saved_as_it_was(lines, mark, last):
    saved = mark + "".join(map("".join, lines)) + last
    assert saved_like(saved, normalised(saved)) == saved


def test_new_lines_get_the_usual_end_and_old_ones_keep_their_own():
    assert saved_like("a\r\nb\nc\r\n", "a\nnew\nb\nc\n") == "a\r\nnew\r\nb\nc\r\n"
