"""Snippets of many kinds, to compare the server with `lean` and with the community REPL."""

BODIES = [
    "theorem t (a b : Nat) : a + b = b + a := by omega",
    "theorem t (a b : Nat) : a + b = b + a := by sorry",
    "theorem t (a b : Nat) : a + b = b + a := sorry",
    "theorem t (a b : Nat) : a + b = b + a := by admit",
    "theorem t (n : Nat) : n + 1 = n := by omega",
    "theorem t (p q : Prop) (hp : p) : p ∧ q := by\n  constructor\n  · exact hp\n  · sorry",
    "theorem t (p q : Prop) : p ∧ q := by\n  constructor <;> sorry",
    "theorem t (p q : Prop) : p ∧ q := ⟨sorry, by sorry⟩",
    "theorem t (n : Nat) : 0 + n = n := by\n  induction n with\n  | zero => sorry\n  | succ n ih => sorry",
    "theorem t (n : Nat) : 0 + n = n := by\n  induction n with\n  | zero => rfl",
    "theorem t (a b : Nat) (h : a ≤ b) : a < b + 1 := by\n  have key : a ≤ b := by sorry\n  omega",
    "theorem t (a b : Nat) : a + b = b + a := by\n  calc a + b = b + a := sorry\n    _ = b + a := rfl",
    "theorem t : ∃ n : Nat, n > 2 := by\n  refine ⟨?_, ?_⟩\n  sorry\n  sorry",
    "theorem t : ∀ a b : Nat, a ≤ a + b := by\n  intros\n  sorry",
    "theorem t (a : Nat) : a = a := by\n  rfl\n  sorry",
    "theorem t (a : Nat) : a = a := by\n  first | exact sorry | rfl",
    "example (x : Nat) : x = x := by\n  conv => lhs; skip\n",
    "def f (x : Nat) : Nat := sorry\n#check f",
    "def f (x y : Nat) : Nat := x",
    "def f (x : Nat) : String := x",
    "def f : Nat → Nat\n  | 0 => 1",
    "def f (n : Nat) : Nat := f (n + 1)",
    "def fib : Nat → Nat\n  | 0 => 0\n  | 1 => 1\n  | n + 2 => fib n + fib (n + 1)\n#eval fib 20",
    "def twice (n : Nat) := n + n\ntheorem t (n : Nat) : twice n = 2 * n := by\n  sorry",
    'def plus (a b : Nat) := a + b\ninfixl:65 " +++ " => plus\nexample : 1 +++ 1 = 2 := by sorry',
    '#eval IO.println "héllo"\n#eval (IO.eprintln "oops" : IO Unit)',
    '#eval (throw (IO.userError "no") : IO Unit)',
    "#check Nat\n#check @List.map\n#print Nat\n#reduce 2 + 3",
    "theorem t : True := trivial\n#print axioms t\n#print t",
    "theorem t : 1 = 1 := by\n  trace_state\n  rfl",
    'theorem t : 1 = 1 := by\n  dbg_trace "here"\n  rfl',
    "theorem t (xs : List Nat) : xs ++ [] = xs := by simp?",
    "theorem t (a b : Nat) : a + b = b + a := by simp [Nat.add_comm, Nat.mul_comm]",
    "theorem t (xs ys : List Nat) (h : xs = ys) : xs.length = ys.length := by grind",
    "theorem t : 10 * 10 = 100 := by native_decide",
    "theorem t : 10 * 10 = 101 := by decide",
    "theorem t : 1 = 1 := by\n  frobnicate",
    "theorem t : 1 = := rfl\ntheorem u : 2 = 2 := by sorry",
    "theorem t : 1 = 1 := by\n  (rfl\n\ntheorem u : 2 = 3 := rfl",
    "theorem t : 1 = 1 := by",
    "Here is my proof.\ntheorem t : 1 = 1 := rfl",
    "/- never closed\ntheorem t : 1 = 1 := rfl",
    "theorem t : 1 = 1 := rfl\n#exit\ntheorem u : 1 = 2 := rfl",
    "theorem t : 1 = 1 := rfl\nimport Std\ntheorem u : 1 = 2 := rfl",
    "theorem t : 1 = 1 := rfl\ntheorem t : 2 = 2 := rfl",
    "theorem «𝔽 ∀» (α : Type) (𝕩 : α) : 𝕩 = 𝕩 ∧ False := by exact ⟨rfl, sorry⟩",
    "theorem t (a b : Nat) : a + b = b + a := by\r\n  cases a\r\n  · simp\r\n  · sorry\r\n",
    "namespace A\nvariable (n : Nat) (h : n > 0)\ntheorem t : n ≠ 0 := by omega\nend B",
    "section\nvariable {α : Type} [Inhabited α]\ntheorem t (a : α) : a = a := rfl\nend",
    "structure P where\n  x : Nat\n  y : Nat\nderiving Repr\n#eval ({ x := 1, y := 2 } : P)\ndef p : P := { x := 1 }",
    "inductive T | leaf | node (l r : T)\ntheorem t (x : T) : x = x := by\n  cases x <;> sorry",
    "instance : Add String := ⟨sorry⟩\nexample : Inhabited Empty := inferInstance",
    'macro "triv" : tactic => `(tactic| first | rfl | sorry)\nexample : 1 = 1 := by triv\nexample : 1 = 2 := by triv',
    '@[deprecated Nat.add_comm (since := "2020-01-01")] theorem old : 1 = 1 := rfl\nexample : 1 = 1 := old',
    "set_option maxHeartbeats 1 in\ntheorem t (a b : Nat) : a + b = b + a := by grind",
    "set_option autoImplicit false in\ntheorem t : n = n := rfl",
    "set_option pp.all true in\nexample (a : Nat) : a + 1 = 1 + a := by sorry",
    "/-- info: 2 -/\n#guard_msgs in\n#eval 1 + 1\n/-- info: 3 -/\n#guard_msgs in\n#eval 1 + 1",
    "axiom cheat : False\nprivate theorem t : 1 = 2 := cheat.elim\n#print axioms t\n#check t",
    "example : Nat := _\nexample : True := by exact foo.bar",
    "theorem t (a : Nat) : a = a := by\n  rw [Nat.add_comm]",
    "mutual\ndef even : Nat → Bool | 0 => true | n + 1 => odd n\ndef odd : Nat → Bool | 0 => false | n + 1 => sorry\nend",
    "set_option warningAsError true in\ntheorem t : False := by sorry",
    "set_option trace.Meta.synthInstance true in\n#check (inferInstance : Inhabited Nat)",
    "-- only a comment",
    "theorem t (n : Nat) : n.repeat id 0 = 0 := by\n  fun_induction Nat.repeat id n 0 <;> simp [*]\n#check @Nat.repeat.eq_2",
    "example (xs : List Nat) : xs.eraseIdx 0 = xs.tail := by\n  unfold List.eraseIdx\n  split <;> sorry",
    "example : True := by\n  run_tac (← Lean.Elab.Tactic.getMainGoal).assign (Lean.mkConst ``True.intro)",
    "open Nat in\ntheorem t (a : Nat) : succ a ≠ zero := by\n  intro h\n  stop\n  cases h",
    "theorem t (a b : Nat) (h : a < b) : ¬ b < a := by exact?",
]

# Long enough to be shared, and with a message and a `sorry` of its own.
CONTEXT = """/-! A context. -/
namespace Shared

/-- Doubles. -/
def double (n unused : Nat) : Nat := n + n

theorem double_eq (n : Nat) : double n 0 = 2 * n := by
  unfold double
  omega

theorem open_problem (n : Nat) : double n 1 ≠ 1 := by
  sorry

notation "⟪" n "⟫" => double n 0

#check ⟪3⟫

end Shared

"""
OPENINGS = (
    "",
    "-- A file.\nimport Init.Data.List.Basic\n\n" + CONTEXT,
    "import Lean\n\nopen Lean\n\n",
)
SNIPPETS = [opening + body for opening in OPENINGS for body in BODIES]
