import Lean.Parser.Command

/-! Questions about the syntax tree of a command. -/

namespace Worker.Shape
open Lean Parser

/-- Splits `a in b in c` into `#[a, b]` and `c`. -/
partial def peel (command : Syntax) (prefixes : Array Syntax := #[]) : Array Syntax × Syntax :=
  if command.isOfKind ``Command.in then peel command[2] (prefixes.push command[0])
  else (prefixes, command)

def withPrefixes (prefixes : Array Syntax) (command : Syntax) : Syntax :=
  prefixes.foldr (fun first rest => mkNode ``Command.in #[first, mkAtom "in", rest]) command

/-- The `:= …`, `| …` or `where …` of a declaration. Mathlib's `lemma` has the same outline as
Lean's own declarations, so this goes by outline and not by kind. -/
def body? (command : Syntax) : Option Syntax := do
  guard (command[0].isOfKind ``Command.declModifiers)
  command[1].getArgs.find? fun part =>
    [``Command.declValSimple, ``Command.declValEqns, ``Command.whereStructInst].contains part.getKind

def withBody (command body : Syntax) : Syntax :=
  let old := (body? command).map (·.getKind)
  command.setArg 1 (command[1].modifyArgs (·.map fun part => if part.getKind == old then body else part))

def name? (command : Syntax) : Option Name :=
  command[1].getArgs.findSome? fun part =>
    [part, part[0]].find? (·.isOfKind ``Command.declId) |>.map (·[0].getId)

def lastPart (name : Name) : Name := name.updatePrefix .anonymous

def fullName (currentNamespace name : Name) : Name :=
  if name.getRoot == rootNamespace then name.replacePrefix rootNamespace .anonymous
  else currentNamespace ++ name

def isTheorem (command : Syntax) : Bool :=
  (body? command).isSome && ["theorem", "lemma"].contains command[1][0].getAtomVal.trimAscii.copy

def isAxiom (command : Syntax) : Bool :=
  command.isOfKind ``Command.declaration && command[1].isOfKind ``Command.axiom

/-- Where the last token before the body ends. -/
def signatureEnd? (command : Syntax) : Option String.Pos.Raw := do
  let start ← (← body? command).getPos?
  command[1].getArgs.reverse.findSome? fun part => part.getTailPos?.filter (· ≤ start)

def hasToken (stx : Syntax) (test : String → Bool) : Bool :=
  (stx.find? fun part => part.isAtom && test part.getAtomVal).isSome

def hasHole (stx : Syntax) : Bool := hasToken stx (["sorry", "admit", "stop"].contains ·)

/-- `exact?` and its kin file the lemmas that they see in a table that outlives the command. -/
def searchesLibrary (stx : Syntax) : Bool :=
  hasToken stx fun word => word.length > 1 && word.contains '?' && word.front.isAlpha || ["hint", "observe"].contains word

/-- For a sequence of tactics, whose separators stay. -/
def mapSteps (sequence : Syntax) (change : Syntax → Syntax) : Syntax :=
  sequence.setArg 0 (sequence[0].modifyArgs (·.mapIdx fun index part => if index % 2 == 0 then change part else part))

/-- The parts of every name that is written, since `h.aux` may mean `T.aux`. -/
partial def mentions (stx : Syntax) (found : NameSet := {}) : NameSet :=
  if stx.isIdent then stx.getId.components.foldl (·.insert ·) found else stx.getArgs.foldl (fun found part => mentions part found) found

/-- The tokens from `start` on, with a blank after each. -/
partial def tokens (start : String.Pos.Raw) (stx : Syntax) (found := " ") : String :=
  match stx with
  | .node _ _ parts => parts.foldl (fun found part => tokens start part found) found
  | .missing => found
  | _ =>
    let token := if stx.isIdent then (if stx.getId.isAnonymous then "" else toString stx.getId) else stx.getAtomVal
    if !token.isEmpty && stx.getPos?.any (start ≤ ·) then found ++ token ++ " " else found

private def spellings : List (String × String) :=
  [("->", "→"), ("↦", "=>"), ("λ", "fun"), ("<->", "↔"), ("<=", "≤"), (">=", "≥"), ("<-", "←")]

/-- Equal for commands that differ only in spacing, comments and the spelling of symbols. -/
partial def fingerprint (stx : Syntax) (seed : UInt64 := 7) : UInt64 :=
  match stx with
  | .atom _ text => mixHash seed (hash (spellings.lookup text |>.getD text))
  | .ident _ _ name _ => mixHash seed (hash name)
  | .node _ ``Command.docComment _ | .missing => seed
  | .node _ _ parts => parts.foldl (fun seed part => fingerprint part seed) seed

/-- Equal for declarations that have the same binders and type, in the same words. -/
def signature (command : Syntax) : UInt64 :=
  command[1].getArgs.foldl (init := 0) fun seed part =>
    if [``Command.declSig, ``Command.optDeclSig].contains part.getKind then fingerprint part seed else seed

/-- Whether the command's effect ends with its section. -/
def isScoped (command : Syntax) : Bool :=
  [``Command.open, ``Command.variable, ``Command.set_option, ``Command.universe, ``Command.include,
    ``Command.omit, ``Command.namespace].contains command.getKind
  || (command.find? (·.isOfKind ``Term.local)).isSome && (body? command).isNone

/-- Whether the command decides which variables a declaration takes. -/
def bindsVariables (command : Syntax) : Bool :=
  [``Command.variable, ``Command.include, ``Command.omit].contains command.getKind

/-- The declarations in a command, which are several in a `mutual` block. -/
def declarations (command : Syntax) : Array Syntax :=
  let inner := (peel command).2
  if inner.isOfKind ``Command.mutual then inner[1].getArgs else #[inner]

def isDeclaration (command : Syntax) : Bool := command[0].isOfKind ``Command.declModifiers

/-- The last parts of the names that the command declares in so many words. -/
def declared (command : Syntax) : Array Name :=
  ((declarations command).filter isDeclaration).filterMap fun decl => (name? decl).map lastPart

/-- Without its docstring and attributes, which have no bearing on the proof and may fail on it. -/
def undecorated (command : Syntax) : Syntax :=
  command.setArg 0 (command[0].setArg 0 mkNullNode |>.setArg 1 mkNullNode)

/-- Lean keeps no trace of an `example`, and makes up the name of a bare `instance`. This turns
either into a private definition. -/
def named (name : Name) (command : Syntax) : Syntax := Id.run do
  let decl := command[1]
  let (signature, body) ←
    if decl.isOfKind ``Command.example then pure (decl[1], decl[2])
    else if decl.isOfKind ``Command.instance && (name? command).isNone then
      pure (mkNode ``Command.optDeclSig #[decl[4][0], mkNullNode #[decl[4][1]]] |>.raw, decl[5])
    else return command
  let modifier (kind : SyntaxNodeKind) (word : String) := mkNullNode #[mkNode kind #[mkAtom word]]
  let modifiers := command[0].setArg 2 (modifier ``Command.private "private")
    |>.setArg 4 (modifier ``Command.noncomputable "noncomputable")
  let id := mkNode ``Command.declId #[mkIdentFrom decl[0] name, mkNullNode]
  return mkNode ``Command.declaration
    #[modifiers, mkNode ``Command.definition #[mkAtomFrom decl[0] "def", id, signature, body, mkNullNode]]

/-- Whether the command leaves a process as it found it, unless it calls the compiler. -/
def isInert (command : Syntax) : Bool :=
  let (prefixes, last) := peel command
  let harmless (part : Syntax) :=
    (body? part).isSome || [``Command.open, ``Command.variable, ``Command.set_option,
      ``Command.universe, ``Command.include, ``Command.omit, ``Command.namespace, ``Command.section,
      ``Command.end, ``Command.printAxioms, ``Command.check, ``Command.moduleDoc, ``Command.eoi].contains part.getKind
  let risky (part : Syntax) :=
    -- With these the kernel runs code that is compiled already.
    if part.isIdent then [`reduceBool, `reduceNat, `ofReduceBool, `ofReduceNat].contains (lastPart part.getId)
    else if part.isOfKind ``Term.attrInstance then part[1].getKind != `Lean.Parser.Attr.simp
    else part[0].getAtomVal == "set_option"
      && ![`maxHeartbeats, `maxRecDepth, `synthInstance, `autoImplicit, `relaxedAutoImplicit, `linter, `pp].contains part[1].getId.getRoot
  -- A theorem has no code for an attribute to run or to replace.
  let parts := prefixes.push (if isTheorem last then undecorated last else last)
  parts.all fun part => harmless part && (part.find? risky).isNone

end Worker.Shape
