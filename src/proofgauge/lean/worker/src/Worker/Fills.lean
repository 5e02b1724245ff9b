import Worker.Template

/-! Finds, among what an answer declared, the fill of each hole. The verifier decides on them. -/

namespace Worker.Fills
open Lean Elab Verifier

structure Presented where
  bundle : Bundle
  /-- For each hole that the task shows. -/
  faults : Array (Option Rejection)
  disproves : Bool

/-- Matchers and proofs are numbered as they come, so the same code may have others. -/
private def codeOf (env : Environment) (name : Name) : Option Expr :=
  let auxiliary (name : Name) := (env.toKernelEnv.constants.map₂.find? name).filter fun info =>
    info matches .thmInfo _ || Meta.isMatcherCore env name
  ((env.toKernelEnv.find? name).bind (·.value? true)).map (inlineConstants auxiliary)

/-- Why the code that would run for `root` is not the term that the kernel sees, beyond what the `task` has arranged. -/
private def otherCode? (task state : Command.State) (root : Name) : IO (Option String) := do
  let env := state.env
  let mut (waiting, seen) := (#[root], NameSet.empty)
  while let some name := waiting.back? do
    waiting := waiting.pop
    if seen.contains name then continue
    seen := seen.insert name
    let some info := (env.toKernelEnv.find? name).filter (!· matches .thmInfo _) | continue
    let shown := privateToUserName name
    if info.isUnsafe then return s!"`{shown}` is `unsafe`"
    if isExtern env name && !isExtern task.env name then return s!"`{shown}` is `extern`"
    for other in ← Frontend.runCore state (Unfinished.standIns name) do
      let isRecursion := other == name.str "_unsafe_rec"
      if ← pure (isRecursion && info matches .defnInfo _) <&&> Frontend.runCore state (Meta.isRecursiveDefinition name) then continue
      if (← Frontend.runCore task (Unfinished.standIns name)).contains other && codeOf task.env other == codeOf env other then continue
      return if isRecursion then s!"`{shown}` is `partial`" else s!"`{shown}` is implemented by `{privateToUserName other}`"
    if env.toKernelEnv.constants.map₂.contains name then waiting := waiting ++ info.getUsedConstantsAsSet.toArray
  return none

/-- These rules are about attributes, which the verifier does not see. -/
private def requireCode (statement : Statement) (template : Template) (hole : Template.Hole) (state : Command.State) (name : Name) :
    ExceptT Rejection IO Unit := do
  if hole.demand matches .program | .programOverTask then
    let isMarked := hole.demand == .program && hole.target.writtenName.isSome && isNoncomputable state.env name
    if let some why := (← otherCode? statement.context.state state name) <|> (if isMarked then some "it is `noncomputable`" else none) then
      throw ⟨"no_program", s!"`{privateToUserName name}` is no program: {why}"⟩
  -- An axiom is for the verifier to decide on.
  let isOwn (other : Name) := (state.env.toKernelEnv.constants.map₂.find? other).any fun info =>
    !(info matches .axiomInfo _) && (other == name || (template.whole.toKernelEnv.find? other).isNone || template.unfinished.contains other)
  Fit.requireFinished state isOwn name

/-- The answer's declaration of the hole's own name and type, at the hole's universes. -/
private def asFill (hole : Template.Hole) : Declaration → Option ConstantInfo := fun decl => do
  let atHole (v : ConstantVal) (value : Expr) := value.instantiateLevelParams v.levelParams (hole.target.levelParams.map .param)
  match decl, hole.info with
  | .defnDecl v, .defnInfo given => return .defnInfo { given with value := atHole v.toConstantVal v.value, hints := v.hints }
  | .opaqueDecl v, .defnInfo given => return .opaqueInfo { toConstantVal := given.toConstantVal, value := atHole v.toConstantVal v.value, isUnsafe := false }
  | .defnDecl v, _ | .thmDecl v, _ | .opaqueDecl v, _ => return hole.info (atHole v.toConstantVal v.value)
  | _, _ => none

/-- `rewound` is the state that the answer started from, if that was not the task's whole context. -/
def present (statement : Statement) (template : Template) (rewound : Option Command.State) (state : Command.State) (hasHoles : Bool) :
    ExceptT Rejection IO Presented := do
  let (before, after) := ((rewound.getD statement.context.state).env.toKernelEnv, state.env.toKernelEnv)
  let written := newConstants before after
  if written.isEmpty then throw ⟨"no_answer", "the answer declares nothing"⟩
  let names := NameSet.ofArray (template.shown.map (·.name))
  let decls := declarationsSince before after (written.map (·.name))
  let result ← MonadExcept.ofExcept <| (Reconcile.run template.whole.toKernelEnv template.foundations decls names template.unfinished).mapError
    fun name => Rejection.mk "other_statement" <|
      if template.holes.any (·.target.name == name) then s!"the answer gives `{name}` another type than the task does" else Reconcile.complaint name
  let env := result.decls.foldl addUnchecked template.whole
  let added := newConstants template.whole.toKernelEnv env.toKernelEnv
  let sent := NameSet.ofArray (result.decls.flatMap (·.getNames.toArray))
  let candidates := written.filter fun info => sent.contains (result.nameOf info.name)
  let hasError (name : Name) := ((after.find? name).bind (·.value? true)).any (·.hasSyntheticSorry)
  let fillOf (hole : Template.Hole) : ExceptT Rejection IO ConstantInfo := do
    let inPlace := (result.decls.find? (·.getNames == [hole.name])).bind (asFill hole)
    let (name, fill) ← match inPlace.filter fun _ => !hasHoles || !hole.demand.isProof with
      | some fill => pure (hole.name, fill)
      | none =>
        if !hole.demand.isProof && written.any fun info => info.name == hole.name && info.isUnsafe then
          requireCode statement template hole state hole.name
        let elsewhere := written.find? fun info => info.name != hole.name && hole.name.isSuffixOf info.name
        if let some info := elsewhere.filter fun _ => !hole.demand.isProof && !written.any (·.name == hole.name) then
          throw ⟨"other_statement", s!"the answer declares `{info.name}`, and the task asks for `{hole.name}`"⟩
        let isAlone := template.shown.size == 1
        let (name, term) ← Fit.find hole.target isAlone state candidates hasHoles env result.nameOf added
        pure (name, (inPlace.filter fun _ => name == hole.name).getD (hole.info term))
    if hasError name then throw ⟨"error", s!"`{privateToUserName name}` has an error"⟩
    unless hole.demand.isProof do requireCode statement template hole state name
    if hasHoles && (← (Frontend.runCore state (collectAxioms name) : IO (Array Name))).contains ``sorryAx then
      throw ⟨"hole", s!"`{privateToUserName name}` rests on `sorry`"⟩
    return fill
  let tried : IO (Array (Template.Hole × Except Rejection ConstantInfo)) := template.holes.mapM fun hole => (hole, ·) <$> (fillOf hole).run
  let fills ← tried
  let find (name : Name) : Option ConstantInfo := match fills.find? (·.1.name == name) with
    | some (_, fill) => fill.toOption
    | none => if (template.base.env.toKernelEnv.find? name).isSome then none else env.toKernelEnv.find? name
  let compared := (template.holes.filter (·.demand == .given)).flatMap (·.value.getUsedConstants)
  return {
    bundle := { decls := declarationsBehind find (template.holes.map (·.name) ++ compared) }
    faults := (fills.filter (·.1.demand.isShown)).map fun | (_, .error fault) => some fault | _ => none
    disproves := fills.any fun (hole, fill) => hole.demand == .negation && fill.isOk }

end Worker.Fills
