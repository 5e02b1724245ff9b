import Lean.Data.Json
import Lean.Util.Path
import Worker.Encode
import Worker.Judge

/-!
The portable back end's replay, for `lean --run`. It uses nothing of Lean's front end.

`lean` has compiled the task, with `sorry` for a proof, to the module `ProofgaugeTask`, and in
another process the task's context with an answer. That second module is not plain data, so
`translate` loads it in a process that decides nothing, and `judge` reads what that wrote.
-/

namespace Worker.Portable
open Lean System

structure Request where
  step : String
  task : String
  /-- The last part of the name that the task's declaration was given. -/
  marker : String
  /-- The last parts of the names that the task's `axiom` commands declare. -/
  ownAxioms : Array String
  axioms : Array String
  /-- The last part of the name under which a proof is expected. -/
  expected : String
  answer : String
  proofs : String
  deriving FromJson

def lastPart : Name → String
  | .str _ part => part
  | _ => ""

def targetAmong (request : Request) (constants : Array ConstantInfo) : IO ConstantInfo :=
  (constants.find? (lastPart ·.name == request.marker)).elim (throw (.userError "the task declares nothing")) pure

def openTask (request : Request) : IO (Environment × Imports × Judge.Scope) := do
  let env ← importModules #[{ module := `ProofgaugeTask }] {}
  let own := (env.header.moduleData.back?.map (·.constants)).getD #[]
  let target ← targetAmong request own
  let axioms := own.filter fun info => info matches .axiomInfo _ && request.ownAxioms.contains (lastPart info.name)
  -- The statement may have come with its proof, which is no more the answer's than `sorry` is.
  let unproved := own.filter fun info =>
    (privateToUserName target.name).isPrefixOf (privateToUserName info.name)
      && !target.type.getUsedConstants.contains info.name
  return (env, ← Imports.walking env, {
    axioms := unproved.foldl (·.insert ·.name (NameSet.empty.insert ``sorryAx)) {}
    env := env.toKernelEnv, allowed := Judge.allowedWith (axioms.toList.map (·.name))
    levelParams := target.levelParams, statement := target.type })

def policyOf (request : Request) : Judge.Policy := { extraAxioms := request.axioms, allowNative := false }

/-- The modules that an answer may read, and any axiom of the statement's that is not allowed. -/
def pose (request : Request) : IO Json := do
  let (env, imports, scope) ← openTask request
  let axioms ← scope.axiomsOf imports scope.statement.getUsedConstants
  let forbidden := axioms.toArray.filter (!(policyOf request).admits scope.allowed ·)
  let files ← env.header.moduleNames.pop.mapM fun name => toString <$> findOLean name
  return Json.mkObj [("modules", toJson files), ("forbidden", toJson (forbidden.map toString))]

/-- Writes a file for each declaration that may be the proof, the likeliest first. -/
def translate (request : Request) : IO Json := do
  let ofTask ← constantsOf request.task
  let universes := (← targetAmong request ofTask).levelParams
  let known := ofTask.foldl (·.insert ·.name) NameSet.empty
  let added := (← constantsOf request.answer).filter (!known.contains ·.name)
  let table : NameMap ConstantInfo := added.foldl (fun table info => table.insert info.name info) {}
  let (named, others) := added.partition (lastPart ·.name == request.expected)
  let others := others.filter fun info =>
    !(privateToUserName info.name).isInternalDetail && !(info matches .recInfo _ | .ctorInfo _ | .inductInfo _)
  let (theorems, others) := others.partition (· matches .thmInfo _)
  let mut count := 0
  for info in (named ++ theorems ++ others).extract 0 32 do
    let byPlace := (List.range info.levelParams.length).map ((universes.map Level.param).getD · .zero)
    let term := mkConst info.name (if info.levelParams.all universes.contains then info.levelParams.map .param else byPlace)
    let bytes := (Bundle.encode { decls := declarationsBehind table.find? #[info.name], term }).toOption
    IO.FS.writeBinFile (FilePath.mk request.proofs / toString count) (bytes.getD .empty)
    count := count + 1
  return Json.mkObj []

def judge (request : Request) : IO Json := do
  let (_, imports, scope) ← openTask request
  let mut first : Option Judge.Rejection := none
  for index in [0:32] do
    let file := FilePath.mk request.proofs / toString index
    unless ← file.pathExists do break
    match ← (Judge.judge scope imports (policyOf request) (← IO.FS.readBinFile file)).run with
    | .ok acceptance => return Json.mkObj (Judge.fieldsOf (.ok acceptance))
    | .error rejection => first := first <|> some rejection
  return Json.mkObj (Judge.fieldsOf (.error (first.getD ⟨"no_answer", "the answer declares nothing"⟩)))

end Worker.Portable

open Lean Worker.Portable in
def main (arguments : List String) : IO Unit := do
  searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  let request : Request ← IO.ofExcept (Json.parse (arguments.headD "") >>= fromJson?)
  let step := match request.step with
    | "pose" => pose
    | "translate" => translate
    | _ => judge
  IO.println (← step request).compress
