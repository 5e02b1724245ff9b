import Worker.Protocol
import Worker.Savings

/-!
Gives an answer that repeats the task's signature the types that were already made of it. Lean still
elaborates the binders and the body, so the proof starts from the goal that it would have had.
-/

namespace Worker.Signature
open Lean Elab Meta

private def kinds : Array BinderInfo := #[.default, .implicit, .strictImplicit, .instImplicit]
private def mostNodes := 50000

/-- Fails on a term that is large, or that has more than its binders to lose in a bundle. -/
private def relabel {σ : Type} (label : Name → BinderInfo → StateT σ Option (Name × BinderInfo)) (term : Expr) : StateT σ Option Expr :=
  (go term).run' mostNodes
where go (term : Expr) : StateT Nat (StateT σ Option) Expr := do
  guard ((← modifyGet fun left => (left, left - 1)) > 0)
  match term with
  | .app function argument => return .app (← go function) (← go argument)
  | .proj name index inner => return .proj name index (← go inner)
  | .lam name type body kind => let (name, kind) ← label name kind; return .lam name (← go type) (← go body) kind
  | .forallE name type body kind => let (name, kind) ← label name kind; return .forallE name (← go type) (← go body) kind
  | .letE .. | .mdata .. => failure
  | _ => return term

def bindersOf (type : Expr) : Option (Array Binder) :=
  let note (name : Name) (kind : BinderInfo) : StateT (Array Binder) Option _ := do
    let .str .anonymous text := name.eraseMacroScopes | failure
    modify (·.push { name := text, isInaccessible := name.hasMacroScopes, kind := kinds.idxOf kind })
    return (name, kind)
  ((relabel note type).run #[]).map (·.2)

def withBinders (type : Expr) (binders : Array Binder) : Option Expr :=
  let next (_ : Name) (_ : BinderInfo) : StateT Nat Option _ := do
    let index ← modifyGet fun index => (index, index + 1)
    let { name, isInaccessible, kind } ← binders[index]?
    return (if isInaccessible then addMacroScope `Signature (.mkSimple name) index else .mkSimple name, ← kinds[kind]?)
  (relabel next type).run' 0

/-- Whether the type has no binders but those that are written. In a `module`, what a name means depends on the modifiers too. -/
def isAsWritten (state : Command.State) (type : Expr) : Bool :=
  let scope := state.scopes.head!
  !state.env.header.isModule && scope.varDecls.isEmpty && !(autoImplicit.get scope.opts && type.isForall && type.bindingInfo!.isImplicit)

private initialize stated : IO.Ref (Expr × Nat) ← IO.mkRef default

private def domainKind := `Worker.Signature.domain
private def restKind := `Worker.Signature.rest

/-- Call it before any import. -/
def install : IO Unit := do
  let after (part : Expr → Expr) : Term.TermElab := fun _ _ => do
    let binders := (← getLCtx).getFVars
    let (type, heartbeats) ← stated.modifyGet fun (type, heartbeats) => ((type, heartbeats), type, 0)
    Savings.add heartbeats
    return (part (type.getForallBodyMaxDepth binders.size)).instantiateRev binders
  Frontend.add Term.termElabAttribute domainKind (after Expr.bindingDomain!)
  Frontend.add Term.termElabAttribute restKind (after id)

private def binderWithoutType (binder : Syntax) : Option Syntax := do
  let domain := mkNode domainKind #[]
  if binder.isOfKind ``Parser.Term.instBinder then return binder.setArg 2 domain
  let hasNoDefault := binder.isOfKind ``Parser.Term.explicitBinder && binder[3].isNone
  guard (!binder[2].isNone && (hasNoDefault || [``Parser.Term.implicitBinder, ``Parser.Term.strictImplicitBinder].contains binder.getKind))
  return binder.setArg 2 (binder[2].setArg 1 domain)

/-- For a theorem that is about to be elaborated where the signature of `task` gave `type`. The same
tokens in another layout may mean something else, so the trees must be equal. -/
def given (task : Syntax) (type : Expr) (verbatim : Verbatim) (declaration : Syntax) : IO Syntax := do
  let some index := declaration[1].getArgs.findIdx? (·.isOfKind ``Parser.Command.declSig) | return declaration
  let signature := declaration[1][index]
  unless task[1].getArgs.any signature.structEq do return declaration
  let some binders := signature[0].getArgs.mapM binderWithoutType | return declaration
  stated.set (type, verbatim.heartbeats)
  return declaration.setArg 1 (declaration[1].setArg index (signature.setArgs #[mkNullNode binders, signature[1].setArg 1 (mkNode restKind #[])]))

end Worker.Signature
