import Worker.Attempt
import Worker.Completion
import Worker.Counterexample
import Worker.Edits
import Worker.Export
import Worker.Extract
import Worker.HoleOutline
import Worker.Holes
import Worker.Instances
import Worker.Lookup
import Worker.Native
import Worker.Sat
import Worker.Sketch
import Worker.Snippet
import Worker.Sorries
import Worker.Tables
import Worker.Vetting

/-!
Every worker process runs this loop. What it can serve depends on the requests that it and those
that it was forked from have served: `need` refuses any other.

    base → root ─┬→ prefix snapshot → task process
                 └→ verifier
-/

namespace Worker
open Lean Elab

structure Process where
  imports : Option Command.State := none
  context : Option Context := none
  statement : Option Statement := none
  template : Option Template := none
  /-- Only snippets are linted. -/
  linters : Array Linter := #[]
  snippet : Option Snippet := none
  search : Option Tactics.Session := none
  hole : Option Holes.HoleStatement := none
  /-- What each imported constant rests on. -/
  importAxioms : Option Imports := none
  scopes : Array Verifier.Scope := #[]
  locked : Bool := false
  /-- Whether it learns when code is generated. If not, a task process serves one answer. -/
  watchesCompiler : Bool

variable {m : Type → Type} [MonadLiftT IO m]

private def need (value : Option α) : m α :=
  monadLift (m := IO) (value.elim (throw (.userError "a request came out of order")) pure)

private def _root_.Lean.Elab.Command.State.inModule (imports : Command.State) (name : String) : Command.State :=
  let env := imports.env.setMainModule name.toName
  { imports with env, auxDeclNGen := (Command.mkState env).auxDeclNGen }

private def replyWith (news : Bundle) : IO Unit := do System.done (← IO.ofExcept news.encode)

private def replyByKind (facts : List (String × Array String)) (data : ByteArray := .empty) : IO Unit :=
  System.reply (Json.mkObj (facts.map fun (kind, values) => (kind, toJson values))) data

private def watchCompiler (process : Process) : IO Unit := do
  Vetting.report (process.statement.map (·.context.state.env))
  unless process.watchesCompiler do System.reportUnwatched

private def lock (process : Process) : IO Process := do
  unless process.locked do System.lockDown
  watchCompiler process
  return { process with locked := true }

/-- Tells the harness if the task is at fault. -/
private def onTask (process : Process) (action : TaskM Process) : IO Process := do
  match ← action.run with
  | .ok next => return next
  | .error notes => System.reportBrokenTask (toJson notes); return process

private def begin (process : Process) (opening : Opening) : IO Context := do
  let state := (← need process.imports).inModule opening.module
  Frontend.standIn state.env.mainModule
  return { state, text := opening.text, pos := opening.text.rawEndPos }

/-- A task of one declaration has no template. -/
private def templateOf (process : Process) (statement : Statement) (policy : Verifier.Policy) (rules : Rules) : TaskM (Option Template) := do
  let imports ← need process.importAxioms
  let template ← Template.of? statement rules imports policy
  if template.isNone then
    Statement.requireAllowed statement.context.state.env.toKernelEnv.constants.map₂.find? #[statement.type]
      statement.context.ownAxioms imports policy
  return template

/-- Acts on the task's context, unless the header or the action would leave a trace in the process. -/
private def inContext (process : Process) (task : TaskText) (action : Context → TaskM (Option α)) : TaskM (Option α) := do
  let context ← (task.opening.elim (need process.context) (begin process) : IO Context)
  unless process.watchesCompiler && (task.header.isEmpty || context.canAppend task.header) do return none
  let go : TaskM (Option α) := do action (← if task.header.isEmpty then pure context else context.append task.header)
  ExceptT.mk ((·.getD (.ok none)) <$> Vetting.withoutCode go.run)

/-- A task process has seen nothing past its statement, so it can tell a prover no more. -/
private def listContext (process : Process) (topic : Topic) (names : Array String) : IO Json := do
  let imports ← need process.imports
  let context ← need (process.statement.map (·.context) <|> process.context)
  match topic with
  | .imported => toJson <$> Library.imported imports
  | .own => toJson <$> Library.own imports context.state
  | .signatures => toJson <$> Library.signatures imports names
  | .earlierSteps => return toJson (context.earlierSteps.getD {}).toArray

/-- A prefix snapshot keeps the text that it is sent. A task process finishes the snippet, and forgets it. -/
private def onSnippet (process : Process) (sent : SnippetText) (isEnd isPlain : Bool) : IO Process := do
  let process ← if isEnd then lock process else watchCompiler process *> pure process
  unless process.watchesCompiler do System.reportTainted
  let before ← process.snippet.getDM do
    Command.lintersRef.set process.linters
    let imports ← need process.imports
    return Snippet.start (sent.module.elim imports imports.inModule) sent.opening
  let go : IO (Option Snippet) := do
    if before.canAppend sent.text then before.append sent.options sent.text isEnd else return none
  let (some snippet, needsPlainPass) ← Savings.watching <| Instances.remembering (!isPlain) (if isEnd then go else System.confined go)
    | System.reply { continues := true : Snippet.Reply }; return process
  let (reply, data) := snippet.reply isEnd
  System.reply { reply with needsPlainPass } data
  return if isEnd then process else { process with snippet }

/-- Locks the process, and acts in the scope of its first `depth` layers. A scope that the action
gives becomes the next layer. -/
private def asVerifier (process : Process) (depth : Nat) (action : Verifier.Scope → Imports → IO (Option Verifier.Scope)) :
    IO Process := do
  let imports ← need process.importAxioms
  let scopes := process.scopes.extract 0 depth
  let process ← lock process
  let some scope ← action (scopes.back?.getD { env := imports.env }) imports | return process
  return { process with scopes := scopes.push scope }

private def admitModule (outer : Verifier.Scope) (imports : Imports) (data : ByteArray) (checks : Bool) :
    IO (Except String (Bundle × Verifier.Scope × Array ConstantInfo)) := ExceptT.run do
  let module ← MonadExcept.ofExcept (Bundle.decode data)
  return (module, ← Edits.admit outer imports module checks)

/-- Checks the declarations again, and gives the kernel's environment and the names to export from it. -/
private def toExport (state : Command.State) (scope : Verifier.Scope) (imports : Imports) (policy : Verifier.Policy) (data : ByteArray) :
    Exported → IO (Except String (Kernel.Environment × List Name))
  | .proof => do
    unless scope.holes.isEmpty do return .ok (← Completion.verify state scope imports policy data).accepted
    return (← (Verifier.verify scope imports policy data).run).mapError (·.detail) |>.map (·.2)
  | .snippet => return (← (Verifier.replay scope imports policy data).run).mapError (·.detail) |>.map (·.2)
  | .module => return (← admitModule scope imports data true).map fun (_, scope, infos) => (scope.env, infos.toList.map (·.name))

private unsafe def handle (process : Process) (data : ByteArray) : Request → IO Process
  | .fork => do
    if ← System.fork then System.reply (← IO.Process.getPID).toNat
    return process
  | .readImports text => onTask process do
    let { imports, isModule, stop, errors } ← Frontend.parseHeader text
    unless errors.isEmpty do throw (← toNotes errors id)
    let imports := { key := (toJson (isModule, imports)).compress, isModule, modules := imports.map (toString ·.module) }
    System.reply { imports, stop := stop.byteIdx : HeaderReply }
    return process
  | .tabulateAxioms sets tables text => do
    let given ← Tables.receive sets tables data
    let (made, rows) ← Tables.complete ((← Frontend.parseHeader text).imports.map (·.module)) (.ofList given.toList)
    System.reply made rows
    return process
  | .loadImports text options native => onTask process do
    native.tactics.forM fun library => discard (loadDynlib library).toBaseIO
    match ← (Frontend.load (← Frontend.parseHeader text) options native.dynlibs native.plugins).toBaseIO with
    | .error error => throw #[{ text := toString error }]
    | .ok imports =>
      let linters ← Command.lintersRef.swap #[]
      System.reply (imports.env.header.moduleNames.map Tables.pathOf)
      return { process with imports, linters }
  | .setAxioms sets tables => do
    let importAxioms := Imports.tabulated (← need process.imports).env ((← Tables.receive sets tables data).map (·.2))
    System.done
    return { process with importAxioms }
  | .buildIndex index => do
    Frontend.buildIndex (← need process.imports) index
    System.done
    return process
  | .beginFile text module records tolerant => do
    let context ← begin process { text, module }
    System.done
    let earlierSteps := if records then some {} else none
    return { process with context := some { context with earlierSteps, tolerant } }
  | .append text => onTask process do
    let context ← need process.context
    unless context.canAppend text do System.reply (AppendReply.mk true); return process
    let (context, news) := (← context.append text).publish
    System.reply (AppendReply.mk false) (← (IO.ofExcept news.encode : IO ByteArray))
    return { process with context }
  | .sharePrefix snippet => onSnippet process snippet (isEnd := false) (isPlain := true)
  | .extract text detailed => do System.reply (← Extract.run (← need process.context) text detailed); return process
  | .findSorries text => do System.reply (← Sorries.find (← need process.context) text); return process
  | .surveyHoles text => do System.reply (← Holes.survey (← need process.context) text); return process
  | .translateModule file => do
    let { constants, .. } ← readModule file
    discard (lock process)
    System.done (← Edits.translate constants)
    return process
  | .elaborateStatement text policy rules => onTask process do
    let process ← if text.startsWith Sketch.mark then (do System.lockDown; pure { process with locked := true }) else pure process
    let statement ← Statement.elaborate (← need process.context) text
    let template ← templateOf process statement policy rules
    let process ← lock { process with statement, template }
    let news := template.elim statement.publish (·.publish statement)
    System.reply (template.map (·.listed)) (← (IO.ofExcept news.encode : IO ByteArray))
    return process
  | .readTask task policy rules => onTask process do
    if process.locked then throwThe IO.Error (.userError "a locked process may have seen an answer")
    let started ← System.cpuSeconds
    let read ← inContext process task fun context => do
      let headerSeconds := (← System.cpuSeconds) - started
      let statement ← Statement.elaborate context task.statement
      if (← templateOf process statement policy rules).isSome then return none
      return some ({ fingerprint := statement.fingerprint, verbatim := statement.verbatim, headerSeconds : ReadReply }, statement.publish)
    System.reply (read.map (·.1)) (← (IO.ofExcept (read.elim (.ok .empty) (·.2.encode)) : IO ByteArray))
    return process
  | .takeTask task fingerprint verbatim => do
    SharedSteps.forget
    let fixed : Fixed := { toBundle := ← IO.ofExcept (Bundle.decode data), verbatim }
    let taken ← ExceptT.run <| inContext process task fun context => do
      let statement ← Statement.elaborate context task.statement fixed
      return if statement.fingerprint == fingerprint then some (context, statement) else none
    let .ok (some (context, statement)) := taken | System.reply false; return process
    let process ← lock { process with context, statement }
    System.reply true
    return process
  | .elaborateHole text index => onTask process do
    let (hole, news) ← Holes.reach (← need process.context) text index
    let process ← lock process
    replyWith news
    return { process with hole }
  | .elaborateAnswer blocks equate isPlain firstError => do
    unless process.watchesCompiler do System.reportTainted
    let statement ← need process.statement
    let (outcome, needsPlainPass) ← Savings.watching <| Instances.remembering (!isPlain) <|
      Attempt.run statement (process.template.map (·, equate)) blocks { defersKernel := !isPlain, firstError }
    System.reply { outcome.toSummary with spared := ← SharedSteps.spared, needsPlainPass } outcome.proof
    return process
  | .learnInstances => do Instances.learn; System.done; return process
  | .fillHole text => do System.done (← Holes.fill (← need process.hole) text); return process
  | .finishSnippet snippet isPlain => onSnippet process snippet (isEnd := true) isPlain
  | .evaluateClaims claims => do
    let answer ← IO.ofExcept (Bundle.decode data)
    let state ← need (process.template.map (·.base) <|> process.statement.map (·.context.state) <|> process.imports)
    discard (lock process)
    System.reply (ClaimsReply.mk (← Frontend.runCore state (Native.firstFalse claims answer)))
    return process
  | .outlineStatement audit => do
    let statement ← need process.statement
    let (facts, identity) ←
      if audit then Outline.forAudit statement (← need process.imports).env.toKernelEnv
      else pure (← Outline.forProvers statement, .empty)
    let identity ← IO.ofExcept ((process.template.filter (audit && ·.shown.size > 1)).elim (.ok identity) HoleOutline.identity)
    replyByKind (← process.template.elim (pure facts) (HoleOutline.extend statement · facts)) identity
    return process
  | .listContext topic names => do System.done (← listContext process topic names).compress.toUTF8; return process
  | .startSearch => do
    let (search, states) ← Tactics.root (← (process.hole.map (·.search)).getDM do Tactics.start (← need process.statement))
    System.reply states
    return { process with search }
  | .applyTactic state text split native => do
    let (search, applied) ← Tactics.apply (← need process.search) state text split native
    System.reply applied
    return { process with search }
  | .listFacts state => do replyByKind (← Tactics.facts (← need process.search) state); return process
  | .findDeclarations state kind text count => do System.reply (← Lookup.run (← need process.search) state kind text count); return process
  | .findCounterexample state => do System.reply (← Counterexample.find (← need process.search) state); return process
  | .surveySketch blocks lemmas => do
    System.reply (← Sketch.survey (← need process.context) (← need process.statement) blocks lemmas)
    return process
  | .enter depth => asVerifier process depth fun outer imports => do
    let scope ← outer.enter imports (← IO.ofExcept (Bundle.decode data))
    System.done
    return scope
  | .enterModule depth => asVerifier process depth fun outer imports => do
    match ← admitModule outer imports data false with
    | .error why => System.reply { refusal := why : Edits.Reply }; return none
    | .ok (_, scope, _) => System.reply ({} : Edits.Reply); return scope
  | .verify depth policy limits => asVerifier process depth fun scope imports => do
    System.reply (Verifier.Ruling.of (← (Verifier.verify scope imports policy data limits).run))
    return none
  | .verifyHoles depth policy => asVerifier process depth fun scope imports => do
    let { reply, replayed, .. } ← Completion.verify (← need process.imports) scope imports policy data
    System.reply reply (← if reply.ruling.claims.isEmpty then pure .empty else IO.ofExcept (Bundle.encode { decls := replayed }))
    return none
  | .verifyFill depth policy => asVerifier process depth fun scope imports => do
    System.reply (← Holes.verify scope imports policy data)
    return none
  | .replaySnippet depth policy => asVerifier process depth fun scope imports => do
    System.reply (Verifier.Ruling.of (← (Verifier.replay scope imports policy data).run))
    return none
  | .replayModule depth checks written => asVerifier process depth fun outer imports => do
    match ← admitModule outer imports data checks with
    | .error why => System.reply { refusal := why : Edits.Reply }
    | .ok (module, scope, infos) =>
      let (declarations, identities) ← Edits.summarise scope imports written infos
      System.reply { declarations, doubt := Inductives.doubt scope.env module.decls : Edits.Reply } identities
    return none
  | .summariseModule depth module written => asVerifier process depth fun scope imports => do
    let env := (← need process.imports).env
    let index ← need (env.getModuleIdx? module.toName)
    let (declarations, identities) ← Edits.summarise scope imports written env.header.moduleData[index.toNat]!.constants
    System.reply { declarations : Edits.Reply } identities
    return none
  | .exportProof depth kind policy => asVerifier process depth fun scope imports => do
    let (env, roots) ← IO.ofExcept ((← toExport (← need process.imports) scope imports policy data kind).mapError (s!"the proof cannot be exported: {·}"))
    System.done (← IO.ofExcept (Export.closure env roots))
    return none

end Worker

open Worker in
unsafe def main : IO Unit := do
  Lean.searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  Sat.install
  Frontend.rememberIncludes
  Frontend.beforeElaborating fun _ => Worker.System.resetKernelHeartbeats
  Deferring.install
  FirstError.install
  SharedSteps.install
  Savings.install
  Instances.install
  Signature.install
  Worker.System.reply (← IO.Process.getPID).toNat
  let mut process : Process := { watchesCompiler := ← Vetting.install }
  repeat
    let (json, data) ← Worker.System.receive
    Worker.System.resetKernelHeartbeats
    try process ← handle process data (← IO.ofExcept (Request.decode json))
    catch error => Worker.System.reportFailure (toString error)
