import Worker.Statement

/-! Decides, with Lean's parser, which block of a reply is the answer and what kind of text it is. -/

namespace Worker
open Lean Elab

/-- One way to make commands of a block. -/
structure Reading where
  input : Parser.InputContext
  start : String.Pos.Raw := 0
  /-- Whether the first command is the task's own statement with the block as its body. -/
  completesStatement := false
  /-- Where the block starts in `input`, and how far its later lines were moved right. -/
  origin : Position := ⟨1, 0⟩
  indent : Nat := 0

namespace Reading

/-- From a position in `input` to one in the block. -/
def place (reading : Reading) (p : Position) : Position :=
  if p.line < reading.origin.line then ⟨1, 0⟩
  else if p.line == reading.origin.line then ⟨1, p.column - reading.origin.column⟩
  else ⟨p.line - reading.origin.line + 1, p.column - reading.indent⟩

private def ofBody (statement : Statement) (joint block : String) (indent := 0) : Reading :=
  let lead := statement.stem ++ joint
  let block := if indent == 0 then block else block.replace "\n" ("\n".pushn ' ' indent)
  let input := Frontend.input (lead ++ block)
  { input, completesStatement := true, origin := input.fileMap.toPosition lead.rawEndPos, indent }

private def indentation (line : String) : Nat := (line.toList.takeWhile (· == ' ')).length

/-- The ways to read the block as a body, given the text from its first token on. -/
private def bodies (statement : Statement) (block opening : String) : Array Reading × Option Reading :=
  let depth := indentation statement.stem + 2
  let newLine := "\n".pushn ' ' depth
  let body (joint : String) (indent := 0) := ofBody statement joint block indent
  let firstWord := (opening.takeWhile fun c => isIdRest c).copy
  if opening.startsWith ":=" || opening.startsWith "|" || firstWord == "where" then
    ((if block.front.isWhitespace then #[body ""] else #[]).push (body newLine depth), none)
  else if firstWord == "by" then (#[body (" :=" ++ newLine) depth, body " := "], none)
  else
    -- A reply that was stripped has lost the indentation of its first line only.
    let later := (block.splitOn "\n").drop 1 |>.takeWhile (!·.all Char.isWhitespace) |>.map indentation
    let lost := if opening.length == block.length then later.min?.getD 0 else 0
    let realigned := if lost > 0 then #[body (" := by" ++ newLine.pushn ' ' lost) depth] else #[]
    (#[body (" := by" ++ newLine) depth] ++ realigned, body (" :=" ++ newLine) depth)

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

/-- Where, in the block, the first command goes wrong. A body must also not stop short of text that
is no command. -/
private def firstError (state : Command.State) (fenced : Bool) (reading : Reading) : Option Position := do
  let first := Frontend.parse state reading.input reading.start
  if let some error := first.errors[0]? then return reading.place error.pos
  guard reading.completesStatement
  -- `by` with no tactics parses, and would leave the whole block to be read as commands.
  let stop := reading.input.fileMap.toPosition (first.stx.getTailPos?.getD 0)
  unless Position.lt reading.origin stop do return ⟨1, 0⟩
  let second := Frontend.parse state reading.input first.next
  let error ← second.errors[0]?
  guard (fenced || !reading.isEpilogue first.next second)
  return reading.place error.pos

/-- The block's own `import` lines are passed over: they add nothing to the context. -/
private def ofCommands (state : Command.State) (block : String) : IO Reading :=
  return { input := Frontend.input block, start := (← Frontend.pastImports state.env block).getD 0 }

/-- The declarations from the reading's start on, each with whether it parses. -/
private partial def declarationsOf (state : Command.State) (reading : Reading) (pos := reading.start)
    (found : Array (Syntax × Bool) := #[]) : Array (Syntax × Bool) :=
  let parsed := Frontend.parse state reading.input pos
  if parsed.stx.isOfKind ``Parser.Command.eoi then found else
    let here := (Shape.declarations parsed.stx).filter (·[0].isOfKind ``Parser.Command.declModifiers)
    declarationsOf state reading parsed.next (found ++ here.map (·, parsed.errors.isEmpty))

/-- The block with the prose before its code blanked out, so that positions stay. -/
private def afterProse (state : Command.State) (block : String) (allowBody : Bool) : IO (Option String) := do
  let lines := (block.splitOn "\n").toArray
  let starts := lines.zipIdx.filter fun (line, number) =>
    let word := (line.takeWhile (!·.isWhitespace)).copy
    number > 0 && (word.startsWith "@[" || ((Parser.getTokenTable state.env).find? word).isSome)
  for (line, number) in starts.extract 0 200 do
    let rest := "".pushn '\n' number ++ "\n".intercalate (lines.extract number).toList
    if allowBody && (line == "by" || line.startsWith "by ") && lines[number - 1]!.isEmpty then return rest
    let reading ← ofCommands state rest
    if (Frontend.parse state reading.input reading.start).errors.isEmpty
        && (declarationsOf state reading).any (·.2) then return rest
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
  let (plain, term) := bodies statement block opening
  let prose := isProse statement opening
  let term := if prose then #[] else term.toArray
  let parses (reading : Reading) := (firstError state fenced reading).isNone
  -- `rfl` is a tactic and a term, and the two do not prove the same things.
  let parsed := (plain.filter parses).extract 0 (if term.isEmpty then 1 else 2)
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
  for reading in #[commands] ++ plain ++ (if fenced then term else #[]) do
    if let some error := firstError state fenced reading then
      -- An unknown tactic is reported one column into its name.
      if Position.lt ⟨reach.line, reach.column + 1⟩ error then (best, reach) := (some reading, error)
  return (if fenced then best <|> some commands else best).toArray

private inductive Role | nothing | broken | aside | body | other | sketch | solution
  deriving BEq

private def roleOf (statement : Statement) (readings : Array Reading) : Role := Id.run do
  let some reading := readings[0]? | return .nothing
  let state := statement.context.state
  if reading.completesStatement then
    return if (firstError state true reading).isNone then .body else .broken
  let lastWord (name : Option Name) := name.map (·.updatePrefix .anonymous)
  let all := declarationsOf state reading
  let stating := all.filter fun (command, _) => lastWord (Shape.name? command) == lastWord statement.writtenName
  let some (command, _) := stating.back?
    | return if all.isEmpty then .nothing else if all.any (Shape.name? ·.1 |>.isSome) then .other else .aside
  -- One that goes wrong within its proof is still an attempt at a solution.
  let words := ((Shape.body? command).bind (·.getSubstring? false false)).map (·.toString.toList.filter (!·.isWhitespace))
  let isEmpty := words.all fun words => [":=", ":=by", ""].contains (String.ofList words)
  return if isEmpty || Shape.hasToken command (· == "sorry") then .sketch else .solution

/-- One block only is judged, so that a reply is one attempt: the last that gives the theorem with a
proof, and otherwise the last that is Lean. -/
def choose (statement : Statement) (blocks : Array String) (fenced : Bool) : IO (Nat × Array Reading) := do
  let readings ← blocks.mapM (all statement · fenced)
  let roles := if blocks.size == 1 then #[] else readings.map (roleOf statement)
  let lastOf (wanted : List Role) := (roles.zipIdx.findRev? (wanted.contains ·.1)).map (·.2)
  let index := [[.solution], [.body, .other], [.sketch], [.aside, .broken]].findSome? lastOf
  let index := index.getD (blocks.size - 1)
  return (index, readings[index]?.getD #[])

end Reading
end Worker
