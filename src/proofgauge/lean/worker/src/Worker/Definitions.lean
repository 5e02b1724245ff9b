import Lean
import Worker.Encode

/-!
Whether a definition that fills a hole is a real answer. This runs in the verifier, on terms that the
kernel has accepted. An answer has given it no attribute, instance or option. Constants are looked up in
the kernel's environment, `checked`, since the elaborator's may lack some.
-/

namespace Worker.Definitions
open Lean Meta

inductive Author | imports | task | answer
  deriving BEq

/-- The constants that running the value would need. Proofs and types are erased, where they can be told. -/
private def calledBy (value : Expr) : MetaM (Array Name) := do
  let found ← IO.mkRef #[]
  forEachExpr' value fun e => do
    if ← (try isProof e <||> isTypeFormer e catch _ => pure false) then return false
    if let .const name _ := e then found.modify (·.push name)
    return true
  found.get

/-- Code that makes a value out of `Nonempty` may do so by running for ever. -/
private def isCompiled (env : Environment) (info : ConstantInfo) : Bool :=
  !info.type.getUsedConstants.contains ``Nonempty
    && ((IR.findEnvDecl env info.name).isSome || isExtern env info.name || (Compiler.getImplementedBy? env info.name).isSome)

/-- Why `root` is no program, if it is none. Recursors count as code, since recursion is made of them.
With `overTask`, so does all that the task declares. -/
def noProgram? (checked : Kernel.Environment) (authorOf : Name → Author) (overTask : Bool) (root : Name) : MetaM (Option String) := do
  let env ← getEnv
  -- Each with the last constant on the way to it that the answer has written.
  let mut (waiting, seen) := (#[(root, root)], NameSet.empty)
  while let some (name, cited) := waiting.back? do
    waiting := waiting.pop
    if seen.contains name then continue
    seen := seen.insert name
    let some info := checked.find? name | throwError "the kernel lacks `{name}`"
    let author := authorOf name
    if author == .imports && isCompiled env info || author == .task && (overTask || info matches .opaqueInfo _) then continue
    let value ← match info with
      | .axiomInfo _ =>
        let through := if cited == name then "" else s!", through `{privateToUserName cited}`"
        return s!"its data rests on `{privateToUserName name}`{through}"
      | .opaqueInfo v => if author == .answer then return s!"`{privateToUserName name}` is `partial` or `opaque`" else pure v.value
      | .defnInfo v => pure v.value
      | _ => continue
    waiting := waiting ++ (← calledBy value).map fun called => (called, if author == .answer then called else cited)
  return none

/-- With the definitions that `unfolds` replaced by their values, and the plainest wrappings taken off. -/
private def plain (checked : Kernel.Environment) (unfolds : Name → Bool) (e : Expr) : MetaM Expr := do
  let find (name : Name) := (checked.find? name).filter fun info => unfolds name && info matches .defnInfo _
  Core.transform (inlineConstants find e) (post := fun e => do
    if let .letE _ _ value body _ := e then return .visit (body.instantiate1 value)
    if e.isHeadBetaTarget then return .visit e.headBeta
    if e.isAppOfArity ``id 2 then return .done e.appArg!
    if e.isAppOfArity ``Membership.mem 5 && (e.getArg! 1).isAppOf `Set then
      let set := e.getArg! 3
      let predicate := if set.getAppNumArgs == 2 then set.appArg! else set
      if predicate.isLambda then return .visit (.app predicate e.appArg!)
    return .done e.eta)

/-- For comparing alone. A definition gives names of its own to the proofs in it. -/
private def withoutProofs (e : Expr) : MetaM Expr :=
  Meta.transform e (pre := fun e => do
    if ← (try isProof e catch _ => pure false) then return .done (mkConst ``True.intro)
    return .continue)

/-- The two sides of a relation by which a question can ask for a value. -/
private def sides? (e : Expr) : Option (Expr × Expr) := do
  let arity ← [(``Eq, 3), (``Iff, 2), (`IsLeast, 4), (`IsGreatest, 4), (`IsLUB, 4), (`IsGLB, 4)].lookup (← e.getAppFn.constName?)
  guard (e.getAppNumArgs == arity)
  return (e.appFn!.appArg!, e.appArg!)

/-- A variable, or a value that is written out, which an answer may well hold. -/
private partial def isNoQuestion (e : Expr) : MetaM Bool := do
  if e.isFVar || e.isLit || e.isConst || e.isAppOf ``OfNat.ofNat || e.isAppOf ``EmptyCollection.emptyCollection then return true
  if e.isAppOfArity ``Neg.neg 3 then return ← isNoQuestion e.appArg!
  isConstructorApp e <&&> e.getAppArgs.allM fun part => (try isType part <||> isProof part catch _ => pure false) <||> isNoQuestion part

/-- Whether the hole's value picks something by choice where the `official` one does not. What it picks by is the question. -/
def chooses (checked : Kernel.Environment) (authorOf : Name → Author) (hole : Name) (official : Option Expr) : MetaM Bool := do
  let some info := checked.find? hole | throwError "the kernel lacks `{hole}`"
  let pickers := [``Classical.choice, ``Classical.choose, ``Exists.choose, ``Classical.indefiniteDescription, ``Classical.epsilon,
    ``Classical.strongIndefiniteDescription, ``Classical.ofNonempty, `Nonempty.some, `Classical.arbitrary]
  let picks (value : Expr) : MetaM Bool := return (← calledBy (← plain checked (authorOf · == .answer) value)).any pickers.contains
  picks (mkConst hole (info.levelParams.map .param)) <&&> not <$> official.toList.anyM picks

/-- Whether one of the `statements` relates the hole to a term that its value holds, and the `official` one does not. -/
def restates (checked : Kernel.Environment) (authorOf : Name → Author) (hole : Name) (official : Option Expr) (statements : Array Expr) : MetaM Bool := do
  let found ← IO.mkRef false
  let mentions (e : Expr) := (e.find? (·.isConstOf hole)).isSome
  let holds (side question : Expr) : MetaM Bool := do
    let question ← withoutProofs question
    return ((← withoutProofs (← plain checked (authorOf · != .imports) side)).find? (· == question)).isSome
  for statement in statements do
    forEachExpr (← plain checked (fun name => name != hole && authorOf name != .imports) statement) fun e => do
      let some (left, right) := sides? e | return
      for (side, question) in [(left, right), (right, left)] do
        if !mentions side || mentions question || (← isNoQuestion question) then continue
        if ← (try isProof question catch _ => pure false) then continue
        -- The statement may itself have the term on both sides.
        if (side.find? (· == question)).isSome then continue
        let isOfficial ← official.toList.anyM fun value => holds (side.replace fun e => if e.isConstOf hole then some value else none) question
        if !isOfficial && (← holds side question) then found.set true
  found.get

end Worker.Definitions
