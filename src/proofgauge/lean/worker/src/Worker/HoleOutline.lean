import Worker.Outline
import Worker.Template

/-! Facts about each hole of a task, for provers and for the audit. No verdict rests on them. -/

namespace Worker.HoleOutline
open Lean Elab Meta

/-- The task's own definitions behind the type, the outermost first. -/
private def definitionsBehind (template : Template) (type : Expr) : MetaM (Array String) := do
  let env := template.whole
  let find (name : Name) := (env.toKernelEnv.constants.map₂.find? name).filter (· matches .defnInfo _)
  let names := (declarationsBehind find type.getUsedConstants).reverse.flatMap (·.getNames.toArray)
  let written ← names.filterM fun name => return !(privateToUserName name).isInternalDetail && !env.isProjectionFn name && !(← isInstance name)
  return written.map (toString <| privateToUserName ·)

/-- The terms that a theorem says the hole is equal to, as functions of its arguments. -/
private def specifiedAs (template : Template) (hole : Template.Hole) : MetaM (Array Expr) := do
  let found ← IO.mkRef #[]
  let own := template.whole.toKernelEnv.constants.map₂
  let isProperty (name : Name) := name != hole.name && (own.find? name).any (·.type.getForallBody.isProp)
  for other in template.holes.filter (·.demand == .proof) do
    forEachExpr (← zetaReduce (← deltaExpand other.target.type isProperty)) fun e => do
      let sides := match e.eq?, e.iff? with
        | some (_, left, right), _ => [(left, right), (right, left)]
        | _, some (left, right) => [(if left.isEq then left.appFn!.appArg! else left, right)]
        | _, _ => []
      for (call, value) in sides do
        let arguments := call.getAppArgs
        if call.isAppOf hole.name && arguments.all (·.isFVar) && !value.getUsedConstants.contains hole.name then
          let function ← mkLambdaFVars arguments value
          unless function.hasFVar do found.modify (·.push function)
  found.get

private def ofDefinition (template : Template) (hole : Template.Hole) : MetaM (List (String × Array String)) := do
  let specified ← specifiedAs template hole
  forallTelescope hole.target.type fun binders result => do
    let named ← binders.filterM fun binder => do
      let decl ← binder.fvarId!.getDecl
      pure !decl.userName.hasMacroScopes <&&> isDefEq decl.type result
    let plain ← whnfR (if result.isAppOfArity ``Id 1 then result.appArg! else result)
    let values ← specified.filterM fun function => pure (function.getNumHeadLambdas ≥ binders.size)
    return [
      ("result", #[if plain.isProp then "Prop" else toString (plain.getAppFn.constName?.getD .anonymous)]),
      ("arguments", ← named.mapM fun binder => return toString (← binder.fvarId!.getUserName)),
      ("specified", ← values.mapM fun function => return (← ppExpr (function.beta binders)).pretty 1000)]

/-- Whether some of its arguments stand after the colon. -/
private def isArrow (target : Target) : Bool :=
  (Shape.peel target.command).2[1].getArgs.any fun part =>
    let type := if part.isOfKind ``Parser.Command.optDeclSig then part[1][0][1] else part[1][1]
    [``Parser.Command.optDeclSig, ``Parser.Command.declSig].contains part.getKind
      && [``Parser.Term.arrow, ``Parser.Term.depArrow, ``Parser.Term.forall].contains type.getKind

/-- Bytes that are equal for tasks whose holes have the same types, over the same definitions. -/
def identity (template : Template) : Except String ByteArray :=
  let own := template.whole.toKernelEnv.constants.map₂
  -- Each `sorry` bears its place in the file.
  let find (name : Name) := (template.holes.find? (·.name == name)).map (·.info (.sort .zero)) <|> own.find? name
  let types := template.shown.map (·.target.type)
  Bundle.encode { decls := declarationsBehind find (types.flatMap (·.getUsedConstants)), earlier := types.toList.map ([], ·) }

/-- A fact about the hole of number `n` has the kind `n.kind`. What `facts` say of the last statement's truth is
dropped where there are other holes, which it may rest on. -/
def extend (statement : Statement) (template : Template) (facts : List (String × Array String)) : IO (List (String × Array String)) := do
  let state := { statement.context.state with env := template.whole }
  let each ← template.shown.toList.mapIdxM fun index hole => do
    let own ← Frontend.runCore state <| MetaM.run' do
      unless hole.demand.isProof do return ("is_arrow", if isArrow hole.target then #["true"] else #[]) :: (← ofDefinition template hole)
      let facts ← forallTelescope hole.target.type fun binders _ => Outline.factsOf binders hole.target.type
      return ("definitions", ← definitionsBehind template hole.target.type) :: facts.filter (·.1 != "definitions")
    return own.map fun (kind, values) => (s!"{index}.{kind}", values)
  let facts := facts.filter fun (kind, _) => template.shown.size == 1 || !["negation", "contradiction"].contains kind
  return facts ++ [("holes", template.listed.map (·.kind)), ("stems", template.shown.map (·.target.stem))] ++ each.flatten

end Worker.HoleOutline
