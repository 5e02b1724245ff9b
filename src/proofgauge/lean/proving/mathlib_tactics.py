"""Steps that use Mathlib's tactics, for goals in whose context they are imported."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

Facts = Mapping[str, Sequence[str]]
# Steps with their odds, which also reflect their cost.
Steps = Iterator[tuple[str, float]]
# Each with the tactic by which the worker tells that it is imported.
IMPORTED_WITH = {
    "norm_num": "norm_num",
    "linarith": "nlinarith",
    "nlinarith": "nlinarith",
    "ring_nf": "nlinarith",
    "ring1": "nlinarith",
    "interval_cases": "nlinarith",
    "positivity": "positivity",
    "field_simp": "field_simp",
    "aesop": "aesop",
}
WORD = re.compile(r"\w+")
NUMERAL = re.compile(r"(?<![\w.])\d{1,4}(?![\w.])")


def _can_run(step: str, facts: Facts) -> bool:
    needed = {IMPORTED_WITH.get(word) for word in WORD.findall(step)} - {None}
    return needed <= set(facts["tactics"])


def _hints(facts: Facts) -> Iterator[str]:
    """Lists of facts for `nlinarith`, the likeliest first."""
    roots = [
        hint
        for radicand in facts["radicands"]
        for hint in (
            f"Real.sq_sqrt (show (0 : ℝ) ≤ {radicand} by first | positivity | nlinarith)",
            f"Real.sqrt_nonneg ({radicand})",
        )
    ]
    variables = facts["ordered"][:4]
    pairs = list(itertools.combinations(variables, 2))
    differences = [f"sq_nonneg ({a} - {b})" for a, b in pairs]
    sums = [f"sq_nonneg ({a} + {b})" for a, b in pairs]
    near_one = [f"sq_nonneg ({a} {sign} 1)" for a in variables for sign in "-+"]
    mixed = [
        f"sq_nonneg ({a} {sign} {b} {shift} 1)"
        for a, b in pairs[:1]
        for sign in "-+"
        for shift in "-+"
    ]
    lists = [[], differences, differences + sums + near_one, differences + near_one + mixed]
    return iter(dict.fromkeys(", ".join(roots + hints) for hints in lists if roots or hints))


def _instances(facts: Facts, numerals: Sequence[str]) -> str:
    return "; ".join(
        f"have := {name} {numeral}" for name in facts["universal"][:2] for numeral in numerals
    )


def _by_residues(variable: str, modulus: str) -> str:
    cases = f"have : {variable} % {modulus} < {modulus} := (by omega)"
    cases += f"; have : 0 ≤ {variable} % {modulus} := (by omega)"
    laws = "pow_succ, Nat.add_mod, Nat.mul_mod, Int.add_emod, Int.mul_emod"
    return f"{cases}; interval_cases residue : {variable} % {modulus} <;> simp [{laws}, residue]"


def closers(facts: Facts) -> list[str]:
    """Whole proofs, the cheap ones first."""
    if "tactics" not in facts:
        return []
    defining = ", ".join(facts["defining"])
    finish = "first | done | linarith | nlinarith | omega"
    proofs = ["norm_num", "linarith", "ring1", "positivity", "nlinarith", "decide +kernel"]
    if defining:
        proofs += [
            f"simp only [{defining}] at * <;> (try constructor) <;> {finish}",
            f"norm_num [{defining}] at * <;> {finish}",
        ]
    proofs += [
        "constructor <;> nlinarith",
        "subst_vars <;> norm_num",
        f"norm_num at * <;> {finish}",
        *(f"nlinarith [{hints}]" for hints in _hints(facts)),
        f"field_simp at * <;> {finish}",
        "simp only [abs_lt, abs_le] at * <;> (try constructor) <;> linarith",
        f"simp [Complex.ext_iff, sq, *] <;> norm_num <;> {finish}",
        "norm_num [Finset.sum_range_succ, Finset.prod_range_succ, *]",
    ]
    for variable in facts["integral"][:2]:
        proofs += [
            f"interval_cases {variable} <;> first | omega | simp_all",
            f"have : {variable} ≤ 40 := (by nlinarith)\n  interval_cases {variable} <;> omega",
            f"induction {variable} <;> simp_all [Finset.sum_range_succ, pow_succ] <;> grind",
        ]
    if instances := _instances(facts, "01234"):
        proofs.append(f"{instances}; grind")
    return [proof for proof in (*proofs, "aesop") if _can_run(proof, facts)]


def steps(goal: str, facts: Facts) -> Steps:
    if "tactics" in facts:
        yield from ((step, odds) for step, odds in _steps(goal, facts) if _can_run(step, facts))


def _steps(goal: str, facts: Facts) -> Steps:
    yield from (("norm_num", 0.8), ("linarith", 0.8), ("nlinarith", 0.5), ("positivity", 0.4))
    yield from (("ring_nf", 0.3), ("norm_num at *", 0.3), ("ring_nf at *", 0.15), ("aesop", 0.1))
    for rank, hints in enumerate(_hints(facts)):
        yield f"nlinarith [{hints}]", 0.35 / (1 + rank)
    if defining := ", ".join(facts["defining"]):
        yield f"simp only [{defining}] at *", 0.7
    for sign, step, odds in (
        ("/", "field_simp", 0.3),
        ("/", "field_simp at *", 0.25),
        ("|", "simp only [abs_lt, abs_le] at *", 0.3),
        ("|", "simp only [abs_eq_max_neg, max_def] at * <;> split_ifs at *", 0.3),
        ("ℂ", "simp [Complex.ext_iff, pow_succ, *] at *", 0.3),
        ("∑", "simp only [Finset.sum_range_succ] at *", 0.3),
        ("∏", "simp only [Finset.prod_range_succ] at *", 0.3),
        ("√", "rw [Real.sqrt_eq_iff_mul_self_eq] <;> norm_num", 0.2),
        ("≡", "simp only [Nat.ModEq, Int.ModEq] at *", 0.5),
        ("IsLeast", "simp only [IsLeast, lowerBounds, Set.mem_setOf_eq, Nat.ModEq] at *", 0.6),
        ("IsGreatest", "simp only [IsGreatest, upperBounds, Set.mem_setOf_eq] at *", 0.6),
        ("↑", "norm_cast at *", 0.2),
    ):
        if sign in goal:
            yield step, odds
    numerals = list(dict.fromkeys(NUMERAL.findall(goal)))
    for variable in facts["integral"][:2]:
        yield f"interval_cases {variable}", 0.3
        if "≤" not in goal.partition("⊢")[0]:
            yield f"have : {variable} ≤ 40 := (by nlinarith); interval_cases {variable}", 0.12
        for modulus in re.findall(r"% (\d\d?)\b", goal.partition("⊢")[2])[:1]:
            yield _by_residues(variable, modulus), 0.2
    if "this" not in goal and (instances := _instances(facts, sorted({*"012", *numerals[:6]}))):
        yield instances, 0.2
