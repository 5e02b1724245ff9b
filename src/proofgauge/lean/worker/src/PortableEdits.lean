import Lean.Elab.Import
import Lean.Util.Path
import Worker.Edits
import Worker.Export

/-!
The portable back end's part in checking an edit: what the worker's verifier does for a module, with
one process for each question. A reply is a line of JSON, and then bytes.
-/

namespace Worker.PortableEdits
open Lean

structure Request where
  step : String
  /-- What is asked about: a source, a compiled module, or a module's declarations as plain data. -/
  file : String
  /-- Each as the parts of its name. -/
  imports : Array (Array String)
  /-- The plain data of the rebuilt modules that it rests on, the lowest first. -/
  below : Array String
  checks : Bool
  written : Array String
  /-- Where `translate` writes. -/
  output : String
  deriving FromJson

def reply (value : Json) (data : ByteArray := .empty) : IO Unit := do
  (← IO.getStdout).write (value.compress.toUTF8.push 10 ++ data)

def admitFile (scope : Verifier.Scope) (imports : Imports) (file : String) (checks : Bool) :
    ExceptT String IO (Bundle × Verifier.Scope × Array ConstantInfo) := do
  let module ← MonadExcept.ofExcept (Bundle.decode (← IO.FS.readBinFile file))
  return (module, ← Edits.admit scope imports module checks)

def inScope (request : Request) : ExceptT String IO Unit := do
  let modules : Array Import := request.imports.map fun parts => { module := parts.foldl Name.str .anonymous }
  let env ← match ← (importModules modules {}).toBaseIO with
    | .ok env => pure env
    | .error error => throw s!"its imports do not go together: {error}"
  let imports ← Imports.walking env
  let mut scope : Verifier.Scope := { env := env.toKernelEnv }
  if request.step == "summarise" then
    let some index := modules.back?.bind (env.getModuleIdx? ·.module) | throw "the module is not imported"
    let (declarations, data) ← Edits.summarise scope imports request.written env.header.moduleData[index.toNat]!.constants
    return ← reply (toJson { declarations : Edits.Reply }) data
  for file in request.below do scope := (← admitFile scope imports file false).2.1
  let (module, after, infos) ← admitFile scope imports request.file request.checks
  if request.step == "export" then
    return ← reply (toJson ({} : Edits.Reply)) (← MonadExcept.ofExcept (Export.closure after.env (infos.toList.map (·.name))))
  let (declarations, data) ← Edits.summarise after imports request.written infos
  reply (toJson { declarations, doubt := Inductives.doubt after.env module.decls : Edits.Reply }) data

def run (file : System.FilePath) : IO Unit := do
  searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  let request : Request ← IO.ofExcept (Json.parse (← IO.FS.readFile file) >>= fromJson?)
  match request.step with
  | "imports" =>
    let (imports, _) ← Elab.parseImports (← IO.FS.readFile request.file)
    reply (toJson (imports.map (toString ·.module)))
  | "translate" =>
    IO.FS.writeBinFile request.output (← Edits.translate (← readModule request.file).constants)
    reply Json.null
  | _ => if let .error why := ← (inScope request).run then reply (toJson { refusal := why : Edits.Reply })

end Worker.PortableEdits

def main (arguments : List String) : IO Unit := Worker.PortableEdits.run (arguments.headD "")
