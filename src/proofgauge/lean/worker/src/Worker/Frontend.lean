import Lean
import Worker.Shape

/-! Imports, parsing and elaboration: the worker's use of Lean's front end, in one place. -/

namespace Worker
open Lean Elab

/-- For the elaborator's environment. A declaration that cannot be added is passed over. -/
def addUnchecked (env : Environment) (decl : Declaration) : Environment :=
  let added : Except Kernel.Exception Environment := by
    first
    | exact env.addDeclCore 0 0 decl none (doCheck := false)
    | exact env.addDeclCore 0 decl none (doCheck := false)
  added.toOption.getD env

/-- A message. Lines count from 1 and columns from 0, in code points, as in Lean. -/
structure Note where
  severity : String := "error"
  line : Nat := 1
  column : Nat := 0
  endLine : Nat := line
  endColumn : Nat := column
  text : String
  deriving ToJson

/-- For work that `lean` would not do on this thread, and so would not count against `maxHeartbeats`. -/
def uncounted [Monad m] [MonadLiftT BaseIO m] [MonadFinally m] (action : m α) : m α := do
  let before ← IO.getNumHeartbeats
  try action finally IO.setNumHeartbeats before

def isError (message : Message) : Bool := message.severity matches .error

def isAboutSorry (message : Message) : Bool := message.data.hasTag (· == `hasSorry)

def severityOf (message : Message) : String :=
  match message.severity with
  | .error => "error" | .warning => "warning" | .information => "info"

/-- At most 32 messages, errors before all others, each cut to 8,000 characters. -/
def toNotes (messages : Array Message) (place : Position → Position) : IO (Array Note) := do
  let (errors, others) := (messages.filter (!·.isSilent)).partition isError
  ((errors ++ others).extract 0 32).mapM fun message => do
    let start := place message.pos
    let stop := place (message.endPos.getD message.pos)
    return {
      severity := severityOf message, line := start.line, column := start.column, endLine := stop.line
      endColumn := stop.column, text := ((← message.data.toString).take 8000).copy }

namespace Frontend

def input (text : String) (name := "input.lean") : Parser.InputContext :=
  Parser.mkInputContext text name (normalizeLineEndings := false)

structure Header where
  imports : Array Import
  isModule : Bool
  stop : String.Pos.Raw
  errors : Array Message

def parseHeader (text : String) : IO Header := do
  let (stx, state, messages) ← Parser.parseHeader (input text)
  return { imports := HeaderSyntax.imports stx, isModule := HeaderSyntax.isModule stx
           stop := state.pos, errors := messages.toArray.filter isError }

/-- Where the first command starts, unless the imports do not parse. -/
def pastImports (env : Environment) (text : String) : IO (Option String.Pos.Raw) := do
  -- To parse a header Lean makes an empty environment, which takes as long as a small proof.
  let blanks := Parser.whitespace.run (input text) { env, options := {} } {} (Parser.mkParserState text)
  let rest := blanks.pos.extract text text.rawEndPos
  if !blanks.hasError && !["import", "module", "prelude", "public", "meta"].any fun word => rest.startsWith word then
    return blanks.pos
  let header ← parseHeader text
  return if header.errors.isEmpty then header.stop else none

/-- Where `include_str` looks from. -/
initialize sourceFile : IO.Ref (Option String) ← IO.mkRef none

/-- A module with no source counts as a file at the top of the project. -/
def standIn (module : Name) : IO Unit := do
  let sources := (System.SearchPath.parse ((← IO.getEnv "LEAN_SRC_PATH").getD "")).filter (!·.toString.isEmpty)
  let own ← if module.isAnonymous then pure none else (sources.map (modToFilePath · module "lean")).findM? (·.pathExists)
  sourceFile.set ((own <|> sources.head?.map (· / "input.lean")).map toString)

/-- Changes Lean's own elaborators of that kind. Call it before any import. -/
def wrap {γ : Type} (elaborators : KeyedDeclsAttribute γ) (kind : SyntaxNodeKind) (change : γ → γ) : IO Unit :=
  elaborators.tableRef.modify fun table =>
    table.insert kind (((table.find? kind).getD []).map fun entry => { entry with value := change entry.value })

/-- Lets a locked process elaborate again what the task has included. Call it before any import. -/
def rememberIncludes : IO Unit := do
  let known ← IO.mkRef ({} : Std.HashMap UInt64 Expr)
  let remembering (read : Term.TermElab) : Term.TermElab := fun stx type => do
    let text ← try read stx type catch error => (← known.get)[Shape.fingerprint stx]?.getDM (throw error)
    known.modify (·.insert (Shape.fingerprint stx) text)
    return text
  wrap Term.termElabAttribute `Lean.includeStr remembering

def builtIn {γ : Type} (key : SyntaxNodeKind) (value : γ) : KeyedDeclsAttribute.AttributeEntry γ := by
  first
  | exact { key, declName := `builtIn, value, isBuiltin := true }
  | exact { key, declName := `builtIn, value }

/-- For a kind of syntax that only we make. Call it before any import. -/
def add {γ : Type} (elaborators : KeyedDeclsAttribute γ) (kind : SyntaxNodeKind) (elaborator : γ) : IO Unit :=
  elaborators.tableRef.modify (·.insert kind [builtIn kind elaborator])

/-- A tactic that no text can spell. It holds another, and is given that and the action that runs it. Call it before any import. -/
def addTacticAround (kind : SyntaxNodeKind) (around : Syntax → Tactic.TacticM Unit → Tactic.TacticM Unit) : IO Unit :=
  add Tactic.tacticElabAttribute kind fun stx => around stx[0] <|
    withTheReader Core.Context (fun context => { context with currRecDepth := context.currRecDepth - 1 }) (Tactic.evalTactic stx[0])

/-- For the sake of `shake`, Lean notes the first use of each module, and then empties all its caches.
With every module noted, a task runs as it would at the end of a long file. -/
private def noteAllModules : CoreM Unit := by
  first
  | exact do for module in (← getEnv).header.moduleNames do recordExtraModUse module true; recordExtraModUse module false
  | exact pure ()

unsafe def load (header : Header) (settings : Array (String × String)) (dynlibs : Array System.FilePath) (plugins : Json) :
    IO Command.State := do
  enableInitializersExecution
  dynlibs.forM (loadDynlib ·)
  let raw := settings.foldl (fun options (name, value) => options.set name.toName value) ({} : Options)
  let env ← importModules header.imports {} (plugins := ← IO.ofExcept (fromJson? plugins)) (leakEnv := true) (loadExts := true)
    (level := if header.isModule then .exported else .private)
  let options := Elab.async.set (← Language.Lean.reparseOptions raw) false
  -- Until it has a main module, an environment cannot make equation lemmas for the imports.
  let env := env.setMainModule .anonymous
  let (_, { env, .. }) ← noteAllModules.toIO { fileName := "", fileMap := default } { env }
  -- Info trees serve editors: they take time and decide nothing.
  return { Command.mkState env {} options with infoState := { enabled := false } }

structure Parsed where
  stx : Syntax
  /-- Where the next command starts. -/
  next : String.Pos.Raw
  errors : Array Message

def parseFrom (state : Command.State) (input : Parser.InputContext) (parser : Parser.ModuleParserState) :
    Syntax × Parser.ModuleParserState × Array Message :=
  let scope := state.scopes.head!
  let context := { env := state.env, options := scope.opts, currNamespace := scope.currNamespace
                   openDecls := scope.openDecls }
  let (stx, parser, messages) := Parser.parseCommand input context parser {}
  (stx, parser, messages.toArray)

def parserAt (pos : String.Pos.Raw) : Parser.ModuleParserState := by
  first
  | exact { pos, hasLeading := false }
  | exact { pos }

def parse (state : Command.State) (input : Parser.InputContext) (pos : String.Pos.Raw) : Parsed :=
  let (stx, parser, messages) := parseFrom state input (parserAt pos)
  { stx, next := parser.pos, errors := messages.filter isError }

def Parsed.isEnd (parsed : Parsed) : Bool :=
  parsed.errors.isEmpty && parsed.stx.isOfKind ``Parser.Command.eoi

def run (state : Command.State) (input : Parser.InputContext) (pos : String.Pos.Raw)
    (action : Command.CommandElabM α) : IO (α × Command.State) := do
  let fileName := (← sourceFile.get).getD input.fileName
  let context : Command.Context :=
    { cmdPos := pos, fileName, fileMap := input.fileMap, snap? := none, cancelTk? := none }
  let ref ← IO.mkRef state
  match ← (action context ref).toBaseIO with
  | .ok value => return (value, ← ref.get)
  | .error error => throw (.userError (← error.toMessageData.toString))

def runCore (state : Command.State) (action : CoreM α) : IO α :=
  Prod.fst <$> run state (input "") 0 (Command.liftCoreM action)

private def atTopLevel (command : Syntax) (earlier : Array Syntax) : Command.CommandElabM Unit := by
  first
  | exact Command.elabCommandTopLevel command earlier
  | exact Command.elabCommandTopLevel command

private initialize preludes : IO.Ref (Array (Syntax → IO Unit)) ← IO.mkRef #[]

/-- From now on this process runs `action` before each command. -/
def beforeElaborating (action : Syntax → IO Unit) : IO Unit := preludes.modify (·.push action)

private initialize postludes : IO.Ref (Array (Array Message → IO Unit)) ← IO.mkRef #[]

/-- From now on this process runs `action` on each command's messages. -/
def afterElaborating (action : Array Message → IO Unit) : IO Unit := postludes.modify (·.push action)

/-- `earlier` is for the linters that look at a whole file. -/
def elaborate (state : Command.State) (input : Parser.InputContext) (command : Syntax)
    (pos := command.getPos?.getD 0) (earlier : Array Syntax := #[]) : IO (Command.State × Array Message) := do
  (← preludes.get).forM (· command)
  let (_, state) ← run { state with messages := {} } input pos <|
    Command.withLoggingExceptions (atTopLevel command earlier)
  let deferred := state.snapshotTasks.flatMap fun task =>
    task.get.getAll.flatMap (·.diagnostics.msgLog.toArray)
  let messages := state.messages.toArray ++ deferred
  (← postludes.get).forM (· messages)
  return ({ state with messages := {}, snapshotTasks := #[], traceState := {} }, messages)

/-- From now on this process runs `action` before it generates any code. Gives false on a Lean whose
compiler has no such hook. -/
def beforeCompiling (action : Array Name → CoreM Unit) : IO Bool := by
  first
  | exact do
      let compile ← compileDeclsRef.get
      compileDeclsRef.set fun names options => do
        if ← names.anyM Compiler.LCNF.shouldGenerateCode then action names
        compile names options
      return true
  | exact pure false

/-- Builds the index behind `exact?` or `rw?`, so that forks inherit it. `imports` must hold no
declarations of its own: the index would keep them. -/
def buildIndex (imports : Command.State) (index : String) : IO Unit :=
  runCore imports <| withTheReader Core.Context ({ · with maxHeartbeats := 0 }) <| Meta.MetaM.run' do
    if index == "rewrites" then
      discard <| Meta.Rewrites.rwFindDecls (← Meta.Rewrites.createModuleTreeRef) (mkConst ``True)
    else discard <| Meta.LibrarySearch.libSearchFindDecls (mkConst ``True)

end Frontend
end Worker
