import Worker.Context

/-! Finds the theorems of a file. Positions are byte offsets. -/

namespace Worker.Extract
open Lean Elab

structure Found where
  name : String
  /-- Where the context ends. -/
  start : Nat
  /-- The pieces of source that make up the statement. -/
  statement : Array (Nat × Nat)
  reference : Nat × Nat
  deriving ToJson

structure Skipped where
  name : String
  start : Nat
  why : String
  deriving ToJson

private def startOf (stx : Syntax) : Nat := (stx.getPos?.getD 0).byteIdx
private def stopOf (stx : Syntax) : Nat := (stx.getTailPos?.getD 0).byteIdx

/-- A theorem in a `mutual` block has the whole block as its reference, and none of it as context. -/
private def theoremsIn (currentNamespace : Name) (command : Syntax) : Array Found :=
  let inner := (Shape.peel command).2
  let isMutual := inner.isOfKind ``Parser.Command.mutual
  (if isMutual then inner[1].getArgs else #[inner]).filterMap fun decl => do
    guard (Shape.isTheorem decl)
    let name := toString (Shape.fullName currentNamespace (← Shape.name? decl))
    let cut := (← Shape.signatureEnd? decl).byteIdx
    let start := startOf command
    return {
      name, start, statement := #[(start, startOf inner), (startOf decl, cut)]
      reference := (if isMutual then start else cut, stopOf command) }

/-- Theorems that a command of another kind declares, which have no statement in the source. -/
private def generatedBy (command : Syntax) (before after : Environment) : Array Name :=
  let inner := (Shape.peel command).2
  if inner[0].isOfKind ``Parser.Command.declModifiers && (Shape.name? inner).isSome
      || [``Parser.Command.declaration, ``Parser.Command.mutual, ``Parser.Command.attribute,
        ``Parser.Command.deriving].contains inner.getKind then #[]
  else newConstants before.toKernelEnv after.toKernelEnv |>.filterMap fun info =>
    let name := privateToUserName info.name
    if info matches .thmInfo _ && !name.isInternalDetail && !isReservedName after info.name then some name else none

def run (context : Context) (text : String) : IO (Array Found × Array Skipped) := do
  let input := Frontend.input (context.text ++ text)
  let mut context := context
  let mut (found, skipped) := (#[], #[])
  let mut failure : Option String := none
  repeat
    let parsed := Frontend.parse context.state input context.pos
    if Parser.isTerminalCommand parsed.stx then break
    let here := theoremsIn context.state.scopes.head!.currNamespace parsed.stx
    let (next, errors) ← context.step input parsed.stx
    if let (none, some error) := (failure, (parsed.errors ++ errors)[0]?) then
      failure := s!"line {error.pos.line} does not elaborate: {((← error.data.toString).take 300).copy}"
    match failure with
    | none => found := found ++ here
    | some why => skipped := skipped ++ here.map fun t => { name := t.name, start := t.start, why }
    skipped := skipped ++ (generatedBy parsed.stx context.state.env next.state.env).map fun name =>
      { name := toString name, start := startOf parsed.stx, why := "a macro or command generates it" }
    context := { next with pos := parsed.next }
  return (found, skipped)

end Worker.Extract
