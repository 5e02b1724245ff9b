import Lean

/-! What provers and the audit want to know of a statement's numbers. No verdict rests on it. -/

namespace Worker.Arithmetic
open Lean Elab Meta

private def isOneOf (types : List Name) (type : Expr) : Bool := types.any type.cleanupAnnotations.isConstOf
private def isIntegral : Expr → Bool := isOneOf [``Nat, ``Int]
private def isOrdered : Expr → Bool := isOneOf [``Int, `Rat, `Real]

private def onOneLine (e : Expr) : MetaM String := return (← ppExpr e).pretty 100000

/-- As `∀ x, f x = …` does, with no `f` on the right. -/
private def defines (type : Expr) : Bool :=
  type.isForall && type.getForallBody.eq?.any fun (_, left, right) =>
    left.getAppFn.isFVar && !right.containsFVar left.getAppFn.fvarId!

private partial def radicands (e : Expr) (found : Array Expr := #[]) : Array Expr :=
  match e.find? fun part => part.isAppOfArity `Real.sqrt 1 && !part.hasLooseBVars && !found.contains part.appArg! with
  | some root => if found.size < 4 then radicands e (found.push root.appArg!) else found
  | none => found

/-- The tactics from outside Lean that can be used, and what their arguments can be made of. -/
def facts (binders : Array Expr) (target : Expr) : MetaM (List (String × Array String)) := do
  let env ← getEnv
  let tactics := #["norm_num", "nlinarith", "positivity", "field_simp", "aesop", "plausible"].filter fun word =>
    (Parser.runParserCategory env `tactic word).isOk
  if tactics.isEmpty then return []
  let locals ← binders.mapM fun binder => return (← binder.fvarId!.getUserName, ← instantiateMVars (← inferType binder))
  let named (test : Expr → MetaM Bool) : MetaM (Array String) :=
    return (← locals.filterM fun (name, type) => pure !name.hasMacroScopes <&&> test type).map (toString ·.1)
  let isAboutNumbers (type : Expr) := type.isForall && (isIntegral type.bindingDomain! || isOrdered type.bindingDomain!)
  return [
    ("tactics", tactics),
    ("ordered", ← named (pure <| isOrdered ·)),
    ("integral", ← named (pure <| isIntegral ·)),
    ("defining", ← named (pure <| defines ·)),
    ("universal", ← named fun type => pure (isAboutNumbers type) <&&> isProp type),
    ("radicands", ← (radicands (mkAppN target (locals.map (·.2)))).mapM onOneLine)]

private def followsByOmega (claim : Expr) : MetaM Bool := withoutModifyingState do
  let goal ← mkFreshExprMVar claim
  let steps := Tactic.run goal.mvarId! <| Tactic.withoutRecover do Tactic.evalTactic (← `(tactic| omega))
  tryCatchRuntimeEx (return (← steps.run').isEmpty) fun _ => pure false

/-- Where a term stands: between a relation and the numbers that it is about, where a real number
would stand, or as an argument such as an index. -/
private inductive Place | side | amongReals | argument
  deriving BEq

private def operators : List Name := [``HAdd.hAdd, ``HSub.hSub, ``HMul.hMul, ``HDiv.hDiv]
private def relations : List Name :=
  [``Eq, ``Ne, ``LE.le, ``LT.lt, ``GE.ge, ``GT.gt, ``And, ``Or, ``Not, ``Iff]

private def complaint? (place : Place) (e : Expr) : MetaM (Option String) := do
  let (operator, #[type, _, _, _, a, b]) := e.getAppFnArgs | return none
  unless isIntegral type do return none
  let value (e : Expr) : MetaM (Option Int) := return e.int? <|> (← (evalNat e).run).map Int.ofNat
  let say (what : String) : MetaM (Option String) := return s!"in `{← onOneLine type}`, `{← onOneLine e}` {what}"
  let isNat := isOneOf [``Nat] type
  match operator, ← value a, ← value b with
  | ``HDiv.hDiv, some a, some b => if a % b == 0 then return none else say s!"is {a / b}"
  | ``HDiv.hDiv, some 1, _ => say "is 0 wherever the divisor is above 1"
  | ``HDiv.hDiv, _, _ => if place == .amongReals then say "is rounded down" else return none
  | ``HSub.hSub, some a, some b => if isNat && a < b then say "is 0" else return none
  | ``HSub.hSub, _, none =>
    unless isNat && place != .argument && e.hasFVar && !(← followsByOmega (mkNatLE b a)) do return none
    say "stops at 0, and the hypotheses do not plainly rule that out"
  | _, _, _ => return none

private partial def visit (place : Place) (e : Expr) : StateRefT (Array String) MetaM Unit := do
  match e with
  | .mdata _ inner => visit place inner
  | .letE _ _ value body _ => visit place (body.instantiate1 value)
  | .lam .. => lambdaTelescope e fun _ body => visit .argument body
  | .forallE .. => forallTelescope e fun binders body => do
    for binder in binders do visit place (← inferType binder)
    visit place body
  | .app .. =>
    if let some complaint ← complaint? place e then modify fun found => if found.contains complaint then found else found.push complaint
    let (head, arguments) := e.getAppFnArgs
    let isWidened (type : Expr) := !isIntegral type && type.isConst
    match head, arguments with
    | ``HPow.hPow, #[type, _, _, _, base, exponent] =>
      visit place base
      visit (if isWidened type && !exponent.isAppOf ``HSub.hSub then .amongReals else .argument) exponent
    | ``Nat.cast, #[type, _, inner] | ``Int.cast, #[type, _, inner] => visit (if isWidened type then .amongReals else place) inner
    | _, _ => arguments.forM (visit (if (operators ++ relations).contains head then place else .argument))
  | _ => pure ()

/-- Divisions and subtractions of whole numbers that do not give what they would among reals. -/
def truncations (statement : Expr) : MetaM (Array String) := Prod.snd <$> (visit .side statement).run #[]

end Worker.Arithmetic
