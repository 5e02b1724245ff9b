import Worker.Tactics

/-! The `sorry`s of a file, each as a statement of its own. -/

namespace Worker.Holes
open Lean Elab Meta

/-- One goal that a `sorry` closes. After `<;>` it may close several. Places are in bytes. -/
structure Hole where
  start : Nat
  stop : Nat
  isTactic : Bool
  goal : String
  /-- Why it cannot be filled. -/
  obstacle : Option String
  /-- The section's hypotheses that a fill must clear, lest its definition take them. -/
  cleared : Array String
  /-- The spans of the command that prove hypotheses of its goal. -/
  assumes : Array (Nat × Nat)
  deriving ToJson

structure HoleStatement where
  search : Tactics.Session
  levelParams : List Name
  /-- The goal, for all of its variables and hypotheses. -/
  type : Expr
  cleared : Array String

private def unknown := "its goal is not fully known where it stands"

/-- Without the declaration's own name, since a proof by recursion must also be shown to end, and
without the section's variables that it does not take, since a definition would then take them. -/
private def elaborateStatement (context : ContextInfo) (untaken : List Name) (lctx : LocalContext) (type : Expr) : MetaM (HoleStatement × String × Option String) := do
  let whole ← instantiateLCtxMVars lctx
  let type ← instantiateMVars type
  let lctx := whole.foldr (init := whole) fun decl kept =>
    let mentions (e : Expr) := e.containsFVar decl.fvarId
    let isNeeded := mentions type || kept.any fun other => mentions other.type || other.value?.any mentions
    let isOfSection := decl.index < ((whole.findDecl? fun d => if d.isAuxDecl then some d.index else none).getD 0)
    if decl.isAuxDecl || isOfSection && untaken.contains decl.userName && !isNeeded then kept.erase decl.fvarId else kept
  let cleared ← withLCtx whole #[] <| (whole.decls.toArray.filterMap id).filterMapM fun decl => do
    if decl.isAuxDecl || lctx.contains decl.fvarId || !(← isProp decl.type) then return none
    return some (toString decl.userName)
  withLCtx lctx #[] <| withLocalInstances (lctx.decls.toList.filterMap id) do
    let goal ← mkFreshExprSyntheticOpaqueMVar type
    let closed ← instantiateMVars (← mkForallFVars lctx.getFVars type)
    let { mctx, expr := closed, .. } := (← getMCtx).levelMVarToParam (fun _ => false) (fun _ => false) closed `hole_u
    let levelParams := (collectLevelParams {} closed).params.toList
    let isProof ← isProp type
    let obstacle :=
      if closed.hasMVar || closed.hasFVar then some unknown
      else if !isProof then some "it stands for data, and not for a proof"
      else if closed.hasSorry then some "its goal or a hypothesis holds another `sorry`" else none
    let search := Tactics.sessionAt context (context.parentDecl?.getD `hole) levelParams mctx [goal.mvarId!]
    return ({ search, levelParams, type := closed, cleared }, (← ppGoal goal.mvarId!).pretty, obstacle)

/-- The spans that prove hypotheses for the text at `place`, as a `have` before it does. -/
private partial def assumedAt (place : Nat) (stx : Syntax) : Array (Nat × Nat) := Id.run do
  let opens (words : List String) (part : Syntax) := words.contains part[0].getAtomVal
  let gives := opens ["have", "haveI", "let", "letI", "obtain", "rcases", "replace", "specialize", "choose"]
  let span (part : Syntax) := do return ((← part.getPos?).byteIdx, (← part.getTailPos?).byteIdx)
  let parts := stx.getArgs
  let some index := parts.findIdx? fun part => (span part).any fun (start, stop) => start ≤ place && place < stop
    | return #[]
  let earlier := (parts.extract 0 index).filter (gives stx || gives ·)
  let later := if [stx, stx[index]].any (opens ["suffices"]) then parts.extract (index + 1) parts.size else #[]
  return (earlier ++ later).filterMap span ++ assumedAt place stx[index]

def within (state : Command.State) (input : Parser.InputContext) (command : Syntax) :
    IO (Command.State × Array Message × Array (Hole × Option HoleStatement)) := do
  unless Shape.hasToken command (["sorry", "admit", "example"].contains ·) do
    let (state, messages) ← Frontend.elaborate { state with infoState := { enabled := false } } input command
    return (state, messages, #[])
  let (state, messages, met) ← Tactics.elaborateWatching state input command
  let untaken (context : ContextInfo) (lctx : LocalContext) : List Name :=
    let taken := (context.parentDecl?.bind state.env.find?).map (·.type.getForallBinderNames)
    (lctx.decls.toList.filterMap (·.map (·.userName))).filter fun name => taken.any (!·.contains name) && !name.hasMacroScopes
  let mut found : Array (Hole × Option HoleStatement) := #[]
  for (context, info) in Steps.infosOf state do
    let some (start, stop) := Steps.rangeOf info.stx | continue
    let kind := info.stx.getKind
    let place := match info with
      | .ofTacticInfo step => do
        guard ([``Parser.Tactic.tacticSorry, ``Parser.Tactic.tacticAdmit].contains kind)
        let decl ← step.mctxBefore.findDecl? (← step.goalsBefore.head?)
        return ({ context with mctx := step.mctxBefore }, decl.lctx, decl.type, true)
      | .ofTermInfo term => do
        guard (kind == ``Parser.Term.sorry)
        return (context, term.lctx, ← term.expectedType? <|> (term.expr.getAppArgs[0]?), false)
      | _ => none
    let some (context, lctx, type, isTactic) := place | continue
    let elaborating : IO (Option HoleStatement × String × Option String) := do
      let some env := met[some (String.Pos.Raw.mk start)]? | throw (.userError "")
      let context := { context with env }
      Prod.map some id <$> context.runMetaM {} (elaborateStatement context (untaken context lctx) lctx type)
    let (statement, goal, obstacle) := (← elaborating.toBaseIO).toOption.getD (none, "", unknown)
    unless found.any fun (hole, _) => hole.start == start && hole.goal == goal do
      let cleared := (statement.map (·.cleared)).getD #[]
      found := found.push ({ start, stop, isTactic, goal, obstacle, cleared, assumes := assumedAt start command }, statement)
  return (state, messages, found)

/-- An `example` is gone by the end of its command, but the info trees have it. -/
private def examplesIn (state : Command.State) : Array ConstantInfo :=
  (Steps.infosOf state).filterMap fun
    | (context, .ofTermInfo { isBinder := true, expr := .const name _, .. }) =>
      if state.env.contains name then none else (context.env.setExporting false).find? name
    | _ => none

structure Surveyed where
  start : Nat
  stop : Nat
  holes : Array Hole
  errors : Array Note
  /-- This also covers `stop` and the like. -/
  usesSorry : Bool
  /-- A hash of the name and the number of arguments of each declaration that it makes. -/
  signatures : Array Nat
  /-- The declarations with a `sorry` that it uses. -/
  restsOn : Array String
  deriving ToJson

private def nameOf (name : Name) : String := toString (privateToUserName (Premises.writtenName name))

/-- Each command of the file. -/
def survey (context : Context) (text : String) : IO (Array Surveyed) := do
  let input := Frontend.input (context.text ++ text)
  let mut state := context.state
  let mut pos := context.pos
  let mut commands : Array Surveyed := #[]
  repeat
    let parsed := Frontend.parse state input pos
    if Parser.isTerminalCommand parsed.stx && parsed.errors.isEmpty then break
    let (next, messages, holes) ← within state input parsed.stx
    System.reportProgress
    let added := newConstants state.env.toKernelEnv next.env.toKernelEnv ++ examplesIn next
    let bodies := added.filterMap fun | .thmInfo v => some v.value | .defnInfo v => some v.value | .opaqueInfo v => some v.value | _ => none
    let restsOn ← Frontend.runCore next <| (bodies.flatMap (·.getUsedConstants)).filterM fun name =>
      return name != ``sorryAx && !added.any (·.name == name) && (← collectAxioms name).contains ``sorryAx
    let written := added.filter fun info => !Premises.isAuxiliary info.name && !isReservedName next.env info.name
    commands := commands.push {
      restsOn := restsOn.map nameOf, signatures := written.map fun info => (hash (info.name, info.type.getNumHeadForalls, info.levelParams.length)).toNat % 2 ^ 32
      start := (parsed.stx.getPos?.getD pos).byteIdx, stop := parsed.next.byteIdx
      holes := holes.map (·.1), usesSorry := messages.any isAboutSorry || bodies.any (·.hasSorry)
      errors := ← toNotes (parsed.errors ++ messages.filter isError) id }
    if Parser.isTerminalCommand parsed.stx then break
    (state, pos) := (next, parsed.next)
  return commands

/-- The hole of that number in a command, and what the verifier must be told of it. -/
def reach (context : Context) (command : String) (index : Nat) : TaskM (HoleStatement × Bundle) := do
  let input := Frontend.input (context.text ++ command)
  let parsed := Frontend.parse context.state input context.pos
  let (_, _, holes) ← within context.state input parsed.stx
  let some (_, some statement) := holes[index]? | throw #[{ text := "the `sorry` is not found again" }]
  let news := { context with state.env := statement.search.context.env }.publish.2
  return (statement, { news with levelParams := statement.levelParams, term := statement.type })

/-- A fill goes into the user's own file, where it runs with the user's rights. -/
private def isPlain (tactic : Syntax) : Bool :=
  !Shape.hasToken tactic fun token =>
    let word := token.trimAscii.copy
    ["run_tac", "run_conv", "by_elab", "set_option", "unsafe", "include_str", "sorry", "admit", "stop"].contains word
      || word.length > 1 && word.endsWith "?" && word.front.isAlpha

/-- The tactics as a proof of the hole's type, for the verifier. -/
def fill (statement : HoleStatement) (text : String) : IO ByteArray := do
  let search := statement.search
  let hasCode ← IO.mkRef false
  discard <| Frontend.beforeCompiling fun names => show IO Unit from do
    -- Lean compiles these for itself when it reasons about a `match`.
    let isLeans (name : Name) := name.components.any fun part => ["match_", "_sparseCasesOn"].any fun word => part.toString.startsWith word
    unless names.all isLeans do hasCode.set true; throw (.userError "it runs code of its own")
  let (state, _) ← Tactics.advance search 0 text false fun tactic =>
    unless isPlain tactic do throw (.userError "it holds code, an option or a question")
  if ← hasCode.get then throw (.userError "it runs code of its own")
  unless state.goals.isEmpty do throw (.userError "goals are left")
  let some goal := search.states[0]?.bind (·.goals.head?) | throw (.userError "there is no state")
  let (term, _) ← Tactics.run search state (Frontend.input text) <| goal.withContext do
    instantiateMVars (← mkLambdaFVars (← getLCtx).getFVars (← instantiateMVars (.mvar goal)))
  let decls := declarationsSince search.context.env.toKernelEnv state.core.env.toKernelEnv term.getUsedConstants
  IO.ofExcept (Bundle.encode { decls, term })

/-- As for any answer, but the unfinished declarations of the context and the imports are taken on
trust, and named. -/
def verify (scope : Verifier.Scope) (imports : Imports) (policy : Verifier.Policy) (data : ByteArray) :
    IO Verifier.Ruling := do
  let mut trusting := scope
  let mut unfinished : Array String := #[]
  if let .ok answer := Bundle.decode data then
    for name in scope.mentionedBy answer do
      let axioms ← scope.axiomsOf imports #[name]
      if name != ``sorryAx && axioms.contains ``sorryAx then
        trusting := { trusting with axioms := trusting.axioms.insert name (axioms.erase ``sorryAx) }
        unfinished := unfinished.push (nameOf name)
  return { Verifier.Ruling.of (← (Verifier.verify trusting imports policy data).run) with unfinished }

end Worker.Holes
