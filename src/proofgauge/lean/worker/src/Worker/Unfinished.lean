import Lean.Compiler.ImplementedByAttr
import Lean.Compiler.CSimpAttr
import Lean.Util.FoldConsts

/-! What a definition's code rests on. The kernel sees none of the body of a `partial` one. -/

namespace Worker.Unfinished
open Lean

private def replacement? (name : Name) : CoreM (Option Name) := by
  first
  | exact do return (← Compiler.CSimp.replaceConstant? (← getEnv) (mkConst name)).bind (·.constName?)
  | exact do return (Compiler.CSimp.replaceConstants (← getEnv) (mkConst name)).constName?

/-- What the compiler takes in place of the constant. -/
def standIns (name : Name) : CoreM (Array Name) := do
  let env ← getEnv
  let recursive := (env.toKernelEnv.find? (name.str "_unsafe_rec")).map (·.name)
  return #[Compiler.getImplementedBy? env name, recursive, ← replacement? name].filterMap id

/-- As `opaque f : T` is declared. -/
private partial def isArbitrary : Expr → Bool
  | .lam _ _ body _ | .mdata _ body => isArbitrary body
  | value => value.isAppOf ``Inhabited.default || value.isAppOf ``Classical.ofNonempty

/-- The first constant behind `root`, among those that `isOwn`, that is an axiom, has a `sorry`, or
has no body. -/
def behind? (isOwn : Name → Bool) (root : Name) : CoreM (Option Name) := do
  let env := (← getEnv).toKernelEnv
  let mut (waiting, seen) := (#[root], NameSet.empty)
  while let some name := waiting.back? do
    waiting := waiting.pop
    if seen.contains name then continue
    seen := seen.insert name
    let others ← standIns name
    waiting := waiting ++ others
    let some info := (env.find? name).filter fun _ => isOwn name | continue
    let used := info.getUsedConstantsAsSet
    let isEmpty := match info with
      | .axiomInfo _ => true
      | .opaqueInfo v => others.isEmpty && isArbitrary v.value
      | _ => false
    if isEmpty || used.contains ``sorryAx then return privateToUserName name
    waiting := waiting ++ used.toArray
  return none

end Worker.Unfinished
