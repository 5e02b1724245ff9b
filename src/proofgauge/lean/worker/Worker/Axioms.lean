import Lean.Util.CollectAxioms
import Lean.Util.FoldConsts

/-! The axioms that imported constants rest on. -/

namespace Worker
open Lean

structure Imports where
  env : Kernel.Environment
  axiomsOf : Name → IO NameSet

namespace Imports

/-- Whether this Lean records each constant's axioms when it builds the constant's module. -/
def areRecorded : IO Bool :=
  return (← persistentEnvExtensionsRef.get).any fun ext =>
    ext.name matches .str _ "exportedAxiomsExt"

/-- The types of a mutual block and their constructors cite each other, so they count as one. -/
private def blockOf (env : Kernel.Environment) (info : ConstantInfo) : List ConstantInfo :=
  let members (type : Name) := match env.find? type with
    | some (.inductInfo v) => v.all.flatMap fun name => match env.find? name with
      | some (.inductInfo v) => (name :: v.ctors).filterMap env.find?
      | _ => []
    | _ => []
  match info with
  | .inductInfo v => members v.name
  | .ctorInfo v => members v.induct
  | .recInfo v => members (v.all.headD .anonymous)
  | _ => [info]

private partial def walk (env : Kernel.Environment) (known : IO.Ref (Std.HashMap Name NameSet))
    (name : Name) : IO NameSet := do
  if let some axioms := (← known.get)[name]? then return axioms
  let some info := env.find? name | return {}
  let block := blockOf env info
  let record (axioms : NameSet) := known.modify fun table =>
    block.foldl (·.insert ·.name axioms) (table.insert name axioms)
  record {}
  let mut axioms : NameSet := if info matches .axiomInfo _ then NameSet.empty.insert name else {}
  for member in block do
    let value := match member with
      | .defnInfo v => v.value
      | .thmInfo v => v.value
      | .opaqueInfo v => v.value
      | _ => member.type
    for used in (mkApp member.type value).getUsedConstants do
      for found in ← walk env known used do axioms := axioms.insert found
  record axioms
  return axioms

/-- Follows the proofs themselves, which `whole` must hold. -/
def walking (env : Environment) (whole := env) : IO Imports :=
  return { env := env.toKernelEnv, axiomsOf := walk whole.toKernelEnv (← IO.mkRef {}) }

/-- Under the module system an imported theorem looks like an axiom. Where Lean has not recorded
what it really rests on, the imports are loaded a second time, with their proofs. -/
def of (env : Environment) : IO Imports := do
  unless ← areRecorded do
    return ← walking env (← if env.header.isModule then importModules env.header.imports {} else pure env)
  let _ : MonadEnv Id := { getEnv := env, modifyEnv := fun _ => () }
  return { env := env.toKernelEnv
           axiomsOf := fun name => pure ((Id.run (collectAxioms name)).foldl (·.insert ·) {}) }

end Imports
end Worker
