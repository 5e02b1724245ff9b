import Lean.Util.Recognizers
import Lean.Message
import Worker.Axioms
import Worker.Inductives

/-!
The decision to accept. It runs in a fork of the process that loaded the imports, which elaborates
nothing: the task's context, its statement and the answer all arrive as plain data.

Context and statement were written before any answer was seen, and are trusted as the task is.
The answer's bundle is trusted in nothing.
-/

namespace Worker.Verifier
open Lean

/-- The standard three, and the task's own. Lean's first modules declare some with `axiom` commands
that would let the kernel run compiled code. -/
def allowedWith (own : List Name) : List Name :=
  [``propext, ``Classical.choice, ``Quot.sound]
    ++ own.removeAll [``sorryAx, `Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.trustCompiler]

/-- The kernel's view of a task's context. -/
structure Scope where
  env : Kernel.Environment
  /-- What each of the context's constants rests on. -/
  axioms : NameMap NameSet := {}
  allowed : List Name := []
  /-- The statement, and any earlier ones that it leaves open, each with its universes. -/
  goals : List (List Name × Expr) := []
  /-- In place of goals, for a task with holes. Its declarations are not in `env`. -/
  template : Array Declaration := #[]
  holes : Array (Name × Demand) := #[]

structure Policy where
  extraAxioms : Array String
  allowNative : Bool
  deriving FromJson

def Policy.admits (policy : Policy) (allowed : List Name) (name : Name) : Bool :=
  allowed.contains name || policy.extraAxioms.contains (privateToUserName name).toString

structure Rejection where
  reason : String
  detail : String
  deriving ToJson

structure Acceptance where
  axioms : Array Name
  /-- Axioms of the form `e = true`. The acceptance holds only once each has been evaluated. -/
  claims : Array Name
  /-- Why a kernel with the known bugs may have been misled, though no check has failed. -/
  doubt : Option String := none

/-- The axioms behind those of `names` that the context or the imports declare. -/
def Scope.axiomsOf (scope : Scope) (imports : Imports) (names : Array Name) : IO NameSet :=
  names.foldlM (init := {}) fun found name => do
    let name := match scope.env.find? name with
      | some (.recInfo v) => v.all.headD name
      | _ => name
    return (← (scope.axioms.find? name).elim (imports.axiomsOf name) pure).toList.foldl (·.insert ·) found

def describe (error : Kernel.Exception) : IO String :=
  (error.toMessageData {}).toString

/-- Adds a piece of a task's context, which the kernel checked when it was elaborated. -/
def Scope.enter (scope : Scope) (imports : Imports) (piece : Bundle) : IO Scope := do
  let mut scope := scope
  for decl in piece.decls do
    let mut axioms ← scope.axiomsOf imports (usedConstants decl)
    if let .axiomDecl v := decl then axioms := axioms.insert v.name
    match addTrusted scope.env decl with
    | .error error => throw (.userError (← describe error))
    | .ok env =>
      scope := { scope with env, axioms := decl.getNames.foldl (·.insert · axioms) scope.axioms }
  return { scope with
    allowed := allowedWith piece.ownAxioms, template := piece.template, holes := piece.holes
    goals := if piece.holes.isEmpty then (piece.levelParams, piece.term) :: piece.earlier else [] }

/-- The kernel gives these names a meaning of its own. In a context so early that one is still
free, an answer could define `Nat.gcd` as anything and have the kernel compute the real one. -/
def isBuiltIn (name : Name) : Bool :=
  name.getRoot == `_nested || [
    `Nat, `Nat.zero, `Nat.succ, `Nat.add, `Nat.sub, `Nat.mul, `Nat.div, `Nat.mod, `Nat.gcd,
    `Nat.beq, `Nat.ble, `Nat.land, `Nat.lor, `Nat.xor, `Nat.shiftLeft, `Nat.shiftRight, `Nat.pow,
    `Nat.log2, `Bool, `Bool.true, `Bool.false, `String, `String.mk, `String.ofList, `Char,
    `Char.ofNat, `List, `List.nil, `List.cons, `Eq, `Quot, `Quot.mk, `Quot.lift, `Quot.ind,
    `Lean.reduceBool, `Lean.reduceNat, `eagerReduce, `optParam, `autoParam, `outParam,
    `semiOutParam].contains name

/-- The `e` of an axiom `e = true`, as `native_decide` and its kin declare. -/
def claimOf? (type : Expr) : Option Expr :=
  match type.eq? with
  | some (.const ``Bool [], e, .const ``Bool.true []) => some e
  | _ => none

def Scope.mentionedBy (scope : Scope) (answer : Bundle) : Array Name :=
  answer.decls.flatMap usedConstants ++ (answer.terms ++ scope.goals.map (·.2)).toArray.flatMap (·.getUsedConstants)

/-- An axiom that is not allowed may still be a native claim. -/
def requireClaim (policy : Policy) (name : Name) (type : Option Expr) : Except Rejection Unit := do
  let isClaim := (type.bind claimOf?).isSome
  unless isClaim && policy.allowNative do
    let hint := if isClaim then "; --allow-native would evaluate it" else ""
    throw ⟨"axiom", s!"the proof rests on the axiom `{privateToUserName name}`{hint}"⟩

/-- Counts every declaration that was sent, used or not. It comes before the replay, so that the
kernel never runs compiled code on an answer's behalf. -/
private def checkAxioms (scope : Scope) (imports : Imports) (policy : Policy) (answer : Bundle) :
    ExceptT Rejection IO Acceptance := do
  let inherited ← scope.axiomsOf imports (scope.mentionedBy answer)
  if inherited.contains ``sorryAx then throw ⟨"hole", "the proof rests on `sorry`"⟩
  let (axioms, foreign) := inherited.toArray.partition (policy.admits scope.allowed)
  let declared := answer.decls.filterMap fun
    | .axiomDecl v => some (v.name, some v.type)
    | _ => none
  let suspects := foreign.map (fun name => (name, (scope.env.find? name).map (·.type))) ++ declared
  for (name, type) in suspects do MonadExcept.ofExcept (requireClaim policy name type)
  return { axioms, claims := suspects.map (·.1) }

private def replayed (scope : Scope) (imports : Imports) (policy : Policy) (data : ByteArray) (limits : Nat × Nat := (0, 0)) :
    ExceptT Rejection IO (Acceptance × Kernel.Environment × Bundle) := do
  let answer ← MonadExcept.ofExcept ((Bundle.decode data).mapError (Rejection.mk "kernel"))
  let acceptance ← checkAxioms scope imports policy answer
  let mut env := scope.env
  for decl in answer.decls do
    if let some name := decl.getNames.find? isBuiltIn then
      throw ⟨"kernel", s!"the answer declares `{name}`, which is built into the kernel"⟩
    match addUntrusted env decl limits with
    | .ok checked => env := checked
    | .error error => throw ⟨"kernel", ← describe error⟩
  return ({ acceptance with doubt := Inductives.doubt env answer.decls }, env, answer)

/-- Also gives all that the kernel has accepted, and the names under which it holds the goals. -/
def verify (scope : Scope) (imports : Imports) (policy : Policy) (data : ByteArray) (limits : Nat × Nat := (0, 0)) :
    ExceptT Rejection IO (Acceptance × Kernel.Environment × List Name) := do
  let (acceptance, env, answer) ← replayed scope imports policy data limits
  if scope.goals.isEmpty || answer.terms.length < scope.goals.length then throw ⟨"hole", "a part of the task is left open"⟩
  let mut (env, names) := (env, [])
  for ((levelParams, type), value) in scope.goals.zip answer.terms do
    let name := Name.num `theTask names.length
    match addChecked env (.defnDecl { name, levelParams, type, value, hints := .opaque, safety := .safe }) with
    | .ok checked => (env, names) := (checked, name :: names)
    | .error (.declTypeMismatch ..) =>
      throw ⟨"other_statement", "the kernel finds that the answer proves another statement"⟩
    | .error error => throw ⟨"kernel", ← describe error⟩
  return (acceptance, env, names.reverse)

/-- For a snippet, which has no statement and no axioms of its own. -/
def replay (scope : Scope) (imports : Imports) (policy : Policy) (data : ByteArray) :
    ExceptT Rejection IO (Acceptance × Kernel.Environment × List Name) := do
  let (acceptance, env, answer) ← replayed { scope with allowed := allowedWith [], goals := [] } imports policy data
  return (acceptance, env, answer.decls.toList.flatMap (·.getNames))

/-- The decision, as the harness is told it. -/
structure Ruling where
  accepted : Bool
  reason? : Option String := none
  detail : String := ""
  axioms : Array String := #[]
  claims : Array String := #[]
  doubt : Option String := none
  /-- For a hole's fill: the declarations with a `sorry` that were taken on trust. -/
  unfinished : Array String := #[]
  deriving ToJson

def Ruling.of : Except Rejection (Acceptance × α) → Ruling
  | .ok ({ axioms, claims, doubt }, _) => { accepted := true, axioms := axioms.map toString, claims := claims.map toString, doubt }
  | .error { reason, detail } => { accepted := false, reason? := reason, detail := (detail.toList.take 8000).foldl String.push "" }

end Worker.Verifier
