import Worker.Template

/-! Looks for a proof that an answer is the official one. The verifier checks it like any other. -/

namespace Worker.Agreement
open Lean Elab Meta

private def closers : List String :=
  ["rfl", "decide", "norm_num", "simp", "omega", "ring", "grind", "tauto", "(field_simp; ring)", "(ring_nf; norm_num)", "aesop"]

private def scripts : List String :=
  ["skip", "ext", "(ext <;> simp)"].flatMap fun opening => closers.map (s!"{opening} <;> {·}")

/-- The answer's theorems that give another form of the hole's value. -/
private def lemmasAbout (hole : Name) : MetaM (Array Expr) := do
  let own := (← getEnv).toKernelEnv.constants.foldStage2 (fun found _ info => found.push info) #[]
  return own.filterMap fun info => do
    guard (info matches .thmInfo _ && info.levelParams.isEmpty && !(privateToUserName info.name).isInternalDetail)
    let conclusion := info.type.getForallBody.consumeMData
    let left ← conclusion.eq?.map (·.2.1) <|> conclusion.iff?.map (·.1)
    guard (left.consumeMData.isAppOf hole)
    return mkConst info.name

/-- With the answer's definitions unfolded, but for recursive ones. -/
private def unfolded (type : Expr) : MetaM Expr := do
  let own := (← getEnv).toKernelEnv.constants.foldStage2 (fun found name _ => found.push name) #[]
  let plain ← own.filterM fun name => return !(← isRecursiveDefinition name) && !(← isMatcher name)
  deltaExpand type plain.contains

/-- Adds the theorem, by a proof of `goal` that is applied to `given`. What the tactics say is dropped, since it would show the official answer. -/
private def attempt (state : Command.State) (target : Target) (name : Name) (goal : Expr) (given : Array Expr) (script : String) :
    IO (Option Command.State) := do
  -- Without its import, a tactic does not parse.
  let .ok term := Parser.runParserCategory state.env `term s!"by {script}" | return none
  let scopes := state.scopes.modifyHead fun scope => { scope with opts := maxHeartbeats.set scope.opts 20000, levelNames := target.levelParams }
  let prove := Command.liftTermElabM <| Term.withDeclName name <| Term.withoutErrToSorry do
    let value ← instantiateMVars (← Term.withSynthesize (Term.elabTermEnsuringType term goal))
    if value.hasSorry || value.hasMVar then throwError "it fails"
    addDecl (.thmDecl { name, levelParams := target.levelParams, type := target.type, value := mkAppN value given })
  let .ok (_, next) ← (Frontend.run { state with scopes } (Frontend.input "") 0 prove).toBaseIO | return none
  return if next.messages.hasErrors then none else some { state with env := next.env }

/-- The answer's state, with a proof of each agreement that is found. Unless `equate`, only for the official answer as it is written. -/
def prove (template : Template) (state : Command.State) (equate : Bool) : IO Command.State :=
  (template.holes.filter (·.demand == .agreement)).zipIdx.foldlM (init := state) fun state ({ name := agreement, target, .. }, index) => do
    unless target.type.getUsedConstants.all state.env.contains do return state
    let name := Name.mkSimple s!"agreement_{index}✝"
    let inMeta {α} (action : MetaM α) : IO α := Frontend.runCore state action.run'
    let goal ← inMeta (unfolded target.type)
    unless equate do
      let isSame := goal.appFn!.appArg! == goal.appArg!
      return (← if isSame then attempt state target name goal #[] "exact rfl" else pure none).getD state
    for given in ← inMeta (lemmasAbout agreement.getPrefix) do
      let goal ← inMeta do mkArrow (← inferType given) target.type
      for rest in ["exact given", "simp only [given]"] ++ closers.map (s!"(try ext) <;> simp only [given] <;> {·}") do
        if let some next ← attempt state target name goal #[given] s!"intro given; {rest}" then return next
    return (← scripts.findSomeM? (attempt state target name goal #[])).getD state

end Worker.Agreement
