import Worker.Reading

/-! How an answer's commands stand to those of the task's header. -/

namespace Worker
open Lean Elab

/-- A command of the answer that takes the place of the header's command of that `index`. -/
structure Anchor where
  start : String.Pos.Raw
  index : Nat
  /-- Whether the two are the same, so that the header's will do. -/
  repeats : Bool := false

structure Layout where
  start : String.Pos.Raw
  /-- How many of the header's commands are in force at `start`. -/
  inherited : Nat
  /-- Before each of these, the header's commands up to its own are put in. -/
  anchors : List Anchor := []
  /-- The header's commands that the answer has in other words. All the others come before it, but
  for those that must wait for these. -/
  omitted : Array Nat := #[]
  /-- Whether commands that are in force already are passed over. -/
  skips : Bool := false

namespace Layout

private def source (taken : Taken) : Option Substring.Raw := taken.command.getSubstring? (withLeading := false)

/-- How many of the header's commands the answer starts with, and where it goes on. -/
private def sharedPrefix (statement : Statement) (reading : Reading) : Nat × String.Pos.Raw := Id.run do
  let past (index : Nat) (pos : String.Pos.Raw) : Option String.Pos.Raw := do
    guard (index < statement.headerLength)
    let text ← source (← statement.header[index]?)
    guard (String.Pos.Raw.substrEq reading.text pos text.str text.startPos text.bsize)
    return ⟨pos.byteIdx + text.bsize⟩
  let mut pos := reading.start
  for index in [0:statement.headerLength] do
    let some taken := statement.header[index]? | break
    -- The same text with the same command after it need not be parsed.
    if let some next := (past index pos).filter (past (index + 1) · |>.isSome) then pos := next; continue
    let parsed := Frontend.parse taken.before reading.input pos
    unless parsed.errors.isEmpty && Shape.fingerprint parsed.stx == taken.print do return (index, pos)
    pos := parsed.next
  return (statement.headerLength, pos)

private def afterHeader (statement : Statement) (start : String.Pos.Raw) (skips := true) : Layout :=
  { start, inherited := statement.header.size, skips }

/-- The likeliest. An answer that starts as a file does is read as one. -/
def first (statement : Statement) (reading : Reading) : Layout :=
  if reading.body.isSome && reading.borrowedLines == 0 then afterHeader statement reading.start else
  let (shared, start) := sharedPrefix statement reading
  if shared == statement.headerLength then afterHeader statement start
  else if reading.borrowedLines == 0 && (shared > 0 || reading.hasImports) then { start, inherited := shared }
  else afterHeader statement reading.start

/-- These may have been undone since, and to repeat them does no harm. -/
private def isHarmless (command : Syntax) : Bool :=
  [``Parser.Command.set_option, ``Parser.Command.open, ``Parser.Command.include, ``Parser.Command.omit].contains command.getKind

/-- A declaration with the words of one in the context is new if that one is out of sight. -/
def isRepeat (context : Context) (state : Command.State) (command : Syntax) : Bool :=
  let scope := state.scopes.head!
  !isHarmless command && context.inForce command && (Shape.name? command).all fun name =>
    !(ResolveName.resolveGlobalName state.env scope.opts scope.currNamespace scope.openDecls name).isEmpty

private def fullNames (currentNamespace : Name) (command : Syntax) : Array Name :=
  ((Shape.declarations command).filter Shape.isDeclaration).filterMap fun decl => (Shape.name? decl).map (Shape.fullName currentNamespace)

/-- For a command of the answer, the places in the header of the declarations that it has again: those
of its very names if it follows the header, or else those whose names end as its own do. -/
private def namesakes (statement : Statement) : Syntax → Array Nat := Id.run do
  let mut places : Std.HashMap Name (Array (Name × Nat)) := {}
  for (taken, index) in (statement.header.extract 0 statement.headerLength).zipIdx do
    for name in fullNames taken.before.scopes.head!.currNamespace taken.command do
      places := places.alter (Shape.lastPart name) fun known => (known.getD #[]).push (name, index)
  let here := statement.context.state.scopes.head!.currNamespace
  return fun command => (fullNames .anonymous command).flatMap fun written =>
    let alike := (places.getD (Shape.lastPart written) #[]).filter (written.isSuffixOf ·.1)
    let exact := alike.filter (·.1 == here ++ written)
    (if exact.isEmpty then alike else exact).map (·.2)

/-- Pairs commands with the header's, in order, by their words or by the names that they declare. -/
private def anchorsOf (statement : Statement) (namesakes : Syntax → Array Nat) (entries : Array Reading.Entry) (shared : Nat) :
    Array Anchor := Id.run do
  let mut places : Std.HashMap UInt64 (Array Nat) := {}
  for (taken, index) in (statement.header.extract 0 statement.headerLength).zipIdx do
    places := places.alter taken.print fun known => (known.getD #[]).push index
  let mut (anchors, next) := (#[], shared)
  for { command, start } in entries do
    let same := (places.getD (Shape.fingerprint command) #[]).find? (next ≤ ·)
    if let some index := same <|> (namesakes command).find? (next ≤ ·) then
      (anchors, next) := (anchors.push { start, index, repeats := same.isSome }, index + 1)
  return anchors

/-- The others that could be what the author meant. -/
def others (statement : Statement) (reading : Reading) (tried : Layout) : Array Layout := Id.run do
  if statement.header.isEmpty || reading.body.isSome && reading.borrowedLines == 0 then return #[]
  let context := statement.context
  let (shared, start) := sharedPrefix statement reading
  let entries := reading.outline context.state start
  let states (entry : Reading.Entry) := (Shape.declared entry.command).contains (Shape.lastPart statement.name)
  let some last := entries.findRev? states <|> entries.findRev? fun entry => (Shape.declarations entry.command).any Shape.isDeclaration
    | return #[]
  let namesakes := namesakes statement
  let anchors := anchorsOf statement namesakes (entries.filter (·.start < last.start)) shared
  let mut layouts := #[]
  if !tried.skips then layouts := layouts.push (afterHeader statement reading.start)
  else if shared < statement.headerLength then
    let inFull := statement.writtenName != statement.name && Shape.name? (Shape.peel last.command).2 == statement.name
    if shared > 0 || !anchors.isEmpty || inFull then layouts := layouts.push { start, inherited := shared }
  -- It has some of the header in other words, and relies on the rest.
  if anchors.any (!·.repeats) then
    let anchors := anchors.push { start := last.start, index := statement.header.size }
    layouts := layouts.push { start, inherited := shared, anchors := anchors.toList }
  let prints := Std.HashSet.ofArray (statement.header.map (·.print))
  let restated := entries.filter fun entry => !prints.contains (Shape.fingerprint entry.command)
  let omitted := ((restated.flatMap (namesakes ·.command)).filter (shared ≤ ·)).qsort
  if let some inherited := omitted[0]? then layouts := layouts.push { start, inherited, omitted, skips := true }
  let (declarations, scopes) := (entries.filter (isRepeat context context.state ·.command)).partition (Shape.isDeclaration ·.command)
  if declarations.isEmpty && !scopes.isEmpty then
    layouts := layouts.push (afterHeader statement (if shared == statement.headerLength then start else reading.start) false)
  return layouts

/-- For a task with holes, whose answer stands in their place. The likeliest comes first. -/
def forHoles (statement : Statement) (reading : Reading) : Array Layout := Id.run do
  let usual := first statement reading
  let (shared, start) := sharedPrefix statement reading
  if shared == statement.headerLength || reading.body.isSome && reading.borrowedLines == 0 then
    return #[usual] ++ others statement reading usual
  let entries := reading.outline statement.context.state start
  let namesakes := namesakes statement
  let last := entries.findRev? (statement.toTarget.isStatedBy ·.command)
  let anchors := anchorsOf statement namesakes (entries.filter fun entry => last.all (entry.start < ·.start)) shared
  let isAnchored (index : Nat) := anchors.any (·.index == index)
  let isWhole := (statement.header.extract 0 statement.headerLength).zipIdx.all fun (taken, index) =>
    index < shared || isAnchored index || taken.command.isOfKind ``Parser.Command.moduleDoc
  if isWhole then return #[{ start, inherited := shared }]
  let rest := (#[usual] ++ others statement reading usual).filter (·.anchors.isEmpty)
  if anchors.isEmpty then return rest
  let closing := last.toList.map fun entry => { start := entry.start, index := statement.header.size : Anchor }
  let inPlace : Layout := { start, inherited := shared, anchors := anchors.toList ++ closing }
  if entries.all fun entry => (namesakes entry.command).all fun index => index < shared || isAnchored index then
    return #[inPlace] ++ rest
  let (inAnyOrder, rest) := rest.partition (!·.omitted.isEmpty)
  return (inAnyOrder.push inPlace) ++ rest

end Layout
end Worker
