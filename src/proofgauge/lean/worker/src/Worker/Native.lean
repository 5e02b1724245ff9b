import Lean.Meta.Eval
import Lean.Compiler.Options
import Worker.Encode
import Worker.Verifier

/-!
Evaluates again what `native_decide` claimed, in a fresh task process that has seen no answer.

The compiler sees the task's context only. The answer's definitions reach it as the terms that the
kernel checked, so no `implemented_by`, `extern` or `csimp` of the answer's is in force.
-/

namespace Worker.Native
open Lean Verifier

private def asMeta (env : Environment) (name : Name) : Environment := by
  first
  | exact markMeta env name
  | exact addMeta env name

private unsafe def runCompiled (claim : Expr) : CoreM (Option Bool) := do
  let name := Name.num `theClaim 0
  let levelParams := (collectLevelParams {} claim).params.toList
  try
    withoutModifyingEnv do
      modifyEnv (asMeta · name)
      withOptions (·.setBool `compiler.postponeCompile false |>.setBool `compiler.relaxedMetaCheck true) do
        addAndCompile <| .defnDecl {
          name, levelParams, type := mkConst ``Bool, value := claim, hints := .abbrev, safety := .safe }
      if (← Core.getMessageLog).hasErrors then return none
      return some (← evalConst Bool name)
  catch _ => return none
  finally Core.resetMessageLog

/-- Whether the claim holds. `env` has the answer's declarations up to the claim, and not the claim. -/
private unsafe def holds (env : Kernel.Environment) (claim : ConstantVal) : CoreM Bool := do
  let some e := claimOf? claim.type | return false
  let context ← getEnv
  let inlined := inlineConstants (fun name => if context.contains name then none else env.find? name) e
  if inlined.getUsedConstants.all context.contains then
    if let some value ← runCompiled inlined then return value
  -- Recursors and the answer's own types have no compiled code, but the kernel can reduce them.
  let value := mkApp2 (mkConst ``Eq.refl [1]) (mkConst ``Bool) (mkConst ``Bool.true)
  return (addChecked env (.thmDecl { claim with name := .num `theClaim 0, value })).isOk

/-- The first claim that does not hold. Those that `answer` does not declare are the context's or the imports'. They
go in dependency order, so that no code is run on the strength of a false one. -/
unsafe def firstFalse (claims : Array String) (answer : Bundle) : CoreM (Option String) := do
  let mut env := (← getEnv).toKernelEnv
  let declared := answer.decls.flatMap (·.getNames.toArray) |>.map toString
  for name in claims.filter (!declared.contains ·) do
    let some info := env.find? name.toName | return name
    unless ← holds env info.toConstantVal do return name
  for decl in answer.decls do
    if let .axiomDecl v := decl then
      if ← pure (claims.contains (toString v.name)) <&&> not <$> holds env v.toConstantVal then return toString v.name
    env ← ofExceptKernelException (addChecked env decl)
  return none

end Worker.Native
