import Worker.Encode
import Worker.Steps
import Worker.System

/-! The source before a statement, taken in piece by piece as a prefix snapshot walks down a file. -/

namespace Worker
open Lean Elab

def slice (text : String) (start stop : String.Pos.Raw) : String := start.extract text stop

/-- A command of a context, kept so that an answer can be elaborated from any point. -/
structure Taken where
  before : Command.State
  input : Parser.InputContext
  command : Syntax
  print : UInt64

structure Context where
  state : Command.State
  /-- The source from the line on which the last command starts. Keeping no more makes a walk
  linear in the file's length. -/
  text : String := ""
  linesBefore : Nat := 0
  /-- The first position in `text` that is not yet elaborated. -/
  pos : String.Pos.Raw := 0
  /-- The last command's start and end, and the state that it was parsed in. -/
  last : Option (String.Pos.Raw × String.Pos.Raw × Command.State) := none
  /-- Fingerprints of the commands that are in force for good, and of those that end with their
  section, each with that section's depth. -/
  lasting : PersistentHashSet UInt64 := {}
  sectional : List (Nat × UInt64) := []
  /-- All its commands, the last first. -/
  taken : List Taken := []
  /-- What the verifier has been told of. -/
  published : Kernel.Environment := state.env.toKernelEnv
  /-- What `axiom` commands have declared. -/
  ownAxioms : List Name := []
  /-- What its proofs did, if that is asked for. -/
  earlierSteps : Option (PersistentArray Steps.EarlierStep) := none
  /-- Whether it goes on after an error, as an editor does. -/
  tolerant : Bool := false

/-- Stops where the task itself is at fault. -/
abbrev TaskM := ExceptT (Array Note) IO

namespace Context

def broken (context : Context) (errors : Array Message) : TaskM α := do
  throw (← toNotes errors fun p => { p with line := p.line + context.linesBefore })

def inForce (context : Context) (command : Syntax) : Bool :=
  let print := Shape.fingerprint command
  context.lasting.contains print || context.sectional.any (·.2 == print)

/-- After an `end`. -/
def within (context : Context) (state : Command.State) : Context :=
  { context with sectional := context.sectional.filter (·.1 ≤ state.scopes.length) }

private def remember (context : Context) (command : Syntax) : Context :=
  let depth := context.state.scopes.length
  let print := Shape.fingerprint command
  if command.isOfKind ``Parser.Command.end || command.isOfKind ``Parser.Command.section then
    context.within context.state
  else if Shape.isScoped command then { context with sectional := (depth, print) :: context.sectional }
  else { context with lasting := context.lasting.insert print }

/-- Elaborates one command, and gives its errors. -/
def step (context : Context) (input : Parser.InputContext) (command : Syntax) :
    IO (Context × Array Message) := do
  let (state, messages) ← Frontend.elaborate context.state input command
  let declared :=
    if Shape.isAxiom (Shape.peel command).2 then
      newConstants context.state.env.toKernelEnv state.env.toKernelEnv
        |>.filter (fun info => info matches .axiomInfo _ && !info.name.components.contains `_native)
    else #[]
  System.reportProgress
  -- `#guard_msgs` may expect the words of a linter, and those are off.
  let errors := if command.isOfKind ``guardMsgsCmd then #[] else messages.filter isError
  let ownAxioms := declared.toList.map (·.name) ++ context.ownAxioms
  return (remember { context with state, ownAxioms } command, errors)

def stepOrFail (context : Context) (input : Parser.InputContext) (command : Syntax) : TaskM Context := do
  if Parser.isTerminalCommand command then
    throw #[{ text := "the task has an `#exit`, or an `import` after its first command" }]
  let recording := { context with state.infoState := { enabled := context.earlierSteps.isSome } }
  let (next, errors) ← recording.step input command
  unless errors.isEmpty || context.tolerant do context.broken errors
  let earlierSteps ← context.earlierSteps.mapM fun known => do
    let new ← (Steps.earlierStepsOf context.state next.state input command).toBaseIO
    return if errors.isEmpty then (new.toOption.getD #[]).foldl (·.push ·) known else known
  let taken := { before := context.state, input, command, print := Shape.fingerprint command } :: context.taken
  return { next with earlierSteps, taken, state.infoState := { enabled := false } }

private def trimmed (context : Context) (input : Parser.InputContext) : Context :=
  match context.last with
  | none => context
  | some (start, stop, state) =>
    let line := (input.fileMap.toPosition start).line
    let cut := input.fileMap.lineStart line
    let shift (pos : String.Pos.Raw) : String.Pos.Raw := ⟨pos.byteIdx - cut.byteIdx⟩
    { context with
      text := slice context.text cut context.text.rawEndPos, pos := shift context.pos
      linesBefore := context.linesBefore + line - 1, last := some (shift start, shift stop, state) }

/-- Whether `more` starts a new command, and does not carry on the last one. -/
def canAppend (context : Context) (more : String) : Bool :=
  context.last.all fun (start, stop, state) =>
    let parsed := Frontend.parse state (Frontend.input (context.text ++ more)) start
    parsed.errors.isEmpty && parsed.stx.getTailPos? == some stop

/-- Elaborates each complete command of `more`. An incomplete one at the end, such as a docstring
or `open Nat in`, waits for what follows. -/
def append (context : Context) (more : String) : TaskM Context := do
  let mut context := { context with text := context.text ++ more }
  let input := Frontend.input context.text
  repeat
    let parsed := Frontend.parse context.state input context.pos
    if parsed.isEnd then break
    if context.tolerant && parsed.stx.isOfKind ``Parser.Command.eoi then
      context := { context with pos := parsed.next, last := none }
      break
    if let some error := parsed.errors[0]? then
      let remainder := slice context.text (input.fileMap.ofPosition error.pos) context.text.rawEndPos
      if remainder.all Char.isWhitespace && !context.tolerant then break
      unless context.tolerant do context.broken #[error]
    let last := some (context.pos, parsed.stx.getTailPos?.getD parsed.next, context.state)
    context := { ← context.stepOrFail input parsed.stx with pos := parsed.next, last }
  return context.trimmed input

/-- What the verifier has not yet been told. -/
def publish (context : Context) : Context × Bundle :=
  let env := context.state.env.toKernelEnv
  let roots := (newConstants context.published env).map (·.name)
  ({ context with published := env },
    { decls := declarationsSince context.published env roots, ownAxioms := context.ownAxioms })

end Context
end Worker
