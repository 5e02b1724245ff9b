import Worker.Agreement
import Worker.Borrowing
import Worker.Fills
import Worker.Layout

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
  deriving ToJson

structure Outcome extends Summary where
  proof : ByteArray := .empty
  /-- How many holes seem to be filled. -/
  filled : Nat := 0

/-- A task with holes, and whether automation is to prove that an answer is the official one. -/
abbrev Holes := Option (Template × Bool)

private def refusal (reason text : String) (notes : Array Note := #[]) : Outcome :=
  { reason, notes := #[{ text, line := 0 }] ++ notes }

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

/-- If `isBrief`, it stops at the first command that fails. -/
private def elaborateAll (statement : Statement) (reading : Reading) (layout : Layout) (fenced isBrief : Bool) :
    IO Progress := do
  let mut context := statement.context
  let mut progress ← Progress.start statement layout
  let mut (pos, anchors) := (layout.start, layout.anchors)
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
    if let some { index, repeats := true, .. } := anchor then progress ← progress.upTo statement (index + 1); continue
    if layout.skips && !isStatement && Layout.isRepeat context progress.state parsed.stx then continue
    let (prefixes, command) := prepared statement parsed.stx isStatement progress.count
    -- The header's own `omit … in` still holds for the declaration that is replaced.
    let replaced := (anchor.filter (·.index < statement.headerLength)).bind (statement.header[·.index]?)
    let prefixes := if prefixes.isEmpty then (replaced.map (Shape.peel ·.command |>.1)).getD #[] else prefixes
    let command := Shape.withPrefixes (prefixes.filter fun first => !layout.skips || !Layout.isRepeat context progress.state first) command
    -- `exact?` and its kin file the lemmas that they see in a table that outlives the answer.
    let isNewGround := progress.count > 0 || progress.rewound.isSome || progress.inherited < statement.header.size
    if !Shape.isInert command || isNewGround && Shape.hasToken command (·.endsWith "?") then System.reportTainted
    let (state, new) ← Frontend.elaborate progress.state reading.input command
    -- An `end` may close what the context opened under a repeated `namespace` line.
    let isEnd := command.isOfKind ``Parser.Command.end
    if isEnd then context := context.within state
    progress := { progress with
      state, count := progress.count + 1, inherited := (anchor.map (·.index + 1)).getD progress.inherited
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

private def tryLayout (statement : Statement) (holes : Holes) (reading : Reading) (layout : Layout) (linesBefore : Nat) (fenced isBrief : Bool) :
    IO Outcome := do
  let { state, rewound, messages, count, .. } ← elaborateAll statement reading layout fenced isBrief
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
  let outcome : Outcome ← match ← (Fit.present statement rewound state (hasHoles || !spoilt.isEmpty)).run with
    | .error { reason, detail } => pure (refusal reason detail notes)
    | .ok bundle =>
      let isUnproved (name : Name) : IO Bool := (·.contains ``sorryAx) <$> Frontend.runCore state (collectAxioms name)
      if ← pure !spoilt.isEmpty <&&> (bundle.decls.flatMap usedConstants).anyM isUnproved then
        return { reason := "error", notes := ← notesOf messages }
      match bundle.encode with
      | .ok proof => pure { notes, proof }
      | .error why => pure (refusal "kernel" why notes)
  return { outcome with compiles := !hasHoles }

/-- Of two ways to place one text, the author meant the one that gets further. -/
private def further (first second : Outcome) : Outcome :=
  let reach (outcome : Outcome) : Position :=
    if outcome.reason == "error" then (outcome.notes[0]?.map fun note => ⟨note.line, note.column⟩).getD ⟨0, 0⟩
    else if outcome.reason == "no_answer" then ⟨0, 0⟩ else ⟨1 <<< 40, 0⟩
  let isFurther := if first.filled == second.filled then Position.lt (reach first) (reach second) else first.filled < second.filled
  if second.reason.isNone || isFurther then second else first

private def tryReading (statement : Statement) (holes : Holes) (reading : Reading) (linesBefore : Nat) (fenced : Bool) : IO Outcome := do
  let attempt (layout : Layout) (isBrief : Bool) : IO Outcome :=
    try tryLayout statement holes reading layout linesBefore fenced isBrief catch error => pure (refusal "error" (toString error))
  let listed := if holes.isSome then Layout.forHoles statement reading else #[]
  let layout := listed[0]?.getD (Layout.first statement reading)
  let mut best ← attempt layout false
  if best.reason.isNone then return best
  for layout in if holes.isSome then listed.extract 1 else Layout.others statement reading layout do
    best := further best (← attempt layout true)
    if best.reason.isNone then break
  return best

/-- All that is tried are ways to read one proof. -/
def run (statement : Statement) (holes : Holes) (blocks : Array Block) : IO Outcome := do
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
      let outcome ← tryReading statement holes (← reading.after state borrowed) linesBefore block.fenced
      if outcome.reason.isNone then return outcome
      first := first <|> some outcome
    best := (do further (← best) (← first)) <|> first
  return best.getD {reason := "no_answer"}

end Worker.Attempt
