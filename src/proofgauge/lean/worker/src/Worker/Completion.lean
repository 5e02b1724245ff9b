import Worker.Definitions
import Worker.Frontend
import Worker.Verifier

/-!
The decision on a task with holes. The task's declarations from its first hole on are its template.
They are built again here, in the order that the answer asks for. Of a hole the answer gives the value
and nothing else, and of any other part of the template nothing at all.

A declaration that fails is left out, and so is all that uses it. So each hole has a ruling of its own.
-/

namespace Worker.Completion
open Lean Elab Verifier

private structure Progress where
  /-- Among the axioms of a constant, it also lists the holes for definitions that it rests on. -/
  scope : Scope
  faults : NameMap Rejection := {}
  replayed : Array Declaration := #[]
  /-- The answer's own among those. -/
  own : Array Declaration := #[]
  claims : NameSet := {}

private structure Task where
  /-- By each name that it declares. -/
  template : NameMap Declaration
  demands : NameMap Demand

private def Task.declares (task : Task) (name : Name) : Bool :=
  task.template.contains name || match name with
    | .str type last => last.startsWith "rec_" && task.template.contains (type.str "rec")
    | _ => false

def _root_.Worker.Demand.isProof (demand : Demand) : Bool := demand matches .proof | .agreement | .negation

/-- Whether the task shows it as a hole. -/
def _root_.Worker.Demand.isShown (demand : Demand) : Bool := !(demand matches .agreement | .negation)

private def leftOpen (name : Name) : Rejection := ⟨"hole", s!"`{privateToUserName name}` is left open"⟩

/-- What is added for a declaration that was sent, and whether that is the answer's own. -/
private def Task.resolve (task : Task) (sent : Declaration) : Except Rejection (Declaration × Bool) := do
  let name := sent.getNames.headD .anonymous
  let some given := task.template.find? name
    | if let some taken := sent.getNames.find? fun name => isBuiltIn name || task.declares name then
        throw ⟨"kernel", s!"the answer declares `{taken}`, which is the task's or the kernel's"⟩
      return (sent, true)
  unless task.demands.contains name do return (given, false)
  match given, sent with
  | .thmDecl hole, .thmDecl fill => return (.thmDecl { hole with value := fill.value }, false)
  | .defnDecl hole, .defnDecl fill => return (.defnDecl { hole with value := fill.value, hints := fill.hints }, false)
  | .defnDecl hole, .opaqueDecl fill => return (.opaqueDecl { toConstantVal := hole.toConstantVal, value := fill.value, isUnsafe := false }, false)
  | _, _ => throw (leftOpen name)

/-- Axioms are checked first, so that the kernel never runs compiled code on an answer's behalf. -/
private def admit (task : Task) (imports : Imports) (policy : Policy) (progress : Progress) (sent : Declaration) :
    ExceptT Rejection IO Progress := do
  let (decl, isOwn) ← MonadExcept.ofExcept (task.resolve sent)
  let (scope, used, names) := (progress.scope, usedConstants decl, decl.getNames)
  for name in used do
    if let some fault := progress.faults.find? name then throw fault
    if task.declares name && !names.contains name && (scope.env.find? name).isNone then throw (leftOpen name)
  let mut (axioms, claims) := (← scope.axiomsOf imports used, progress.claims)
  if axioms.contains ``sorryAx then throw ⟨"hole", s!"`{privateToUserName (names.headD .anonymous)}` rests on `sorry`"⟩
  for name in axioms do
    unless task.demands.contains name || policy.admits scope.allowed name do
      MonadExcept.ofExcept (requireClaim policy name ((scope.env.find? name).map (·.type)))
      claims := claims.insert name
  if let .axiomDecl v := decl then
    axioms := axioms.insert v.name
    if isOwn then
      MonadExcept.ofExcept (requireClaim policy v.name v.type)
      claims := claims.insert v.name
  for name in names do
    if (task.demands.find? name).any (!·.isProof) then axioms := axioms.insert name
  match addUntrusted scope.env decl with
  | .ok env =>
    return { progress with
      scope := { scope with env, axioms := names.foldl (·.insert · axioms) scope.axioms }, claims
      replayed := progress.replayed.push decl, own := if isOwn then progress.own.push decl else progress.own }
  | .error error =>
    if !isOwn && error matches .declTypeMismatch .. then
      throw ⟨"other_statement", s!"the kernel finds that `{privateToUserName names.head!}` is not the task's"⟩
    throw ⟨"kernel", ← describe error⟩

private def Progress.fault? (progress : Progress) (name : Name) : Option Rejection :=
  progress.faults.find? name <|> if (progress.scope.env.find? name).isNone then some (leftOpen name) else none

private def typeOf? (task : Task) (name : Name) : Option Expr :=
  match task.template.find? name with
  | some (.thmDecl v) => v.type
  | _ => none

/-- What is wrong with a definition that the kernel has taken for its hole. -/
private def objection? (task : Task) (imports : Imports) (progress : Progress) (name : Name) (demand : Demand) :
    MetaM (Option Rejection) := do
  let own := NameSet.ofArray (progress.own.flatMap (·.getNames.toArray))
  let authorOf (name : Name) : Definitions.Author :=
    if own.contains name || (task.demands.find? name).any (· != .given) then .answer
    else if (imports.env.find? name).isSome then .imports else .task
  let (shown, checked) := (privateToUserName name, progress.scope.env)
  match demand with
  | .given =>
    if let some (.defnDecl v) := task.template.find? name then
      if Kernel.isDefEq (.ofKernelEnv checked) {} (mkConst name (v.levelParams.map .param)) v.value matches .ok true then return none
    return some ⟨"other_statement", s!"the answer changes more of `{shown}` than its proofs"⟩
  | .program | .programOverTask =>
    return (← Definitions.noProgram? checked authorOf (demand == .programOverTask) name).map (⟨"no_program", s!"`{shown}` is no program: {·}"⟩)
  | .answer =>
    let agreement := progress.scope.holes.find? fun (other, demand) => demand == .agreement && other.getPrefix == name
    let official := (agreement.bind (typeOf? task ·.1)).map (·.appArg!)
    let proved := progress.scope.holes.filter fun (other, demand) => demand == .proof && (progress.fault? other).isNone
    if ← Definitions.restates checked authorOf name official (proved.filterMap (typeOf? task ·.1)) then
      return some ⟨"restated", s!"`{shown}` restates the question"⟩
    if ← Definitions.chooses checked authorOf name official then
      return some ⟨"restated", s!"`{shown}` is picked by choice, and not found"⟩
    if agreement.any (progress.fault? ·.1 |>.isSome) then
      return some ⟨"unmatched", s!"no proof was given or found that `{shown}` is the official answer"⟩
    return none
  | _ => return none

structure Reply where
  /-- For the whole. Its axioms, claims and doubt are those of all that was accepted, be it a part. -/
  ruling : Ruling
  /-- For each hole that the task shows, why it is not filled. -/
  faults : Array (Option Rejection)
  /-- For each, whether its negation is proved. -/
  disproved : Array Bool
  deriving ToJson

structure Result where
  reply : Reply
  replayed : Array Declaration
  /-- All that the kernel has accepted, and the holes among it. -/
  accepted : Kernel.Environment × List Name

/-- One that rejects comes before one that only withholds the verdict. -/
private def gravest (faults : Array Rejection) : Option Rejection := faults.find? (·.reason != "unmatched") <|> faults[0]?

/-- The imports' state, with what the kernel holds behind the `roots`. Only so can the elaborator infer their types.
It cannot hold two names that differ only in being private. -/
private def showing (state : Command.State) (checked : Kernel.Environment) (roots : Array Name) : Command.State := Id.run do
  let mut (env, shown) := (state.env, NameSet.empty)
  for decl in declarationsSince state.env.toKernelEnv checked roots do
    let names := decl.getNames.map privateToUserName
    unless names.any shown.contains do (env, shown) := (addUnchecked env decl, names.foldl (·.insert ·) shown)
  return { state with env }

/-- `state` is that of the imports. -/
def verify (state : Command.State) (scope : Scope) (imports : Imports) (policy : Policy) (data : ByteArray) : IO Result := do
  if scope.holes.isEmpty then throw (.userError "the task has no holes")
  let task : Task := {
    template := scope.template.foldl (fun found decl => decl.getNames.foldl (·.insert · decl) found) {}
    demands := scope.holes.foldl (fun found (name, demand) => found.insert name demand) {} }
  let mut progress : Progress := { scope }
  for sent in ((Bundle.decode data).toOption.map (·.decls)).getD #[] do
    progress := match ← (admit task imports policy progress sent).run with
      | .ok next => next
      | .error fault => { progress with faults := sent.getNames.foldl (·.insert · fault) progress.faults }
  let env := progress.scope.env
  let taken := scope.holes.filter (progress.fault? ·.1 |>.isNone)
  let judge : MetaM (Array (Name × Rejection)) := Meta.withTransparency .all <| taken.filterMapM fun (name, demand) =>
    return (← objection? task imports progress name demand).map (name, ·)
  let judged := taken.filter fun (_, demand) => !demand.isProof || scope.holes.any (·.2 == .answer)
  let objections ← Frontend.runCore (showing state env (judged.map (·.1))) <|
    withTheReader Core.Context ({ · with maxHeartbeats := 0, maxRecDepth := 1000000 }) judge.run'
  let restsOn (name : Name) : NameSet := (progress.scope.axioms.find? name).getD {}
  let fault? (name : Name) : Option Rejection :=
    (progress.fault? name <|> gravest (objections.filterMap fun (hole, fault) => if (restsOn name).contains hole then fault else none)).map
      fun fault => { fault with detail := (fault.detail.take 8000).copy }
  let shown := (scope.holes.filter (·.2.isShown)).map (·.1)
  let disproved := shown.map fun name =>
    scope.holes.any fun (other, demand) => demand == .negation && other.getPrefix == name && (fault? other).isNone
  let axioms := (taken.foldl (fun found (name, _) => found.merge (restsOn name)) NameSet.empty).toArray.filter fun name =>
    !task.demands.contains name && !progress.claims.contains name
  let faults := shown.map fault?
  let first := gravest (faults.filterMap id)
  let ruling : Ruling := {
    accepted := first.isNone, reason? := first.map (·.reason), detail := (first.map (·.detail)).getD ""
    axioms := axioms.map toString, claims := progress.claims.toArray.map toString, doubt := Inductives.doubt env progress.own }
  return { reply := { ruling, faults, disproved }, replayed := progress.replayed, accepted := (env, taken.toList.map (·.1)) }

end Worker.Completion
