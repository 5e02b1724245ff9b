import Worker.Context

/-! Turns a task's statement into a term, before any answer is seen. -/

namespace Worker
open Lean Elab

structure Statement where
  /-- With the statement's own helpers and `… in` prefixes in force. -/
  context : Context
  /-- The declaration up to its body, at its own column. -/
  stem : String
  /-- As written. An `example` has none. -/
  writtenName : Option Name
  name : Name
  levelParams : List Name
  /-- Auxiliaries such as `match_1` are replaced by their values, so an answer cannot supply them. -/
  type : Expr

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
private partial def findTarget (context : Context) (text : String) :
    TaskM (Context × Parser.InputContext × Syntax) := do
  for ending in ["\n  := sorry", "", "\n  sorry"] do
    let input := Frontend.input (text ++ ending)
    let parsed := Frontend.parse context.state input context.pos
    if parsed.errors.isEmpty && (Shape.body? (Shape.peel parsed.stx).2).isSome
        && isLastDeclaration context.state input parsed.next then
      return (context, input, parsed.stx)
  let input := Frontend.input text
  let parsed := Frontend.parse context.state input context.pos
  if parsed.isEnd then throw #[{ text := "the statement holds no theorem, example or definition" }]
  unless parsed.errors.isEmpty do context.broken (parsed.errors.extract 0 1)
  findTarget { ← context.stepOrFail input parsed.stx with pos := parsed.next } text

private def withSorry (command : Syntax) : Syntax :=
  let body := Unhygienic.run `(Parser.Command.declValSimple| := sorry)
  let old := (Shape.body? command).map (·.getKind)
  command.setArg 1 (command[1].modifyArgs (·.map fun part => if part.getKind == old then body else part))

def pose (context : Context) (source : String) : TaskM Statement := do
  let (context, input, command) ← findTarget context (context.text ++ source)
  let (prefixes, command) := Shape.peel command
  let context ← prefixes.foldlM (·.stepOrFail input ·) context
  let posed := Shape.named (nameForExample 0) (withSorry (Shape.undecorated command))
  let (state, messages) ← Frontend.elaborate context.state input posed
  let name := Shape.fullName context.state.scopes.head!.currNamespace ((Shape.name? posed).getD .anonymous)
  let errors := messages.filter isError
  unless errors.isEmpty do context.broken errors
  let added := newConstants context.state.env.toKernelEnv state.env.toKernelEnv
  let some info := added.find? (privateToUserName ·.name == name)
    | throw #[{ text := s!"the statement does not declare `{name}`" }]
  let type := inlineConstants (fun name => added.find? (·.name == name)) info.type
  for used in type.getUsedConstants do
    if added.any (·.name == used) then
      throw #[{ text := s!"the statement needs `{used}`, which has no value that can be checked" }]
    let axioms : Array Name ← (Frontend.runCore state (collectAxioms used) : IO (Array Name))
    if axioms.contains ``sorryAx then
      throw #[{ text := s!"the statement rests on `sorry`, through `{used}`" }]
  let start := command.getPos?.getD 0
  let stem := "".pushn ' ' (input.fileMap.toPosition start).column
    ++ slice input.inputString start ((Shape.signatureEnd? command).getD start)
  return { context, stem, writtenName := Shape.name? command, name, levelParams := info.levelParams, type }

/-- What a prover may want to know: the variables of an inductive type, and the definitions that
the statement uses. -/
def outline (statement : Statement) : IO (List (String × Json)) :=
  Frontend.runCore statement.context.state <| Meta.MetaM.run' do
    let env ← getEnv
    let variables ← Meta.forallTelescope statement.type fun binders _ => binders.filterMapM fun binder => do
      let decl ← binder.fvarId!.getDecl
      let some head := (← Meta.whnfR decl.type).getAppFn.constName? | return none
      let some (.inductInfo info) := env.find? head | return none
      if decl.userName.hasMacroScopes || isClass env head || head == ``Eq then return none
      return some (Json.mkObj [("name", toString decl.userName), ("recursive", info.isRec)])
    let definitions ← statement.type.getUsedConstants.filterMapM fun name => do
      let some (.defnInfo _) := env.find? name | return none
      if env.isProjectionFn name || (← Meta.isInstance name) || (privateToUserName name).isInternal then
        return none
      return some (toString (privateToUserName name))
    return [("variables", toJson variables), ("definitions", toJson definitions)]

end Statement
end Worker
