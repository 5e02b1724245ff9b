import Worker.Outline

/-! Proof states, for a search. Nothing here decides a verdict. -/

namespace Worker.Tactics
open Lean Elab Meta

structure State where
  core : Core.State
  mctx : MetavarContext
  term : Term.State
  goals : List MVarId

structure Session where
  context : ContextInfo
  name : Name
  states : Array State

/-- The state in which a proof of the statement starts. -/
def start (statement : Statement) : IO Session := do
  let skip := Unhygienic.run `(Parser.Command.declValSimple| := by skip)
  let (prefixes, command) := Shape.peel statement.command
  let command := Shape.withPrefixes prefixes (Shape.withBody command skip)
  let state := { statement.context.state with infoState.enabled := true }
  let (state, _) ← Frontend.elaborate state statement.input command
  let first? := state.infoState.trees.toArray.findSome? <| InfoTree.foldInfo (init := none) fun context info found =>
    match info with
    | .ofTacticInfo step => if step.stx.isOfKind ``Parser.Tactic.skip then some (context, step) else found
    | _ => found
  let some (context, step) := first? | throw (.userError "the statement gives no proof state")
  let core : Core.State := { env := context.env.setExporting false, ngen := { namePrefix := `_search } }
  let term : Term.State := { levelNames := statement.levelParams.reverse }
  return { context, name := statement.name, states := #[{ core, mctx := step.mctxBefore, term, goals := step.goalsBefore }] }

private def run (session : Session) (state : State) (input : Parser.InputContext) (action : TermElabM α) :
    IO (α × State) := do
  let context := session.context
  let inTerm := (Term.withDeclName session.name (Term.withoutErrToSorry action)).run {} state.term
  let inCore := withOptions (fun _ => context.options) (inTerm.run {} { mctx := state.mctx })
  let (((value, term), { mctx, .. }), core) ← inCore.toIO
    { fileName := input.fileName, fileMap := input.fileMap, options := context.options
      currNamespace := context.currNamespace, openDecls := context.openDecls
      maxHeartbeats := Core.getMaxHeartbeats context.options }
    { state.core with messages := {} }
  return (value, { state with core, mctx, term })

private def variablesOf (goal : MVarId) : MetaM (Array MVarId) := goal.withContext do
  let mut found ← getMVars (← goal.getType)
  for decl in ← getLCtx do
    found := found ++ (← getMVars decl.type)
    if let some value := decl.value? then found := found ++ (← getMVars value)
  return found

/-- Each goal by itself, up to the first that shares a metavariable with another. The rest stay
together, since a proof's text can focus on one goal but not on several. -/
private def grouped (goals : List MVarId) : MetaM (List (List MVarId)) := do
  let variables ← goals.mapM variablesOf
  let isFree := fun ((goal, own) : MVarId × Array MVarId) => own.isEmpty && !variables.any (·.contains goal)
  let count := ((goals.zip variables).takeWhile isFree).length
  return (goals.take count).map ([·]) ++ [goals.drop count].filter (!·.isEmpty)

private def describe (goals : List MVarId) : MetaM (List (String × Json)) := do
  let texts ← goals.mapM fun goal => withoutModifyingState do
    -- Goals that differ only in their tags are the same.
    if goals.length == 1 then goal.setTag .anonymous
    return (← ppGoal goal).pretty
  let facts ← goals.head!.withContext do
    let locals := (← getLCtx).decls.toArray.filterMap fun decl => (decl.filter (!·.isImplementationDetail)).map (·.toExpr)
    Outline.factsOf locals (← instantiateMVars (← goals.head!.getType))
  return [("text", "\n\n".intercalate texts), ("facts", Json.mkObj (facts.map fun (kind, names) => (kind, toJson names)))]

private def add (session : Session) (state : State) (split : Bool) : IO (Session × Json) := do
  let (groups, _) ← run session state (Frontend.input "") do
    let groups ← if split then grouped state.goals else pure ([state.goals].filter (!·.isEmpty))
    groups.mapM fun goals => return (goals, ← describe goals)
  let told := groups.zipIdx.map fun ((_, fields), index) => Json.mkObj (("id", toJson (session.states.size + index)) :: fields)
  let states := groups.map fun (goals, _) => { state with goals }
  return ({ session with states := session.states ++ states }, toJson told)

def root (session : Session) : IO (Session × Json) := do
  let some state := session.states[0]? | throw (.userError "there is no state")
  add session state false

private def parse (session : Session) (env : Environment) (input : Parser.InputContext) : IO Syntax := do
  let { options, currNamespace, openDecls, .. } := session.context
  let parsed := (Parser.andthenFn Parser.whitespace Parser.Tactic.tacticSeq.fn).run input
    { env, options, currNamespace, openDecls } (Parser.getTokenTable env) (Parser.mkParserState input.inputString)
  unless parsed.allErrors.isEmpty && input.atEnd parsed.pos do throw (.userError "it does not parse as a tactic")
  return parsed.stxStack.back

/-- Fails where the tactic does, and where it hides a `sorry` or a new axiom or drops a goal. -/
def apply (session : Session) (id : Nat) (text : String) (split native : Bool) : IO (Session × Json) := do
  let some state := session.states[id]? | throw (.userError "there is no such state")
  let input := Frontend.input text
  let tactic ← parse session state.core.env input
  let (goals, next) ← run session state input <| tryCatchRuntimeEx (do
    let steps := Tactic.evalTactic tactic *> Term.synthesizeSyntheticMVarsNoPostponing *> Tactic.getUnsolvedGoals
    let goals ← (steps { elaborator := .anonymous, recover := false }).run' { goals := state.goals }
    if let some error := (← Core.getMessageLog).toList.find? isError then throwError error.data
    let proofs ← state.goals.mapM (instantiateMVars <| .mvar ·)
    let added := newConstants state.core.env.toKernelEnv (← getEnv).toKernelEnv
    let hides (info : ConstantInfo) := match info with
      | .thmInfo v => v.value.hasSorry | .defnInfo v => v.value.hasSorry | .axiomInfo _ => !native | _ => false
    let open? ← proofs.flatMapM fun proof => return (← getMVars proof).toList
    let pending ← open?.filterMapM fun goal => return (← getDelayedMVarAssignment? goal).map (·.mvarIdPending)
    let within ← pending.mapM (instantiateMVars <| .mvar ·)
    if (proofs ++ within).any (·.hasSorry) || added.any hides then throwError "it hides a `sorry` or an axiom"
    let known := goals.toArray ++ (← goals.toArray.flatMapM (variablesOf ·))
    if ← open?.anyM fun goal => return !known.contains goal && !(← goal.isDelayedAssigned) then
      throwError "it drops a goal"
    return goals) fun error => do throwError error.toMessageData
  add session { next with goals } split

end Worker.Tactics
