import Lean
import Worker.Backports
import Worker.System
import Worker.Unfinished

/-!
Tells the harness when an answer compiles code that could build declarations or terms directly.
Code reaches those only through a constant whose type leads to an environment, or by breaking the
types, so macros, notation and printing stay free.
-/

namespace Worker.Metaprograms
open Lean

private def isTypeFormer (info : ConstantInfo) : Bool := info.type.getForallBody.isSort

/-- Whether a value of the type can hold, take or give one of the `goals`. -/
private partial def leadsTo (env : Kernel.Environment) (goals : List Name) (type : Expr) : StateM NameSet Bool :=
  type.getUsedConstants.anyM fun name => do
    if goals.contains name then return true
    if (← get).contains name then return false
    modify (·.insert name)
    match env.find? name with
    | some (.inductInfo v) => (v.ctors.filterMap env.find?).anyM (leadsTo env goals ·.type)
    | some info@(.defnInfo v) => pure (isTypeFormer info) <&&> leadsTo env goals v.value
    | _ => return false

/-- What `#eval` wraps a value in to show it. -/
private def onlyPrints (info : ConstantInfo) : Bool :=
  let result := info.type.getForallBody.getAppFn.constName?.getD .anonymous
  [``MessageData.ofExpr, ``MessageData.ofFormat, ``ToMessageData.toMessageData].contains info.name
    || [``Monad, ``MonadEval, ``MonadEvalT, ``MonadLift, ``MonadLiftT].contains result
    || result == ``ToMessageData && !(info matches .ctorInfo _)

/-- What makes the definition more than a program, if anything does. -/
private def powerOf (isOwn : Name → Bool) (info : ConstantInfo) (value : Expr) : CoreM (Option String) := do
  let env ← getEnv
  let whole := env.toKernelEnv
  let leads (goal : Name) (type : Expr) : Bool := (leadsTo whole [goal] type).run' {} |>.run
  let name := (privateToUserName info.name).eraseMacroScopes
  let liftsPlainIO (e : Expr) := e.isAppOfArity ``MonadEvalT.monadEval 5 && !leads ``Environment (e.getArg! 0)
  let isShown := name == `_eval && (info.type.isConstOf ``MessageData || info.type.isApp && (value.find? liftsPlainIO).isSome)
  -- An elaborator evaluates a term under such a name, and may take a resulting `Expr` as it is.
  if !isShown && (leads ``Environment info.type || name.getRoot.isInternal && leads ``Expr info.type) then
    return s!"code of type `{← (Meta.ppExpr info.type).run'}`"
  if let some (.proj owner ..) := value.find? fun | .proj owner .. => leads ``Environment (mkConst owner) | _ => false then
    return s!"code that uses `{owner}`"
  let written := value.getUsedConstants
  let replaced ← written.flatMapM fun name => (·.filter fun other => isOwn name || isOwn other) <$> Unfinished.standIns name
  let search : StateM NameSet (Option ConstantInfo) := ((written ++ replaced).filterMap whole.find?).findM? fun used =>
    pure (used.isUnsafe || isOwn used.name && isExtern env used.name)
      <||> pure (!isTypeFormer used && !onlyPrints used) <&&> leadsTo whole [``Environment] used.type
  return (search.run' {} |>.run).map fun used => s!"code that uses `{(privateToUserName used.name).eraseMacroScopes}`"

/-- Whether Lean runs it with no more compiling: a macro, or a term to evaluate. -/
private def isRun (env : Kernel.Environment) (info : ConstantInfo) : Bool :=
  let name := privateToUserName info.name
  name.isInternal && !(name matches .str _ "_unsafe_rec") || ((leadsTo env [``Syntax] info.type).run' {} |>.run)

private def withCode (own? : Name → Option ConstantInfo) (names : Array Name) : Array (ConstantInfo × Expr) :=
  -- `_unsafe_rec` has the code of a recursive definition.
  ((names.flatMap fun name => #[name, name.str "_unsafe_rec"]).filterMap own?).filterMap fun info => (info.value? true).map (info, ·)

/-- As `Lean.reduceBool` and `Lean.reduceNat` ask it to. -/
private def kernelMayRun (info : ConstantInfo) : CoreM Bool :=
  (fun env => [``Bool, ``Nat].any fun name => areDefEq env.toKernelEnv info.type (mkConst name)) <$> getEnv

/-- Whether they are finished programs, which nothing runs and which could do no harm if it did. -/
def arePlain (names : Array Name) : CoreM Bool := do
  let env := (← getEnv).toKernelEnv
  let isOwn := env.constants.map₂.contains
  pure (names.all isOwn) <&&> (withCode env.constants.map₂.find? names).allM fun (info, value) =>
    pure (!isRun env info) <&&> not <$> kernelMayRun info <&&> (·.isNone) <$> powerOf isOwn info value <&&> (·.isNone) <$> Unfinished.behind? isOwn info.name

/-- Call it before each compilation. What the `task` itself declares is trusted, as imports are. -/
def watch (task : Option Environment) (names : Array Name) : CoreM Unit := do
  let env := (← getEnv).toKernelEnv
  let own? (name : Name) := (env.constants.map₂.find? name).filter fun info =>
    !(task.bind (·.toKernelEnv.find? name)).any fun old => old.type == info.type && old.value? true == info.value? true
  for (info, value) in withCode own? names do
    if let some power ← powerOf (own? · |>.isSome) info value then return ← System.reportMetaprogram power
    -- With a false proof, code can cast any value to any type.
    if isRun env info then
      if let some name ← Unfinished.behind? (own? · |>.isSome) info.name then
        return ← System.reportMetaprogram s!"code that is run though `{name.eraseMacroScopes}` is unfinished"

end Worker.Metaprograms
