import Worker.InfoTrees
import Worker.Statement

/-!
A snippet is a whole file that is held to no statement. It is elaborated as the community REPL
would: with linters, and on past its errors. Its first commands may be taken in by a parent, which
all snippets that start with them then share.
-/

namespace Worker
open Lean Elab

structure Snippet where
  imports : Environment
  state : Command.State
  text : String
  parser : Parser.ModuleParserState
  commands : Array Syntax := #[]
  /-- Where the last command was parsed. -/
  last : Option (Parser.ModuleParserState × Command.State) := none
  messages : Array Json := #[]
  sorries : Array Json := #[]
  trees : Array Json := #[]
  /-- For a strict server: what the judge is to replay, and why that may not be everything. -/
  news : Array Declaration := #[]
  published : NameSet := {}
  unchecked : Option String := none

namespace Snippet

structure Wishes where
  strict : Bool
  infotree : Option String
  deriving FromJson

private def inputOf (text : String) := Frontend.input text "<input>"

def start (imports : Command.State) (opening : String) : Snippet :=
  { imports := imports.env, state := { imports with infoState.enabled := true }, text := opening
    parser := Frontend.parserAt opening.rawEndPos }

private def messageJson (message : Message) : IO Json :=
  return Json.mkObj [("severity", severityOf message), ("pos", InfoTrees.position message.pos),
    ("endPos", (message.endPos.map InfoTrees.position).getD .null),
    ("data", (← message.data.toString).trimAscii.copy)]

/-- An `example` as a definition, since Lean keeps no trace of it. -/
private partial def keptExample? (index : Nat) (command : Syntax) (outer : Array Syntax := #[]) : Option Syntax :=
  let (prefixes, inner) := Shape.peel command outer
  if inner.isOfKind ``guardMsgsCmd then keptExample? index inner.getArgs.back! prefixes
  else if inner[1].isOfKind ``Parser.Command.example then
    Shape.withPrefixes prefixes (Shape.named (Statement.nameForExample index) inner)
  else none

private def publish (snippet : Snippet) (before after : Command.State) : IO Snippet := do
  let added := newConstants before.env.toKernelEnv after.env.toKernelEnv
  let news := declarationsSince before.env.toKernelEnv after.env.toKernelEnv (added.map (·.name))
    |>.filter (!·.getNames.any snippet.published.contains)
  let unsafeProof ← (added.filter fun info => info.isUnsafe || info.isPartial).findM? fun info =>
    Frontend.runCore after (Meta.isProp info.type).run'
  return { snippet with
    news := snippet.news ++ news
    published := news.foldl (fun names decl => decl.getNames.foldl (·.insert ·) names) snippet.published
    unchecked := snippet.unchecked <|> unsafeProof.map fun info =>
      s!"`{privateToUserName info.name}` is unsafe, and so proves nothing" }

private def step (snippet : Snippet) (wishes : Wishes) (input : Parser.InputContext) (command : Syntax)
    (parser : Parser.ModuleParserState) (complaints : Array Message) : IO Snippet := do
  let before := snippet.state
  let pos := snippet.parser.pos
  let (printed, state, messages) ← IO.FS.withIsolatedStreams
    (isolateStderr := Core.stderrAsMessages.get before.scopes.head!.opts)
    (Frontend.elaborate before input command pos snippet.commands)
  let output : Array Message := if printed.isEmpty then #[] else
    #[{ fileName := input.fileName, severity := .information, pos := input.fileMap.toPosition pos, data := printed }]
  let trees := state.infoState.substituteLazy.get.trees.toArray.extract 0 1
  let mut next := { snippet with
    parser, state := { state with infoState := { enabled := true } }, last := (snippet.parser, before)
    commands := snippet.commands.push command
    messages := snippet.messages ++ (← (complaints ++ messages ++ output).mapM messageJson)
    sorries := snippet.sorries ++ (← trees.flatMapM (InfoTrees.sorries snippet.imports)) }
  if let some detail := wishes.infotree then
    next := { next with trees := next.trees ++ (← trees.flatMapM (InfoTrees.render detail none)) }
  if wishes.strict then
    next ← next.publish before state
    if let some kept := keptExample? snippet.commands.size command then
      let (_, state, _) ← IO.FS.withIsolatedStreams (Frontend.elaborate before input kept)
      next ← next.publish before state
    if command.isOfKind ``Parser.Command.exit && !(input.atEnd parser.pos) then
      next := { next with unchecked := "what follows `#exit` is not checked" }
  return next

/-- Whether the last command reads the same with `more` after it. -/
def canAppend (snippet : Snippet) (more : String) : Bool :=
  snippet.last.all fun (parser, state) =>
    let (command, next, complaints) := Frontend.parseFrom state (inputOf (snippet.text ++ more)) parser
    complaints.isEmpty && next.pos == snippet.parser.pos && command.structEq snippet.commands.back!

/-- Unless `more` ends the snippet, this stops before a command that does not parse, which the rest
may yet complete. -/
def append (snippet : Snippet) (wishes : Wishes) (more : String) (isEnd : Bool) : IO Snippet := do
  let mut snippet := { snippet with text := snippet.text ++ more, news := #[] }
  let input := inputOf snippet.text
  repeat
    let (command, parser, complaints) := Frontend.parseFrom snippet.state input snippet.parser
    let isLast := Parser.isTerminalCommand command
    if !isEnd && (isLast || !complaints.isEmpty) then break
    if !Shape.isInert command || Shape.hasToken command (·.endsWith "?") then System.reportSpent
    snippet ← snippet.step wishes input command parser complaints
    if isLast then break
  return snippet

/-- The REPL leaves out what is empty. -/
def response (snippet : Snippet) : Json :=
  Json.mkObj <| [("messages", snippet.messages), ("sorries", snippet.sorries), ("infotree", snippet.trees)].filterMap
    fun (key, values) => if values.isEmpty then none else some (key, .arr values)

end Snippet
end Worker
