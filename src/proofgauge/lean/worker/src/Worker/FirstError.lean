import Worker.Frontend

/-! Passes over the rest of a proof once it has an error that nothing can take back. -/

namespace Worker.FirstError
open Lean Elab

private def guardKind := `Worker.FirstError.guard

def install : IO Unit :=
  Frontend.addTacticAround guardKind fun _ step => do
    if (← Core.getMessageLog).hasErrors then (← Tactic.getUnsolvedGoals).forM (admitGoal ·) else step

/-- These keep the errors of the tactics within them, and go on. Others, as `first` and `any_goals`,
may go back to a state with none. -/
private def keepErrors : List Name := [
  nullKind, ``Parser.Command.declValSimple, ``Parser.Term.byTactic, ``Parser.Tactic.tacticSeq, `Lean.cdot,
  `Lean.Parser.Tactic.tacticHave__, ``Parser.Term.letDecl, ``Parser.Term.letIdDecl, `Lean.Parser.Tactic.case,
  `Lean.Parser.Tactic.cases, `Lean.Parser.Tactic.induction, `Lean.Parser.Tactic.inductionAlts, `Lean.Parser.Tactic.inductionAlt,
  ``Parser.Term.have, `Lean.calc, `Lean.calcTactic, `Lean.calcSteps, `Lean.calcStep, `Lean.calcFirstStep]

private partial def within (stx : Syntax) : Syntax :=
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then Shape.mapSteps stx fun step => mkNode guardKind #[within step]
  else if keepErrors.contains stx.getKind then stx.modifyArgs (·.map within) else stx

def guarded (declaration : Syntax) : Syntax :=
  ((Shape.body? declaration).map (Shape.withBody declaration <| within ·)).getD declaration

end Worker.FirstError
