import Worker.Choice

/-! What a reply's answer takes from the blocks before it. -/

namespace Worker.Borrowing
open Lean Elab

private structure Offer extends Reading.Entry where
  block : Nat
  stop : String.Pos.Raw
  names : Array Name
  print : UInt64
  /-- Whether it is the last proof of a part of the task that the answer lacks. -/
  isPart : Bool

private def Offer.key (offer : Offer) : Nat × Nat := (offer.block, offer.start.byteIdx)

/-- Whether it only decides how the commands after it are read. -/
private def setsScope (command : Syntax) : Bool :=
  Shape.isScoped command || command.isOfKind ``Parser.Command.end || command.isOfKind ``Parser.Command.section

/-- Whether it takes effect with no mention of a name, as notation, an instance or a `simp` lemma does. -/
private def Offer.isAmbient (offer : Offer) : Bool :=
  offer.names.isEmpty || (Shape.declarations offer.command).any fun decl =>
    !decl[0][1].isNone || decl[1].isOfKind ``Parser.Command.instance

/-- Another try at the task is taken only where the answer cites it. -/
private def isTry (statement : Statement) (command : Syntax) : Bool := statement.targets.any (·.isStatedBy command)

/-- Of each name only the last version. -/
private def offers (statement : Statement) (blocks : Array Block) (own : Array Reading.Entry) (unmet : Array Target) : IO (Array Offer) := do
  let state := statement.context.state
  let settled := (statement.header.filter (!Shape.hasHole ·.command)).flatMap (Shape.declared ·.command)
  let mut names := NameSet.ofArray (settled ++ own.flatMap (Shape.declared ·.command) ++ #[Shape.lastPart statement.name])
  let mut prints := Std.HashSet.ofArray (own.map (Shape.fingerprint ·.command) ++ statement.header.map (·.print))
  let mut (found, unmet) := (#[], unmet)
  for (block, index) in blocks.zipIdx.reverse do
    let some reading := (← Reading.all statement block.text block.fenced)[0]?.filter (·.body.isNone) | continue
    -- Prose may have been blanked out, which moves the bytes.
    let entries := reading.outline state
    let inBlock (pos : String.Pos.Raw) := (Frontend.input block.text).fileMap.ofPosition (reading.input.fileMap.toPosition pos)
    let mut stop := reading.text.rawEndPos
    for { command, start } in entries.reverse do
      let exact := if block.fenced then id else inBlock
      let offer : Offer := { command, start := exact start, block := index, names := Shape.declared command
                             stop := exact (if block.fenced then stop else command.getTailPos?.getD stop)
                             print := Shape.fingerprint command
                             isPart := !Shape.hasHole command && unmet.any (·.isStatedBy command) }
      stop := start
      let inner := (Shape.peel command).2
      let isRemark := inner[1].isOfKind ``Parser.Command.example || inner[0].getAtomVal.startsWith "#"
        || inner.isOfKind ``Parser.Command.moduleDoc || inner.isOfKind ``Parser.Command.import
      let isKnown := offer.names.any names.contains || !setsScope command && prints.contains offer.print
      if offer.isPart then unmet := unmet.filter (!·.isStatedBy command)
      else if isRemark || isKnown || offer.names.isEmpty && isTry statement command then continue
      names := offer.names.foldl (·.insert ·) names
      prints := prints.insert offer.print
      found := found.push offer
  return found.reverse

/-- `taken`, with the declarations that are mentioned, and the rest that those blocks put in force. -/
private partial def closure (offers taken : Array Offer) (mentioned : NameSet) : Array Offer :=
  let mentioned := taken.foldl (fun found offer => Shape.mentions offer.command found) mentioned
  let keys := Std.HashSet.ofArray (taken.map (·.key))
  let lenders := Std.HashSet.ofArray (taken.map (·.block))
  let more := offers.filter fun offer =>
    keys.contains offer.key || offer.names.any mentioned.contains || offer.names.isEmpty && lenders.contains offer.block
  if more.size == taken.size then taken else closure offers more mentioned

/-- The blocks, line for line, with all that is not taken blanked out. -/
private def textOf (blocks : Array Block) (taken : Array Offer) : String := Id.run do
  if taken.isEmpty then return ""
  let mut text := ""
  for (block, index) in blocks.zipIdx do
    let mut pos : String.Pos.Raw := 0
    for offer in taken.filter (·.block == index) do
      text := text ++ Reading.blanked (slice block.text pos offer.start) ++ slice block.text offer.start offer.stop
      pos := offer.stop
    text := text ++ Reading.blanked (slice block.text pos block.text.rawEndPos) ++ "\n"
  return text

/-- The texts to put before the answer: what it names, and then also what it may use unnamed. The
flag tells whether the text may bring new syntax. -/
def texts (statement : Statement) (earlier : Array Block) (answer : Reading) : IO (Array (String × Bool)) := do
  if earlier.isEmpty then return #[("", false)]
  let own := answer.outline statement.context.state
  let parts := if statement.earlier.isEmpty then #[] else statement.targets
  let offers ← offers statement earlier own (parts.filter fun target => !own.any (target.isStatedBy ·.command))
  -- By its words, since it may not parse without what it borrows.
  let words := (answer.text.split (!isIdRest ·)).fold (fun found word => found.insert (Name.mkSimple word.copy)) NameSet.empty
  let mentioned := own.foldl (fun found entry => Shape.mentions entry.command found) words
  let named := closure offers (offers.filter (·.isPart)) mentioned
  let known := own.map (Shape.fingerprint ·.command) ++ statement.header.map (·.print)
  let ambient := offers.filter fun offer =>
    offer.isPart || offer.isAmbient && !isTry statement offer.command && !Shape.hasHole offer.command && !known.contains offer.print && !offer.command.isOfKind ``Parser.Command.end
  let all := closure offers ambient mentioned
  return (if all.size > named.size then #[named, all] else #[named]).map fun taken =>
    (textOf earlier taken, taken.any fun offer => offer.names.isEmpty && !Shape.isInert offer.command)

end Worker.Borrowing
