import Worker.InfoTrees
import Worker.Context
import Worker.Declared
import Worker.Protocol

/-!
A snippet is a whole file that is held to no statement. It is elaborated as the community REPL
would: with linters, and on past its errors. Its first commands may be taken in by a prefix
snapshot, which all snippets that start with them then share.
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
  /-- What the verifier is to replay, and why that may not be everything. -/
  news : Array Declaration := #[]
  unchecked : Option String := none
  /-- The full names of what it declares, in order. -/
  names : Array Name := #[]

namespace Snippet

structure Reply where
  /-- Whether the text carries on the last command, so that nothing was elaborated. -/
  continues : Bool := false
  /-- Where the REPL's response ends in the data, and the declarations start. -/
  split : Nat := 0
  unchecked : Option String := none
  names : Array String := #[]
  needsPlainPass : Bool := false
  deriving ToJson

private def inputOf (text : String) := Frontend.input text "<input>"

def start (imports : Command.State) (opening : String) : Snippet :=
  { imports := imports.env, state := { imports with infoState.enabled := true }, text := opening
    parser := Frontend.parserAt opening.rawEndPos }

private def messageJson (message : Message) : IO Json :=
  return Json.mkObj [("severity", severityOf message), ("pos", InfoTrees.position message.pos),
    ("endPos", (message.endPos.map InfoTrees.position).getD .null),
    ("data", (← message.data.toString).trimAscii.copy)]

private def step (snippet : Snippet) (options : SnippetOptions) (input : Parser.InputContext) (command : Syntax)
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
  if let some detail := options.infotree then
    next := { next with trees := next.trees ++ (← trees.flatMapM (InfoTrees.render detail none)) }
  if options.names then next := { next with names := next.names ++ Declared.names before state command }
  if options.replay then
    let (news, objection) ← Declared.forReplay before state command trees snippet.commands.size
    let exits := command.isOfKind ``Parser.Command.exit && !input.atEnd parser.pos
    next := { next with
      news := next.news ++ news
      unchecked := next.unchecked <|> objection <|> (if exits then some "what follows `#exit` is not checked" else none) }
  return next

/-- Whether the last command reads the same with `more` after it. -/
def canAppend (snippet : Snippet) (more : String) : Bool :=
  snippet.last.all fun (parser, state) =>
    let (command, next, complaints) := Frontend.parseFrom state (inputOf (snippet.text ++ more)) parser
    complaints.isEmpty && next.pos == snippet.parser.pos && command.structEq snippet.commands.back!

/-- Unless `more` ends the snippet, this stops before a command that does not parse, which the rest
may yet complete. -/
def append (snippet : Snippet) (options : SnippetOptions) (more : String) (isEnd : Bool) : IO Snippet := do
  let mut snippet := { snippet with text := snippet.text ++ more, news := #[] }
  let input := inputOf snippet.text
  repeat
    let (command, parser, complaints) := Frontend.parseFrom snippet.state input snippet.parser
    let isLast := Parser.isTerminalCommand command
    if !isEnd && (isLast || !complaints.isEmpty) then break
    if !Shape.isInert command || Shape.searchesLibrary command then System.reportTainted
    snippet ← snippet.step options input command parser complaints
    if isLast then break
  return snippet

/-- The REPL leaves out what is empty. -/
def response (snippet : Snippet) : Json :=
  Json.mkObj <| [("messages", snippet.messages), ("sorries", snippet.sorries), ("infotree", snippet.trees)].filterMap
    fun (key, values) => if values.isEmpty then none else some (key, .arr values)

def reply (snippet : Snippet) (isEnd : Bool) : Reply × ByteArray :=
  let response := if isEnd then snippet.response.compress.toUTF8 else .empty
  let (news, unchecked) := match Bundle.encode { decls := snippet.news } with
    | .ok news => (news, snippet.unchecked)
    | .error why => (.empty, some why)
  ({ split := response.size, unchecked, names := snippet.names.map (·.toString (escape := false)) }, response ++ news)

end Snippet
end Worker
