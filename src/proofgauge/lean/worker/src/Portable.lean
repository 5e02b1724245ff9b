import Lean.Data.Json
import Lean.Util.Path
import Worker.Export
import Worker.Reconcile

/-!
The portable back end's replay, for `lean --run`. It uses nothing of Lean's front end.

`lean` has compiled the task, with `sorry` for a proof, to the module `ProofgaugeTask`, and in
another process the task's context with an answer. That second module is not plain data, so
`translate` loads it in a process that decides nothing, and `verify` reads what that wrote.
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
  /-- The full names of the declarations that the statement leaves open before its last. -/
  earlier : Array String
  /-- The last part of the name under which a proof is expected. -/
  expected : String
  /-- The full name that it must have, unless it proves a proposition. -/
  required : Option String
  /-- Whether the answer was compiled with other commands before it than the task's. -/
  isWhole : Bool
  answer : String
  proofs : String
  deriving FromJson

def lastPart : Name → String
  | .str _ part => part
  | _ => ""

def targetAmong (request : Request) (constants : Array ConstantInfo) : IO ConstantInfo :=
  (constants.find? (lastPart ·.name == request.marker)).elim (throw (.userError "the task declares nothing")) pure

def isNamed (name : String) (info : ConstantInfo) : Bool := privateToUserName info.name == name.toName

/-- The statement, and then those that it leaves open. -/
def targetsAmong (request : Request) (constants : Array ConstantInfo) : IO (List ConstantInfo) := do
  let earlier ← request.earlier.toList.mapM fun name =>
    (constants.find? (isNamed name)).elim (throw (.userError s!"the task does not declare `{name}`")) pure
  return (← targetAmong request constants) :: earlier

def openTask (request : Request) : IO (Environment × Imports × Verifier.Scope) := do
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
    env := env.toKernelEnv, allowed := Verifier.allowedWith (axioms.toList.map (·.name))
    goals := (← targetsAmong request own).map fun info => (info.levelParams, info.type) })

def policyOf (request : Request) : Verifier.Policy := { extraAxioms := request.axioms, allowNative := false }

structure Examined where
  /-- Those that an answer may read. -/
  modules : Array String
  /-- The statement's axioms that are not allowed. -/
  forbidden : Array String
  isProof : Bool
  deriving ToJson

def examine (request : Request) : IO Json := do
  let (env, imports, scope) ← openTask request
  let axioms ← scope.axiomsOf imports (scope.mentionedBy {})
  let forbidden := axioms.toArray.filter (!(policyOf request).admits scope.allowed ·)
  let files ← env.header.moduleNames.pop.mapM fun name => toString <$> findOLean name
  let isProof := (scope.goals.take 1).all fun (levelParams, value) => Except.isOk <| addChecked scope.env <|
    .defnDecl { name := .num `theTask 0, levelParams, type := .sort .zero, value, hints := .opaque, safety := .safe }
  return toJson { modules := files, forbidden := forbidden.map toString, isProof : Examined }

def tableOf (constants : Array ConstantInfo) : NameMap ConstantInfo :=
  constants.foldl (fun table info => table.insert info.name info) {}

/-- The constants that the answer adds to the task's, unless it changes one that the statement rests on. -/
def addedBy (request : Request) (ofTask : Array ConstantInfo) : IO (Except Name (Array ConstantInfo)) := do
  let (known, all) := (tableOf ofTask, (← readModule request.answer).constants)
  unless request.isWhole do return .ok (all.filter (!known.contains ·.name))
  let (_, _, scope) ← openTask request
  let foundations := Reconcile.foundations scope.env known.contains (scope.goals.map (·.2)).toArray
  let decls := declarationsBehind (tableOf all).find? (all.map (·.name))
  return (Reconcile.run scope.env foundations decls).map fun result =>
    result.decls.flatMap fun decl => decl.getNames.toArray.filterMap result.env.find?

/-- Writes a file for each declaration that may be the proof, the likeliest first. -/
def translate (request : Request) : IO Json := do
  let ofTask := (← readModule request.task).constants
  let target :: earlier ← targetsAmong request ofTask | return Json.mkObj []
  let added ← match ← addedBy request ofTask with
    | .ok added => pure added
    | .error name => IO.FS.writeFile (FilePath.mk request.proofs / "changed") (Reconcile.complaint name); pure #[]
  let (named, others) := (added.filter fun info => request.required.all (isNamed · info)).partition (lastPart ·.name == request.expected)
  let others := others.filter fun info =>
    !(privateToUserName info.name).isInternalDetail && !(info matches .recInfo _ | .ctorInfo _ | .inductInfo _)
  let (theorems, others) := others.partition (· matches .thmInfo _)
  let termFor (goal info : ConstantInfo) :=
    let byPlace := (List.range info.levelParams.length).map ((goal.levelParams.map Level.param).getD · .zero)
    mkConst info.name (if info.levelParams.all goal.levelParams.contains then info.levelParams.map .param else byPlace)
  -- The task's own rests on `sorry`.
  let earlier := earlier.map fun goal =>
    (([] : List Name), termFor goal ((added.find? (privateToUserName ·.name == privateToUserName goal.name)).getD goal))
  let mut count := 0
  for info in (named ++ theorems ++ others).extract 0 32 do
    let decls := declarationsBehind (tableOf added).find? (#[info.name] ++ earlier.toArray.flatMap (·.2.getUsedConstants))
    let bytes := (Bundle.encode { decls, term := termFor target info, earlier }).toOption
    IO.FS.writeBinFile (FilePath.mk request.proofs / toString count) (bytes.getD .empty)
    count := count + 1
  return Json.mkObj []

def ruling (request : Request) : IO (Except Verifier.Rejection (Verifier.Acceptance × Kernel.Environment × List Name)) := do
  let (_, imports, scope) ← openTask request
  let complaint := FilePath.mk request.proofs / "changed"
  if ← complaint.pathExists then return .error ⟨"other_statement", ← IO.FS.readFile complaint⟩
  let mut first : Option Verifier.Rejection := none
  for index in [0:32] do
    let file := FilePath.mk request.proofs / toString index
    unless ← file.pathExists do break
    match ← (Verifier.verify scope imports (policyOf request) (← IO.FS.readBinFile file)).run with
    | .ok acceptance => return .ok acceptance
    | .error rejection => first := first <|> some rejection
  let absence : Verifier.Rejection := match request.required with
    | some name => ⟨"other_statement", s!"the answer lacks `{name}`, and only a proposition may be proved under another name"⟩
    | none => ⟨"no_answer", "the answer declares nothing"⟩
  return .error (first.getD absence)

def verify (request : Request) : IO Json := return toJson (Verifier.Ruling.of (← ruling request))

def exportProof (request : Request) : IO Unit := do
  let .ok (_, env, roots) ← ruling request | throw (.userError "the proof is not accepted")
  (← IO.getStdout).write (← IO.ofExcept (Export.closure env roots))

end Worker.Portable

open Lean Worker.Portable in
def main (arguments : List String) : IO Unit := do
  searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  let request : Request ← IO.ofExcept (Json.parse (arguments.headD "") >>= fromJson?)
  if request.step == "export" then return ← exportProof request
  let step := match request.step with
    | "examine" => examine
    | "translate" => translate
    | _ => verify
  IO.println (← step request).compress
