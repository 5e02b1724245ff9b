import Worker.Facts
import Worker.Outline

/-! Finds the theorems of a file. -/

namespace Worker.Extract
open Lean Elab

structure Found where
  name : String
  /-- Where the context ends, in bytes. -/
  start : Nat
  line : Nat
  statement : String
  reference : String
  generated : Bool := false
  /-- The module of each premise. -/
  premises : Option (Array String) := none
  deriving ToJson

structure Skipped where
  name : String
  why : String
  deriving ToJson

structure Imported where
  name : String
  isDirect : Bool
  deriving ToJson

structure Reply where
  found : Array Found
  skipped : Array Skipped
  commands : Array Facts.Command
  imports : Array Imported
  deriving ToJson

private def startOf (stx : Syntax) : String.Pos.Raw := stx.getPos?.getD 0
private def stopOf (stx : Syntax) : String.Pos.Raw := stx.getTailPos?.getD 0

/-- A theorem in a `mutual` block has the whole block as its reference, and none of it as context. -/
private def writtenIn (context : Context) (input : Parser.InputContext) (command : Syntax) : Array Found :=
  let inner := (Shape.peel command).2
  let isMutual := inner.isOfKind ``Parser.Command.mutual
  let source := slice input.inputString
  (Shape.declarations command).filterMap fun decl => do
    guard (Shape.isTheorem decl)
    let cut ← Shape.signatureEnd? decl
    return {
      name := toString (Shape.fullName context.state.scopes.head!.currNamespace (← Shape.name? decl))
      start := (startOf command).byteIdx, line := (input.fileMap.toPosition (startOf decl)).line
      statement := source (startOf command) (startOf inner) ++ source (startOf decl) cut
      reference := source (if isMutual then startOf command else cut) (stopOf command) }

/-- Theorems that a command of another kind declares, which have no statement in the source. -/
private def generatedBy (command : Syntax) (before after : Environment) : Array ConstantInfo :=
  let inner := (Shape.peel command).2
  if inner[0].isOfKind ``Parser.Command.declModifiers && (Shape.body? inner).isSome
      || [``Parser.Command.declaration, ``Parser.Command.mutual, ``Parser.Command.attribute,
        ``Parser.Command.deriving].contains inner.getKind then #[]
  else
    let theorems := newConstants before.toKernelEnv after.toKernelEnv |>.filter fun info =>
      let name := privateToUserName info.name
      info matches .thmInfo _ && !name.isInternalDetail && !name.hasMacroScopes
        && !isReservedName after info.name
    theorems.qsort (Name.lt ·.name ·.name)

/-- Mathlib's `irreducible_def` seals a definition, and states its equation. A task can only have that
equation to prove if it has the definition unsealed. This gives the equation's name, and that text. -/
private def unsealed? (input : Parser.InputContext) (command : Syntax) : Option (Name × String) := do
  let inner := (Shape.peel command).2
  guard (inner[1].getAtomVal == "irreducible_def")
  let source (first last : Syntax) := slice input.inputString (startOf first) (stopOf last)
  let name := ((inner[3].find? (·.isIdent)).map (·.getId)).getD (inner[2][0].getId.appendAfter "_def")
  let visibility := String.join (["private", "protected"].filterMap fun word => if Shape.hasToken inner[0] (· == word) then s!"{word} " else none)
  let rest := source (if inner[4].getPos?.isSome then inner[4] else inner[5]) inner
  return (Shape.lastPart name, s!"{slice input.inputString (startOf command) (startOf inner)}{visibility}noncomputable def {source inner[2] inner[2]} {rest}\n\n")

private def withPremises (env : Environment) (found : Found) : Found :=
  let name := found.name.toName
  let info := [mkPrivateName env name, name].findSome? env.find?
  { found with premises := info.map fun info => (Premises.of env info false).map (·.module) }

private def importsOf (env : Environment) : Array Imported :=
  env.header.moduleNames.map fun name => { name := toString name, isDirect := env.header.imports.any (·.module == name) }

/-- With `detailed`, also the facts of each command before the first that fails. -/
def run (context : Context) (text : String) (detailed : Bool) : IO Reply := do
  let input := Frontend.input (context.text ++ text)
  let mut context := { context with state.infoState.enabled := detailed }
  let mut found : Array Found := #[]
  let mut skipped : Array Skipped := #[]
  let mut commands : Array Facts.Command := #[]
  let mut failure : Option String := none
  repeat
    let parsed := Frontend.parse context.state input context.pos
    let command := parsed.stx
    if Parser.isTerminalCommand command then break
    let (next, errors) ← context.step input command
    if let (none, some error) := (failure, (parsed.errors ++ errors)[0]?) then
      failure := s!"line {error.pos.line} does not elaborate: {((← error.data.toString).take 300).copy}"
    let mut here := writtenIn context input command
    let unsealed := unsealed? input command
    for info in generatedBy command context.state.env next.state.env do
      if unsealed.any (·.1 != Shape.lastPart info.name) then continue
      let name := toString (privateToUserName info.name)
      let opening := s!"{unsealed.elim "" (·.2)}{if isPrivateName info.name then "private " else ""}theorem _root_.{name}"
      match ← Outline.printed? context next.state opening info.levelParams info.type with
      | none => skipped := skipped.push { name, why := "a command generates it, and it cannot be stated alone" }
      | some statement => here := here.push {
          name, statement, generated := true, start := (startOf command).byteIdx
          line := (input.fileMap.toPosition (startOf command)).line
          reference := if unsealed.isSome then " := by intros; rfl" else slice input.inputString (startOf command) (stopOf command) }
    match failure with
    | none =>
      found := found ++ here.map (withPremises (next.state.env.setExporting false))
      if detailed then commands := commands ++ (← Facts.of context.state next.state command).toArray
    | some why => skipped := skipped ++ here.map fun t => { name := t.name, why }
    context := { next with pos := parsed.next }
  return { found, skipped, commands, imports := if detailed then importsOf context.state.env else #[] }

end Worker.Extract
