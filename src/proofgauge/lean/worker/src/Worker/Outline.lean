import Worker.Arithmetic
import Worker.Statement

/-! Facts about a statement, for provers and for the audit. No verdict rests on them. -/

namespace Worker.Outline
open Lean Elab Meta

/-- A theorem of this type as text, if Lean's print of it reads back as the same type. `state` knows
the constants in the type. -/
def printed? (context : Context) (state : Command.State) (opening : String) (levelParams : List Name)
    (type : Expr) : IO (Option String) := do
  -- Without `autoImplicit` a universe must be declared, and not by a name that section variables take, as `u_1`.
  let declared := context.state.scopes.head!.levelNames
  let own := levelParams.filter (!declared.contains ·)
  let names := ((List.range (own.length + declared.length)).map fun n => Name.mkSimple s!"w{n + 1}").filter (!declared.contains ·) |>.take own.length
  let type := type.instantiateLevelParams own (names.map .param)
  let opening := if own.isEmpty then opening else s!"{opening}.\{{", ".intercalate (names.map toString)}}"
  for detail in [[], [`pp.numericTypes, `pp.coercions.types, `pp.funBinderTypes, `pp.proofs], [`pp.all]] do
    let shown ← Frontend.runCore state <| MetaM.run' <|
      withOptions (detail.foldl (·.setBool · true)) (ppExpr type)
    let text := s!"{opening} :\n    {(shown.nest 4).pretty}"
    let .ok restated ← (Statement.elaborate { context with text := "", pos := 0 } text).run | continue
    if restated.levelParams.length == levelParams.length && Kernel.isDefEq state.env {} restated.type type matches .ok true then
      return text
  return none

/-- The variables of an inductive type among `binders`, and the definitions that `type` uses. -/
def factsOf (binders : Array Expr) (type : Expr) : MetaM (List (String × Array String)) := do
  let env ← getEnv
  let variables ← binders.filterMapM fun binder => do
    let decl ← binder.fvarId!.getDecl
    let some head := (← whnfR decl.type).getAppFn.constName? | return none
    let some (.inductInfo info) := env.find? head | return none
    if decl.userName.hasMacroScopes || isClass env head || head == ``Eq then return none
    return some (toString decl.userName, info.isRec)
  let definitions ← type.getUsedConstants.filterMapM fun name => do
    let some (.defnInfo _) := env.find? name | return none
    if env.isProjectionFn name || (← isInstance name) || (privateToUserName name).isInternal then
      return none
    return some (toString (privateToUserName name))
  let (recursive, others) := variables.partition (·.2)
  return [("recursive", recursive.map (·.1)), ("by_cases", others.map (·.1)), ("definitions", definitions)]
    ++ (← Arithmetic.facts binders type)

def forProvers (statement : Statement) : IO (List (String × Array String)) :=
  Frontend.runCore statement.context.state <| MetaM.run' <|
    forallTelescope statement.type fun binders _ => factsOf binders statement.type

/-- That the hypotheses prove `False`, unless there are none or the statement says just that. -/
private def contradiction? (type : Expr) : MetaM (Option Expr) :=
  forallTelescope type fun binders conclusion => do
    if conclusion.consumeMData.isFalse || !(← binders.anyM isProof) then return none
    mkForallFVars binders (mkConst ``False)

/-- What kind of value each variable takes, up to the first hypothesis. -/
private def binderKinds (type : Expr) : MetaM (Array String) :=
  forallTelescope type fun binders _ => do
    let mut kinds := #[]
    for binder in binders do
      let decl ← binder.fvarId!.getDecl
      let type ← whnfR decl.type
      if decl.binderInfo.isInstImplicit then kinds := kinds.push "instance"
      else if ← isProof binder then break
      else kinds := kinds.push <|
        if type.isProp then "Prop" else if type.isSort then "Type" else if type.isForall then "function"
        else toString (type.getAppFn.constName?.getD .anonymous)
    return kinds

/-- Also gives the statement with the context's declarations that it rests on, as bytes that are
equal for statements that differ only in the names of variables and universes. -/
def forAudit (statement : Statement) (imports : Kernel.Environment) :
    IO (List (String × Array String) × ByteArray) := do
  let context := statement.context
  let inMeta {α} (action : MetaM α) : IO α := Frontend.runCore context.state action.run'
  let restate (name : String) (levelParams : List Name) (type : Option Expr) : IO (Array String) := do
    let some type := type.filter fun _ => statement.binders.isEmpty | return #[]
    let text ← printed? context context.state s!"theorem {name}" levelParams type
    return text.toArray.map (statement.lead ++ ·)
  -- One universe in which it fails is enough.
  let lowest := statement.type.instantiateLevelParams statement.levelParams (statement.levelParams.map fun _ => .zero)
  let negation := if ← inMeta (isProp lowest) then some (mkNot lowest) else none
  let contradiction ← inMeta (contradiction? statement.type)
  let scopes := context.state.scopes.modifyHead fun scope => { scope with opts := scope.opts.setBool `autoImplicit false }
  let (_, strict) ← Frontend.elaborate { context.state with scopes } statement.input statement.command
  let numbered := statement.levelParams.zipIdx.map fun (_, index) => Level.param (.num .anonymous index)
  let term := statement.type.instantiateLevelParams statement.levelParams numbered
  let decls := declarationsSince imports context.state.env.toKernelEnv term.getUsedConstants
  return ([
    ("negation", ← restate "its_negation" [] negation),
    ("contradiction", ← restate "its_hypotheses_clash" statement.levelParams contradiction),
    ("binders", ← inMeta (binderKinds lowest)),
    ("truncations", ← inMeta (Arithmetic.truncations statement.type)),
    ("strict_errors", ← (strict.filter isError).mapM fun message => message.data.toString)],
    ← IO.ofExcept (Bundle.encode { decls, term }))

end Worker.Outline
