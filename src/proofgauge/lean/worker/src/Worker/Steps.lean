import Worker.Frontend
import Worker.Shape

/-! The tactics that a command ran, each with the goals that it met. -/

namespace Worker.Steps
open Lean Elab Meta

/-- Places are in bytes. -/
structure Step where
  start : Nat
  stop : Nat
  before : String
  after : String
  /-- How many tactics it stands within. -/
  depth : Nat
  deriving ToJson

def rangeOf (stx : Syntax) : Option (Nat × Nat) := do
  guard (stx.getHeadInfo matches .original ..)
  return ((← stx.getPos?).byteIdx, (← stx.getTailPos?).byteIdx)

/-- Each node of a command's info trees, in the order of elaboration. -/
def infosOf (state : Command.State) : Array (ContextInfo × Info) :=
  state.infoState.substituteLazy.get.trees.foldl (init := #[]) fun found tree =>
    tree.foldInfo (fun context info found => found.push (context, info)) found

/-- The tactics that stand by themselves in a sequence, with their depths. -/
private partial def written (depth : Nat) (found : Std.HashMap (Nat × Nat) Nat) (stx : Syntax) :
    Std.HashMap (Nat × Nat) Nat :=
  let items :=
    if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then some stx[0].getSepArgs
    else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then some stx[1].getSepArgs else none
  match items with
  | none => stx.getArgs.foldl (written depth) found
  | some items => items.foldl (init := found) fun found item =>
    written (depth + 1) ((rangeOf item).elim found (found.insertIfNew · depth)) item

private def runs (command : Syntax) (infos : Array (ContextInfo × Info)) :
    Array (ContextInfo × TacticInfo × (Nat × Nat) × Nat) := Id.run do
  let places := written 0 {} command
  let mut seen : Std.HashSet ((Nat × Nat) × List Name) := {}
  let mut found := #[]
  for (context, info) in infos do
    let .ofTacticInfo step := info | continue
    let isSequence := [``Parser.Tactic.tacticSeq, ``Parser.Tactic.tacticSeq1Indented, nullKind].contains step.stx.getKind
    let some range := (rangeOf step.stx).filter fun _ => !isSequence && !step.goalsBefore.isEmpty | continue
    let key := (range, step.goalsBefore.map (·.name))
    if let (some depth, false) := (places[range]?, seen.contains key) then
      seen := seen.insert key
      found := found.push (context, step, range, depth)
  return found

/-- One step's goals afterwards are mostly the next one's before, so each print is kept. -/
private def shown (context : ContextInfo) (mctx : MetavarContext) (goals : List MVarId) :
    StateRefT (Std.HashMap (List Name × Nat) String) IO String := do
  let key := (goals.map (·.name), mctx.mvarCounter)
  if let some text := (← get)[key]? then return text
  let texts ← { context with mctx }.runMetaM {} (goals.mapM fun goal => return (← ppGoal goal).pretty)
  let text := "\n\n".intercalate texts
  modify (·.insert key text)
  return text

/-- `after` must have the command's info trees. -/
def of (after : Command.State) (command : Syntax) : IO (Array Step) :=
  StateRefT'.run' (s := {}) <| (runs command (infosOf after)).mapM fun (context, step, (start, stop), depth) =>
    return { start, stop, depth, before := ← shown context step.mctxBefore step.goalsBefore
             after := ← shown context step.mctxAfter step.goalsAfter }

/-- What was done about a goal. `text` starts at `column`. -/
structure EarlierStep where
  declaration : String
  goal : String
  text : String
  column : Nat
  isTerm : Bool := false
  /-- Whether it is a theorem's whole proof. -/
  isWhole : Bool := false
  deriving ToJson

def earlierStepsOf (before after : Command.State) (input : Parser.InputContext) (command : Syntax) : IO (Array EarlierStep) := do
  let inner := (Shape.peel command).2
  let name := (Shape.name? inner).map (Shape.fullName before.scopes.head!.currNamespace)
  let earlierStep (goal : String) (start stop : Nat) : EarlierStep := {
    declaration := (name.map toString).getD "", goal, column := (input.fileMap.toPosition ⟨start⟩).column
    text := String.Pos.Raw.extract input.inputString ⟨start⟩ ⟨stop⟩ }
  let infos := infosOf after
  let steps ← StateRefT'.run' (s := {}) <| (runs command infos).mapM fun (context, step, (start, stop), _) =>
    return (start, earlierStep (← shown context step.mctxBefore (step.goalsBefore.take 1)) start stop)
  let whole : OptionT IO EarlierStep := do
    let body ← OptionT.mk (pure ((Shape.body? inner).filter (·.isOfKind ``Parser.Command.declValSimple)))
    let (start, stop) ← OptionT.mk (pure (rangeOf body[1]))
    guard (Shape.isTheorem inner)
    if body[1].isOfKind ``Parser.Term.byTactic then
      let (first, step) ← OptionT.mk (pure (steps.find? (·.1 > start)))
      return { earlierStep step.goal first stop with isWhole := true }
    for (context, info) in infos do
      if let .ofTermInfo { stx, lctx, expectedType? := some type, .. } := info then
        if rangeOf stx == some (start, stop) then
          let goal ← context.runMetaM lctx do return (← ppGoal (← mkFreshExprMVar type).mvarId!).pretty
          return { earlierStep goal start stop with isWhole := true, isTerm := true }
    failure
  return steps.map (·.2) ++ (← whole.run).toArray

end Worker.Steps
