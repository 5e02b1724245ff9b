import Worker.Library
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

structure Shown where
  id : Nat
  text : String
  deriving ToJson

structure Applied where
  states : List Shown
  /-- What the step said, such as the suggestion of an `exact?`. -/
  notes : Array Note
  deriving ToJson

def sessionAt (context : ContextInfo) (name : Name) (levelParams : List Name) (mctx : MetavarContext)
    (goals : List MVarId) : Session :=
  let core : Core.State := { env := context.env.setExporting false, ngen := { namePrefix := `_search } }
  { context, name, states := #[{ core, mctx, term := { levelNames := levelParams.reverse }, goals }] }

/-- Elaborates a command with info trees, and gives the environment in which each `sorry` was met, by
its place. That of the trees holds the declaration itself, which would then prove its own goals. -/
def elaborateWatching (state : Command.State) (input : Parser.InputContext) (command : Syntax) :
    IO (Command.State × Array Message × Std.HashMap (Option String.Pos.Raw) Environment) := do
  let met ← IO.mkRef {}
  let watch : Term.TermElab := fun stx _ => do
    let env ← getEnv
    met.modify (·.insert stx.getPos? env)
    throwUnsupportedSyntax
  let env := Term.termElabAttribute.ext.addEntry state.env (Frontend.builtIn ``Parser.Term.sorry watch)
  let (state, messages) ← Frontend.elaborate { state with env, infoState := { enabled := true } } input command
  return (state, messages, ← met.get)

/-- The state in which a proof of the statement starts. -/
def start (statement : Statement) : IO Session := do
  let skip := Unhygienic.run `(Parser.Command.declValSimple| := by skip; sorry)
  let (prefixes, command) := Shape.peel statement.command
  let command := Shape.withPrefixes prefixes (Shape.withBody command skip)
  let (state, _, met) ← elaborateWatching statement.context.state statement.input command
  let first? := state.infoState.trees.toArray.findSome? <| InfoTree.foldInfo (init := none) fun context info found =>
    match info with
    | .ofTacticInfo step => if step.stx.isOfKind ``Parser.Tactic.skip then some (context, step) else found
    | _ => found
  let some (context, step) := first? | throw (.userError "the statement gives no proof state")
  return sessionAt { context with env := met.getD none context.env } statement.name statement.levelParams step.mctxBefore step.goalsBefore

def run (session : Session) (state : State) (input : Parser.InputContext) (action : TermElabM α) :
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

private def describe (goals : List MVarId) : MetaM String := do
  let texts ← goals.mapM fun goal => withoutModifyingState do
    -- Goals that differ only in their tags are the same.
    if goals.length == 1 then goal.setTag .anonymous
    return (← ppGoal goal).pretty
  return "\n\n".intercalate texts

private def add (session : Session) (state : State) (split : Bool) : IO (Session × List Shown) := do
  let (groups, _) ← run session state (Frontend.input "") do
    let groups ← if split then grouped state.goals else pure ([state.goals].filter (!·.isEmpty))
    groups.mapM fun goals => return (goals, ← describe goals)
  let told := groups.zipIdx.map fun ((_, text), index) => { id := session.states.size + index, text }
  let states := groups.map fun (goals, _) => { state with goals }
  return ({ session with states := session.states ++ states }, told)

def stateOf (session : Session) (id : Nat) : IO State :=
  session.states[id]?.getDM (throw (.userError "there is no such state"))

def root (session : Session) : IO (Session × List Shown) := do add session (← stateOf session 0) false

/-- Names that a policy may use on a state's first goal, by kind. -/
def facts (session : Session) (id : Nat) : IO (List (String × Array String)) := do
  let state ← stateOf session id
  Prod.fst <$> run session state (Frontend.input "") do
    state.goals.head!.withContext do
      let locals := (← getLCtx).decls.toArray.filterMap (·.filter (!·.isImplementationDetail))
      let target ← instantiateMVars (← state.goals.head!.getType)
      let hypotheses ← locals.filterM (isProp ·.type)
      let named := (hypotheses.map (·.userName)).filter (!·.hasMacroScopes)
      let given ← instantiateMVars (mkAppN (.bvar 0) (hypotheses.map (·.type)))
      return [("symbols", ← Library.symbolsOf target), ("given_symbols", ← Library.symbolsOf given),
        ("hypotheses", named.map toString)] ++ (← Outline.factsOf (locals.map (·.toExpr)) target)

private def parse (session : Session) (env : Environment) (input : Parser.InputContext) : IO Syntax := do
  let { options, currNamespace, openDecls, .. } := session.context
  let parsed := (Parser.andthenFn Parser.whitespace Parser.Tactic.tacticSeq.fn).run input
    { env, options, currNamespace, openDecls } (Parser.getTokenTable env) (Parser.mkParserState input.inputString)
  unless parsed.allErrors.isEmpty && input.atEnd parsed.pos do
    let (pos, why) := (parsed.allErrors[0]?.map fun (pos, _, error) => (pos, toString error)).getD (parsed.pos, "unexpected text")
    let { line, column } := input.fileMap.toPosition pos
    throw (.userError s!"it does not parse as a tactic, at {line}:{column}: {why}")
  return parsed.stxStack.back

/-- Fails where the tactic does, and where it hides a `sorry` or a new axiom or drops a goal. -/
def advance (session : Session) (id : Nat) (text : String) (native : Bool) (vet : Syntax → IO Unit := fun _ => pure ()) :
    IO (State × Array Message) := do
  let state ← stateOf session id
  let input := Frontend.input text
  let tactic ← parse session state.core.env input
  vet tactic
  let (goals, next) ← run session state input <| tryCatchRuntimeEx (do
    let steps := Tactic.evalTactic tactic *> Term.synthesizeSyntheticMVarsNoPostponing *> Tactic.getUnsolvedGoals
    -- The checker runs the kernel on what is found. Only a tactic that asks for it needs it now.
    let skipsKernel := (tactic.find? (·.getId == `kernel)).isNone
    let goals ← withOptions (debug.skipKernelTC.set · skipsKernel) <| (steps { elaborator := .anonymous, recover := false }).run' { goals := state.goals }
    if let some error := (← Core.getMessageLog).toList.find? isError then throwError error.data
    let proofs ← state.goals.mapM (instantiateMVars <| .mvar ·)
    let (before, after) := (state.core.env.toKernelEnv, (← getEnv).toKernelEnv)
    let added := if unsafe ptrEq before after then #[] else newConstants before after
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
  return ({ next with goals }, next.core.messages.toArray)

def apply (session : Session) (id : Nat) (text : String) (split native : Bool) : IO (Session × Applied) := do
  let (next, messages) ← advance session id text native
  let (session, states) ← add session next split
  let notes ← toNotes (messages.filter (·.severity matches .information)) fun place => place
  return (session, { states, notes })

end Worker.Tactics
