import Lean.Environment
import Lean.Message
import Lean.Modifiers

/-!
What the verifier uses of Lean and Lean 4.7 lacks, in terms of what it has. A Lean that has the name
keeps its own, so on a recent one nothing here is declared.
-/

open Lean in
/-- Elaborates the commands unless that name is declared. -/
macro "backport " name:ident commands:command* "end_backport" : command => do
  return ⟨mkNullNode (if ← Macro.hasDecl name.getId then #[] else commands.map (·.raw))⟩

backport Array.flatMap
def Array.flatMap {α β : Type} (f : α → Array β) (items : Array α) : Array β :=
  items.foldl (fun all item => all ++ f item) #[]
end_backport

backport List.flatMap
def List.flatMap {α β : Type} (items : List α) (f : α → List β) : List β :=
  items.foldr (fun item all => f item ++ all) []
end_backport

backport List.flatMapM
def List.flatMapM {m : Type → Type} [Monad m] {α β : Type} (f : α → m (List β)) (items : List α) : m (List β) :=
  return (← items.mapM f).foldr (· ++ ·) []
end_backport

backport Except.isOk
def Except.isOk {ε α : Type} (result : Except ε α) : Bool := result matches .ok _
end_backport

backport String.fromUTF8?
def String.fromUTF8? (bytes : ByteArray) : Option String := Id.run do
  let mut (text, code, wanted) := ("", 0, 0)
  for byte in bytes.toList.map (·.toNat) do
    (code, wanted) :=
      if wanted > 0 then (code * 64 + byte % 64, wanted - 1)
      else if byte < 128 then (byte, 0)
      else if byte < 224 then (byte % 32, 1)
      else if byte < 240 then (byte % 16, 2)
      else (byte % 8, 3)
    if wanted == 0 then text := text.push (Char.ofNat code)
  -- Only valid bytes come back as they were.
  return if text.toUTF8.toList == bytes.toList then some text else none
end_backport

backport Std.HashMap
structure Std.HashMap (α β : Type) [BEq α] [Hashable α] where
  table : Lean.PersistentHashMap α β := {}
  size : Nat := 0
namespace Std.HashMap
variable {α β : Type} [BEq α] [Hashable α]
def get? (map : Std.HashMap α β) (key : α) : Option β := map.table.find? key
def contains (map : Std.HashMap α β) (key : α) : Bool := map.table.contains key
def insert (map : Std.HashMap α β) (key : α) (value : β) : Std.HashMap α β :=
  let size := if map.contains key then map.size else map.size + 1
  { table := map.table.insert key value, size }
end Std.HashMap
end_backport

namespace Lean

backport Lean.privateToUserName
def privateToUserName (name : Name) : Name := (privateToUserName? name).getD name
end_backport

backport Lean.Name.isInternalDetail
def Name.isInternalDetail : Name → Bool
  | .anonymous => false
  | .num .. => true
  | .str parent last =>
    let isNumbered (stem : String) := last.startsWith stem && (last.toList.drop stem.length).all fun c => c.isDigit || c == '_'
    last.startsWith "_" || ["eq_", "match_", "proof_"].any isNumbered || parent.isInternal
end_backport

backport Lean.Expr.getNumHeadForalls
def Expr.getNumHeadForalls : Expr → Nat
  | .mdata _ inner => inner.getNumHeadForalls
  | .forallE _ _ body _ => body.getNumHeadForalls + 1
  | _ => 0
end_backport

backport Lean.Declaration.getNames
def Declaration.getNames : Declaration → List Name
  | .axiomDecl v => [v.name]
  | .defnDecl v => [v.name]
  | .thmDecl v => [v.name]
  | .opaqueDecl v => [v.name]
  | .quotDecl => [``Quot, ``Quot.mk, ``Quot.lift, ``Quot.ind]
  | .mutualDefnDecl all => all.map (·.name)
  | .inductDecl _ _ types _ => types.flatMap fun type => type.name :: type.name.str "rec" :: type.ctors.map (·.name)
end_backport

backport Lean.readModuleDataParts
def readModuleDataParts (files : Array System.FilePath) : IO (Array (ModuleData × CompactedRegion)) :=
  files.mapM fun file => readModuleData file
end_backport

backport Lean.Kernel.Environment
abbrev Kernel.Environment := Lean.Environment
def Environment.toKernelEnv (env : Lean.Environment) : Kernel.Environment := env
def Environment.ofKernelEnv (env : Kernel.Environment) : Lean.Environment := env
end_backport

backport Lean.Kernel.Exception
abbrev Kernel.Exception := KernelException
end_backport

end Lean

namespace Worker
open Lean

/-- The kernel, with limits on its heartbeats and its depth, of which 0 is none. Older Leans have fewer to set. -/
def addChecked (env : Kernel.Environment) (decl : Declaration) (limits : Nat × Nat := (0, 0)) :
    Except Kernel.Exception Kernel.Environment := by
  first
  | exact env.addDeclCore limits.1.toUSize limits.2.toUSize decl none
  | exact env.addDeclCore limits.1.toUSize decl none
  | exact env.addDeclCore 0 decl
  | exact env.addDecl 0 decl none
  | exact env.addDecl 0 decl
  | exact env.addDecl decl

/-- For what the kernel has checked before. An older Lean checks it again. -/
def addTrusted (env : Kernel.Environment) (decl : Declaration) : Except Kernel.Exception Kernel.Environment := by
  first
  | exact env.addDeclWithoutChecking decl
  | exact addChecked env decl

def areDefEq (env : Kernel.Environment) (a b : Expr) : Bool := by
  first
  | exact (Kernel.isDefEq (.ofKernelEnv env) {} a b).toOption == some true
  | exact Kernel.isDefEq (.ofKernelEnv env) {} a b

/-- Under the module system a compiled module has three files, and the last holds all. -/
def readModule (file : System.FilePath) : IO ModuleData := do
  let parts : Array System.FilePath := #[file, s!"{file}.server", s!"{file}.private"]
  let some (data, _) := (← readModuleDataParts (← parts.filterM (·.pathExists))).back?
    | throw (.userError s!"{file} is missing")
  return data

/-- How many further recursors a type has for its nested occurrences. -/
def nestedIn (env : Kernel.Environment) (type : Name) : Nat :=
  match env.find? (type.str "rec") with
  | some (.recInfo v) => v.numMotives - v.all.length
  | _ => 0

end Worker
