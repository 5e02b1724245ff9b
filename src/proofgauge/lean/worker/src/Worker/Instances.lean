import Worker.Savings

/-!
Keeps what instance resolution has found from one answer to the next. Lean forgets it with each command.

An answer decides only which questions are kept. Each is answered again here, in a plain state, so
nothing that the answer has set can colour what the next one finds. No statement is fixed with this.
-/

namespace Worker.Instances
open Lean Elab Meta

/-- A map that was made from another shares most of its nodes. This gives the entries of the others. -/
private unsafe def changed {α β : Type} (old new : PersistentHashMap.Node α β) (found : Array (α × β) := #[]) : Array (α × β) :=
  if ptrEq old new then found else
  match new with
  | .collision keys values _ => found ++ keys.zip values
  | .entries entries => entries.zipIdx.foldl (init := found) fun found (entry, index) =>
    let before := match old with | .entries entries => entries[index]?.getD .null | _ => .null
    if ptrEq before entry then found else
    match entry, before with
    | .entry key value, _ => found.push (key, value)
    | .ref node, .ref earlier => changed earlier node found
    | .ref node, _ => changed (.entries #[]) node found
    | .null, _ => found

private unsafe def isSameTrie {α : Type} (same : α → α → Bool) : DiscrTree.Trie α → DiscrTree.Trie α → Bool
  | a@(.node values children), b@(.node others kin) =>
    ptrEq a b || (ptrEq values others || values.isEqv others same) && children.isEqv kin fun x y => x.1 == y.1 && isSameTrie same x.2 y.2

/-- Each `open` builds its own tree, from the same imported instances. -/
private unsafe def isSameTree (env : Environment) (a b : InstanceTree) : Bool :=
  let same (x y : InstanceEntry) := ptrEq x y && x.globalName?.any env.isImportedConst
  let covers (a b : InstanceTree) := (changed a.root.root b.root.root).all fun (key, trie) => (a.root.find? key).any (isSameTrie same · trie)
  covers a b && covers b a

/-- The options that resolution may go by. -/
private def relevant (options : Options) : List (Name × DataValue) := Id.run do
  let mut found := []
  for (name, value) in options do
    unless [`debug, `proofgauge, `linter, `pp, `Elab, `tactic, `backward.privateInPublic].any (·.isPrefixOf name) do found := (name, value) :: found
  return found

/-- What is known under one set of instances and options. -/
private structure Shelf where
  env : Environment
  options : Options
  known : SynthInstanceCache
  /-- A question is answered here at its second asking, and tried only once. -/
  asked : Std.HashMap UInt64 Nat := {}
  /-- The caches that Lean has made of `known` since the last `learn`. -/
  grown : List SynthInstanceCache := []
  /-- What it took to find all that is known. -/
  heartbeats : Nat := 0

private unsafe def Shelf.holdsIn (shelf : Shelf) (env : Environment) (options : Options) : Bool :=
  let (ours, theirs) := (instanceExtension.getState shelf.env, instanceExtension.getState env)
  relevant shelf.options == relevant options && ptrEq ours.erased theirs.erased
    && ptrEq (unificationHintExtension.getState shelf.env) (unificationHintExtension.getState env)
    && ptrEq (reducibilityExtraExt.getState shelf.env) (reducibilityExtraExt.getState env)
    && isSameTree env ours.discrTree theirs.discrTree

private structure Memory where
  /-- The last that was used comes first. -/
  shelves : List Shelf := []
  isOn : Bool := false
  /-- Whether the command under way gets no more from the shelves. -/
  isSpent : Bool := false
  /-- Those that it was last seen to have. -/
  options : Option Options := none
  deriving Nonempty

private initialize memory : IO.Ref Memory ← IO.mkRef {}

private def mostShelves := 8
private def mostQuestions := 20000
private def mostHeartbeats := 20000000

/-- It is in every cache that was made from a shelf. -/
private def stamp : SynthInstanceCacheKey := { localInsts := #[], type := .const `Worker.Instances.stamp [], synthPendingDepth := 0 }

private def Shelf.new (env : Environment) (options : Options) : Shelf :=
  { env, options, known := PersistentHashMap.empty.insert stamp none }

private unsafe def fill (own : SynthInstanceCache) : MetaM Unit := do
  let (env, options) := (← getEnv, ← getOptions)
  let (found, others) := (← memory.get).shelves.partition (·.holdsIn env options)
  let shelf := found.headD (.new env options)
  unless ← Savings.haveRoomFor shelf.heartbeats do return ← memory.modify ({ · with isSpent := true })
  Savings.add shelf.heartbeats
  memory.modify ({ · with shelves := { shelf with grown := shelf.known :: shelf.grown } :: others.take (mostShelves - 1) })
  modify fun state => { state with cache.synthInstance := own.foldl (·.insert · ·) shelf.known }

/-- Lean's cache heeds no option, so what was put there for one setting would be found under the next.
A deferred kernel, too, goes by the command's options. -/
private unsafe def watchOptions (earlier : Option Options) : MetaM Unit := do
  let options ← getOptions
  if earlier.any (ptrEq · options) then return
  if earlier.any (relevant · != relevant options) then Savings.noteOtherOptions
  memory.modify ({ · with options })

/-- Lean empties its cache whenever the environment changes, so each elaborator looks whether it must be filled again. -/
private unsafe def around (action : MetaM α) : MetaM α := do
  let { isOn, isSpent, options, .. } ← memory.get
  if !isOn then return ← action
  uncounted do
    watchOptions options
    let own := (← get).cache.synthInstance
    -- What an instance unfolds to in a `module` depends on where it is.
    unless isSpent || (← getEnv).header.isModule || own.contains stamp do fill own
    if (← get).cache.synthInstance.contains stamp then Savings.noteDepth
  try action finally uncounted do
    let grown := (← get).cache.synthInstance
    if grown.contains stamp then
      memory.modify fun memory => { memory with shelves := memory.shelves.modifyHead fun shelf => { shelf with grown := grown :: shelf.grown.drop 1 } }

/-- Lean's name for an argument or a universe that resolution is to find. -/
private def wildcard := `__wild__

private def isAboutImports (env : Environment) (key : SynthInstanceCacheKey) : Bool :=
  let given := key.type.getAppArgs.filter (· != .fvar ⟨wildcard⟩)
  key.localInsts.isEmpty && !key.type.hasMVar && (if key.type.isApp then !given.any (·.hasFVar) else !key.type.hasFVar)
    && key.type.getUsedConstants.all env.isImportedConst

private def answer (key : SynthInstanceCacheKey) : MetaM (Option (Option AbstractMVarsResult)) := do
  let mut question := key.type.getAppFn
  if let .const name levels := question then
    question := .const name (← levels.mapM fun level => if level == .param wildcard then mkFreshLevelMVar else pure level)
  for argument in key.type.getAppArgs do
    question := question.app (← if argument.isFVar then mkFreshExprMVar (← whnf (← inferType question)).bindingDomain! else pure argument)
  discard <| withReader ({ · with synthPendingDepth := key.synthPendingDepth }) (synthInstance? question)
  return (← get).cache.synthInstance.find? key

private unsafe def Shelf.learn (shelf : Shelf) : IO Shelf := do
  let keys := shelf.grown.flatMap fun grown => (changed shelf.known.root grown.root).toList.map (·.1)
  let limit := Core.getMaxHeartbeats shelf.options
  let budget := if limit == 0 then mostHeartbeats else min mostHeartbeats (limit / 10)
  let mut shelf := { shelf with grown := [] }
  for key in keys do
    if shelf.known.contains key || !isAboutImports shelf.env key then continue
    let count := shelf.asked.getD (hash key) 0 + 1
    shelf := { shelf with asked := shelf.asked.insert (hash key) count }
    unless count == 2 do continue
    let before ← IO.getNumHeartbeats
    let briefly := withTheReader Core.Context (fun context => { context with maxHeartbeats := budget / 10 + 1, maxRecDepth := context.maxRecDepth / 4 }) (answer key).run'
    let found ← (Frontend.runCore (Command.mkState shelf.env {} shelf.options) briefly).toBaseIO
    let heartbeats := (← IO.getNumHeartbeats) - before
    let .ok (some result) := found | continue
    if heartbeats ≤ budget / 10 && result.all (·.expr.getUsedConstants.all shelf.env.isImportedConst) then
      shelf := { shelf with known := shelf.known.insert key result, heartbeats := shelf.heartbeats + heartbeats }
      -- A full one starts afresh, with the questions of the tasks that now come.
      if shelf.heartbeats > budget then break
  return if shelf.heartbeats > budget || shelf.asked.size > mostQuestions then .new shelf.env shelf.options else shelf

/-- Between answers, so that none pays for it. -/
unsafe def learn : IO Unit := do
  let shelves ← (← memory.swap {}).shelves.mapM (·.learn)
  memory.set { shelves }

/-- On a Lean that has them, the steps of `grind` set options with no term or tactic in between. -/
private def watchGrindSteps : IO Unit := by
  first
  | exact Frontend.wrap Tactic.Grind.grindTacElabAttribute `Lean.Parser.Tactic.Grind.setOption fun step stx => do
      Savings.noteOtherOptions
      step stx
  | exact pure ()

/-- Call it before any import. -/
unsafe def install : IO Unit := do
  Frontend.beforeElaborating fun _ => memory.modify ({ · with isSpent := false, options := none })
  (← Term.termElabAttribute.tableRef.get).forM fun kind _ =>
    Frontend.wrap Term.termElabAttribute kind fun term stx type => controlAt MetaM fun inBase => around (inBase (term stx type))
  Frontend.wrap Tactic.tacticElabAttribute ``Parser.Tactic.tacticSeq fun tactic stx => controlAt MetaM fun inBase => around (inBase (tactic stx))
  watchGrindSteps

/-- For the elaboration of an answer or a snippet. -/
def remembering (isWanted : Bool) (action : IO α) : IO α := do
  memory.modify ({ · with isOn := isWanted })
  try action finally memory.modify ({ · with isOn := false })

end Worker.Instances
