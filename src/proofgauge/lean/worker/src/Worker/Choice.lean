import Worker.Fit
import Worker.Protocol
import Worker.Reading

/-! Decides which block of a reply is its answer. Only one is checked, so that a reply is one attempt. -/

namespace Worker
open Lean Elab

def Block.fenced (block : Block) : Bool := block.kind != "loose"

namespace Choice

private inductive Role | nothing | aside | sketch | other | proof
  deriving BEq, Inhabited

/-- Whether a declaration under another name has the task's statement. Its proof is not tried. -/
private def restates (statement : Statement) (reading : Reading) (command : Syntax) : IO Bool := do
  let (prefixes, command) := Shape.peel command
  if Shape.signature command == Shape.signature (Shape.peel statement.command).2 then return true
  let before := statement.context.state
  let variables := if Shape.isTheorem command then #[] else before.scopes.head!.varDecls.map (·.raw)
  let sketch := Shape.named (Statement.nameForExample 0) (Statement.withSorry (Shape.undecorated command) variables)
  let sketch := Shape.withPrefixes (statement.binders ++ prefixes) sketch
  unless Shape.isInert sketch do System.reportTainted
  let (state, messages) ← Frontend.elaborate before reading.input sketch
  if messages.any fun message => isError message && !isAboutSorry message then return false
  let added := newConstants before.env.toKernelEnv state.env.toKernelEnv
  Frontend.runCore state (added.anyM fun info => (·.isSome) <$> Fit.term? statement.toTarget added info).run'

private def roleOfBody (body : Syntax) : Role :=
  let words := ((body.getSubstring? false false).map (·.toString.toList.filter (!·.isWhitespace))).getD []
  -- One that goes wrong within its proof is still an attempt at one.
  if ["", ":=", ":=by"].contains (String.ofList words) || Shape.hasHole body then .sketch else .proof

private def roleOfCommands (statement : Statement) (reading : Reading) : IO Role := do
  let entries := reading.outline statement.context.state
  let all := entries.flatMap fun { command, .. } =>
    ((Shape.declarations command).filter Shape.isDeclaration).map (Shape.peel command |>.1, ·)
  let wanted := statement.writtenName.map Shape.lastPart
  let mut role := if all.isEmpty then Role.nothing else if all.any (Shape.name? ·.2 |>.isSome) then .other else .aside
  for (prefixes, decl) in all.reverse do
    let name := (Shape.name? decl).map Shape.lastPart
    let body := (Shape.body? decl).getD .missing
    let cites (part : Syntax) := part.isIdent && !part.getId.isAnonymous
      && (part.getId.isSuffixOf statement.name || statement.writtenName.any (·.isPrefixOf part.getId))
    let usesTheTask := (body.find? cites).isSome
    let isNamed := name.isSome && name == wanted || statement.earlier.any (·.isStatedBy decl)
    if isNamed || (statement.isProof || wanted.isNone) && !usesTheTask && !body.isMissing
        && (← restates statement reading (Shape.withPrefixes prefixes decl)) then
      if roleOfBody body == .proof then return .proof
      role := .sketch
  return role

/-- Nearly any formula parses as a term: a goal that is shown, a value, a use of the theorem. -/
private partial def mayBeProof (statement : Statement) (earlier : Array Block) (term : Syntax) : IO Bool := do
  let symbols := ["=", "≠", "<", "≤", ">", "≥", "<=", ">=", "↔", "→", "->", "∧", "∨", "¬", "∀", "∃", "∣", "∈", "⊆", "≡", "+", "-", "*", "/", "^"]
  -- Any value could be a definition's. One that is shown as its output uses none of its arguments.
  unless statement.isProof do
    return statement.type.getForallBinderNames.any (Shape.mentions term).contains || term.isOfKind ``Parser.Term.fun
      || term.isOfKind ``Parser.Term.anonymousCtor || term.isOfKind ``Parser.Term.structInst
  if (term.isNatLit?.isSome || term.getArgs.any (symbols.contains ·.getAtomVal.trimAscii.copy)) then return false
  if term.isOfKind ``Parser.Term.app then return ← mayBeProof statement earlier term[0]
  unless term.isIdent do return true
  let (name, state) := (term.getId, statement.context.state)
  if statement.writtenName.map Shape.lastPart == Shape.lastPart name then return false
  let scope := state.scopes.head!
  match ResolveName.resolveGlobalName state.env scope.opts scope.currNamespace scope.openDecls name with
  | (constant, []) :: _ =>
    Frontend.runCore state do (Meta.isProp (← getConstInfo constant).type).run'
  | _ :: _ => return true
  | [] =>
    let word := toString name.getRoot
    let isBound := (Shape.mentions statement.command).contains name.getRoot || scope.varDecls.any (Shape.mentions · |>.contains name.getRoot)
    return isBound || earlier.any fun block => block.fenced && (block.text.split (!isIdRest ·)).any (·.copy == word)

private def roleOf (statement : Statement) (blocks : Array Block) (index : Nat) (readings : Array Reading) : IO Role := do
  let (some reading, block) := (readings[0]?, blocks[index]!) | return .nothing
  if reading.body.isNone then return ← roleOfCommands statement reading
  match reading.firstCommand statement.context.state block.fenced with
  | .ok command =>
    let body := (Shape.body? command).getD .missing
    return if reading.isTerm && !(← mayBeProof statement (blocks.extract 0 index) body[1]) then .aside else roleOfBody body
  | .error _ =>
    let isDisplay := block.text.contains "⊢ " || block.text.contains "..." || block.text.contains '…'
    return if block.kind == "lean" && !reading.isTerm && !isDisplay then .proof else .aside

private def tokensOf (statement : Statement) (reading : Reading) : String :=
  (reading.outline statement.context.state).foldl (fun found entry => Shape.tokens (reading.body.getD 0) entry.command found) " "

/-- The last proof of the task, in any form and under any name. Failing that, the last block that is
nearest to one. Answer tags overrule the order, unless a correction follows them. -/
def choose (statement : Statement) (blocks : Array Block) : IO (Nat × Array Reading) := do
  let read (index : Nat) := Reading.all statement blocks[index]!.text blocks[index]!.fenced
  if blocks.size == 1 then return (0, ← read 0)
  let known ← IO.mkRef ({} : Std.HashMap Nat (Array Reading × Role))
  let study (index : Nat) : IO (Array Reading × Role) := do
    (← known.get)[index]?.getDM do
      let readings ← read index
      let found := (readings, ← roleOf statement blocks index readings)
      known.modify (·.insert index found)
      return found
  -- An explanation quotes steps of the proof that it follows, and names lemmas.
  let isExcerpt (index : Nat) : IO Bool := do
    let some reading := (← study index).1[0]?.filter (·.body.isSome && !blocks[index]!.revises) | return false
    let quoted := tokensOf statement reading
    let isName := reading.isTerm && (quoted.trimAscii.all (· != ' '))
    (List.range index).anyM fun earlier => do
      let (readings, role) ← study earlier
      return role == .proof && (isName || readings[0]?.any fun whole => (tokensOf statement whole).contains quoted)
  let (tagged, rest) := (List.range blocks.size).reverse.partition fun index =>
    blocks[index]!.tagged || blocks[index]!.revises && (blocks.extract 0 index).any (·.tagged)
  for (role, among) in [(Role.proof, tagged), (.other, tagged), (.sketch, tagged), (.proof, rest), (.other, rest), (.sketch, rest),
      (.aside, (tagged ++ rest).filter (blocks[·]!.fenced)), (.aside, tagged ++ rest)] do
    for index in among do
      let (readings, found) ← study index
      if found == role && (blocks[index]!.tagged || role != .proof || !(← isExcerpt index)) then return (index, readings)
  let index := ((tagged ++ rest).find? (blocks[·]!.fenced)).getD (blocks.size - 1)
  return (index, (← study index).1)

end Choice
end Worker
