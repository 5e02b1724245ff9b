import Worker.Frontend
import Worker.Metaprograms

/-! What a process does where a text is about to run code of its own, which could leave a trace. -/

namespace Worker.Vetting
open Lean

private inductive Mode
  | trusting
  /-- The harness is told. What the task declares is trusted. -/
  | reporting (task : Option Environment)
  /-- The code is not run, so the process stays as it was. -/
  | refusing (hasRefused : IO.Ref Bool)
  deriving Nonempty

private initialize mode : IO.Ref Mode ← IO.mkRef .trusting

private def refuse (hasRefused : IO.Ref Bool) : IO Unit := do
  hasRefused.set true
  throw (.userError "it needs a process of its own")

/-- Gives false on a Lean that does not tell when it compiles. -/
def install : IO Bool := do
  Frontend.beforeElaborating fun command => do
    let .refusing hasRefused ← mode.get | return
    -- What a task includes is remembered for its answers.
    if !Shape.isInert command || Shape.searchesLibrary command || Shape.hasToken command (· == "include_str") then refuse hasRefused
  Frontend.beforeCompiling fun names => do
    match ← mode.get with
    | .trusting => pure ()
    | .reporting task => unless ← Metaprograms.arePlain names do System.reportTainted; Metaprograms.watch task names
    | .refusing hasRefused => unless ← Metaprograms.arePlain names do refuse hasRefused

def report (task : Option Environment) : IO Unit := mode.set (.reporting task)

/-- Gives nothing if the action would have run code. -/
def withoutCode (action : IO α) : IO (Option α) := do
  let hasRefused ← IO.mkRef false
  let before ← mode.swap (.refusing hasRefused)
  let outcome ← action.toBaseIO
  mode.set before
  if ← hasRefused.get then return none else some <$> MonadExcept.ofExcept outcome

end Worker.Vetting
