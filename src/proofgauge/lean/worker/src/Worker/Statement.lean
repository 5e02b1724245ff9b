import Worker.Context
import Worker.Signature
import Worker.Verifier

/-! Turns a task's statement into a term, before any answer is seen. -/

namespace Worker
open Lean Elab

/-- A declaration that an answer must complete. -/
structure Target where
  /-- As written. An `example` has none. -/
  writtenName : Option Name
  name : Name
  levelParams : List Name
  /-- Auxiliaries such as `match_1` are replaced by their values, so an answer cannot supply them. -/
  type : Expr
  /-- Whether it asks for a proof, which any other of the same proposition can stand for. -/
  isProof : Bool
  /-- Whether it is over every section variable, of which an answer may take fewer. -/
  takesAllVariables : Bool
  /-- With `sorry` for a body, and the prefixes that bind variables. -/
  command : Syntax
  /-- The declaration up to its body, at its own column. -/
  stem : String
  /-- The state that it is declared in. -/
  before : Command.State
  /-- What it has declared in the task's context, `sorry` and all. The last target has declared nothing. -/
  declared : Array ConstantInfo := #[]
  /-- If there is one, `type` has the names of its binders. -/
  verbatim : Option Verbatim := none

/-- A theorem's type, as another process has fixed it. -/
structure Fixed extends Bundle where
  verbatim : Option Verbatim

structure Statement extends Target where
  /-- With the statement's own helpers and most of its `… in` prefixes in force. -/
  context : Context
  /-- The context's commands in order, and how many of them come before those prefixes. -/
  header : Array Taken
  headerLength : Nat
  /-- Those of its helpers that have a `sorry`. -/
  earlier : Array Target
  /-- The prefixes that bind variables, which an answer's helpers must not get. -/
  binders : Array Syntax
  /-- The statement's source before its declaration. -/
  lead : String
  input : Parser.InputContext
  /-- The declaration itself, if it comes with a proof that waits for earlier holes to be filled. -/
  proved : Option Syntax

namespace Statement

def nameForExample (index : Nat) : Name := .mkSimple s!"example_{index}✝"

def isExample (name : Name) : Bool := name matches .str _ _ && name.getString!.startsWith "example_" && name.getString!.endsWith "✝"

/-- Whether only commands such as `end` follow. -/
private partial def isLastDeclaration (state : Command.State) (input : Parser.InputContext)
    (pos : String.Pos.Raw) : Bool :=
  let parsed := Frontend.parse state input pos
  parsed.isEnd || parsed.errors.isEmpty && (Shape.body? (Shape.peel parsed.stx).2).isNone
    && isLastDeclaration state input parsed.next

/-- A declaration other than a theorem takes the section variables that its body uses, so this
body uses `variables`. -/
def withSorry (command : Syntax) (variables : Array Syntax) : Syntax :=
  let body := Unhygienic.run do
    let mut term ← `(sorry)
    for binder in variables do
      let isBareInstance := binder.isOfKind ``Parser.Term.instBinder && binder[1].isNone
      let names := binder[1].getArgs.filter (·.isIdent)
      let uses ← if isBareInstance then (#[·]) <$> `((inferInstance : $(⟨binder[2]⟩)))
        else names.mapM fun name => `(@$(⟨name⟩):ident)
      for use in uses do term ← `(by (try have := $use); exact $term)
    `(Parser.Command.declValSimple| := $term)
  Shape.withBody command body

/-- Where another process has `fixed` a theorem's type, that is not elaborated again. -/
private def target (context : Context) (input : Parser.InputContext) (prefixes : Array Syntax) (command : Syntax)
    (fixed : Option Fixed := none) : TaskM Target := do
  let variables := if Shape.isTheorem command then #[] else context.state.scopes.head!.varDecls.map (·.raw)
  let declaration := Shape.named (nameForExample 0) (withSorry (Shape.undecorated command) variables)
  let stub := Shape.withPrefixes prefixes declaration
  let name := Shape.fullName context.state.scopes.head!.currNamespace ((Shape.name? declaration).getD .anonymous)
  let start := command.getPos?.getD 0
  let stem := "".pushn ' ' (input.fileMap.toPosition start).column
    ++ slice input.inputString start ((Shape.signatureEnd? command).getD start)
  let stating (levelParams : List Name) (type : Expr) (isProof : Bool) (verbatim : Option Verbatim) : Target :=
    { writtenName := Shape.name? command, name, levelParams, type, isProof, verbatim
      takesAllVariables := !variables.isEmpty, command := stub, stem, before := context.state }
  if let some fixed := fixed.filter fun _ => Shape.isTheorem command then
    let named := fixed.verbatim.bind (Signature.withBinders fixed.term ·.binders)
    return stating fixed.levelParams (named.getD fixed.term) true (named *> fixed.verbatim)
  let started ← IO.getNumHeartbeats
  let (state, messages) ← Frontend.elaborate context.state input stub
  let heartbeats := (← IO.getNumHeartbeats) - started
  let errors := messages.filter fun message => isError message && !isAboutSorry message
  unless errors.isEmpty do context.broken errors
  let added := newConstants context.state.env.toKernelEnv state.env.toKernelEnv
  let some info := added.find? (privateToUserName ·.name == name)
    | throw #[{ text := s!"the statement does not declare `{name}`" }]
  let type := inlineConstants (fun name => added.find? (·.name == name)) info.type
  if let some used := type.getUsedConstants.find? fun used => added.any (·.name == used) then
    throw #[{ text := s!"the statement needs `{used}`, which has no value that can be checked" }]
  let isProof ← if info matches .thmInfo _ then pure true
    else (Frontend.runCore state (Meta.isProp type).run' : IO Bool)
  let isVerbatim := info matches .thmInfo _ && prefixes.isEmpty && info.levelParams.isEmpty && added.size == 1 && messages.all isAboutSorry
    && Signature.isAsWritten context.state type
  return stating info.levelParams type isProof (if isVerbatim then (Signature.bindersOf type).map ({ binders := ·, heartbeats }) else none)

/-- Whether the command has a `sorry`, be it only through a macro, and the state after it. -/
private def leavesOpen (state : Command.State) (input : Parser.InputContext) (command : Syntax) : IO (Bool × Command.State) := do
  let (prefixes, inner) := Shape.peel command
  let named := if inner[1].isOfKind ``Parser.Command.example then Shape.named (nameForExample 0) inner else inner
  let (next, _) ← Frontend.elaborate state input (Shape.withPrefixes prefixes named)
  let added := newConstants state.env.toKernelEnv next.env.toKernelEnv
  let hidesOne := (command.find? fun part => (Shape.body? part).any Shape.hasHole).isSome && !Shape.hasToken command (·.startsWith "`(")
  return (hidesOne || added.any (·.getUsedConstantsAsSet.contains ``sorryAx), next)

private def noTask : Array Note := #[{ text := "the statement has a `sorry` in a command that cannot be a task" }]

/-- No answer would have to fill a `sorry` that follows the last declaration. -/
private partial def requireClosed (state : Command.State) (input : Parser.InputContext) (pos : String.Pos.Raw) : TaskM Unit := do
  let parsed := Frontend.parse state input pos
  if Parser.isTerminalCommand parsed.stx then return
  let (isOpen, state) ← leavesOpen state input parsed.stx
  if isOpen then throw noTask
  requireClosed state input parsed.next

/-- A theorem about an open definition must hold of its fill. So it is a hole, even if it comes with a proof. -/
private def isAboutHole (context : Context) (input : Parser.InputContext) (earlier : Array Target) (stx : Syntax) : IO Bool := do
  let (prefixes, command) := Shape.peel stx
  if earlier.all (·.isProof) || !Shape.isTheorem command && !command[1].isOfKind ``Parser.Command.example then return false
  let .ok { type, isProof := true, .. } ← (target context input prefixes command).run | return false
  Frontend.runCore context.state (type.getUsedConstants.anyM fun name => (·.contains ``sorryAx) <$> collectAxioms name)

/-- Its own proof may need the fill, and is kept for when an answer has given that. -/
private def stepWithoutProof (context : Context) (input : Parser.InputContext) (stx : Syntax) : TaskM Context := do
  let (prefixes, command) := Shape.peel stx
  let next ← context.stepOrFail input (Shape.withPrefixes prefixes (withSorry command #[]))
  return { next with taken := next.taken.modifyHead ({ · with command := stx, print := Shape.fingerprint stx }) }

/-- Elaborates what precedes the last declaration, and parses that. It may stop at its type, at
`:=` or `by`, or have a body. If it is complete, and an earlier one is open, the last open one is the task. -/
private partial def findLast (context : Context) (text : String) (earlier : Array Target := #[])
    (lastOpen : Option (Context × Frontend.Parsed) := none) : TaskM (Context × Array Target × Parser.InputContext × Syntax) := do
  for ending in ["\n  := sorry", "", "\n  sorry"] do
    let input := Frontend.input (text ++ ending)
    let parsed := Frontend.parse context.state input context.pos
    if parsed.errors.isEmpty && (Shape.body? (Shape.peel parsed.stx).2).isSome
        && isLastDeclaration context.state input parsed.next then
      let isOpen ← pure (Shape.hasHole parsed.stx) <||> isAboutHole context input earlier parsed.stx
      let (context, earlier, parsed) := match lastOpen.filter fun _ => !isOpen with
        | some (context, parsed) => (context, earlier.pop, parsed)
        | none => (context, earlier, parsed)
      unless (Frontend.parse context.state input parsed.next).isEnd do
        requireClosed (← Frontend.elaborate context.state input parsed.stx).1 input parsed.next
      return (context, earlier, input, parsed.stx)
  let input := Frontend.input text
  let parsed := Frontend.parse context.state input context.pos
  if parsed.isEnd then throw #[{ text := "the statement holds no theorem, example or definition" }]
  unless parsed.errors.isEmpty do context.broken (parsed.errors.extract 0 1)
  let awaitsFill ← pure (!Shape.hasHole parsed.stx) <&&> isAboutHole context input earlier parsed.stx
  let next := { ← (if awaitsFill then stepWithoutProof else Context.stepOrFail) context input parsed.stx with pos := parsed.next }
  let (prefixes, command) := Shape.peel parsed.stx
  let declared := newConstants context.state.env.toKernelEnv next.state.env.toKernelEnv
  let isOpen ← if Shape.declared command |>.isEmpty then (·.1) <$> leavesOpen context.state input parsed.stx
    else pure (declared.any (·.getUsedConstantsAsSet.contains ``sorryAx))
  unless isOpen || awaitsFill do return ← findLast next text earlier lastOpen
  -- As from a macro, or in a `mutual` block.
  if (Shape.body? command).isNone then throw noTask
  findLast next text (earlier.push { ← target context input prefixes command with declared }) (context, parsed)

def elaborate (context : Context) (source : String) (fixed : Option Fixed := none) : TaskM Statement := do
  let (context, earlier, input, command) ← findLast context (context.text ++ source)
  let headerLength := context.taken.length
  let proved := if earlier.isEmpty || Shape.hasHole command then none else some command
  let (prefixes, command) := Shape.peel command
  let (binders, others) := prefixes.partition Shape.bindsVariables
  let context ← others.foldlM (·.stepOrFail input ·) context
  let start := command.getPos?.getD 0
  return {
    toTarget := ← target context input binders command fixed, context, header := context.taken.toArray.reverse
    headerLength, earlier, binders, proved, lead := slice input.inputString context.text.rawEndPos start, input }

/-- By its name, or in the very same words. -/
def _root_.Worker.Target.isStatedBy (target : Target) (command : Syntax) : Bool :=
  let inner := (Shape.peel command).2
  (Shape.body? inner).isSome && (target.writtenName.isSome && (Shape.name? inner).map Shape.lastPart == Shape.lastPart target.name
    || (target.isProof || target.writtenName.isNone) && Shape.signature inner == Shape.signature (Shape.peel target.command).2)

def targets (statement : Statement) : Array Target := #[statement.toTarget] ++ statement.earlier

/-- Tells whether two processes have made the same of a task's context. -/
def fingerprint (statement : Statement) : UInt64 :=
  statement.context.state.env.toKernelEnv.constants.foldStage2 (fun sum name info => sum + mixHash name.hash info.type.hash) 0

/-- What the verifier is told. -/
def publish (statement : Statement) : Bundle :=
  { statement.context.publish.2 with levelParams := statement.levelParams, term := statement.type }

/-- No answer could pass a statement that itself rests on what is not allowed. `find` knows the task's constants. -/
def requireAllowed (find : Name → Option ConstantInfo) (types : Array Expr) (ownAxioms : List Name) (imports : Imports)
    (policy : Verifier.Policy) : TaskM Unit := do
  let axiomsOf := walkAxioms find imports.axiomsOf (← IO.mkRef {})
  for used in types.flatMap (·.getUsedConstants) do
    for name in ← (axiomsOf used : IO NameSet) do
      let isClaim := ((find name <|> imports.env.find? name).bind (Verifier.claimOf? ·.type)).isSome
      unless policy.admits (Verifier.allowedWith ownAxioms) name || policy.allowNative && isClaim do
        let what := if name == ``sorryAx then "`sorry`" else s!"the axiom `{name}`"
        throw #[{ text := s!"the statement rests on {what}, through `{used}`" }]

end Statement
end Worker
