import Worker.Reconcile
import Worker.Statement
import Worker.Unfinished

/-! Finds, among what an answer declared, the terms that the verifier is to be shown. -/

namespace Worker.Fit
open Lean Elab

/-- Gives `proof` those of the statement's variables that it asks for by name and type. -/
private def withFewerVariables? (statement : Expr) (proof type : Expr) : MetaM (Option Expr) :=
  Meta.forallTelescope statement fun binders conclusion => do
    let mut (proof, type) := (proof, type)
    for binder in binders do
      let .forallE name domain body _ := type.consumeMData | break
      let decl ← binder.fvarId!.getDecl
      if name.eraseMacroScopes == decl.userName.eraseMacroScopes && (← Meta.isDefEq domain decl.type) then
        (proof, type) := (.app proof binder, body.instantiate1 binder)
    unless ← Meta.isDefEq type conclusion do return none
    Meta.mkLambdaFVars binders proof

/-- The constant as a term of the target's type, at the target's universes. -/
def term? (target : Target) (added : Array ConstantInfo) (info : ConstantInfo) : MetaM (Option Expr) := do
  let type := inlineConstants (fun name => added.find? (·.name == name)) info.type
  let same := target.levelParams.map Level.param
  let typeAt (levels : List Level) := type.instantiateLevelParams info.levelParams levels
  let sameCount := info.levelParams.length == same.length
  if sameCount && typeAt same == target.type then return mkConst info.name same
  let levels ← Meta.mkFreshLevelMVars info.levelParams.length
  let constant := mkConst info.name levels
  let unified : MetaM (Option Expr) := do
    if ← Meta.isDefEq (typeAt levels) target.type then return constant
    if target.takesAllVariables then withFewerVariables? target.type constant (typeAt levels) else return none
  if let some proof ← tryCatchRuntimeEx unified fun _ => pure none then
    return (← instantiateMVars proof).replaceLevel fun level => if level.isMVar then some .zero else none
  -- The kernel sees through more than the elaborator does.
  if sameCount && privateToUserName info.name == target.name then
    if Kernel.isDefEq (← getEnv) {} (typeAt same) target.type matches .ok true then
      return mkConst info.name same
  return none

/-- The likeliest first. Only a proposition may be proved under another name. -/
private def candidates (target : Target) (added : Array ConstantInfo) (hasHoles : Bool) : CoreM (Array Name) := do
  let written := added.filterMap fun info =>
    let name := privateToUserName info.name
    if (name == target.name || !name.isInternalDetail) && !(info matches .recInfo _ | .ctorInfo _ | .inductInfo _)
    then some info.name else none
  let (named, others) := written.partition (privateToUserName · == target.name)
  if target.isProof then
    let whole ← (named ++ others).filterM fun name => return hasHoles && !(← collectAxioms name).contains ``sorryAx
    return whole ++ named ++ others
  if target.writtenName.isSome then return named
  let env ← getEnv
  let nameless := written.filter fun name => Statement.isExample name || Meta.isInstanceCore env name
  let lines ← nameless.mapM fun name => return ((← findDeclarationRanges? name).map (·.range.pos.line)).getD 0
  return ((nameless.zip lines).qsort (·.2 > ·.2)).map (·.1)

/-- Puts the declarations of a whole file on top of the task's context. -/
private def overTheTask (statement : Statement) (before after : Kernel.Environment) :
    ExceptT Verifier.Rejection IO (Environment × (Name → Name)) := do
  let task := statement.context.state.env
  let own := task.toKernelEnv.constants.map₂
  let foundations := Reconcile.foundations task.toKernelEnv own.contains #[statement.type]
  let decls := declarationsSince before after ((newConstants before after).map (·.name))
  let result ← MonadExcept.ofExcept <| (Reconcile.run task.toKernelEnv foundations decls).mapError fun name =>
    Verifier.Rejection.mk "other_statement" (Reconcile.complaint name)
  return (result.decls.foldl addUnchecked task, result.nameOf)

private def absence (target : Target) (isLast : Bool) (added : Array ConstantInfo) (candidates : Array ConstantInfo) :
    MetaM Verifier.Rejection := do
  let wanted := if target.writtenName.isSome then s!"`{target.name}`" else "the task's nameless declaration"
  if !isLast && (target.writtenName.isNone || !candidates.any (privateToUserName ·.name == target.name)) then
    return ⟨"hole", s!"{wanted} is left open"⟩
  let some info := candidates.find? (privateToUserName ·.name == target.name)
      <|> candidates.find? (· matches .thmInfo _) <|> candidates[0]?
    | return if target.isProof || added.isEmpty then ⟨"no_answer", "the answer declares nothing"⟩
        else ⟨"other_statement", s!"the answer lacks {wanted}, and only a proposition may be proved under another name"⟩
  let text := s!"nothing in the answer has the task's statement; `{privateToUserName info.name}` states\n  {← Meta.ppExpr info.type}"
  return ⟨"other_statement", (text.take 8000).copy⟩

/-- The name that the answer gave its declaration of the target, and that as a term. `written` are the answer's constants
in its own `state`. `env` has them under `nameOf`, and the statement's terms are compared with those of `added` unfolded. -/
def find (target : Target) (isLast : Bool) (state : Command.State) (written : Array ConstantInfo) (hasHoles : Bool)
    (env : Environment) (nameOf : Name → Name) (added : Array ConstantInfo) : ExceptT Verifier.Rejection IO (Name × Expr) := do
  let names ← (Frontend.runCore state (candidates target written hasHoles) : IO (Array Name))
  let infos := names.filterMap fun name => (env.toKernelEnv.find? (nameOf name)).map (name, ·)
  let search : MetaM (Except Verifier.Rejection (Name × Expr)) := do
    let some found ← infos.findSomeM? fun (name, info) => return (← term? target added info).map (name, ·)
      | return .error (← absence target isLast added (infos.map (·.2)))
    return .ok found
  ExceptT.mk (Frontend.runCore { state with env } search.run')

/-- The kernel sees no `sorry` in the body of a `partial` definition. -/
def requireFinished (state : Command.State) (isOwn : Name → Bool) (name : Name) : ExceptT Verifier.Rejection IO Unit := do
  if let some unfinished ← (Frontend.runCore state (Unfinished.behind? isOwn name) : IO (Option Name)) then
    throw ⟨"hole", s!"`{unfinished}` has a `sorry`, or no body"⟩

/-- `rewound` is the state that the answer started from, if that was not the task's whole context. -/
def present (statement : Statement) (rewound : Option Command.State) (state : Command.State) (hasHoles : Bool) :
    ExceptT Verifier.Rejection IO Bundle := do
  let task := statement.context.state
  let before := (rewound.getD task).env.toKernelEnv
  let written := newConstants before state.env.toKernelEnv
  let (env, nameOf) ← if rewound.isSome then overTheTask statement before state.env.toKernelEnv else pure (state.env, id)
  let added := if rewound.isSome then newConstants task.env.toKernelEnv env.toKernelEnv else written
  let addedNames := NameSet.ofArray (added.map (·.name))
  let (name, term) ← find statement.toTarget true state (written.filter fun info => addedNames.contains (nameOf info.name)) hasHoles env nameOf added
  unless statement.isProof do
    -- An axiom is for the verifier to decide on.
    let isOwn (name : Name) := added.any fun info => info.name == nameOf name && !(info matches .axiomInfo _)
    let isOwnCode (name : Name) := isOwn name || written.any fun info => info.name == name && (info.isUnsafe || info.isPartial)
    requireFinished state isOwnCode name
  return { decls := declarationsSince task.env.toKernelEnv env.toKernelEnv term.getUsedConstants, term }

end Worker.Fit
