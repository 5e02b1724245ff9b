import Worker.Protocol
import Worker.Tactics

/-! Finds declarations for a prover, among those that a proof state can name. -/

namespace Worker.Lookup
open Lean Elab Meta

structure Found where
  /-- Its name and type, as it would be declared. -/
  signature : String
  /-- What else there is to say of it. -/
  details : Array String := #[]
  deriving ToJson

structure Reply where
  found : Array Found
  /-- How many there are in all, where that is known. -/
  total : Nat := found.size
  deriving ToJson

private def shortly (text : Format) (most := 600) : String :=
  let text := text.pretty 100
  if text.length ≤ most then text else (text.take most).copy ++ " …"

private def found (name : Name) (details : Array String := #[]) : MetaM Found :=
  return { signature := shortly (← PrettyPrinter.ppSignature name).fmt, details }

/-- The declarations that people wrote and that pass the test, the shortest names first. -/
private def written (test : Name → ConstantInfo → Bool) : MetaM (Array ConstantInfo) := do
  let env ← getEnv
  let keep (all : Array ConstantInfo) (name : Name) (info : ConstantInfo) :=
    if test name info && !(info matches .recInfo _) && Library.isWritten env name then all.push info else all
  let own := env.constants.map₂.foldl keep #[]
  let imported := env.constants.map₁.fold (fun all name => if isPrivateName name then fun _ => all else keep all name) #[]
  let sorted (infos : Array ConstantInfo) :=
    ((infos.map fun info => (toString info.name, info)).qsort fun a b => a.1.length < b.1.length || a.1.length == b.1.length && a.1 < b.1).map (·.2)
  return sorted own ++ sorted imported

private def describe (name : Name) : MetaM Found := do
  let (env, info) := (← getEnv, ← getConstInfo name)
  let mut details := #[]
  if let .defnInfo { value, .. } := info then
    let equations ← tryCatchRuntimeEx (getEqnsFor? name) fun _ => pure none
    if let some equations := equations.filter (·.size > 1) then
      for equation in equations.extract 0 8 do
        details := details.push (← forallTelescope (← getConstInfo equation).type fun _ body => return shortly (← ppExpr body))
    else details := details.push s!":= {shortly (← ppExpr value)}"
  if let .inductInfo { ctors, .. } := info then
    for constructor in ctors.take 16 do details := details.push s!"| {(← found constructor).signature}"
  if let some doc ← findDocString? env name then details := details.push s!"/-- {shortly doc.trimAscii.copy} -/"
  if Linter.isDeprecated env name then
    details := details.push s!"-- deprecated{((Linter.getDeprecatedNewName env name).map (s!": use {·}")).getD ""}"
  let home := (env.getModuleIdxFor? name).map (toString env.header.modules[·.toNat]!.module)
  found name (details.push s!"-- from {home.getD "this file"}")

private def byExactName (text : String) : MetaM Reply := do
  let names ← tryCatchRuntimeEx (realizeGlobalConst (mkIdent text.trimAscii.copy.toName)) fun _ => pure []
  return { found := ← names.toArray.mapM describe }

/-- Those whose names hold every word, in upper or lower case. -/
private def byWords (text : String) (count : Nat) : MetaM Reply := do
  let words := (text.toLower.split Char.isWhitespace).toList.map (·.copy) |>.filter (!·.isEmpty)
  let all ← written fun name _ =>
    let name := (name.toString (escape := false)).toLower
    words.all fun word => name.contains word
  return { found := ← (all.extract 0 count).mapM (found ·.name), total := all.size }

private def mentionsAll (names : Array Name) (type : Expr) : Bool :=
  names.all fun name => (type.find? (·.isConstOf name)).isSome

private partial def subterms (e : Expr) (all : Array Expr) : Array Expr :=
  let all := if e.hasLooseBVars || e.isMData then all else all.push e
  match e with
  | .app .. => e.getAppArgs.foldr subterms all
  | .forallE _ domain body _ | .lam _ domain body _ => subterms body (subterms domain all)
  | .mdata _ inner | .proj _ _ inner => subterms inner all
  | _ => all

/-- Each pattern must match one of its own places, with the same value for each `?a`. -/
private def matchAll : List (Expr × Array Expr) → MetaM Bool
  | [] => pure true
  | (pattern, places) :: rest => places.anyM fun place => do
    let isAlike := pattern.getAppFn.isMVar || pattern.getAppFn.isFVar || pattern.toHeadIndex == place.toHeadIndex
    pure isAlike <&&> withoutModifyingMCtx (withReducibleAndInstances (isDefEq pattern place) <&&> matchAll rest)

/-- A pattern is a term with `_` and `?a`. With arrows, it gives hypotheses and a conclusion. With none,
it may stand anywhere in the type. -/
private def byPattern (text : String) (count : Nat) : TermElabM Reply := do
  let stx ← ofExcept (Parser.runParserCategory (← getEnv) `term text)
  let term ← withTheReader Term.Context ({ · with ignoreTCFailures := true }) do
    let term ← Term.elabTerm stx none
    Term.synthesizeSyntheticMVars (postpone := .partial) (ignoreStuckTC := true)
    instantiateMVars term
  let symbols := (← Library.symbolsOf term).map String.toName ++ term.getUsedConstants.filter ([``Eq, ``Iff].contains ·)
  if symbols.isEmpty then throwError "a pattern needs at least one constant or operator"
  let abstracted ← abstractMVars term
  let candidates ← written fun _ info => mentionsAll symbols info.type
  let isBareName := stx.isIdent && term.getAppFn.isConst
  let fits (info : ConstantInfo) : MetaM Bool := withNewMCtxDepth <| forallTelescope info.type fun binders conclusion => do
    let (_, _, pattern) ← openAbstractMVarsResult abstracted
    let (premises, _, wanted) ← forallMetaTelescope pattern
    let hypotheses ← (← binders.mapM inferType).filterM isProp
    if premises.isEmpty then return ← matchAll [(wanted, hypotheses.foldr subterms (subterms conclusion #[]))]
    let needed ← (← premises.mapM inferType).filterM isProp
    matchAll ((wanted, #[conclusion]) :: needed.toList.map (·, hypotheses))
  let mut all := #[]
  for info in candidates do
    if ← pure isBareName <||> withCurrHeartbeats (tryCatchRuntimeEx (fits info) fun _ => pure false) then all := all.push info.name
    if all.size > count then break
  return { found := ← (all.extract 0 count).mapM (found ·), total := if isBareName then candidates.size else all.size }

/-- The lemmas that `apply` to the goal, by how little they leave, and then those that are about the same constants. -/
private def byGoal (goal : MVarId) (count : Nat) : MetaM Reply := do
  let (_, goal) ← goal.intros
  goal.withContext do
    let target ← instantiateMVars (← goal.getType)
    let mut applying : Array (Nat × Found) := #[]
    for (name, form) in (← LibrarySearch.libSearchFindDecls target).extract 0 400 do
      let attempt : MetaM (Option (Nat × Found)) := withoutModifyingMCtx do
        let left ← goal.apply (← LibrarySearch.mkLibrarySearchLemma name form) { allowSynthFailures := false }
        let left ← left.filterM fun next => do isProp (← next.getType) <&&> (!·) <$> next.assumptionCore
        let types ← left.mapM fun next => do instantiateMVars (← next.getType)
        let said ← types.mapM fun type => return shortly (← ppExpr type) 200
        let use := s!"apply {if form == .none then toString name else s!"({name} ..).{if form == .mp then "mp" else "mpr"}"}"
        -- One that leaves unknowns, as transitivity does, applies to nearly anything.
        let rank := left.length + 10 * (types.filter (·.hasExprMVar)).length
        return some (rank, ← found name #[if left.isEmpty then s!"-- `{use}` fits, with what is assumed" else s!"-- `{use}` leaves: {"; ".intercalate said}"])
      if Library.isWritten (← getEnv) name then
        if let some one ← withCurrHeartbeats (tryCatchRuntimeEx attempt fun _ => pure none) then applying := applying.push one
    let best := (applying.insertionSort (·.1 < ·.1)).map (·.2)
    let symbols := (← Library.symbolsOf target).map String.toName
    let related ← if symbols.isEmpty then pure #[] else written fun _ info => mentionsAll symbols info.type
    let related := (related.map fun info => (info.type.sizeWithoutSharing, info.name)).qsort (·.1 < ·.1)
    let related ← (related.extract 0 count).mapM (found ·.2)
    let related := related.filter fun one => !(best.extract 0 count).any (·.signature == one.signature)
    return { found := (best.extract 0 (count - min related.size (count / 3)) ++ related).extract 0 count }

def run (session : Tactics.Session) (id : Nat) (kind : LookupBy) (text : String) (count : Nat) : IO Reply := do
  let state ← Tactics.stateOf session id
  let goal :: _ := state.goals | throw (.userError "there is no goal")
  Prod.fst <$> Tactics.run session state (Frontend.input text) (goal.withContext <| match kind with
    | .name => byExactName text
    | .words => byWords text count
    | .pattern => byPattern text count
    | .goal => byGoal goal count)

end Worker.Lookup
