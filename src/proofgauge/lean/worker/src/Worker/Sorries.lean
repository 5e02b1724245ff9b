import Worker.Context

/-! Finds the declarations of a file that are left as `sorry`, with Lean's own parser. -/

namespace Worker.Sorries
open Lean

/-- Positions are in bytes. -/
structure Unproved where
  /-- In full. An `example` has none. -/
  name : String
  /-- Where its command starts, or a block around it such as `mutual`. -/
  outer : Nat
  start : Nat
  keywordAt : Nat
  stop : Nat
  deriving ToJson

/-- The outermost parts that pass the test. A quotation is only data, so it is not entered. -/
private partial def partsOf (test : Syntax → Bool) (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  if stx.isQuot then found
  else if test stx then found.push stx
  else if stx.isOfKind choiceKind then partsOf test stx[0] found
  else stx.getArgs.foldl (fun found part => partsOf test part found) found

private def isSorry (part : Syntax) : Bool :=
  part.isAtom && ["sorry", "admit", "stop"].contains part.getAtomVal || part.getId == ``sorryAx

private def isProof (command : Syntax) : Bool :=
  Shape.isTheorem command || (Shape.body? command).isSome && command[1].isOfKind ``Parser.Command.example

private def startOf (stx : Syntax) : Nat := (stx.getPos?.getD 0).byteIdx

private def unprovedIn (currentNamespace : Name) (command : Syntax) : Array Unproved :=
  let inner := (Shape.peel command).2
  (partsOf isProof command).filter (fun decl => !(partsOf isSorry decl).isEmpty) |>.map fun decl => {
    name := ((Shape.name? decl).map fun name => toString (Shape.fullName currentNamespace name)).getD ""
    outer := startOf command, start := startOf (if isProof inner then command else decl)
    keywordAt := startOf decl[1], stop := (decl.getTailPos?.getD 0).byteIdx }

/-- No proof bears on how later text parses, so none is run. -/
private def withoutProof (command : Syntax) : Syntax :=
  let (prefixes, inner) := Shape.peel command
  if !isProof inner then command
  else Shape.withPrefixes prefixes (Shape.withBody inner (Unhygienic.run `(Parser.Command.declValSimple| := sorry)))

structure Reply where
  found : Array Unproved
  /-- Each `sorry` that is in no theorem or example. -/
  others : Array Nat
  deriving ToJson

/-- Gives nothing unless the whole file parses. -/
def find (context : Context) (text : String) : IO (Option Reply) := do
  let input := Frontend.input (context.text ++ text)
  let mut state := context.state
  let mut pos := context.pos
  let mut found : Array Unproved := #[]
  let mut others : Array Nat := #[]
  repeat
    let parsed := Frontend.parse state input pos
    if parsed.isEnd then break
    if !parsed.errors.isEmpty || Parser.isTerminalCommand parsed.stx then return none
    found := found ++ unprovedIn state.scopes.head!.currNamespace parsed.stx
    let parts := partsOf (fun part => isProof part || isSorry part) parsed.stx
    others := others ++ (parts.filter (·.isAtom)).map startOf
    pos := parsed.next
    if pos == input.inputString.rawEndPos then break
    state := (← Frontend.elaborate state input (withoutProof parsed.stx)).1
    System.reportProgress
  return some { found, others }

end Worker.Sorries
