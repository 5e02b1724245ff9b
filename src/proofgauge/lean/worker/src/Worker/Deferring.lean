import Worker.Encode
import Worker.Frontend

/-!
Leaves the kernel's check of the task's own theorem to the verifier, which makes it anyway. Tactics
still have the kernel, since some go by its errors, as `decide +kernel` does.
-/

namespace Worker.Deferring
open Lean Elab

private def mark := `proofgauge.defersKernel

private def limitsIn (options : Options) : Nat × Nat := (Core.getMaxHeartbeats options, maxRecDepth.get options)

/-- Whether the kernel passes what was added without it, but for what `isShown` to the verifier.
False is no verdict: unsafe code is not replayed, and a part may have had other limits. -/
def passesSince (before after : Environment) (limits : Nat × Nat) (isShown : Name → Bool := fun _ => false) : BaseIO Bool := do
  let (before, after) := (before.toKernelEnv, after.toKernelEnv)
  let unseen := (newConstants before after).filter (!isShown ·.name)
  if unseen.any fun info => info.isUnsafe || info.isPartial then return false
  return Except.isOk <| (declarationsSince before after (unseen.map (·.name))).foldlM (init := before) fun env decl =>
    if decl.getNames.all isShown then addTrusted env decl else addChecked env decl limits

private def skipping (skips : Bool) (options : Options) : Options := (debug.skipKernelTC.set options skips).setBool mark true

/-- For a tactic that only makes a lemma of the proof that it has finished. `lean` checks that on another thread,
so the check costs no heartbeats, and a refusal is an error that `first` and `try` do not catch. -/
private def withKernelAfterwards (tactic : Tactic.Tactic) : Tactic.Tactic := fun stx => do
  let options ← getOptions
  if options.getBool mark then return ← withOptions (skipping true) (tactic stx)
  if debug.skipKernelTC.get options || Elab.async.get options then return ← tactic stx
  let (saved, before) := (← saveState, ← getEnv)
  withOptions (skipping true) (tactic stx)
  uncounted do
    if ← passesSince before (← getEnv) (limitsIn options) then return
    let finished ← saveState
    saved.restore (restoreInfo := true)
    tryCatchRuntimeEx (withCurrHeartbeats (tactic stx)) fun refusal => do
      finished.restore (restoreInfo := true)
      logException refusal

def install : IO Unit := do
  Frontend.wrap Tactic.tacticElabAttribute ``Parser.Tactic.tacticSeq fun tactic stx => do
    let options ← getOptions
    if options.getBool mark && debug.skipKernelTC.get options then withOptions (skipping false) (tactic stx) else tactic stx
  for name in [`omega, `as_aux_lemma, `grind, `grindTrace, `grind_order, `grind_linarith, `sym, `lia, `cutsat, `grobner] do
    Frontend.wrap Tactic.tacticElabAttribute (`Lean.Parser.Tactic ++ name) withKernelAfterwards

/-- The heartbeats and the depth that Lean would give the kernel. Nothing if the command may set
others, or if no verifier would be shown its proof. -/
def limitsFor (state : Command.State) (command : Syntax) : Option (Nat × Nat) := do
  let options := state.scopes.head!.opts
  guard (Shape.isInert command && !Shape.hasHole command && !Shape.hasToken command (· == "set_option") && !debug.skipKernelTC.get options)
  return limitsIn options

def elaborate (state : Command.State) (input : Parser.InputContext) (command : Syntax) : IO (Command.State × Array Message) := do
  let scopes := state.scopes.modifyHead fun scope => { scope with opts := skipping true scope.opts }
  let (next, messages) ← Frontend.elaborate { state with scopes } input command
  return ({ next with scopes := state.scopes }, messages)

end Worker.Deferring
