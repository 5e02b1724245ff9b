import Worker.Agreement
import Worker.Borrowing
import Worker.Deferring
import Worker.Fills
import Worker.FirstError
import Worker.Layout
import Worker.SharedSteps

/-! Elaborates an answer in a locked task process. The most that this can bring about is that the
verifier is shown some data. -/

namespace Worker.Attempt
open Lean Elab

structure Summary where
  /-- Why there is nothing to verify. -/
  reason : Option String := none
  /-- Their lines count through all the reply's blocks. -/
  notes : Array Note := #[]
  /-- With no error and no warning about `sorry`. Reports show it beside the verdict. -/
  compiles : Bool := false
  /-- For each hole, why its fill is not shown to the verifier or cannot pass there. -/
  faults : Array (Option Verifier.Rejection) := #[]
  /-- If the kernel has not seen the task's theorem, the limits that it would have had. -/
  deferred : Option (Nat × Nat) := none
  /-- The CPU time of the steps that an earlier answer ran for it. -/
  spared : Float := 0
  /-- Whether what a command was spared may have decided how it ended. -/
  needsPlainPass : Bool := false
  deriving ToJson

structure Outcome extends Summary where
  proof : ByteArray := .empty
  /-- How many holes seem to be filled. -/
  filled : Nat := 0

/-- What may be left out in elaborating an answer. -/
structure Shortcuts where
  defersKernel : Bool
  firstError : Bool

/-- A task with holes, and whether automation is to prove that an answer is the official one. -/
abbrev Holes := Option (Template × Bool)

private def refusal (reason text : String) (notes : Array Note := #[]) : Outcome :=
  { reason, notes := #[{ text, line := 0 }] ++ notes }

/-- A theorem that the kernel has not seen, with all else that its command has declared. -/
private structure Deferred where
  name : Name
  /-- Those that the kernel would have had. -/
  limits : Nat × Nat
  before : Environment
  after : Environment

/-- The verifier makes up only for what it is shown. A helper that the proof does not use is checked here. -/
private def Deferred.isSettledBy (deferred : Deferred) (bundle : Bundle) : IO Bool := do
  let shown := NameSet.ofArray (bundle.decls.flatMap (·.getNames.toArray))
  pure (shown.any (privateToUserName · == deferred.name))
    <&&> Deferring.passesSince deferred.before deferred.after deferred.limits shown.contains

private structure Progress where
  state : Command.State
  /-- How many of the header's commands have been taken in or replaced. -/
  inherited : Nat
  /-- The state in which the first of the answer's own commands ran, if not after the whole header. -/
  rewound : Option Command.State := none
  count : Nat := 0
  messages : Array Message := #[]
  /-- The names that the answer has yet to supply, and the header's commands that wait for them. -/
  missing : Array Name := #[]
  waiting : Array Taken := #[]
  deferred : Option Deferred := none

private def stateBefore (statement : Statement) (index : Nat) : Command.State :=
  (statement.header[index]?.map (·.before)).getD statement.context.state

/-- Takes in the header up to that command. Where the answer has broken one, its use will fail. -/
private def Progress.upTo (progress : Progress) (statement : Statement) (index : Nat) : IO Progress := do
  if progress.count == 0 then return { progress with state := stateBefore statement index, inherited := index }
  let mut state := progress.state
  for taken in statement.header.extract progress.inherited index do
    unless Shape.isInert taken.command do System.reportTainted
    state := (← Frontend.elaborate state taken.input taken.command).1
  return { progress with state, inherited := index }

/-- Takes in those of the commands that need nothing missing. If they come `late`, each is given its own scope. -/
private def Progress.admit (progress : Progress) (commands : Array Taken) (late : Bool) : IO Progress := do
  let mut (state, waiting, absent) := (progress.state, #[], progress.missing)
  for taken in commands do
    unless absent.any (Shape.mentions taken.command).contains do
      unless Shape.isInert taken.command do System.reportTainted
      let (next, messages) ← Frontend.elaborate (if late then { state with scopes := taken.before.scopes } else state) taken.input taken.command
      unless messages.any isError do
        state := if late && !Shape.isScoped taken.command then { next with scopes := state.scopes } else if late then state else next
        continue
    (waiting, absent) := (waiting.push taken, absent ++ Shape.declared taken.command)
  return { progress with state, waiting }

private def Progress.start (statement : Statement) (layout : Layout) : IO Progress := do
  let progress : Progress := { state := stateBefore statement layout.inherited, inherited := layout.inherited }
  if layout.omitted.isEmpty then return progress
  let (omitted, kept) := (statement.header.zipIdx.extract layout.inherited).partition (layout.omitted.contains ·.2)
  let missing := omitted.flatMap (Shape.declared ·.1.command)
  Progress.admit { progress with inherited := statement.header.size, rewound := progress.state, missing } (kept.map (·.1)) false

/-- Lean keeps no trace of an `example`, so it gets a name. -/
private def prepared (statement : Statement) (command : Syntax) (isStatement : Bool) (count : Nat) : Array Syntax × Syntax :=
  let (prefixes, command) := Shape.peel command
  let isTarget := (Shape.body? command).isSome && Shape.name? command == statement.writtenName
  let binders := if isTarget && !prefixes.any Shape.bindsVariables then statement.binders else #[]
  let command := if isStatement then Shape.undecorated command else command
  let needsName := isStatement || command[1].isOfKind ``Parser.Command.example
  (binders ++ prefixes, if needsName then Shape.named (Statement.nameForExample count) command else command)

/-- Adds the task's own proofs about the definitions that the answer has filled. Where it has its own, these fail. -/
private def Progress.finish (progress : Progress) (statement : Statement) : IO Progress := do
  if progress.count == 0 || statement.earlier.all (·.isProof) then return progress
  let mut state := progress.state
  let rest := (statement.header.extract progress.inherited statement.headerLength).map fun taken => (taken.input, taken.command)
  let commands := rest ++ statement.proved.toArray.map (statement.input, ·)
  let isProof (command : Syntax) := !Shape.hasHole command && statement.targets.any (·.isStatedBy command)
  let some idle := commands.reverse.findIdx? (isProof ·.2) | return progress
  for ((input, command), index) in (commands.extract 0 (commands.size - idle)).zipIdx do
    unless Shape.isInert command do System.reportTainted
    let (prefixes, command) := prepared statement command false (progress.count + index)
    let (next, messages) ← Frontend.elaborate state input (Shape.withPrefixes prefixes command)
    unless messages.any isError do state := next
  return { progress with state }

private def isBorrowed (reading : Reading) (message : Message) : Bool := message.pos.line ≤ reading.borrowedLines

/-- Passes the theorems from `pos` on, which do not change how the rest is parsed, up to any syntax error. -/
private partial def pastTheorems (reading : Reading) (state : Command.State) (fenced : Bool) (pos : String.Pos.Raw) :
    Except Message String.Pos.Raw :=
  let parsed := reading.parse state pos
  match parsed.errors[0]? with
  | some error => if !fenced && reading.isEpilogue pos parsed then .ok pos else .error error
  | none => if Shape.isTheorem parsed.stx && Shape.isInert parsed.stx then pastTheorems reading state fenced parsed.next else .ok pos

/-- Elaborates one of the answer's own commands. `isFirst` tells that it comes straight after the task's context. -/
private def Progress.elaborate (progress : Progress) (statement : Statement) (input : Parser.InputContext) (shortcuts : Shortcuts)
    (isFirst : Bool) (prefixes : Array Syntax) (command : Syntax) : IO (Progress × Array Message) := do
  let plain := Shape.withPrefixes prefixes command
  let isTask := Shape.isTheorem command && Shape.name? command == statement.writtenName && progress.deferred.isNone
  let limits := (Deferring.limitsFor progress.state plain).filter fun _ => shortcuts.defersKernel && isTask
  let mut command := if shortcuts.firstError && Shape.isTheorem command then FirstError.guarded command else command
  if isFirst && limits.isSome then
    if let (some verbatim, true) := (statement.verbatim, prefixes.isEmpty) then
      command ← Signature.given statement.command statement.type verbatim command
    command ← SharedSteps.marked prefixes command
  let (state, messages) ← (if limits.isSome then Deferring.elaborate else (Frontend.elaborate · · ·)) progress.state input
    (Shape.withPrefixes prefixes command)
  let name := Shape.fullName progress.state.scopes.head!.currNamespace ((Shape.name? command).getD .anonymous)
  let deferred := progress.deferred <|> limits.map fun limits => { name, limits, before := progress.state.env, after := state.env }
  return ({ progress with state, deferred }, messages)

/-- If `isBrief`, it stops at the first command that fails. -/
private def elaborateAll (statement : Statement) (reading : Reading) (layout : Layout) (shortcuts : Shortcuts) (fenced isBrief : Bool) :
    IO Progress := do
  let mut context := statement.context
  let mut progress ← Progress.start statement layout
  let mut (pos, anchors) := (layout.start, layout.anchors)
  let mut parsedUpTo := pos
  repeat
    anchors := anchors.dropWhile (·.start < pos)
    if let some anchor := anchors.head? then progress ← progress.upTo statement anchor.index
    let parsed := reading.parse progress.state pos
    if parsed.isEnd || !fenced && progress.count > 0 && reading.isEpilogue pos parsed then break
    if let some error := parsed.errors.find? (!isBorrowed reading ·) then
      return { progress with messages := progress.messages.push error }
    if Parser.isTerminalCommand parsed.stx && !parsed.stx.isOfKind ``Parser.Command.import then break
    let isStatement := reading.body.any fun start => pos < start && start < parsed.next
    let anchor := anchors.head?.filter (·.start < parsed.next)
    pos := parsed.next
    if shortcuts.firstError && isBrief && parsedUpTo < pos && anchors.isEmpty && progress.missing.isEmpty && reading.borrowedLines == 0
        && Shape.isTheorem parsed.stx && Shape.isInert parsed.stx then
      match pastTheorems reading progress.state fenced pos with
      | .ok stop => parsedUpTo := stop
      | .error error => return { progress with messages := progress.messages.push error }
    if let some { index, repeats := true, .. } := anchor then progress ← progress.upTo statement (index + 1); continue
    if layout.skips && !isStatement && Layout.isRepeat context progress.state parsed.stx then continue
    let (prefixes, command) := prepared statement parsed.stx isStatement progress.count
    -- The header's own `omit … in` still holds for the declaration that is replaced.
    let replaced := (anchor.filter (·.index < statement.headerLength)).bind (statement.header[·.index]?)
    let prefixes := if prefixes.isEmpty then (replaced.map (Shape.peel ·.command |>.1)).getD #[] else prefixes
    let prefixes := prefixes.filter fun first => !layout.skips || !Layout.isRepeat context progress.state first
    let (inner, command) := (command, Shape.withPrefixes prefixes command)
    let isFirst := progress.count == 0 && progress.rewound.isNone && progress.inherited == statement.header.size
    let isAtImports := isFirst && progress.state.env.toKernelEnv.constants.map₂.isEmpty
    if !Shape.isInert command || !isAtImports && Shape.searchesLibrary command then System.reportTainted
    let ({ state, deferred, .. }, new) ← progress.elaborate statement reading.input shortcuts isFirst prefixes inner
    -- An `end` may close what the context opened under a repeated `namespace` line.
    let isEnd := command.isOfKind ``Parser.Command.end
    if isEnd then context := context.within state
    progress := { progress with
      state, deferred, count := progress.count + 1, inherited := (anchor.map (·.index + 1)).getD progress.inherited
      rewound := if progress.count == 0 && progress.inherited < statement.header.size then progress.state else progress.rewound
      messages := if isEnd then progress.messages else progress.messages ++ parsed.errors ++ new }
    let missing := progress.missing.filter (!(Shape.declared command).contains ·)
    if missing.size < progress.missing.size then progress ← Progress.admit { progress with missing } progress.waiting true
    if isBrief && !isEnd && new.any fun message => isError message && !isBorrowed reading message then break
  progress.finish statement

/-- Holes are shown to the verifier even after an error, so that it can say how each fared. -/
private def ofHoles (statement : Statement) (template : Template) (rewound : Option Command.State) (state : Command.State)
    (equate hasHoles hasError : Bool) (notes : Array Note) : IO Outcome := do
  let state ← Agreement.prove template state equate
  match ← (Fills.present statement template rewound state (hasHoles || hasError)).run with
  | .error { reason, detail } => return if hasError then { reason := "error", notes } else refusal reason detail notes
  | .ok { bundle, faults, disproves } =>
    match bundle.encode with
    | .error why => return refusal "kernel" why notes
    | .ok proof =>
      let reason := if hasError then some "error" else if disproves then none else faults.findSome? (·.map (·.reason))
      return { reason, notes, proof, faults, filled := faults.countP (·.isNone), compiles := !hasHoles && !hasError }

private partial def tryLayout (statement : Statement) (holes : Holes) (reading : Reading) (layout : Layout) (shortcuts : Shortcuts)
    (linesBefore : Nat) (fenced isBrief : Bool) : IO Outcome := do
  let { state, rewound, messages, count, deferred, .. } ← elaborateAll statement reading layout shortcuts fenced isBrief
  let notesOf (messages : Array Message) := toNotes messages fun p =>
    if p.line ≤ reading.borrowedLines then p else { reading.place p with line := (reading.place p).line + linesBefore }
  -- What was borrowed may fail, so long as the proof does not rest on it.
  let (spoilt, own) := messages.partition fun message => isError message && isBorrowed reading message
  let hasHoles := messages.any isAboutSorry
  let state := if count == 0 then statement.context.state else state
  if let some (template, equate) := holes then
    let outcome ← ofHoles statement template rewound state equate (hasHoles || !spoilt.isEmpty) (own.any isError) (← notesOf own)
    if outcome.reason.isNone || spoilt.isEmpty then return outcome
    return { outcome with reason := "error", notes := ← notesOf (own ++ spoilt) }
  if own.any isError then return { reason := "error", notes := ← notesOf (own ++ spoilt) }
  let notes ← notesOf own
  let presented ← (Fit.present statement rewound state (hasHoles || !spoilt.isEmpty)).run
  let encoded := (presented.mapError (·.detail)).bind (·.encode)
  if let some deferred := deferred then
    unless ← pure encoded.isOk <&&> presented.toOption.elim (pure false) deferred.isSettledBy do
      return ← tryLayout statement holes reading layout { shortcuts with defersKernel := false } linesBefore fenced isBrief
  let outcome : Outcome ← match presented with
    | .error { reason, detail } => pure (refusal reason detail notes)
    | .ok bundle =>
      let isUnproved (name : Name) : IO Bool := (·.contains ``sorryAx) <$> Frontend.runCore state (collectAxioms name)
      if ← pure !spoilt.isEmpty <&&> (bundle.decls.flatMap usedConstants).anyM isUnproved then
        return { reason := "error", notes := ← notesOf messages }
      match encoded with
      | .ok proof => pure { notes, proof, deferred := deferred.map (·.limits) }
      | .error why => pure (refusal "kernel" why notes)
  return { outcome with compiles := !hasHoles }

/-- Of two ways to place one text, the author meant the one that gets further. -/
private def further (first second : Outcome) : Outcome :=
  let reach (outcome : Outcome) : Position :=
    if outcome.reason == "error" then (outcome.notes[0]?.map fun note => ⟨note.line, note.column⟩).getD ⟨0, 0⟩
    else if outcome.reason == "no_answer" then ⟨0, 0⟩ else ⟨1 <<< 40, 0⟩
  let isFurther := if first.filled == second.filled then Position.lt (reach first) (reach second) else first.filled < second.filled
  if second.reason.isNone || isFurther then second else first

private def tryReading (statement : Statement) (holes : Holes) (reading : Reading) (shortcuts : Shortcuts) (linesBefore : Nat) (fenced : Bool) :
    IO Outcome := do
  let attempt (layout : Layout) (isBrief : Bool) : IO Outcome :=
    try tryLayout statement holes reading layout shortcuts linesBefore fenced isBrief catch error => pure (refusal "error" (toString error))
  let listed := if holes.isSome then Layout.forHoles statement reading else #[]
  let layout := listed[0]?.getD (Layout.first statement reading)
  let mut best ← attempt layout (shortcuts.firstError && holes.isNone)
  if best.reason.isNone then return best
  for layout in if holes.isSome then listed.extract 1 else Layout.others statement reading layout do
    best := further best (← attempt layout true)
    if best.reason.isNone then break
  return best

/-- All that is tried are ways to read one proof. -/
def run (statement : Statement) (holes : Holes) (blocks : Array Block) (shortcuts : Shortcuts) : IO Outcome := do
  let shortcuts := { shortcuts with defersKernel := shortcuts.defersKernel && holes.isNone }
  let (index, readings) ← Choice.choose statement blocks
  let some likeliest := readings[0]? | return refusal "no_answer" "the reply holds no Lean proof"
  let (earlier, block) := (blocks.extract 0 index, blocks[index]!)
  let linesBefore := earlier.foldl (fun count block => block.text.foldl (fun count c => if c == '\n' then count + 1 else count) (count + 1)) 0
  let state := statement.context.state
  let mut best := none
  for (borrowed, hasSyntax) in ← Borrowing.texts statement earlier likeliest do
    let isUnread := hasSyntax && (likeliest.isTerm || !(likeliest.firstCommand state block.fenced).isOk)
      && !(← Reading.ofCommands state block.text).declares state
    let mut first := none
    for reading in if isUnread then Reading.asBodies statement block.text else readings do
      let outcome ← tryReading statement holes (← reading.after state borrowed) shortcuts linesBefore block.fenced
      if outcome.reason.isNone then return outcome
      first := first <|> some outcome
    best := (do further (← best) (← first)) <|> first
  return best.getD {reason := "no_answer"}

end Worker.Attempt
