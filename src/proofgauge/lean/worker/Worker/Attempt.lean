import Worker.Reading

/-! Elaborates an answer in a locked child. The most that this can bring about is that the judge
is shown some data. -/

namespace Worker.Attempt
open Lean Elab

structure Outcome where
  /-- Why there is nothing to judge. -/
  reason : Option String := none
  notes : Array Note := #[]
  proof : ByteArray := .empty
  /-- With no error and no warning about `sorry`. Reports show it beside the verdict. -/
  compiles : Bool := false

private def refusal (reason text : String) (notes : Array Note := #[]) : Outcome :=
  { reason, notes := #[{ text }] ++ notes }

/-- Where the answer goes on, if it starts with all the commands of the context. -/
private def afterRepeatedContext (context : Context) (reading : Reading) : Option String.Pos.Raw := do
  guard !reading.completesStatement
  context.commands.foldlM (init := reading.start) fun pos print => do
    let parsed := Frontend.parse context.state reading.input pos
    guard (Shape.fingerprint parsed.stx == print)
    return parsed.next

/-- A declaration with the words of one in the context is new if that one is out of sight. -/
private def isRepeat (context : Context) (state : Command.State) (command : Syntax) : Bool :=
  let scope := state.scopes.head!
  context.inForce command && (Shape.name? command).all fun name =>
    !(ResolveName.resolveGlobalName state.env scope.opts scope.currNamespace scope.openDecls name).isEmpty

/-- Commands that repeat the task's context are passed over, so that a whole file can be an answer. -/
private def elaborateAll (statement : Statement) (reading : Reading) (fenced : Bool) :
    IO (Command.State × Array Message) := do
  let context := statement.context
  let mut state := context.state
  let mut messages := #[]
  let mut pos := (afterRepeatedContext context reading).getD reading.start
  let mut count := 0
  repeat
    let parsed := Frontend.parse state reading.input pos
    if parsed.isEnd || !fenced && count > 0 && reading.isEpilogue pos parsed then break
    if let some error := parsed.errors[0]? then return (state, messages.push error)
    if parsed.stx.isOfKind ``Parser.Command.exit then break
    let isStatement := reading.completesStatement && pos == reading.start
    pos := parsed.next
    if !isStatement && isRepeat context state parsed.stx then continue
    let (prefixes, command) := Shape.peel parsed.stx
    let isTarget := (Shape.body? command).isSome && Shape.name? command == statement.writtenName
    let binders := if isTarget && !prefixes.any Shape.bindsVariables then statement.binders else #[]
    let command := if isStatement then Shape.undecorated command else command
    let command :=
      if command[1].isOfKind ``Parser.Command.example || statement.writtenName.isNone && isTarget
      then Shape.named (Statement.nameForExample count) command else command
    let command := Shape.withPrefixes (binders ++ prefixes.filter (!context.inForce ·)) command
    -- `exact?` and its kin file the lemmas that they see in a table that outlives the answer.
    if !Shape.isInert command || count > 0 && Shape.hasToken command (·.endsWith "?") then
      System.reportSpent
    let (next, new) ← Frontend.elaborate state reading.input command
    state := next
    count := count + 1
    -- An `end` may close what the context opened under a repeated `namespace` line.
    unless command.isOfKind ``Parser.Command.end do messages := messages ++ new
  return (state, messages)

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

/-- The constant as a proof of the statement, at the statement's universes. -/
private def fit? (statement : Statement) (added : Array ConstantInfo) (info : ConstantInfo) :
    MetaM (Option Expr) := do
  let type := inlineConstants (fun name => added.find? (·.name == name)) info.type
  let same := statement.levelParams.map Level.param
  let typeAt (levels : List Level) := type.instantiateLevelParams info.levelParams levels
  let sameCount := info.levelParams.length == same.length
  if sameCount && typeAt same == statement.type then return mkConst info.name same
  let levels ← Meta.mkFreshLevelMVars info.levelParams.length
  let constant := mkConst info.name levels
  let unified : MetaM (Option Expr) := do
    if ← Meta.isDefEq (typeAt levels) statement.type then return constant
    if statement.takesAllVariables then withFewerVariables? statement.type constant (typeAt levels) else return none
  if let some proof ← tryCatchRuntimeEx unified fun _ => pure none then
    return (← instantiateMVars proof).replaceLevel fun level => if level.isMVar then some .zero else none
  -- The kernel sees through more than the elaborator does.
  if sameCount && privateToUserName info.name == statement.name then
    if Kernel.isDefEq (← getEnv) {} (typeAt same) statement.type matches .ok true then
      return mkConst info.name same
  return none

private def present (statement : Statement) (state : Command.State) (notes : Array Note) (hasHoles : Bool) :
    IO Outcome := do
  let before := statement.context.state.env.toKernelEnv
  let after := state.env.toKernelEnv
  let added := newConstants before after
  let written := added.filter fun info =>
    let name := privateToUserName info.name
    (name == statement.name || !name.isInternalDetail) && !(info matches .recInfo _ | .ctorInfo _ | .inductInfo _)
  let (named, others) := written.partition (privateToUserName ·.name == statement.name)
  let proof? ← Frontend.runCore state <| Meta.MetaM.run' do
    let candidates := named ++ others
    let whole ← candidates.filterM fun info => return hasHoles && !(← collectAxioms info.name).contains ``sorryAx
    (whole ++ candidates).findSomeM? (fit? statement added)
  let some term := proof? | do
    let some info := named[0]? <|> others.find? (· matches .thmInfo _) <|> others[0]? | return refusal "no_answer" "the answer declares nothing" notes
    let shown ← Frontend.runCore state <| Meta.MetaM.run' (Meta.ppExpr info.type)
    let text := s!"nothing in the answer has the task's statement; `{privateToUserName info.name}` states\n  {shown}"
    return refusal "other_statement" (text.take 8000).copy notes
  match Bundle.encode { decls := declarationsSince before after term.getUsedConstants, term } with
  | .ok proof => return { notes, proof }
  | .error why => return refusal "kernel" why notes

private def tryReading (statement : Statement) (reading : Reading) (fenced : Bool) : IO Outcome := do
  let (state, messages) ← elaborateAll statement reading fenced
  let notes ← toNotes messages reading.place
  if messages.any isError then return { reason := "error", notes }
  let hasHoles := messages.any isAboutSorry
  return { ← present statement state notes hasHoles with compiles := !hasHoles }

/-- Gives the index of the block that was taken, and what came of it. -/
def run (statement : Statement) (blocks : Array String) (fenced : Bool) : IO (Nat × Outcome) := do
  let (index, readings) ← Reading.choose statement blocks fenced
  let mut first := none
  for reading in readings do
    let outcome ← try tryReading statement reading fenced catch error => pure (refusal "error" (toString error))
    if outcome.reason.isNone then return (index, outcome)
    first := first <|> some outcome
  return (index, first.getD (refusal "no_answer" "the reply holds no Lean proof"))

end Worker.Attempt
