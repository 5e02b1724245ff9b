"""Right answers, in the forms that models and benchmarks give them."""

from helpers import TRUE

INDUCTION = "induction a with\n| zero => simp\n| succ a ih => omega"
PROOF = f"{TRUE} := by omega"

CORRECT = {
    "assign": ":= by omega",
    "term": "Nat.add_comm a b",
    "tactics_at_the_margin": INDUCTION,
    "tactics_after_a_blank_line": "\n  have h := Nat.add_comm a b\n  exact h\n",
    "tactics_that_were_stripped": "have h := Nat.add_comm a b\n  exact h",
    "by_with_tactics_at_the_margin": "by\nhave h := Nat.add_comm a b\nexact h",
    "by_and_a_tactic_on_one_line": "by have h := Nat.add_comm a b\n   exact h",
    "tactic_under_open": "open Nat in\nexact (fun _ : succ 0 = 1 => Nat.add_comm a b) rfl",
    "bullet": "· omega",
    "calc": "calc a + b = b + a := by omega",
    "body_then_a_command": "by omega\n\n#print axioms goal",
    "after_thinking": f"<think>\n```lean\n{TRUE} := sorry\n```\n</think>\n{PROOF}",
    "after_thinking_with_no_opening_tag": "Hmm, try omega.</think>omega",
    "fence_with_no_tag": f"```\n{PROOF}\n```",
    "fence_never_closed": f"Here:\n```lean4\n{PROOF}\n",
    "fence_opened_by_the_prompt": "  omega\n```\nThat closes it.",
    "fence_closed_on_the_last_line": f"```lean\n{PROOF}```",
    "fence_on_one_line": "Use ```by omega``` here.",
    "fence_in_a_list_item": f"1. Proof:\n   ```Lean\n   {TRUE} := by\n     omega\n   ```",
    "fence_in_a_docstring": f"```lean\n/-- As in\n```\n1 + 2\n```\n-/\n{PROOF}\n```",
    "fence_in_a_docstring_with_none_around": f"/-- As in\n```lean\n1 + 2\n```\n-/\n{PROOF}",
    "remark_after_the_proof": f"```lean\n{PROOF}\n```\nIt uses\n```lean\n#check Nat.add_comm\n```",
    "output_after_the_proof": f"```lean\n{PROOF}\n```\n```\nGoals accomplished!\n```",
    "other_language_after": "```lean\nomega\n```\n```bash\nlake build\n```",
    "body_after_a_sketch": f"```lean\n{TRUE} := by sorry\n```\nFill it:\n```lean\nomega\n```",
    "prose_around_bare_code": f"Here is the proof:\n\n{PROOF}\n\nThis completes the proof.",
    "imports_that_do_not_exist": f"import Mathlib\nimport Aesop\n\nopen Nat\n{PROOF}",
    "byte_order_mark": f"\ufeff{PROOF}",
    "another_name": "theorem mine (a b : Nat) : a + b = b + a := by omega",
    "as_an_example": "example (a b : Nat) : a + b = b + a := by omega",
    "binders_in_the_type": "theorem goal : ∀ a b : Nat, a + b = b + a := Nat.add_comm",
    "in_a_namespace": f"namespace Mine\n{PROOF}\nend Mine",
    "unused_hole": f"theorem idea : False := sorry\n{PROOF}",
    "where_clause": f"{TRUE} := aux\nwhere aux : a + b = b + a := by omega",
    "own_tactic": f'macro "go" : tactic => `(tactic| omega)\n{TRUE} := by go',
    "plus_or_minus_in_the_prose": "Adding +/- 1:\n```lean\n/- linear -/\nomega\n```\nDone.",
    "inline_code_on_the_fence_lines": "Using `omega`: ```lean\nby\n  omega\n``` It uses `omega`.",
    "fence_opened_by_the_prompt_then_another": f"{PROOF}\n```\nRun:\n```bash\nlake build\n```",
    "signature_quoted_first": f"Prove\n```lean\n{TRUE}\n```\nSo:\n```lean\nomega\n```",
    "signature_quoted_last": f"```lean\n{PROOF}\n```\nThis shows\n```lean\n{TRUE} := by\n```",
    "sketch_quoted_last": f"```lean\n{PROOF}\n```\nIn place of\n```lean\n{TRUE} := sorry\n```",
    "mutual_after_a_sketch": f"```lean\n{TRUE} := sorry\n```\n```lean\nmutual\n{PROOF}\nend\n```",
    "goal_shown_after": "```lean\nomega\n```\n```\na + b = b + a\n```",
    "usage_shown_after": (
        f"```lean\n{PROOF.replace('goal', 'mine')}\n```\n```lean\nexample := mine 1 2\n```"
    ),
    "prose_after_bare_tactics": "simp [Nat.add_comm]\n\nThis uses commutativity.",
    "prose_before_a_body": "Here is the proof:\n\nby omega",
    "prose_that_starts_with_a_name": f"Nat addition commutes.\n\n{PROOF}",
    "much_prose": "Let me think.\n" * 2000 + f"\n{PROOF}",
    "stripped_then_a_command": "have h := Nat.add_comm a b\n  exact h\n\n#print axioms goal",
    "answer_tags": f"Sure.\n<answer>\n{PROOF}\n</answer>",
    "single_backticks": "`by omega`",
    "sketch_kept_beside_the_proof": f"{TRUE} := sorry\n{PROOF.replace('goal', 'again')}",
    "stripped_with_a_comment_further_left": "have h := Nat.add_comm a b\n/-\n so\n-/\n  exact h",
    "indented_code_with_no_fence": f"Here is the proof:\n\n    {TRUE} := by\n      omega\n",
    "fence_on_the_line_of_a_list_marker": f"1. ```lean\n   {TRUE} := by\n     omega\n   ```",
    "code_left_of_its_fence": f"- So:\n    ```lean\n{TRUE} := by\n  omega\n    ```\nDone.",
    "fence_in_a_quote_in_a_list": f"- > ```lean\n  > {TRUE} := by\n  >   omega\n\nDone.",
    "tildes": f"~~~lean\n{PROOF}\n~~~",
    "fence_inside_a_longer_one": f"````markdown\nSo:\n```lean\n{PROOF}\n```\n````",
    "fence_with_attributes": f'```lean title="Proof.lean"\n{PROOF}\n```',
    "code_on_the_line_of_its_fence": f"```lean {TRUE} := by\n  omega\n```",
    "fence_in_a_string_of_several_lines": f'```lean\ndef s := "\n```\n"\n{PROOF}\n```',
    "fence_in_a_raw_string": f'```lean\ndef s := r#"\\" ``` "#\n{PROOF}\n```',
    "tag_in_a_string_with_no_fence": f'def s := "</think>"\n{PROOF}',
    "tag_in_a_comment_with_no_fence": f"{TRUE} := by\n  omega -- </think> <|im_end|>\n",
    "tag_in_inline_code": f"```lean\n{PROOF}\n```\nI wrote no `</think>` here.",
    "stray_quote_in_a_draft": f'```lean\nsimp "\n```\nFix:\n```lean\n{PROOF} -- "so"\n```',
    "dash_before_the_end_of_thinking": "Try rfl -- no, omega.</think>\nomega",
    "two_spells_of_thinking": "<think>a</think>\n```lean\nomega\n```\n<think>```lean\nrfl\n```</think>",
    "other_reasoning_tags": "[THINK]```lean\nrfl\n```[/THINK]omega",
    "channels": "<|channel|>analysis<|message|>rfl<|end|><|start|>assistant"
    "<|channel|>final<|message|>omega<|return|>",
    "answer_tags_then_a_draft": "<answer>omega</answer>\nI had tried\n```lean\nrfl\n```",
    "answer_tags_in_a_fence": "<answer>\n```lean\nomega\n```\n</answer>",
    "answer_tags_with_no_lean": f"```lean\n{PROOF}\n```\n<answer>See the proof above.</answer>",
    "turn_after_the_end": f"{PROOF}<|im_end|>\n<|im_start|>user\n```lean\n{TRUE} := by rfl\n```",
    "end_of_sentence_token": f"```lean\n{PROOF}\n```<｜end▁of▁sentence｜>",
    "end_token_of_older_models": "  omega</s>",
    "completion_closed_on_its_last_line": "  omega```\nThat is all.",
    "completion_then_bare_fences": "  omega\n```\nOutput:\n```\nNo goals.\n```",
    "fix_in_a_bare_fence": f"```lean\n{TRUE} := by rfl\n```\nNo. Use\n```\nomega\n```",
    "fix_as_a_term": "```lean\nby rfl\n```\nOr\n```lean\nNat.add_comm a b\n```",
    "fix_with_no_fence": f"```lean\n{TRUE} := by rfl\n```\nThat fails.\n\n{PROOF}",
    "fix_by_a_step_less": "```lean\nomega\nrfl\n```\nRemove the last step:\n```lean\nomega\n```",
    "fix_with_other_binders": (
        f"```lean\n{TRUE} := by rfl\n```\n```lean\nexample : ∀ x y : Nat, x + y = y + x := by omega\n```"
    ),
    "steps_quoted_after_the_proof": (
        f"```lean\n{TRUE} := by\n  have h := Nat.add_comm a b\n  exact h\n```\n"
        "It ends with\n```lean\nexact h -- by the lemma\n```"
    ),
    "statement_shown_after": "```lean\nomega\n```\nSo\n```lean\na + b = b + a\n```",
    "state_shown_after": "```lean\nomega\n```\nIt closes\n```lean\ncase a\n⊢ a + b = b + a\n```",
    "theorem_used_after": "```lean\nomega\n```\nAs in\n```lean\ngoal 1 2\n```",
    "helpers_in_two_blocks": (
        "```lean\ntheorem one (a b : Nat) : b + a = a + b + 0 := by omega\n```\n"
        "```lean\ntheorem two (a b : Nat) : b + a = a + b := one a b\n```\n```lean\nexact two b a\n```"
    ),
    "helper_with_the_tasks_own_statement": (
        f"```lean\n{PROOF.replace('goal', 'key')}\n```\n```lean\n{TRUE} := key a b\n```"
    ),
    "helper_that_was_mended": (
        "```lean\ntheorem aux (x y : Nat) : x + y = y + x := rfl\n```\n"
        "```lean\ntheorem aux (x y : Nat) : x + y = y + x := by omega\n```\n```lean\naux a b\n```"
    ),
    "broken_helper_that_is_not_used": (
        "```lean\ntheorem h : 1 = 2 := rfl\n```\n```lean\nhave h := Nat.add_comm a b\nexact h\n```"
    ),
    "tactic_of_an_earlier_block": (
        '```lean\nmacro "go" : tactic => `(tactic| omega)\n```\nThen\n```lean\nby go\n```'
    ),
    "open_of_an_earlier_block": "```lean\nopen Nat\n```\n```lean\nhave := succ 0\nomega\n```",
    "nested_inductive_helper": (
        f"inductive R | node (kids : List R)\n{TRUE} := (fun _ : R => by omega) (.node [])"
    ),
}
# Only the worker reads these.
NEED_LEANS_PARSER = {
    "fix_with_other_binders",
    "broken_helper_that_is_not_used",
    "tactic_of_an_earlier_block",
    "open_of_an_earlier_block",
}


# Each is a header, a statement and an answer.
STATEMENTS = [
    ("", f"{TRUE} :=", "by omega"),
    ("", f"{TRUE} := by\n", "  omega"),
    ("", f"{TRUE} := sorry", "omega"),
    ("", f"{TRUE} -- to do", "omega"),
    ("namespace A", f"{TRUE} := by sorry\n\nend A\n", "omega"),
    ("", "def two := 2\n\ntheorem goal : two = 2", "rfl"),
    ("", "def two := 2\ntheorem goal : two = 2", "def two := 2\ntheorem goal : two = 2 := rfl"),
    ("/-- Doc. -/\n", TRUE, "omega"),
    ("open Nat in\n", "theorem goal : succ 0 = 1", "rfl"),
    ("", "open Nat in\ntheorem goal : succ 0 = 1", "theorem goal : succ 0 = 1 := rfl"),
    ("", "theorem goal : ∀ n : Nat, 0 + n = n", "| 0 => rfl\n| n + 1 => by omega"),
    ("", "theorem goal : True ∧ True", "where\n  left := trivial\n  right := trivial"),
    ("", "instance : Inhabited (Nat → Empty → Nat)", "⟨fun n _ => n⟩"),
    ("", "def goal : { n : Nat // 0 < n }", "⟨1, by omega⟩"),
    ("", "theorem goal : (⟨1, by omega⟩ : Fin 3).val = 1", "rfl"),
    ("", "theorem goal (n : Nat) (_h : n = n := by rfl) : n = n", "rfl"),
    ("", "theorem goal (α : Type) (a : α) : a = a", "theorem goal (α) (a : α) : a = a := rfl"),
    ("", "theorem goal : x = x + 0", "rfl"),
    ("", "theorem eq_1 : 1 = 1", "rfl"),
    ("set_option warningAsError true\n", TRUE, "omega"),
    ("variable (n : Nat) (h : 0 < n) (k : Nat)\n", "example : n ≠ 0", "omega"),
    ("variable {α : Type} [Inhabited α]\n", "instance i : Nonempty (α × α)", "exact ⟨default⟩"),
    (
        "variable (k : Nat) (hk : 0 < k)\ninclude hk in\n",
        "theorem goal : k ≠ 0",
        "theorem aux (m : Nat) (h : 0 < m) : m ≠ 0 := by omega\ntheorem goal : k ≠ 0 := aux k hk",
    ),
    (
        "namespace A\ndef f := 1\nend A\nnamespace A\n",
        "theorem goal : f = 1",
        "-- mine\nnamespace A\ndef f := 1\nend A\nnamespace A\ntheorem goal : f = 1 := rfl",
    ),
    (
        "namespace A\ntheorem aux : 1 = 1 := rfl\nend A\n",
        "theorem goal : 1 = 1",
        "theorem aux : 1 = 1 := rfl\ntheorem goal : 1 = 1 := aux",
    ),
    (
        "def f : Nat → Nat := id\n",
        "example : f 1 = 1",
        "def f : Nat -> Nat := id\nexample : f 1 = 1 := rfl",
    ),
    ("", 'theorem goal : "é\\n".length + 2 ^ 70 = 1180591620717411303426', "by decide"),
    (
        "open Nat in\ntheorem a : succ 0 = 1 := rfl\n",
        "theorem goal : 1 = 1",
        "open Nat in\ntheorem goal : 1 = 1 := (rfl : succ 0 = 1)",
    ),
    ("section\nopen Nat\nend\n", TRUE, f"open Nat\n{TRUE} := (fun _ : succ 0 = 1 => by omega) rfl"),
    ("", f"{TRUE} := Nat.add_comm a b", "by omega"),
    ("", "theorem\n    goal : 1 = 1", "rfl"),
    ("", 'theorem goal : "a\\n b".length = 4', 'show r"a\n b".length = 4\ndecide'),
    ("", 'theorem goal : ∃ s, s = "a\\nb"', '⟨s!"a\nb", rfl⟩'),
]
