import Worker.Savings
import Worker.System

/-!
Runs once the tactics with which several answers to a task open. As in an editor, the state after a
step is kept, and put back with the heartbeats that it took.
-/

namespace Worker.SharedSteps
open Lean Elab

private structure Step where
  /-- The step before it. The first two have the declaration without its proof, and `start`. -/
  parent : Option Nat
  text : Syntax
  after : Option Tactic.SavedState := none
  seconds : Float := 0
  savings : Savings := {}

private structure Memory where
  steps : Array Step := #[]
  /-- Where the answer under way stands, while all its steps are among them. -/
  here : Option Nat := none
  spared : Float := 0
  deriving Nonempty

private initialize memory : IO.Ref Memory ← IO.mkRef {}

private def stepKind := `Worker.SharedSteps.step
private def mostSteps := 512

private def find (parent : Option Nat) (text : Syntax) : IO (Option (Step × Nat)) :=
  return (← memory.get).steps.zipIdx.find? fun (step, _) => step.parent == parent && step.text.structEq text

private def add (step : Step) : IO Unit := memory.modify fun known =>
  if known.steps.size < mostSteps then { known with steps := known.steps.push step, here := known.steps.size } else { known with here := none }

private def enter (parent : Option Nat) (text : Syntax) : IO Unit := do
  match ← find parent text with
  | some (_, index) => memory.modify ({ · with here := index })
  | none => add { parent, text }

/-- The names that a proof starts with. A warm cache changes them, and a state with others would not fit. -/
private def start : Tactic.TacticM Syntax := do
  let goal ← Tactic.getMainGoal
  let locals := (← goal.getDecl).lctx.getFVarIds.map (·.name)
  return mkNullNode ((#[(← getNGen).curr, goal.name, .num .anonymous (← goal.getType).hash.toNat] ++ locals).map (mkIdent ·))

def install : IO Unit :=
  Frontend.addTacticAround stepKind fun text run => do
    let known ← memory.get
    if known.here.any (known.steps[·]?.any (·.parent.isNone)) then enter known.here (← start)
    let some here ← memory.modifyGet fun known => (known.here, { known with here := none }) | run
    -- A message has the positions of its own answer.
    let isQuiet : CoreM Bool := return (← Core.getMessageLog).toArray.isEmpty
    -- Sleep counts against an answer's limit, and is no CPU time.
    unless (← isQuiet) && !Shape.hasToken text (· == "sleep") do return ← run
    if let some ({ after := some after, seconds, savings, .. }, index) ← find here text then
      discard <| Tactic.withRestoreOrSaveFull (some ((), after)) none run
      Savings.inherit savings
      memory.modify fun known => { known with here := index, spared := known.spared + seconds }
      return
    let started ← System.cpuSeconds
    let (_, after) ← Tactic.withRestoreOrSaveFull none none run
    if ← isQuiet then add { parent := here, text, after, seconds := (← System.cpuSeconds) - started, savings := ← Savings.current }

/-- For a new statement. -/
def forget : IO Unit := memory.set {}

/-- The CPU time of the steps that were not run again, since this was last asked. -/
def spared : IO Float := memory.modifyGet fun known => (known.spared, { known with spared := 0 })

/-- For a declaration that is about to be elaborated straight after the task's context. `setting` is
whatever else its elaboration depends on. -/
def marked (setting : Array Syntax) (declaration : Syntax) : IO Syntax := do
  let some body := Shape.body? declaration | return declaration
  let sequence := body[1][1][0]
  unless body.isOfKind ``Parser.Command.declValSimple && body[1].isOfKind ``Parser.Term.byTactic
    && sequence.isOfKind ``Parser.Tactic.tacticSeq1Indented && !Shape.hasHole body do return declaration
  let withSteps (steps : Syntax) := Shape.withBody declaration (body.setArg 1 (body[1].setArg 1 (body[1][1].setArg 0 steps)))
  enter none (mkNullNode (setting.push (withSteps .missing)))
  return withSteps (Shape.mapSteps sequence fun step => mkNode stepKind #[step])

end Worker.SharedSteps
