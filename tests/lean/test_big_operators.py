import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofgauge.lean.syntax.big_operators import escaped_variables


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("∏ k in s, 1 + 1 / 2 ^ k < 3", "k"),
        ("∑ k ∈ s, a + k * d = 7", "k"),
        ("(∑ k : ℕ ∈ s, f k - g (k + 1)) = 0", "k"),
        ("∑' (j : ℕ), 1 + j.succ = 0", "j"),
        ("∑ i ∈ s, ∑ j ∈ t, i + j * i = 0", "ji"),
        ("∑ ⟨a, b⟩ ∈ s, a + b = 0", "b"),
        ("|∑ k ∈ s, 1 - k| ≤ 1", "k"),
        ("∑ k ∈ s, (1 + k) = 0", ""),
        ("∑ k ∈ s, k + ∑ k ∈ t, k = 0", ""),
        ("∑ k ∈ s, k + 1 = k", ""),
        ("(∑ k ∈ s, k) + k = 0", ""),
        ("∑ k ∈ Icc 1 (n + k), -k * -k = 0", ""),
        ("∑ k ∈ s, 1 / |x - k| * ‖x - k‖ = 0", ""),
        ("∑ k ∈ s, if 1 + k = 2 then k - k else k + k", ""),
        ("∑ k ∈ s, ∫ x in a..b, x + k", ""),
        ("∑ k ∈ s, k + f (fun k => k) -- + k", ""),
    ],
)
def test_variable_after_the_end_of_its_body(text, names):
    assert "".join(name for _, name in escaped_variables(f"theorem t : {text}")) == names


TERMS = st.recursive(
    st.sampled_from(["k", "n", "2"]),
    lambda terms: st.one_of(
        st.tuples(terms, st.sampled_from("+-*/"), terms).map(" ".join),
        st.builds("({})".format, terms),
        st.builds("∑ k ∈ s, ({})".format, terms).map("({})".format),
    ),
)


@given(TERMS)
def test_body_in_brackets_keeps_its_variable_and_one_without_loses_it(term):
    assert not list(escaped_variables(f"∑ k ∈ s, ({term}) = 0"))
    assert ("∑", "k") in list(escaped_variables(f"∑ k ∈ s, {term} + k = 0"))


@given(st.lists(st.sampled_from([*"∑∏()|‖{},+-=:∈k⟨⟩", "fun", "=>", "if", "/-"])))
def test_any_text_is_read_to_its_end(words):
    assert {symbol for symbol, _ in escaped_variables(" ".join(words))} <= {"∑", "∏"}
