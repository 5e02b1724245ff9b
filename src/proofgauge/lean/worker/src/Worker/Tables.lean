import Lean.Data.Json
import Lean.Util.Path
import Worker.Axioms

/-! Works out each module's table of axioms from its proofs. The harness keeps them on disk. -/

namespace Worker
open Lean

namespace Tables

/-- As its file is named, with no suffix. -/
def pathOf (module : Name) : String := "/".intercalate (module.components.map (·.toString (escape := false)))

/-- Part by part, since not every name reads back from its usual spelling. -/
private def spelled (axioms : NameSet) : String :=
  Json.compress <| toJson <| axioms.toArray.map fun name => name.components.map fun
    | .num _ number => toJson number
    | part => toJson (part.toString (escape := false))

private def unspelled (text : String) : Except String NameSet := do
  let names : Array (Array Json) ← fromJson? (← Json.parse text)
  names.foldlM (init := {}) fun axioms parts =>
    axioms.insert <$> parts.foldlM (init := Name.anonymous) fun name part =>
      name.str <$> part.getStr? <|> name.num <$> part.getNat?

/-- Each table comes as its module, its sets as indices into `sets`, and its share of `rows`. -/
def receive (sets : Array String) (tables : Array (String × Array Nat × Nat)) (rows : ByteArray) :
    IO (Array (String × AxiomTable)) := do
  let sets ← IO.ofExcept (sets.mapM unspelled)
  let mut (found, start) := (#[], 0)
  for (module, own, size) in tables do
    found := found.push (module, { sets := own.map (sets[·]!), rows := rows.extract start (start + size) })
    start := start + size
  return found

/-- By key. Two modules may each prove one equation lemma, which then rests on what either does. -/
private abbrev Known := IO.Ref (Std.HashMap Nat NameSet)

private def Known.add (known : Known) (key : Nat) (axioms : NameSet) : IO Unit :=
  known.modify fun table => table.insert key ((table[key]?).elim axioms (·.foldl (·.insert ·) axioms))

private def tabulate (known : Known) (constants : Array ConstantInfo) : IO AxiomTable := do
  let own : Std.HashMap Name ConstantInfo := constants.foldl (fun own info => own.insert info.name info) {}
  -- What no import declares is an assumption like any axiom.
  let imported (name : Name) : IO NameSet := return (← known.get).getD (AxiomTable.keyOf name) (NameSet.empty.insert name)
  let (walked, byKey) := (← IO.mkRef {}, ← IO.mkRef {})
  for info in constants do
    Known.add byKey (AxiomTable.keyOf info.name) (← walkAxioms (own[·]?) imported walked info.name)
  let push (rows : ByteArray) (count number : Nat) :=
    Nat.fold count (fun index _ rows => rows.push (number >>> (8 * (count - 1 - index))).toUInt8) rows
  let mut (sets, rows) := (#[], ByteArray.empty)
  let mut indices : Std.HashMap (Array Name) Nat := {}
  for (key, axioms) in (← byKey.get).toArray.qsort (·.1 < ·.1) do
    let index := indices.getD axioms.toArray sets.size
    if index == sets.size then (sets, indices) := (sets.push axioms, indices.insert axioms.toArray index)
    rows := push (push rows 7 key) 4 index
  return { sets, rows }

structure Made where
  module : String
  imports : Array String
  sets : Array String
  size : Nat
  deriving ToJson

/-- The tables that are not `given`, of `modules` and all that they import, imports first. -/
partial def complete (modules : Array Name) (given : Std.HashMap String AxiomTable) : IO (Array Made × ByteArray) := do
  let known ← IO.mkRef {}
  return (← (modules.forM (visit known)).run ({}, #[], .empty)).2.2
where
  visit (known : Known) (module : Name) : StateT (NameSet × Array Made × ByteArray) IO Unit := do
    if (← get).1.contains module then return
    modify fun (seen, rest) => (seen.insert module, rest)
    let data ← readModule (← findOLean module)
    data.imports.forM (visit known ·.module)
    let table ← given[pathOf module]?.getDM do
      let table ← tabulate known data.constants
      let new := { module := pathOf module, imports := data.imports.map (pathOf ·.module)
                   sets := table.sets.map spelled, size := table.rows.size }
      modify fun (seen, made, rows) => (seen, made.push new, rows ++ table.rows)
      return table
    for row in [0:table.size] do known.add (table.key row) ((table.axioms? row).getD {})

end Tables
end Worker
