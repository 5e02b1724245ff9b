import Worker.Attempt
import Worker.Edits
import Worker.Export
import Worker.Extract
import Worker.Holes
import Worker.Metaprograms
import Worker.Native
import Worker.Sat
import Worker.Snippet
import Worker.Sorries
import Worker.Tables

/-!
Every worker process runs this loop, and the requests that it has been sent make it what it is:

    base ─fork, import→ root ─fork, begin, append…→ prefix snapshot ─fork, pose, answer… or step…→ task process
                          ├──fork, share…→ prefix snapshot ─fork, snippet…→ task process
                          └──fork, enter…, verifier…→ verifier
-/

namespace Worker
open Lean Elab

structure Process where
  imports : Option Command.State := none
  context : Option Context := none
  statement : Option Statement := none
  /-- Only snippets are linted. -/
  linters : Array Linter := #[]
  snippet : Option Snippet := none
  search : Option Tactics.Session := none
  hole : Option Holes.HoleStatement := none
  importAxioms : Option Imports := none
  scopes : Array Verifier.Scope := #[]
  locked : Bool := false
  /-- Whether it learns when code is generated. If not, a task process serves one answer. -/
  watchesCompiler : Bool := false

variable {m : Type → Type} [MonadLiftT IO m]

private def need (value : Option α) : m α :=
  monadLift (m := IO) (value.elim (throw (.userError "a request came out of order")) pure)

private def field (request : Json) (α : Type) [FromJson α] (key : String) : m α :=
  monadLift (IO.ofExcept (request.getObjValAs? α key))

private def _root_.Lean.Elab.Command.State.inModule (imports : Command.State) (name : String) : Command.State :=
  let env := imports.env.setMainModule name.toName
  { imports with env, auxDeclNGen := (Command.mkState env).auxDeclNGen }

private def policyOf (request : Json) : IO Verifier.Policy :=
  return { extraAxioms := ← field request _ "axioms", allowNative := ← field request _ "native" }

private def wantsExport (request : Json) : Bool := request.getObjValD "export" == true

private def replyWith (news : Bundle) : IO Unit := do
  System.reply [] (← IO.ofExcept news.encode)

private def watchCompiler (process : Process) : IO Process := do
  if process.watchesCompiler then return process
  let watch := Metaprograms.watch (process.statement.map (·.context.state.env))
  let watchesCompiler ← Frontend.beforeCompiling fun names => do System.reportTainted; watch names
  unless watchesCompiler do System.reportUnwatched
  return { process with watchesCompiler }

private def lock (process : Process) : IO Process := do
  unless process.locked do System.lockDown
  watchCompiler { process with locked := true }

/-- Tells the harness if the task is at fault. -/
private def onTask (process : Process) (action : TaskM Process) : IO Process := do
  match ← action.run with
  | .ok next => return next
  | .error notes => System.reply [("broken", toJson notes)]; return process

private unsafe def prepare (process : Process) (request : Json) : String → IO Process
  | "header" => onTask process do
    let header ← Frontend.parseHeader (← field request String "text")
    unless header.errors.isEmpty do throw (← toNotes header.errors id)
    let key := toJson (header.isModule, header.imports)
    System.reply [("imports", key.compress), ("stop", header.stop.byteIdx)]
    return process
  | "import" => onTask process do
    let header ← Frontend.parseHeader (← field request String "text")
    match ← (Frontend.load header (← field request _ "options") (request.getObjValD "native")).toBaseIO with
    | .error error => throw #[{ text := toString error }]
    | .ok imports =>
      let linters ← Command.lintersRef.swap #[]
      System.reply [("modules", toJson (imports.env.header.moduleNames.map Tables.pathOf))]
      return { process with imports, linters }
  | "begin" => do
    let state := (← need process.imports).inModule (← field request String "module")
    (Frontend.standIn state.env.mainModule : IO Unit)
    let text ← field request String "text"
    let earlierSteps := if ← field request Bool "records" then some {} else none
    let tolerant ← field request Bool "tolerant"
    System.reply []
    return { process with context := some { state, text, pos := text.rawEndPos, earlierSteps, tolerant } }
  | "append" => onTask process do
    let context ← need process.context
    let text ← field request String "text"
    unless context.canAppend text do System.reply [("continues", true)]; return process
    let (context, news) := (← context.append text).publish
    replyWith news
    return { process with context }
  | "index" => do
    Frontend.buildIndex (← need process.imports) (← field request String "index")
    System.reply []
    return process
  | "extract" => do
    System.reply (← Extract.run (← need process.context) (← field request _ "text") (← field request _ "detailed"))
    return process
  | "pose" => onTask process do
    let statement ← Statement.elaborate (← need process.context) (← field request String "text")
    statement.requireAllowed (← need process.importAxioms) (← (policyOf request : IO Verifier.Policy))
    let process ← lock { process with statement }
    replyWith statement.publish
    return process
  | "survey" => do
    System.reply (← Holes.survey (← need process.context) (← field request _ "text"))
    return process
  | "sorries" => do
    System.reply (← Sorries.find (← need process.context) (← field request _ "text"))
    return process
  | "hole" => onTask process do
    let (hole, news) ← Holes.reach (← need process.context) (← field request _ "text") (← field request _ "index")
    let process ← lock process
    replyWith news
    return { process with hole }
  | other => throw (.userError s!"unknown request {other}")

/-- What a prover may know. A task process has seen nothing past its statement, so it can tell no more. -/
private def listContext (process : Process) (request : Json) : IO Json := do
  let imports ← need process.imports
  let context ← need (process.statement.map (·.context) <|> process.context)
  match ← field request String "about" with
  | "imported" => toJson <$> Library.imported imports
  | "own" => toJson <$> Library.own imports context.state
  | "signatures" => toJson <$> Library.signatures imports (← field request _ "names")
  | _ => return toJson (context.earlierSteps.getD {}).toArray

/-- A prefix snapshot keeps the text that it is sent. A task process finishes the snippet, and forgets it. -/
private def onSnippet (process : Process) (request : Json) (isEnd : Bool) : IO Process := do
  let process ← if isEnd then lock process else watchCompiler process
  unless process.watchesCompiler do System.reportTainted
  let text ← field request String "text"
  let options ← field request Snippet.SnippetOptions "options"
  let before ← process.snippet.getDM do
    Command.lintersRef.set process.linters
    let imports ← need process.imports
    let named := (request.getObjValAs? String "module").toOption.map (imports.inModule ·)
    return Snippet.start (named.getD imports) (← field request String "opening")
  let go : IO (Option Snippet) := do
    if before.canAppend text then before.append options text isEnd else return none
  let some snippet ← (if isEnd then go else System.confined go)
    | System.reply [("continues", true)]; return process
  let response := if isEnd then snippet.response.compress.toUTF8 else .empty
  let (news, unchecked) := match Bundle.encode { decls := snippet.news } with
    | .ok news => (news, snippet.unchecked)
    | .error why => (.empty, some why)
  System.reply [("split", response.size), ("unchecked", toJson unchecked),
    ("names", toJson (snippet.names.map (·.toString (escape := false))))] (response ++ news)
  return if isEnd then process else { process with snippet }

/-- The scope of the first `depth` layers. -/
private def asVerifier (process : Process) (request : Json) : IO (Process × Imports × Verifier.Scope) := do
  let imports ← need process.importAxioms
  let scopes := process.scopes.extract 0 (← field request Nat "depth")
  return (← lock process, imports, scopes.back?.getD { env := imports.env })

private def onEdit (process : Process) (request : Json) (data : ByteArray) (op : String) : IO Process := do
  let (process, imports, outer) ← asVerifier process request
  let tell (scope : Verifier.Scope) (infos : Array ConstantInfo) (doubt : Option String := none) : IO Unit := do
    if wantsExport request then return ← System.reply [] (← IO.ofExcept (Export.closure scope.env (infos.toList.map (·.name))))
    let (summaries, identities) ← Edits.summarise scope imports (← field request _ "written") infos
    System.reply [("declarations", toJson summaries), ("doubt", toJson doubt)] identities
  if op == "summary" then
    let env := (← need process.imports).env
    let index ← need (env.getModuleIdx? (← field request String "module").toName)
    tell outer env.header.moduleData[index.toNat]!.constants
    return process
  let checks := op == "module" && (request.getObjValAs? Bool "checks").toOption.getD true
  let admitting : ExceptT String IO _ := do
    let module ← MonadExcept.ofExcept (Bundle.decode data)
    return (module, ← Edits.admit outer imports module checks)
  match ← admitting.run with
  | .error why => System.reply [("refusal", why)]; return process
  | .ok (module, scope, infos) =>
    if op == "module" then tell scope infos (Inductives.doubt scope.env module.decls); return process
    System.reply []
    return { process with scopes := (process.scopes.extract 0 (← field request Nat "depth")).push scope }

private unsafe def handle (process : Process) (request : Json) (data : ByteArray) : IO Process := do
  match ← field request String "op" with
  | "fork" =>
    if ← System.fork then System.reply [("pid", (← IO.Process.getPID).toNat)]
  | op@"tabulate" | op@"axioms" =>
    let tables ← Tables.receive (← field request _ "sets") (← field request _ "tables") data
    if op == "axioms" then
      System.reply []
      return { process with importAxioms := Imports.tabulated (← need process.imports).env (tables.map (·.2)) }
    let header ← Frontend.parseHeader (← field request String "text")
    let (made, rows) ← Tables.complete (header.imports.map (·.module)) (.ofList tables.toList)
    System.reply [("made", toJson made)] rows
  | "outline" =>
    let statement ← need process.statement
    let (facts, identity) ←
      if ← field request Bool "audit" then Outline.forAudit statement (← need process.imports).env.toKernelEnv
      else pure (← Outline.forProvers statement, .empty)
    System.reply (facts.map fun (kind, values) => (kind, toJson values)) identity
  | "surroundings" => System.reply [] (← listContext process request).compress.toUTF8
  | "start" =>
    let (search, states) ← Tactics.root (← (process.hole.map (·.search)).getDM do Tactics.start (← need process.statement))
    System.reply [("states", states)]
    return { process with search }
  | "step" =>
    let (search, fields) ← Tactics.apply (← need process.search) (← field request _ "id") (← field request _ "text")
      (← field request _ "split") (← field request _ "native")
    System.reply fields
    return { process with search }
  | "facts" =>
    let facts ← Tactics.facts (← need process.search) (← field request _ "id")
    System.reply [("facts", Json.mkObj (facts.map fun (kind, names) => (kind, toJson names)))]
  | "fill" => System.reply [] (← Holes.fill (← need process.hole) (← field request _ "text"))
  | "judge_fill" =>
    let (process, imports, scope) ← asVerifier process request
    System.reply (← Holes.verify scope imports (← policyOf request) data)
    return process
  | "share" => return ← onSnippet process request false
  | "snippet" => return ← onSnippet process request true
  | "answer" =>
    unless process.watchesCompiler do System.reportTainted
    let outcome ← Attempt.run (← need process.statement) (← field request _ "blocks")
    System.reply [("reason", toJson outcome.reason), ("notes", toJson outcome.notes), ("compiles", outcome.compiles)] outcome.proof
  | "evaluate" =>
    let answer ← IO.ofExcept (Bundle.decode data)
    let state ← need (process.statement.map (·.context.state) <|> process.imports)
    discard (lock process)
    let refuted ← Frontend.runCore state (Native.firstFalse (← field request _ "claims") answer)
    System.reply [("refuted", toJson refuted)]
  | "enter" =>
    let (process, imports, outer) ← asVerifier process request
    let scope ← outer.enter imports (← IO.ofExcept (Bundle.decode data))
    System.reply []
    return { process with scopes := (process.scopes.extract 0 (← field request Nat "depth")).push scope }
  | op@"enter_module" | op@"module" | op@"summary" => return ← onEdit process request data op
  | "translate" =>
    let { constants, .. } ← readModule (← field request String "file")
    discard (lock process)
    System.reply [] (← Edits.translate constants)
  | op@"judge" | op@"replay" =>
    let (process, imports, scope) ← asVerifier process request
    let rule := if op == "judge" then Verifier.verify else Verifier.replay
    let ruling ← (rule scope imports (← policyOf request) data).run
    let exported ← match ruling, wantsExport request with
      | .ok (_, env, roots), true => IO.ofExcept (Export.closure env roots)
      | _, _ => pure .empty
    System.reply (Verifier.fieldsOf ruling) exported
    return process
  | other => return ← prepare process request other
  return process

end Worker

unsafe def main : IO Unit := do
  Lean.searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  Worker.Sat.install
  Worker.Frontend.rememberIncludes
  Worker.System.reply [("pid", (← IO.Process.getPID).toNat)]
  let mut process : Worker.Process := {}
  repeat
    let (request, data) ← Worker.System.receive
    try process ← Worker.handle process request data
    catch error => Worker.System.reply [("fault", toString error)]
