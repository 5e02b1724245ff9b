import Worker.Tactics

/-! Tries small values for a goal's variables. It needs no library, and only guides a prover. -/

namespace Worker.Counterexample
open Lean Elab Meta

structure Reply where
  /-- Values for which the hypotheses hold and the goal does not. -/
  values : Option (Array String) := none
  /-- How many choices met the hypotheses, and how many could not be evaluated. -/
  tested : Nat := 0
  undecided : Nat := 0
  deriving ToJson

private def VALUES := 24

/-- Values of a type, the smallest first. `size` bounds numerals, and the depth of constructors. -/
private partial def valuesOf (size : Nat) (type : Expr) : MetaM (Array Expr) := do
  let plain ← whnfD type
  if plain.isProp then return #[mkConst ``True, mkConst ``False]
  if plain.isSort then return if ← isDefEq plain (.sort 1) then #[mkConst ``Nat] else #[]
  let numerals ← (Array.range (size + 1)).filterMapM fun n => observing? (mkNumeral type n)
  if numerals.size > 1 then
    let negatives ← (numerals.extract 1).filterMapM fun n => observing? (mkAppM ``Neg.neg #[n])
    let halves ← if size < 2 || plain.isConstOf ``Nat || plain.isConstOf ``Int then pure none
      else observing? (do mkAppM ``HDiv.hDiv #[numerals[1]!, ← mkNumeral type 2])
    return numerals ++ negatives ++ halves.toArray
  if let .forallE name domain body _ := plain then
    if body.hasLooseBVars then return #[]
    let constants := (← valuesOf (min size 3 - 1) body).map (mkLambda name .default domain)
    return (if ← isDefEq domain body then #[mkLambda name .default domain (.bvar 0)] else #[]) ++ constants
  let some (.inductInfo info) := plain.getAppFn.constName?.bind (← getEnv).find? | return #[]
  let rec filled (value : Expr) : MetaM (Array Expr) := do
    let .forallE _ domain _ _ ← whnf (← inferType value) | return if ← isDefEq (← inferType value) type then #[value] else #[]
    let choices ← if ← isProp domain then (·.toArray) <$> observing? (do let proof ← mkDecideProof domain; check proof; pure proof)
      else if size == 0 then pure #[] else valuesOf (min size 3 - 1) domain
    return (← (choices.extract 0 6).flatMapM (filled <| .app value ·)).extract 0 VALUES
  info.ctors.toArray.flatMapM fun name =>
    filled (mkAppN (.const name plain.getAppFn.constLevels!) (plain.getAppArgs.extract 0 info.numParams))

/-- By the kernel where the claim is decidable, and otherwise by a tactic. -/
private def truthOf (tactic : Syntax) (claim : Expr) : TermElabM (Option Bool) := do
  if let some decision ← observing? (mkDecide claim) then
    if let .ok value := Kernel.whnf (← getEnv) {} decision then
      if value.isConstOf ``true || value.isConstOf ``false then return value.isConstOf ``true
  let proves (claim : Expr) : TermElabM Bool := withoutModifyingState <| tryCatchRuntimeEx (do
    return (← Tactic.run (← mkFreshExprMVar claim).mvarId! (Tactic.withoutRecover (Tactic.evalTactic tactic))).isEmpty) fun _ => pure false
  if ← proves claim then return true
  return if ← proves (mkNot claim) then some false else none

private structure Tally extends Reply where
  /-- The count of heartbeats at which it stops, which is the same on any machine. -/
  deadline : Nat
  known : Std.HashMap (Nat × Expr) (Array Expr) := {}

private partial def refute (tactic : Syntax) (size : Nat) (claim : Expr) (chosen : Array (Name × Expr)) :
    StateRefT Tally TermElabM Unit := do
  if (← get).deadline < (← IO.getNumHeartbeats) || (← get).values.isSome then return
  let settle (claim : Expr) : StateRefT Tally TermElabM (Option Bool) := do
    let truth ← (withCurrHeartbeats (truthOf tactic claim) : TermElabM _)
    modify fun tally => { tally with undecided := tally.undecided + truth.isNone.toNat }
    return truth
  match claim.consumeMData.headBeta with
  | .letE _ _ value body _ => refute tactic size (body.instantiate1 value) chosen
  | .forallE name domain body kind =>
    if ← isProp domain then
      if (← settle domain) == some true then
        -- Only its type matters to what follows.
        refute tactic size (body.instantiate1 (mkApp (mkConst ``lcProof) domain)) chosen
    else if kind.isInstImplicit then
      if let some value ← synthInstance? domain then refute tactic size (body.instantiate1 value) chosen
      else modify fun tally => { tally with undecided := tally.undecided + 1 }
    else
      let values ← (← get).known[(size, domain)]?.getDM (valuesOf size domain)
      modify fun tally => { tally with
        known := tally.known.insert (size, domain) values, undecided := tally.undecided + values.isEmpty.toNat }
      for value in if body.hasLooseBVars then values else values.extract 0 1 do
        refute tactic size (body.instantiate1 value) (chosen.push (name, value))
  | claim =>
    let some truth ← settle claim | return
    modify fun tally => { tally with tested := tally.tested + 1 }
    unless truth do
      let values ← chosen.mapM fun (name, value) => return s!"{name.eraseMacroScopes} := {(← ppExpr value).pretty 1000}"
      modify ({ · with values })

def find (session : Tactics.Session) (id : Nat) : IO Reply := do
  let state ← Tactics.stateOf session id
  let goal :: _ := state.goals | throw (.userError "there is no goal")
  Prod.fst <$> Tactics.run session state (Frontend.input "") do
    let claim ← goal.withContext do
      let locals := (← getLCtx).decls.toArray.filterMap (·.filter (!·.isImplementationDetail))
      instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType))
    if claim.hasMVar then throwError "the goal is not fully known"
    -- So that each type variable can be `Nat`.
    let levels := (collectLevelParams {} claim).params.toList
    let claim := claim.instantiateLevelParams levels (levels.map fun _ => .zero)
    let env ← getEnv
    let tactic ← ofExcept (Parser.runParserCategory env `tactic "norm_num" <|> Parser.runParserCategory env `tactic "simp")
    let search := [1, 2, 3, 5, 12, 50].forM fun size => refute tactic size claim #[]
    return (← withTheReader Core.Context ({ · with maxHeartbeats := 0 }) (search.run { deadline := (← IO.getNumHeartbeats) + 10000000 })).2.toReply

end Worker.Counterexample
