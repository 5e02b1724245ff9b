import Worker.Attempt
import Worker.Extract
import Worker.Native

/-!
Every worker process runs this loop, and the requests that it has been sent make it what it is:

    base ─fork, import→ root ─fork, begin, append…→ parent ─fork, pose, answer…→ child
                          └──fork, enter…, judge…→ judge
-/

namespace Worker
open Lean Elab

structure Process where
  imports : Option Command.State := none
  context : Option Context := none
  statement : Option Statement := none
  scopes : Array Judge.Scope := #[]

variable {m : Type → Type} [MonadLiftT IO m]

private def need (value : Option α) : m α :=
  monadLift (m := IO) (value.elim (throw (.userError "a request came out of order")) pure)

private def field (request : Json) (α : Type) [FromJson α] (key : String) : m α :=
  monadLift (IO.ofExcept (request.getObjValAs? α key))

private def policyOf (request : Json) : IO Judge.Policy :=
  return { extraAxioms := ← field request _ "axioms", allowNative := ← field request _ "native" }

private def replyWith (news : Bundle) : IO Unit := do
  System.reply [] (← IO.ofExcept news.encode)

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
    match ← (Frontend.load header (← field request _ "options")).toBaseIO with
    | .error error => throw #[{ text := toString error }]
    | .ok imports => System.reply []; return { process with imports }
  | "begin" => do
    let imports ← need process.imports
    let env := imports.env.setMainModule (← field request String "module").toName
    let text ← field request String "text"
    let state := { imports with env, auxDeclNGen := .ofPrefix (mkPrivateName env .anonymous) }
    System.reply []
    return { process with context := some { state, text, pos := text.rawEndPos } }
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
    let (found, skipped) ← Extract.run (← need process.context) (← field request String "text")
    System.reply [("found", toJson found), ("skipped", toJson skipped)]
    return process
  | "pose" => onTask process do
    let statement ← Statement.pose (← need process.context) (← field request String "text")
    statement.requireAllowed (← (policyOf request : IO Judge.Policy))
    let news := { statement.context.publish.2 with levelParams := statement.levelParams, term := statement.type }
    System.lockDown
    Frontend.beforeCompiling System.reportSpent
    replyWith news
    return { process with statement }
  | other => throw (.userError s!"unknown request {other}")

private unsafe def handle (process : Process) (request : Json) (data : ByteArray) : IO Process := do
  match ← field request String "op" with
  | "fork" =>
    if ← System.fork then System.reply [("pid", (← IO.Process.getPID).toNat)]
  | "outline" =>
    let statement ← need process.statement
    let (facts, identity) ←
      if ← field request Bool "audit" then Outline.forAudit statement (← need process.imports).env.toKernelEnv
      else pure (← Outline.forProvers statement, .empty)
    System.reply (facts.map fun (kind, values) => (kind, toJson values)) identity
  | "answer" =>
    let (block, outcome) ←
      Attempt.run (← need process.statement) (← field request _ "blocks") (← field request _ "fenced")
    System.reply [("block", block), ("reason", toJson outcome.reason), ("notes", toJson outcome.notes),
      ("compiles", outcome.compiles)] outcome.proof
  | "evaluate" =>
    let answer ← IO.ofExcept (Bundle.decode data)
    let state := (← need process.statement).context.state
    let refuted ← Frontend.runCore state (Native.firstFalse (← field request _ "claims") answer)
    System.reply [("refuted", toJson refuted)]
  | "enter" =>
    let imports := (← need process.imports).env
    if process.scopes.isEmpty then System.lockDown
    let scopes := process.scopes.extract 0 (← field request Nat "depth")
    let outer := scopes.back?.getD { env := imports.toKernelEnv }
    let scope ← outer.enter imports (← IO.ofExcept (Bundle.decode data))
    System.reply []
    return { process with scopes := scopes.push scope }
  | "judge" =>
    let policy ← policyOf request
    match ← (Judge.judge (← need process.scopes.back?) (← need process.imports).env policy data).run with
    | .ok { axioms, claims } =>
      System.reply [("accepted", true), ("axioms", toJson (axioms.map toString)),
        ("claims", toJson (claims.map toString))]
    | .error { reason, detail } =>
      System.reply [("accepted", false), ("reason", reason), ("detail", (detail.take 8000).copy)]
  | other => return ← prepare process request other
  return process

end Worker

unsafe def main : IO Unit := do
  Lean.searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  Worker.System.reply [("pid", (← IO.Process.getPID).toNat)]
  let mut process : Worker.Process := {}
  repeat
    let (request, data) ← Worker.System.receive
    try process ← Worker.handle process request data
    catch error => Worker.System.reply [("fault", toString error)]
