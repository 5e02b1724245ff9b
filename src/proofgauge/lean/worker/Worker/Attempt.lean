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

private def refusal (reason text : String) (notes : Array Note := #[]) : Outcome :=
  { reason, notes := #[{ text }] ++ notes }

/-- Commands that repeat the task's context are passed over, so that a whole file can be an answer. -/
private def elaborateAll (statement : Statement) (reading : Reading) (fenced : Bool) :
    IO (Command.State × Array Message) := do
  let context := statement.context
  let mut state := context.state
  let mut messages := #[]
  let mut pos := reading.start
  let mut count := 0
  repeat
    let parsed := Frontend.parse state reading.input pos
    if parsed.isEnd || !fenced && count > 0 && reading.isEpilogue pos parsed then break
    if let some error := parsed.errors[0]? then return (state, messages.push error)
    if parsed.stx.isOfKind ``Parser.Command.exit then break
    let isStatement := reading.completesStatement && pos == reading.start
    pos := parsed.next
    if !isStatement && context.inForce parsed.stx then continue
    let (prefixes, command) := Shape.peel parsed.stx
    let command := if isStatement then Shape.undecorated command else command
    let command :=
      if command[1].isOfKind ``Parser.Command.example || statement.writtenName.isNone && isStatement
      then Shape.named (Statement.nameForExample count) command else command
    let command := Shape.withPrefixes (prefixes.filter (!context.inForce ·)) command
    -- `exact?` and its kin file the lemmas that they see in a table that outlives the answer.
    if !Shape.isInert command || count > 0 && Shape.hasToken command (·.endsWith "?") then
      System.reportSpent
    let (next, new) ← Frontend.elaborate state reading.input command
    state := next
    count := count + 1
    -- An `end` may close what the context opened under a repeated `namespace` line.
    unless command.isOfKind ``Parser.Command.end do messages := messages ++ new
  return (state, messages)

/-- The constant as a proof of the statement, at the statement's universes. -/
private def fit? (statement : Statement) (added : Array ConstantInfo) (info : ConstantInfo) :
    MetaM (Option Expr) := do
  let type := inlineConstants (fun name => added.find? (·.name == name)) info.type
  let same := statement.levelParams.map Level.param
  let typeAt (levels : List Level) := type.instantiateLevelParams info.levelParams levels
  let sameCount := info.levelParams.length == same.length
  if sameCount && typeAt same == statement.type then return mkConst info.name same
  let levels ← Meta.mkFreshLevelMVars info.levelParams.length
  if ← tryCatchRuntimeEx (Meta.isDefEq (typeAt levels) statement.type) fun _ => pure false then
    let settle (level : Level) := level.replace fun l => if l.isMVar then some .zero else none
    return mkConst info.name ((← levels.mapM instantiateLevelMVars).map settle)
  -- The kernel sees through more than the elaborator does.
  if sameCount && privateToUserName info.name == statement.name then
    if Kernel.isDefEq (← getEnv) {} (typeAt same) statement.type matches .ok true then
      return mkConst info.name same
  return none

private def present (statement : Statement) (state : Command.State) (notes : Array Note) : IO Outcome := do
  let before := statement.context.state.env.toKernelEnv
  let after := state.env.toKernelEnv
  let added := newConstants before after
  let written := added.filter fun info =>
    !(privateToUserName info.name).isInternalDetail && !(info matches .recInfo _ | .ctorInfo _ | .inductInfo _)
  let (named, others) := written.partition (privateToUserName ·.name == statement.name)
  let proof? ← Frontend.runCore state <| Meta.MetaM.run' <| (named ++ others).findSomeM? (fit? statement added)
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
  present statement state notes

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
