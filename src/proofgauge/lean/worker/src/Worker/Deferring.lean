import Worker.Frontend

/-!
Leaves the kernel's check of the task's own theorem to the verifier, which makes it anyway. Tactics
still have the kernel, since some go by its errors, as `decide +kernel` does.
-/

namespace Worker.Deferring
open Lean Elab

private def mark := `proofgauge.defersKernel

def install : IO Unit := do
  let skipping (skips : Bool) (tactic : Tactic.Tactic) : Tactic.Tactic := fun stx => do
    let options ← getOptions
    if options.getBool mark && debug.skipKernelTC.get options != skips then withOptions (debug.skipKernelTC.set · skips) (tactic stx)
    else tactic stx
  Frontend.wrap Tactic.tacticElabAttribute ``Parser.Tactic.tacticSeq (skipping false)
  -- These only make a lemma of the proof that they have finished.
  for kind in [`Lean.Parser.Tactic.omega, `Lean.Parser.Tactic.grind] do Frontend.wrap Tactic.tacticElabAttribute kind (skipping true)

/-- The heartbeats and the depth that Lean would give the kernel. Nothing if the command may set
others, or if no verifier would be shown its proof. -/
def limitsFor (state : Command.State) (command : Syntax) : Option (Nat × Nat) := do
  let options := state.scopes.head!.opts
  guard (Shape.isInert command && !Shape.hasHole command && !Shape.hasToken command (· == "set_option") && !debug.skipKernelTC.get options)
  return (Core.getMaxHeartbeats options, maxRecDepth.get options)

def elaborate (state : Command.State) (input : Parser.InputContext) (command : Syntax) : IO (Command.State × Array Message) := do
  let scopes := state.scopes.modifyHead fun scope => { scope with opts := (debug.skipKernelTC.set scope.opts true).setBool mark true }
  let (next, messages) ← Frontend.elaborate { state with scopes } input command
  return ({ next with scopes := state.scopes }, messages)

end Worker.Deferring
