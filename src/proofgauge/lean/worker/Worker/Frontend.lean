import Lean

/-! Imports, parsing and elaboration: the worker's use of Lean's front end, in one place. -/

namespace Worker
open Lean Elab

/-- A message. Lines count from 1 and columns from 0, in code points, as in Lean. -/
structure Note where
  severity : String := "error"
  line : Nat := 1
  column : Nat := 0
  endLine : Nat := line
  endColumn : Nat := column
  text : String
  deriving ToJson

def isError (message : Message) : Bool := message.severity matches .error

def isAboutSorry (message : Message) : Bool := message.data.hasTag (· == `hasSorry)

/-- At most 32 messages, errors before all others, each cut to 8,000 characters. -/
def toNotes (messages : Array Message) (place : Position → Position) : IO (Array Note) := do
  let (errors, others) := (messages.filter (!·.isSilent)).partition isError
  ((errors ++ others).extract 0 32).mapM fun message => do
    let start := place message.pos
    let stop := place (message.endPos.getD message.pos)
    let severity := match message.severity with
      | .error => "error" | .warning => "warning" | .information => "info"
    return {
      severity, line := start.line, column := start.column, endLine := stop.line
      endColumn := stop.column, text := ((← message.data.toString).take 8000).copy }

namespace Frontend

def input (text : String) : Parser.InputContext :=
  Parser.mkInputContext text "input.lean" (normalizeLineEndings := false)

structure Header where
  imports : Array Import
  isModule : Bool
  stop : String.Pos.Raw
  errors : Array Message

def parseHeader (text : String) : IO Header := do
  let (stx, state, messages) ← Parser.parseHeader (input text)
  return { imports := HeaderSyntax.imports stx, isModule := HeaderSyntax.isModule stx
           stop := state.pos, errors := messages.toArray.filter isError }

unsafe def load (header : Header) (settings : Array (String × String)) : IO Command.State := do
  enableInitializersExecution
  let raw := settings.foldl (fun options (name, value) => options.set name.toName value) ({} : Options)
  let env ← importModules header.imports {} (leakEnv := true) (loadExts := true)
    (level := if header.isModule then .exported else .private)
  -- Linters and info trees serve editors: they take time and decide nothing.
  Command.lintersRef.set #[]
  let options := Elab.async.set (← Language.Lean.reparseOptions raw) false
  return { Command.mkState env {} options with infoState := { enabled := false } }

structure Parsed where
  stx : Syntax
  /-- Where the next command starts. -/
  next : String.Pos.Raw
  errors : Array Message

def parse (state : Command.State) (input : Parser.InputContext) (pos : String.Pos.Raw) : Parsed :=
  let scope := state.scopes.head!
  let context := { env := state.env, options := scope.opts, currNamespace := scope.currNamespace
                   openDecls := scope.openDecls }
  let (stx, parser, messages) := Parser.parseCommand input context { pos, hasLeading := false } {}
  { stx, next := parser.pos, errors := messages.toArray.filter isError }

def Parsed.isEnd (parsed : Parsed) : Bool :=
  parsed.errors.isEmpty && parsed.stx.isOfKind ``Parser.Command.eoi

def run (state : Command.State) (input : Parser.InputContext) (pos : String.Pos.Raw)
    (action : Command.CommandElabM α) : IO (α × Command.State) := do
  let context : Command.Context :=
    { cmdPos := pos, fileName := input.fileName, fileMap := input.fileMap, snap? := none, cancelTk? := none }
  let ref ← IO.mkRef state
  match ← (action context ref).toBaseIO with
  | .ok value => return (value, ← ref.get)
  | .error error => throw (.userError (← error.toMessageData.toString))

def runCore (state : Command.State) (action : CoreM α) : IO α :=
  Prod.fst <$> run state (input "") 0 (Command.liftCoreM action)

def elaborate (state : Command.State) (input : Parser.InputContext) (command : Syntax) :
    IO (Command.State × Array Message) := do
  let (_, state) ← run { state with messages := {} } input (command.getPos?.getD 0) <|
    withLogging (Command.elabCommandTopLevel command)
  let deferred := state.snapshotTasks.flatMap fun task =>
    task.get.getAll.flatMap (·.diagnostics.msgLog.toArray)
  return ({ state with messages := {}, snapshotTasks := #[], traceState := {} },
    state.messages.toArray ++ deferred)

/-- From now on this process runs `action` before it generates any code. -/
def beforeCompiling (action : IO Unit) : IO Unit := do
  let compile ← compileDeclsRef.get
  compileDeclsRef.set fun names options => do
    if ← names.anyM Compiler.LCNF.shouldGenerateCode then action
    compile names options

/-- Builds the index behind `exact?` or `rw?`, so that forks inherit it. `imports` must hold no
declarations of its own: the index would keep them. -/
def buildIndex (imports : Command.State) (index : String) : IO Unit :=
  runCore imports <| withTheReader Core.Context ({ · with maxHeartbeats := 0 }) <| Meta.MetaM.run' do
    if index == "rewrites" then
      discard <| Meta.Rewrites.rwFindDecls (← Meta.Rewrites.createModuleTreeRef) (mkConst ``True)
    else discard <| Meta.LibrarySearch.libSearchFindDecls (mkConst ``True)

end Frontend
end Worker
