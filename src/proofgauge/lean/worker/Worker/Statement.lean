import Worker.Context
import Worker.Judge

/-! Turns a task's statement into a term, before any answer is seen. -/

namespace Worker
open Lean Elab

structure Statement where
  /-- With the statement's own helpers and most of its `… in` prefixes in force. -/
  context : Context
  /-- The prefixes that bind variables, which an answer's helpers must not get. -/
  binders : Array Syntax
  /-- Whether it is over every section variable, of which an answer may take fewer. -/
  takesAllVariables : Bool
  /-- The declaration up to its body, at its own column. -/
  stem : String
  /-- As written. An `example` has none. -/
  writtenName : Option Name
  name : Name
  levelParams : List Name
  /-- Auxiliaries such as `match_1` are replaced by their values, so an answer cannot supply them. -/
  type : Expr
  /-- The statement's source before its declaration, and that declaration with `sorry` for a body. -/
  lead : String
  input : Parser.InputContext
  command : Syntax

namespace Statement

def nameForExample (index : Nat) : Name := .mkSimple s!"example_{index}✝"

/-- Whether only commands such as `end` follow. -/
private partial def isLastDeclaration (state : Command.State) (input : Parser.InputContext)
    (pos : String.Pos.Raw) : Bool :=
  let parsed := Frontend.parse state input pos
  parsed.isEnd || parsed.errors.isEmpty && (Shape.body? (Shape.peel parsed.stx).2).isNone
    && isLastDeclaration state input parsed.next

/-- Elaborates what precedes the last declaration, and parses that. It may stop at its type, at
`:=` or `by`, or have a body. -/
private partial def findTarget (context : Context) (text : String) (sawHole := false) :
    TaskM (Context × Parser.InputContext × Syntax) := do
  for ending in ["\n  := sorry", "", "\n  sorry"] do
    let input := Frontend.input (text ++ ending)
    let parsed := Frontend.parse context.state input context.pos
    if parsed.errors.isEmpty && (Shape.body? (Shape.peel parsed.stx).2).isSome
        && isLastDeclaration context.state input parsed.next then
      if sawHole && !Shape.hasToken parsed.stx (· == "sorry") then
        throw #[{ text := "the statement's last declaration is the task, but its `sorry` is in an earlier one" }]
      return (context, input, parsed.stx)
  let input := Frontend.input text
  let parsed := Frontend.parse context.state input context.pos
  if parsed.isEnd then throw #[{ text := "the statement holds no theorem, example or definition" }]
  unless parsed.errors.isEmpty do context.broken (parsed.errors.extract 0 1)
  findTarget { ← context.stepOrFail input parsed.stx with pos := parsed.next } text
    (sawHole || Shape.hasToken parsed.stx (· == "sorry"))

/-- A declaration other than a theorem takes the section variables that its body uses, so this
body uses `variables`. -/
private def withSorry (command : Syntax) (variables : Array Syntax) : Syntax :=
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

def pose (context : Context) (source : String) : TaskM Statement := do
  let (context, input, command) ← findTarget context (context.text ++ source)
  let (prefixes, command) := Shape.peel command
  let (binders, others) := prefixes.partition Shape.bindsVariables
  let scope := (← others.foldlM (·.stepOrFail input ·) context)
  let context := { scope with commands := context.commands }
  let variables := if Shape.isTheorem command then #[] else context.state.scopes.head!.varDecls.map (·.raw)
  let declaration := Shape.named (nameForExample 0) (withSorry (Shape.undecorated command) variables)
  let posed := Shape.withPrefixes binders declaration
  let (state, messages) ← Frontend.elaborate context.state input posed
  let errors := messages.filter fun message => isError message && !isAboutSorry message
  unless errors.isEmpty do context.broken errors
  let name := Shape.fullName context.state.scopes.head!.currNamespace ((Shape.name? declaration).getD .anonymous)
  let added := newConstants context.state.env.toKernelEnv state.env.toKernelEnv
  let some info := added.find? (privateToUserName ·.name == name)
    | throw #[{ text := s!"the statement does not declare `{name}`" }]
  let type := inlineConstants (fun name => added.find? (·.name == name)) info.type
  if let some used := type.getUsedConstants.find? fun used => added.any (·.name == used) then
    throw #[{ text := s!"the statement needs `{used}`, which has no value that can be checked" }]
  let start := command.getPos?.getD 0
  let stem := "".pushn ' ' (input.fileMap.toPosition start).column
    ++ slice input.inputString start ((Shape.signatureEnd? command).getD start)
  return {
    context, binders, stem, writtenName := Shape.name? command, name, levelParams := info.levelParams, type
    takesAllVariables := !variables.isEmpty
    lead := slice input.inputString context.text.rawEndPos start, input, command := posed }

/-- No answer could pass a statement that itself rests on what is not allowed. -/
def requireAllowed (statement : Statement) (policy : Judge.Policy) : TaskM Unit := do
  let state := statement.context.state
  -- With no record, following the imports' proofs is slow, and in a module they look like axioms.
  let recorded ← Imports.areRecorded
  for used in statement.type.getUsedConstants do
    if !recorded && (state.env.getModuleIdxFor? used).isSome then continue
    for name in ← (Frontend.runCore state (collectAxioms used) : IO (Array Name)) do
      if !recorded && name != ``sorryAx && (state.env.getModuleIdxFor? name).isSome then continue
      let isClaim := ((state.env.find? name).bind (Judge.claimOf? ·.type)).isSome
      unless policy.admits (Judge.allowedWith statement.context.ownAxioms) name || policy.allowNative && isClaim do
        let what := if name == ``sorryAx then "`sorry`" else s!"the axiom `{name}`"
        throw #[{ text := s!"the statement rests on {what}, through `{used}`" }]

end Statement
end Worker
