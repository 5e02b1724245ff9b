import Lean.Util.FoldConsts
import Worker.Backports

/-! The axioms that constants rest on. Lean keeps a record of its own, which leaves some out. -/

namespace Worker
open Lean

/-- The types of a mutual block and their constructors cite each other, so they count as one. -/
private def blockOf (find : Name → Option ConstantInfo) (info : ConstantInfo) : List ConstantInfo :=
  let members (type : Name) := match find type with
    | some (.inductInfo v) => v.all.flatMap fun name => match find name with
      | some (.inductInfo v) => (name :: v.ctors).filterMap find
      | _ => []
    | _ => []
  match info with
  | .inductInfo v => members v.name
  | .ctorInfo v => members v.induct
  | .recInfo v => members (v.all.headD .anonymous)
  | _ => [info]

/-- Follows the constants that `find` knows, and asks `beyond` about all others. -/
partial def walkAxioms (find : Name → Option ConstantInfo) (beyond : Name → IO NameSet)
    (known : IO.Ref (Std.HashMap Name NameSet)) (name : Name) : IO NameSet := do
  let some info := find name | beyond name
  if let some axioms := (← known.get).get? name then return axioms
  let block := blockOf find info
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
      for found in ← walkAxioms find beyond known used do
        unless axioms.contains found do axioms := axioms.insert found
  record axioms
  return axioms

/-- What the constants of one module rest on. -/
structure AxiomTable where
  sets : Array NameSet
  /-- For each constant, in order of key: 7 bytes of key, and 4 that choose among `sets`. -/
  rows : ByteArray

namespace AxiomTable

/-- Names that share a key share all their axioms, so a collision can only add some. -/
def keyOf (name : Name) : Nat := (name.hash >>> 8).toNat

private def number (table : AxiomTable) (start count : Nat) : Nat :=
  (List.range count).foldl (fun sum index => sum * 256 + (table.rows.get! (start + index)).toNat) 0

def size (table : AxiomTable) : Nat := table.rows.size / 11
def key (table : AxiomTable) (row : Nat) : Nat := table.number (11 * row) 7
def axioms? (table : AxiomTable) (row : Nat) : Option NameSet := table.sets[table.number (11 * row + 7) 4]?

partial def find? (table : AxiomTable) (wanted : Nat) (low := 0) (high := table.size) : Option NameSet := do
  guard (low < high)
  let middle := (low + high) / 2
  match compare wanted (table.key middle) with
  | .eq => table.axioms? middle
  | .lt => table.find? wanted low middle
  | .gt => table.find? wanted (middle + 1) high

end AxiomTable

structure Imports where
  env : Kernel.Environment
  axiomsOf : Name → IO NameSet

namespace Imports

/-- Follows the proofs themselves, which a `module` does not see. -/
def walking (env : Environment) : IO Imports :=
  return { env := env.toKernelEnv, axiomsOf := walkAxioms env.toKernelEnv.find? (fun _ => pure {}) (← IO.mkRef {}) }

/-- `tables` are those of the imported modules, in their order. -/
def tabulated (env : Environment) (tables : Array AxiomTable) : Imports where
  env := env.toKernelEnv
  axiomsOf name := do
    if (env.toKernelEnv.find? name).isNone then return {}
    let found := do (← tables[(← env.getModuleIdxFor? name).toNat]?).find? (AxiomTable.keyOf name)
    found.getDM (throw (.userError s!"the axioms of `{name}` are not known"))

end Imports
end Worker
