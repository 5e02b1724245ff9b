import Lean
import Worker.System

/-!
`bv_decide` writes files and starts a SAT solver, which no worker may do. Here it asks the harness
instead. The certificate is checked as Lean checks it, so the solver is trusted in nothing.
-/

namespace Worker.Sat
open Lean Elab

private structure SolverOptions where
  mode : String
  seconds : Nat
  deriving ToJson

private structure Answer where
  /-- With no `model` and no `failure`, the problem has no solution. -/
  model : Option (Array Int)
  failure : Option String
  deriving FromJson

/-- Nothing on a Lean whose `bv_decide` is made of other parts, where it meets the sandbox. -/
private def tactic? : Option Tactic.Tactic := by
  first
  | exact open Meta.Tactic.BVDecide Std.Tactic.BVDecide in some fun stx => do
      let config ← elabBVDecideConfig stx[1]
      let mode := match config.solverMode with | .proof => "unsat" | .counterexample => "sat" | .default => "default"
      let prover : UnsatProver Unit := fun goal reflected atoms => do
        let circuit := reflected.bvExpr.bitblast
        let (numbered, bits) := circuit.relabelNat'
        let options := toJson { mode, seconds := config.timeout : SolverOptions }
        let (answer, certificate) ← System.solve options (Std.Sat.AIG.toCNF numbered).dimacs.toUTF8
        let answer : Answer ← IO.ofExcept (fromJson? answer)
        if let some failure := answer.failure then throwError failure
        if let some model := answer.model then
          let values := model.map fun literal => (decide (literal > 0), literal.natAbs)
          return .error { goal, unusedHypotheses := reflected.unusedHypotheses
                          equations := reconstructCounterExample bits values circuit.aig.decls.size atoms }
        let steps ← IO.ofExcept (LRAT.parseLRATProof certificate >>= Lean.Meta.Tactic.BVDecide.LRAT.trim)
        let arguments := #[reflected.expr, mkStrLit (LRAT.lratProofToString steps)]
        let .success claim ← withOptions (·.setBool `compiler.extract_closed false) <|
            Meta.nativeEqTrue `bv_decide (mkAppN (mkConst ``Reflect.verifyBVExpr) arguments)
          | throwError "the SAT solver's certificate does not hold"
        return .ok ⟨mkAppN (mkConst ``Reflect.unsat_of_verifyBVExpr_eq_true) (arguments.push claim), ()⟩
      Tactic.liftMetaFinishingTactic fun goal => do
        let some goal ← Normalize.bvNormalize goal config | return
        if let .error found ← closeWithBVReflection goal prover then
          found.goal.withContext do throwError (← addMessageContextFull (← explainCounterExampleQuality found))
  | exact none

/-- Before any import, which copies the table. `bv_decide?` would also write a file. -/
def install : IO Unit := do
  let some value := tactic? | return
  for key in [`Lean.Parser.Tactic.bvDecide, `Lean.Parser.Tactic.bvTrace] do
    Tactic.tacticElabAttribute.tableRef.modify fun table =>
      table.insert key (((table.find? key).getD []).map fun entry => { entry with value })

end Worker.Sat
