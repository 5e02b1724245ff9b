import Worker.Decode

/-!
The checks of an inductive type that older kernels lack. Plain source can reach the bugs that they
close, so they are made for every answer. Numbers are those of Lean's own fixes.
-/

namespace Worker
open Lean

namespace Inductives

private abbrev Check := Except Kernel.Exception

/-- Each call has a type checker of its own, whose cache no earlier question has filled (14806). -/
private def checkType (env : Kernel.Environment) (levelParams : List Name) (type : Expr) : Check Unit :=
  discard <| addChecked env (.axiomDecl { name := .num `theCheck 0, levelParams, type, isUnsafe := false })

/-- Whether the new types occur only at the declaration's own parameters and universes (14582). -/
private partial def isUniform (names : List Name) (levels : List Level) (params depth : Nat) (e : Expr) :
    StateM (Std.HashMap (Expr × Nat) Unit) Bool := do
  if (← get).contains (e, depth) then return true
  modify (·.insert (e, depth) ())
  let here := isUniform names levels params depth
  let below := isUniform names levels params (depth + 1)
  match e with
  | .forallE _ type body _ | .lam _ type body _ => here type <&&> below body
  | .letE _ type value body _ => here type <&&> here value <&&> below body
  | .proj _ _ inner | .mdata _ inner => here inner
  | .const .. | .app .. =>
    let arguments := e.getAppArgs
    let headIsUniform := match e.getAppFn with
      | .const name used => pure <| !names.contains name || used == levels && params ≤ depth
          && (List.range params).all fun index => arguments[index]? == some (.bvar (depth - 1 - index))
      | head => here head
    headIsUniform <&&> arguments.allM here
  | _ => return true

private def body? : Nat → Expr → Option Expr
  | 0, e => e
  | count + 1, .forallE _ _ body _ | count + 1, .lam _ _ body _ => body? count body
  | _, _ => none

private def withBody (body : Expr) : Nat → Expr → Expr
  | count + 1, .forallE name type rest info => .forallE name type (withBody body count rest) info
  | _, _ => body

/-- The type that a rule's right-hand side must have: that of its minor premise, with no induction
hypothesis left to give (14808). -/
private def typeOfRule? (recursor : RecursorVal) (rule : RecursorRule) : Option Expr := do
  let shared := recursor.numParams + recursor.numMotives + recursor.numMinors
  let .bvar index := (← body? (shared + rule.nfields) rule.rhs).getAppFn | none
  guard (rule.nfields ≤ index && index - rule.nfields < recursor.numMinors)
  let after := index - rule.nfields + 1
  let .forallE _ minor _ _ ← body? (shared - after) recursor.type | none
  let minor := minor.liftLooseBVars 0 after
  let hypotheses := (← body? rule.nfields minor).getNumHeadForalls
  let conclusion := minor.getForallBody
  guard (conclusion.isApp && conclusion.appArg!.isAppOf rule.ctor && (List.range hypotheses).all (!conclusion.hasLooseBVar ·))
  return withBody (withBody (conclusion.lowerLooseBVars hypotheses hypotheses) rule.nfields minor) shared recursor.type

private def checkRecursor (env : Kernel.Environment) (recursor : RecursorVal) : Check Unit := do
  checkType env recursor.levelParams recursor.type
  for rule in recursor.rules do
    let some type := typeOfRule? recursor rule | throw (.other s!"a rule of `{recursor.name}` is malformed")
    discard <| addChecked env <| .defnDecl {
      name := .num `theCheck 0, levelParams := recursor.levelParams, type, value := rule.rhs, hints := .opaque, safety := .safe }

/-- The sort that a type former ends in, if unfolding alone shows it. Then it never gets stuck (14807, 14843). -/
private def resultOf? (env : Kernel.Environment) : Nat → Expr → Option Level
  | 0, _ => none
  | _, .sort level => level
  | fuel + 1, .forallE _ _ body _ => resultOf? env fuel body
  | fuel + 1, e => do
    let .const name levels := e.getAppFn | if e.isHeadBetaTarget then resultOf? env fuel e.headBeta else none
    let .defnInfo v ← env.find? name | none
    resultOf? env fuel ((v.value.instantiateLevelParams v.levelParams levels).beta e.getAppArgs)

/-- `env` has just taken `decl`. -/
private def recheck (env : Kernel.Environment) (decl : Declaration) : Check Unit := do
  let .inductDecl levelParams params types _ := decl | return
  let names := types.map (·.name)
  for type in types do
    for ctor in type.ctors do
      -- As it was sent: the kernel drops parts of a nested occurrence before it checks (14577, 14616).
      checkType env levelParams ctor.type
      unless (isUniform names (levelParams.map .param) params 0 ctor.type).run' {} |>.run do
        throw (.other s!"`{ctor.name}` uses its type at other parameters than its own")
  let some (.inductInfo first) := names.head?.bind env.find? | throw (.other "an inductive type is missing")
  let nested := (List.range (nestedIn env first.name)).map fun index => first.name.str s!"rec_{index + 1}"
  for name in names.map (·.str "rec") ++ nested do
    let some (.recInfo recursor) := env.find? name | throw (.other s!"`{name}` is missing")
    checkRecursor env recursor

/-- What the checks cannot settle. A universe that is `Prop` only at times, or only once it is
normalised, can hide a proposition (14613). -/
def doubt (env : Kernel.Environment) (decls : Array Declaration) : Option String :=
  decls.findSome? fun decl => do
    let .inductDecl _ _ types _ := decl | none
    let unclear ← types.find? fun type => !(resultOf? env 10000 type.type).any fun level => level == .zero || level.isNeverZero
    return s!"it is not plain whether `{privateToUserName unclear.name}` is a proposition"

end Inductives

/-- For a declaration that is trusted in nothing. -/
def addUntrusted (env : Kernel.Environment) (decl : Declaration) (limits : Nat × Nat := (0, 0)) :
    Except Kernel.Exception Kernel.Environment := do
  let env ← addChecked env decl limits
  Inductives.recheck env decl
  return env

end Worker
