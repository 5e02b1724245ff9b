import Worker.Statement

/-! Decides, with Lean's parser, what kind of text a block of a reply is. -/

namespace Worker
open Lean Elab

/-- One way to make commands of a block. -/
structure Reading where
  input : Parser.InputContext
  start : String.Pos.Raw := 0
  hasImports : Bool := false
  /-- Where the block starts, if it follows the task's own statement as its body. -/
  body : Option String.Pos.Raw := none
  isTerm : Bool := false
  /-- Where the block starts in `input`, and how far its later lines were moved right. -/
  origin : Position := ⟨1, 0⟩
  indent : Nat := 0
  /-- How many lines at the top of `input` come from earlier blocks. -/
  borrowedLines : Nat := 0

namespace Reading

def text (reading : Reading) : String := reading.input.inputString

/-- From a position in `input` to one in the block. -/
def place (reading : Reading) (p : Position) : Position :=
  if p.line < reading.origin.line then ⟨1, 0⟩
  else if p.line == reading.origin.line then ⟨1, p.column - reading.origin.column⟩
  else ⟨p.line - reading.origin.line + 1, p.column - reading.indent⟩

/-- A body is moved right only for the parser's sake: a string of several lines stays as it was given. -/
def parse (reading : Reading) (state : Command.State) (pos : String.Pos.Raw) : Frontend.Parsed :=
  let parsed := Frontend.parse state reading.input pos
  let wasMoved (part : Syntax) :=
    part.isAtom && part.getAtomVal.contains '\n' && reading.body.any fun start => part.getPos?.any (start ≤ ·)
  if reading.indent == 0 || (parsed.stx.find? wasMoved).isNone then parsed else
    { parsed with stx := parsed.stx.rewriteBottomUp fun part =>
        if wasMoved part then part.setAtomVal (part.getAtomVal.replace ("\n".pushn ' ' reading.indent) "\n") else part }

structure Entry where
  command : Syntax
  start : String.Pos.Raw

/-- The commands, as far as they parse with no notation but the state's. -/
partial def outline (reading : Reading) (state : Command.State) (pos := reading.start) (found : Array Entry := #[]) :
    Array Entry :=
  let parsed := Frontend.parse state reading.input pos
  if parsed.stx.isOfKind ``Parser.Command.eoi || parsed.stx.isOfKind ``Parser.Command.exit then found
  else reading.outline state parsed.next (found.push { command := parsed.stx, start := parsed.stx.getPos?.getD pos })

def declares (reading : Reading) (state : Command.State) : Bool :=
  (reading.outline state).any fun entry => (Shape.declarations entry.command).any Shape.isDeclaration

def blanked (text : String) : String := text.map fun c => if c == '\n' then c else ' '

/-- `borrowed` is whole lines. -/
def after (reading : Reading) (state : Command.State) (borrowed : String) : IO Reading := do
  if borrowed.all Char.isWhitespace then return reading
  let lines := borrowed.foldl (fun count c => if c == '\n' then count + 1 else count) 0
  let text := borrowed ++ blanked (slice reading.text 0 reading.start) ++ slice reading.text reading.start reading.text.rawEndPos
  return { reading with
    input := Frontend.input text, start := (← Frontend.pastImports state.env text).getD 0, hasImports := false
    body := reading.body.map (· + borrowed), origin.line := reading.origin.line + lines, borrowedLines := lines }

private def ofBody (statement : Statement) (joint block : String) (indent := 0) : Reading :=
  let lead := statement.stem ++ joint
  let block := if indent == 0 then block else block.replace "\n" ("\n".pushn ' ' indent)
  let input := Frontend.input (lead ++ block)
  { input, body := lead.rawEndPos, origin := input.fileMap.toPosition lead.rawEndPos, indent }

private def indentation (line : String) : Nat := (line.toList.takeWhile (· == ' ')).length

/-- A reply that was stripped has lost the indentation of its first line only. These are the
amounts to try, the largest first: a comment or a string may stand further left than the tactics. -/
private def lostIndents (block : String) : List Nat :=
  match block.splitOn "\n" with
  | [] => []
  | first :: later =>
    let isCode (line : String) := !line.all Char.isWhitespace && !line.trimAscii.startsWith "--"
    let columns := ((later.filter isCode).map indentation).filter (· > 0) |>.eraseDups.mergeSort
    if first.all Char.isWhitespace || columns.any (· ≤ indentation first) then []
    else (columns.take 3).reverse.map (· - indentation first)

private structure Bodies where
  plain : Array Reading
  /-- With the first line moved right. -/
  realigned : List (Thunk Reading) := []
  term : Option Reading := none

/-- The ways to read the block as a body, given the text from its first token on. -/
private def bodies (statement : Statement) (block opening : String) : Bodies :=
  let depth := indentation statement.stem + 2
  let newLine := "\n".pushn ' ' depth
  let body (joint : String) (indent := 0) := ofBody statement joint block indent
  let firstWord := (opening.takeWhile fun c => isIdRest c).copy
  if opening.startsWith ":=" || opening.startsWith "|" || firstWord == "where" then
    { plain := (if block.front.isWhitespace then #[body ""] else #[]).push (body newLine depth) }
  else if firstWord == "by" then { plain := #[body (" :=" ++ newLine) depth, body " := "] }
  else
    { plain := #[body (" := by" ++ newLine) depth], term := some { body (" :=" ++ newLine) depth with isTerm := true }
      realigned := (lostIndents block).map fun lost => .mk fun _ => body (" := by" ++ newLine.pushn ' ' lost) depth }

/-- For a block that may use the tactics or the notation of earlier ones, and so cannot be parsed yet. -/
def asBodies (statement : Statement) (block : String) : Array Reading :=
  let { plain, term, .. } := bodies statement block block.trimAsciiStart.copy
  plain.extract 0 1 ++ term.toArray

/-- Nearly any words parse as a term. They are taken for a sentence if the first is capitalised and
names nothing. -/
private def isProse (statement : Statement) (opening : String) : Bool :=
  let word := ((opening.takeWhile (!·.isWhitespace)).dropEndWhile (!isIdRest ·)).copy
  let state := statement.context.state
  let scope := state.scopes.head!
  let name := Name.mkSimple word
  word.front.isUpper && word.all (fun c => c.isAlpha || c == '\'' || c == '!')
    && ((Parser.getTokenTable state.env).find? word).isNone
    && !(statement.stem.split (!isIdRest ·)).any (·.copy == word)
    && !scope.varDecls.any (·.raw.find? (·.getId == name) |>.isSome)
    && (ResolveName.resolveGlobalName state.env scope.opts scope.currNamespace scope.openDecls name).isEmpty

/-- Prose after the code of a reply that has no fences. -/
def isEpilogue (reading : Reading) (pos : String.Pos.Raw) (parsed : Frontend.Parsed) : Bool :=
  let here := reading.input.fileMap.toPosition pos
  let before := slice reading.input.inputString 0 pos
  parsed.errors[0]?.any (·.pos == here) && here.column ≤ reading.indent
    && (before.dropEndWhile (· == ' ')).endsWith ("\n".pushn ' ' reading.indent ++ "\n")

/-- The first command, or where in the block it goes wrong. A body must also not stop short of text
that is no command. -/
def firstCommand (state : Command.State) (fenced : Bool) (reading : Reading) : Except Position Syntax := do
  let first := Frontend.parse state reading.input reading.start
  if let some error := first.errors[0]? then throw (reading.place error.pos)
  if reading.body.isNone then return first.stx
  -- `by` with no tactics parses, and would leave the whole block to be read as commands.
  let stop := reading.input.fileMap.toPosition (first.stx.getTailPos?.getD 0)
  unless Position.lt reading.origin stop do throw ⟨1, 0⟩
  let second := Frontend.parse state reading.input first.next
  if let some error := second.errors[0]? then
    if fenced || !reading.isEpilogue first.next second then throw (reading.place error.pos)
  return first.stx

/-- The block's own `import` lines are passed over: they add nothing to the context. -/
def ofCommands (state : Command.State) (block : String) : IO Reading := do
  let start := (← Frontend.pastImports state.env block).getD 0
  let hasImports := ((slice block 0 start).splitOn "\n").any fun line => line.startsWith "import " || line == "module"
  return { input := Frontend.input block, start, hasImports }

/-- Whether some declaration parses, from the reading's start on. -/
private partial def declaresSomething (state : Command.State) (reading : Reading) (pos := reading.start) : Bool :=
  let parsed := Frontend.parse state reading.input pos
  !parsed.stx.isOfKind ``Parser.Command.eoi &&
    (parsed.errors.isEmpty && (Shape.declarations parsed.stx).any Shape.isDeclaration || declaresSomething state reading parsed.next)

/-- The block with the prose before its code blanked out, so that positions stay. -/
private def afterProse (state : Command.State) (block : String) (allowBody : Bool) : IO (Option String) := do
  let lines := (block.splitOn "\n").toArray
  let starts := lines.zipIdx.filter fun (line, number) =>
    let word := (line.trimAsciiStart.takeWhile (!·.isWhitespace)).copy
    number > 0 && (!line.startsWith " " || lines[number - 1]!.isEmpty) && (word.startsWith "@[" || ((Parser.getTokenTable state.env).find? word).isSome)
  for (line, number) in starts.extract 0 200 do
    let rest := "".pushn '\n' number ++ "\n".intercalate (lines.extract number).toList
    if allowBody && (line.trimAscii.copy.push ' ').startsWith "by " && lines[number - 1]!.isEmpty then return rest
    let reading ← ofCommands state rest
    if (Frontend.parse state reading.input reading.start).errors.isEmpty
        && declaresSomething state reading then return rest
  return none

/-- The block up to a paragraph of prose, which bare tactics would otherwise run into. -/
private def beforeProse (statement : Statement) (block : String) : Option String := do
  let paragraphs := block.splitOn "\n\n"
  let count ← (paragraphs.drop 1).findIdx? (isProse statement)
  return "\n\n".intercalate (paragraphs.take (count + 1))

/-- The readings to try, none if the block is not Lean. Where none parses, the one that gets
furthest, for its error. -/
partial def all (statement : Statement) (block : String) (fenced : Bool) : IO (Array Reading) := do
  let state := statement.context.state
  let commands ← ofCommands state block
  let first := Frontend.parse state commands.input commands.start
  if first.isEnd then return #[]
  if first.errors.isEmpty && (Shape.body? (Shape.peel first.stx).2).isSome then return #[commands]
  let opening := slice block commands.start block.rawEndPos
  let { plain, realigned, term } := bodies statement block opening
  let prose := isProse statement opening
  let term := if prose then #[] else term.toArray
  let parse (reading : Reading) := (firstCommand state fenced reading).toOption.map (reading, ·)
  let parses (reading : Reading) := (parse reading).isSome
  let asGiven := plain.findSome? parse
  let moved := (realigned.findSome? (parse ·.get)).filter fun (_, tree) => !asGiven.any (·.2.structEq tree)
  let parsed := (asGiven.toArray ++ moved.toArray).map (·.1)
  -- `rfl` is a tactic and a term, and the two do not prove the same things.
  unless parsed.isEmpty do return parsed ++ term.filter parses
  if first.errors.isEmpty then return #[commands]
  if prose || !fenced then
    if let some code ← afterProse state block prose then
      if code != block then return ← all statement code fenced
  if prose then return #[]
  if let some code := (beforeProse statement block).filter fun _ => !fenced then
    return ← all statement code fenced
  if term.any parses then return term
  let firstToken := commands.input.fileMap.toPosition commands.start
  let mut (best, reach) := (none, firstToken)
  for reading in #[commands] ++ plain ++ (realigned.reverse.map (·.get)).toArray ++ (if fenced then term else #[]) do
    if let .error error := firstCommand state fenced reading then
      -- An unknown tactic is reported one column into its name.
      if Position.lt ⟨reach.line, reach.column + 1⟩ error then (best, reach) := (some reading, error)
  return (if fenced then best <|> some commands else best).toArray

end Reading
end Worker
