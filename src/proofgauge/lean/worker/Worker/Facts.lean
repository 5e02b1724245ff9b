import Worker.Premises

/-! What training data needs to know of a command: its tactic steps and its declarations. -/

namespace Worker.Facts
open Lean Elab Meta

/-- Places are in bytes. -/
structure Step where
  start : Nat
  stop : Nat
  before : String
  after : String
  /-- How many tactics it stands within. -/
  depth : Nat
  deriving ToJson

structure Declared where
  name : String
  kind : String
  type : String
  typeArgs : Array String
  typeBody : String
  doc : Option String
  line : Nat
  column : Nat
  isProp : Bool
  premises : Array Premises.Premise
  deriving ToJson

structure Command where
  start : Nat
  stop : Nat
  /-- Where the last token before the body ends, in a declaration. -/
  signatureEnd : Option Nat
  name : Option String
  scope : String
  steps : Array Step
  declared : Array Declared
  deriving ToJson

private def rangeOf (stx : Syntax) : Option (Nat × Nat) := do
  guard (stx.getHeadInfo matches .original ..)
  return ((← stx.getPos?).byteIdx, (← stx.getTailPos?).byteIdx)

/-- The tactics that stand by themselves in a sequence, with their depths. -/
private partial def written (depth : Nat) (found : Std.HashMap (Nat × Nat) Nat) (stx : Syntax) :
    Std.HashMap (Nat × Nat) Nat :=
  let items :=
    if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then some stx[0].getSepArgs
    else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then some stx[1].getSepArgs else none
  match items with
  | none => stx.getArgs.foldl (written depth) found
  | some items => items.foldl (init := found) fun found item =>
    written (depth + 1) ((rangeOf item).elim found (found.insertIfNew · depth)) item

private structure Gathered where
  steps : Array Step := #[]
  seen : Std.HashSet ((Nat × Nat) × List Name) := {}
  /-- One step's goals afterwards are mostly the next one's before. -/
  printed : Std.HashMap (List Name × Nat) String := {}

private def shown (context : ContextInfo) (mctx : MetavarContext) (goals : List MVarId) :
    StateRefT Gathered IO String := do
  let key := (goals.map (·.name), mctx.mvarCounter)
  if let some text := (← get).printed[key]? then return text
  let texts ← { context with mctx }.runMetaM {} (goals.mapM fun goal => return (← ppGoal goal).pretty)
  let text := "\n\n".intercalate texts
  modify fun s => { s with printed := s.printed.insert key text }
  return text

private partial def gather (places : Std.HashMap (Nat × Nat) Nat) (context? : Option ContextInfo) :
    InfoTree → StateRefT Gathered IO Unit
  | .hole _ => pure ()
  | .context inner tree => gather places (inner.mergeIntoOuter? context?) tree
  | .node info children => do
    if let (some context, .ofTacticInfo step) := (context?, info) then
      let isSequence := [``Parser.Tactic.tacticSeq, ``Parser.Tactic.tacticSeq1Indented, nullKind].contains step.stx.getKind
      if let some range := (rangeOf step.stx).filter fun _ => !isSequence && !step.goalsBefore.isEmpty then
        let key := (range, step.goalsBefore.map (·.name))
        if let (some depth, false) := (places[range]?, (← get).seen.contains key) then
          let before ← shown context step.mctxBefore step.goalsBefore
          let after ← shown context step.mctxAfter step.goalsAfter
          modify fun s => { s with
            seen := s.seen.insert key, steps := s.steps.push { start := range.1, stop := range.2, before, after, depth } }
    children.forM (gather places context?)

private def kindOf (env : Environment) (info : ConstantInfo) : MetaM String := do
  match info with
  | .thmInfo _ => return "theorem"
  | .axiomInfo _ => return "axiom"
  | .opaqueInfo _ => return "opaque"
  | .ctorInfo _ => return "constructor"
  | .inductInfo _ =>
    return if isClass env info.name then "class" else if isStructure env info.name then "structure" else "inductive"
  | _ => return if ← isInstance info.name then "instance" else "def"

/-- The binders that a signature shows before its colon, and the rest. -/
private partial def signatureOf (type : Expr) (binders : Array String := #[]) : MetaM (Array String × String) := do
  let line (e : Expr) : MetaM String := return (← ppExpr e).pretty 1000000
  let .forallE name domain body kind := type.consumeMData | return (binders, ← line type)
  if name.hasMacroScopes && !kind.isInstImplicit then return (binders, ← line type)
  let inside := (if name.hasMacroScopes then "" else s!"{name} : ") ++ (← line domain)
  let binder := match kind with
    | .default => s!"({inside})" | .implicit => "{" ++ inside ++ "}"
    | .strictImplicit => s!"⦃{inside}⦄" | .instImplicit => s!"[{inside}]"
  withLocalDecl name kind domain fun x => signatureOf (body.instantiate1 x) (binders.push binder)

private def describe (info : ConstantInfo) : MetaM (Option Declared) := do
  let env ← getEnv
  if Premises.isAuxiliary info.name || info matches .recInfo _ || isAuxRecursor env info.name then return none
  let some ranges := declRangeExt.find? (level := .server) env info.name | return none
  let (typeArgs, typeBody) ← signatureOf info.type
  return some {
    name := toString (privateToUserName info.name), kind := ← kindOf env info, typeArgs, typeBody
    type := (← ppExpr info.type).pretty 1000000, doc := ← findDocString? env info.name
    line := ranges.range.pos.line, column := ranges.range.pos.column, isProp := ← isProp info.type
    premises := Premises.of env info true }

private def scopeOf (scope : Elab.Command.Scope) : String :=
  let line (keyword : String) (words : List String) :=
    if words.isEmpty then [] else [" ".intercalate (keyword :: words)]
  let opened := scope.openDecls.reverse.flatMap fun
    | .simple name [] => [s!"open {name}"]
    | .simple name hidden => line s!"open {name} hiding" (hidden.map toString)
    | .explicit _ name => [s!"open {name.getPrefix} ({name.updatePrefix .anonymous})"]
  "\n\n".intercalate <|
    line "namespace" ([scope.currNamespace].filter (!·.isAnonymous) |>.map toString) ++ opened
    ++ line "universe" (scope.levelNames.reverse.map toString)
    ++ line "variable" (scope.varDecls.toList.filterMap fun binder => (binder.raw.getSubstring? false false).map toString)

/-- `after` must have the command's info trees. Gives nothing for a command that proves and declares nothing. -/
def of (before after : Elab.Command.State) (command : Syntax) : IO (Option Command) := do
  let trees := after.infoState.substituteLazy.get.trees
  let (_, gathered) ← (trees.forM (gather (written 0 {} command) none)).run {}
  let declared ← Frontend.runCore after <| MetaM.run' do
    (newConstants before.env.toKernelEnv after.env.toKernelEnv).filterMapM fun info =>
      tryCatchRuntimeEx (describe info) fun _ => pure none
  if declared.isEmpty && gathered.steps.isEmpty then return none
  let inner := (Shape.peel command).2
  let scope := before.scopes.head!
  return some {
    start := (command.getPos?.getD 0).byteIdx, stop := (command.getTailPos?.getD 0).byteIdx
    signatureEnd := (Shape.signatureEnd? inner).map (·.byteIdx), scope := scopeOf scope, steps := gathered.steps
    name := (Shape.name? inner).map (toString <| Shape.fullName scope.currNamespace ·)
    declared := declared.qsort fun a b => a.line < b.line || a.line == b.line && a.name < b.name }

end Worker.Facts
