import Worker.Choice
import Worker.Holes
import Worker.Layout

/-! A sketch is an answer with `sorry`s. Each of them becomes a lemma that can be proved by itself,
and a call of that lemma. Nothing here decides a verdict. -/

namespace Worker.Sketch
open Lean Elab Meta

/-- A statement that starts with this was made from a model's text, and gets only an answer's rights. -/
def mark := "-- Part of a sketch.\n"

structure Lemma where
  name : String
  /-- The commands that must be in force for it, each on its line. -/
  scope : String
  /-- With `sorry` for a proof. -/
  text : String
  /-- The tactics that close the sketch's goal with it. -/
  call : String
  deriving ToJson

/-- One goal of a `sorry`. Its span is in bytes of its command's text, and its line in the block. -/
structure Gap where
  start : Nat
  stop : Nat
  line : Nat
  isTactic : Bool
  goal : String
  stated : Option Lemma
  /-- Why there is no lemma. -/
  obstacle : Option String
  deriving ToJson

structure Piece where
  text : String
  /-- Whether it neither has nor mentions anything that is unproved, so that a lemma can follow it. -/
  isFinished : Bool
  gaps : Array Gap
  deriving ToJson

structure Reply where
  /-- The finished commands that the task's statement has before its declaration. -/
  lead : String := ""
  pieces : Array Piece := #[]
  errors : Array Note := #[]
  deriving ToJson

/-- Ways to print a goal, from the most readable to the one that loses least. -/
private def styles : List (List Name) :=
  let typed := [`pp.funBinderTypes, `pp.letVarTypes, `pp.coercions.types, `pp.structureInstanceTypes]
  [[], typed, `pp.numericTypes :: typed, `pp.analyze :: `pp.numericTypes :: typed, `pp.explicit :: typed, [`pp.all]]

private def styled (style : List Name) (withProofs : Bool) (options : Options) : Options :=
  (`pp.deepTerms :: style).foldl (·.setBool · true) options |>.setBool `pp.proofs withProofs

/-- Stands for a proof within a statement. Any other proof will do, and Lean's own may be huge. -/
private def anyProof := "(by first | assumption | omega | (simp; done) | (simp_all; done) | grind)"

/-- The binders and the type of a theorem. What follows a `let` cannot stand before the colon. -/
private partial def signatureOf (count : Nat) (type : Expr) (binders : Array Format := #[]) : MetaM String := do
  if let (count + 1, .forallE name domain body kind) := (count, type.consumeMData) then
    let inside := f!"{name} : {Format.nest 2 (← ppExpr domain)}"
    let binder := if kind.isInstImplicit then f!"[{inside}]" else f!"({inside})"
    return ← withLocalDecl name kind domain fun x => signatureOf count (body.instantiate1 x) (binders.push (.group binder))
  let front := Format.fill (binders.foldl (· ++ .line ++ ·) .nil)
  return (Format.nest 4 (front ++ " :\n" ++ (← ppExpr type))).pretty 100 (column := 30)

private structure Closed where
  type : Expr
  /-- How many binders come before the first `let`, and the names of the rest. -/
  leading : Nat
  later : Array Name
  arguments : Array String
  /-- Whether an argument has a name only after `expose_names`. -/
  exposes : Bool

/-- The goal, for all of its variables and hypotheses. -/
private def close (goal : MVarId) : MetaM Closed := goal.withContext do
  let given ← getLCtx
  withExposedNames do
    let locals := (← getLCtx).decls.toArray.filterMap (·.filter (!·.isAuxDecl))
    let isHidden (decl : LocalDecl) := (given.get! decl.fvarId).userName != decl.userName
    let isInferred (decl : LocalDecl) := isHidden decl && decl.binderInfo.isInstImplicit
    let passed := locals.filter (!·.isLet)
    let leading := (locals.findIdx? (·.isLet)).getD locals.size
    return {
      type := ← instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType) (usedLetOnly := false))
      leading, later := (locals.extract leading).map (·.userName)
      arguments := passed.map fun decl => if isInferred decl then "_" else toString decl.userName
      exposes := passed.any fun decl => isHidden decl && !isInferred decl }

/-- The outermost proof in a term that is no hypothesis, and does not stand under a binder. -/
private partial def proofIn? (e : Expr) : MetaM (Option Expr) := do
  if e.isFVar then return none
  if ← pure !e.hasLooseBVars <&&> isProof e then return e
  match e with
  | .app .. => e.getAppArgs.findSomeM? proofIn?
  | .mdata _ inner | .proj _ _ inner => proofIn? inner
  | .forallE _ domain body _ | .lam _ domain body _ => [domain, body].findSomeM? proofIn?
  | _ => return none

/-- Makes a hypothesis of each such proof, as of the bound in `xs[i]`. In the call, unification finds it. -/
private partial def withProofsAssumed (type : Expr) (arguments : List String) (count := 0) : MetaM (Expr × List String) := do
  let type := type.consumeMData
  let front := if !arguments.isEmpty && type.isForall then type.bindingDomain! else type
  if let some proof := (← proofIn? front).filter fun _ => count < 16 then
    let assumed ← withLocalDeclD (.mkSimple s!"side_{count + 1}") (← Core.betaReduce (← inferType proof)) fun hypothesis =>
      mkForallFVars #[hypothesis] (type.replace fun e => if e == proof then hypothesis else none)
    return ← withProofsAssumed assumed ("_" :: arguments) (count + 1)
  let (argument :: rest, .forallE name domain body kind) := (arguments, type) | return (type, arguments)
  withLocalDecl name kind domain fun x => do
    let (inner, later) ← withProofsAssumed (body.instantiate1 x) rest count
    return (← mkForallFVars #[x] inner, argument :: later)

/-- Whether the text, elaborated after `state`, declares something of that type. -/
private def states (state : Command.State) (text : String) (type : Expr) (levels : List Name) : IO Bool := do
  let input := Frontend.input text
  let mut (next, pos) := (state, (0 : String.Pos.Raw))
  repeat
    let parsed := Frontend.parse next input pos
    if parsed.isEnd then break
    unless parsed.errors.isEmpty do return false
    let (after, messages) ← Frontend.elaborate next input parsed.stx
    if messages.any isError then return false
    (next, pos) := (after, parsed.next)
  let added := newConstants state.env.toKernelEnv next.env.toKernelEnv
  Frontend.runCore next <| MetaM.run' <| added.anyM fun info => tryCatchRuntimeEx (do
    unless (info matches .thmInfo _ | .defnInfo _) && info.levelParams.length == levels.length do return false
    isDefEq (info.instantiateTypeLevelParams (← mkFreshLevelMVars levels.length)) type) fun _ => pure false

private def sourceOf (command : Syntax) : String := ((command.getSubstring? false false).map (·.toString)).getD ""

/-- A `Decidable` instance is data, but any one will do, as for a proof. -/
private def isDecision (hole : Holes.HoleStatement) : Bool :=
  hole.type.getForallBody.consumeMData.isAppOf ``Decidable && !hole.type.hasMVar && !hole.type.hasSorry

/-- Printing a term can lose what it means. So each way to state the goal is elaborated again, and
the first that gives the same proposition is taken. -/
private def lemmaFor (before : Command.State) (prefixes : Array Syntax) (name : Name) (hole : Holes.HoleStatement)
    (assumesProofs : Bool) : IO (Option Lemma) := do
  let (search, scope) := (hole.search, before.scopes.head!)
  let some state := search.states[0]? | return none
  let inGoal {α : Type} (action : MetaM α) : IO α := Prod.fst <$> Tactics.run search state (Frontend.input "") action
  let mut closed ← inGoal (close state.goals.head!)
  if assumesProofs then
    unless closed.later.isEmpty do return none
    let (type, arguments) ← inGoal (withProofsAssumed closed.type closed.arguments.toList)
    if arguments.length == closed.leading then return none
    closed := { closed with type, leading := arguments.length, arguments := arguments.toArray }
  -- What the declaration has made for itself so far is out of the lemma's sight.
  let own := newConstants before.env.toKernelEnv state.core.env.toKernelEnv
  let whole := inlineConstants (fun name => own.find? (·.name == name)) closed.type
  let shown := inlineConstants (fun name => own.find? fun info => info.name == name && info matches .thmInfo _) closed.type
  let levels := (collectLevelParams {} whole).params.toList
  let unbound := levels.filter (!scope.levelNames.contains ·)
  let omitted := (scope.includedVars.filter (!scope.omittedVars.contains ·)).map (toString ·.eraseMacroScopes)
  let lines := ((prefixes.filter (!Shape.bindsVariables ·)).map sourceOf).toList
    ++ (if omitted.isEmpty then [] else [" ".intercalate ("omit" :: omitted)])
  let inForce := String.join (lines.map (· ++ "\n"))
  let opening := if closed.later.isEmpty then "" else s!"\n  intro {" ".intercalate (closed.later.toList.map toString)}"
  let call := (if closed.exposes then "expose_names\n" else "")
    ++ " ".intercalate (s!"exact @{Shape.lastPart name}" :: closed.arguments.toList)
  -- A section's variables may have taken the universes' own names.
  let namings := if unbound.isEmpty then [unbound] else [unbound, unbound.map (·.appendAfter "'")]
  let ways := styles.map (·, closed.type, false)
  let isSmall := (← whole.numObjs) < 2000
  let withProofs := if isSmall then [(styles[2]!, shown, true), ([`pp.all], whole, true)] else []
  for (style, type, withProofs) in ways ++ withProofs do
    for universes in namings do
      let type := type.instantiateLevelParams unbound (universes.map .param)
      let printing := withOptions (styled style withProofs) (signatureOf closed.leading type)
      let .ok signature ← (inGoal printing).toBaseIO | break
      let declared := if universes.isEmpty then "" else ".{" ++ ", ".intercalate (universes.map toString) ++ "}"
      let keyword := (if before.env.header.isModule then "private " else "") ++ (if isDecision hole then "noncomputable def" else "theorem")
      let text := s!"{keyword} {name}{declared}{signature.replace "⋯" anyProof} := by{opening}\n  sorry"
      if ← states before (inForce ++ text) whole levels then return some { name := toString name, scope := inForce, text, call }
  return none

/-- From the start of its line, so that its later lines keep their places. -/
private def startOf (input : Parser.InputContext) (command : Syntax) : String.Pos.Raw :=
  let start := command.getPos?.getD 0
  let line := input.fileMap.lineStart (input.fileMap.toPosition start).line
  if (slice input.inputString line start).all (· == ' ') then line else start

/-- `count` lemmas have been made so far. -/
private def gapsOf (before : Command.State) (reading : Reading) (command : Syntax) (count : Nat) (withLemmas : Bool)
    (holes : Array (Holes.Hole × Option Holes.HoleStatement)) : IO (Array Gap) := do
  let (prefixes, inner) := Shape.peel command
  let origin := (startOf reading.input command).byteIdx
  let scope := before.scopes.head!
  let names := (List.range (count + 2 * holes.size + 64)).map fun number =>
    ((Shape.name? inner).getD `goal).appendAfter s!"_part{number + 1}"
  let free := (names.drop count).filter fun name =>
    let full := Shape.fullName scope.currNamespace name
    !before.env.contains full && !before.env.contains (mkPrivateName before.env full)
  (holes.zip free.toArray).mapM fun ((hole, statement), name) => do
    let obstacle := hole.obstacle.filter fun _ => !statement.any isDecision
    let stated ← match statement with
      | some statement =>
        if !withLemmas || obstacle.isSome then pure none
        else [false, true].findSomeM? fun assumesProofs =>
          return (← (lemmaFor before prefixes name statement assumesProofs).toBaseIO).toOption.getD none
      | none => pure none
    let unstated := if withLemmas && stated.isNone then some "its goal cannot be stated apart from the proof" else none
    return {
      start := hole.start - origin, stop := hole.stop - origin, isTactic := hole.isTactic, goal := hole.goal, stated
      line := (reading.place (reading.input.fileMap.toPosition ⟨hole.start⟩)).line, obstacle := obstacle <|> unstated }

private def mentionsAny (command : Syntax) (names : Array Name) : Bool := names.any (Shape.mentions command).contains

private def surveyReading (header : Context) (statement : Statement) (reading : Reading) (fenced withLemmas : Bool) :
    IO Reply := do
  let context := statement.context
  let own := (statement.header.extract header.taken.length).filter fun taken =>
    taken.command.getPos?.any (header.text.rawEndPos ≤ ·)
  -- A sketch that has one of the statement's helpers in other words takes over from there.
  let entries := reading.outline context.state
  let replaced := own.findIdx? fun taken => entries.any fun { command, .. } =>
    Shape.fingerprint command != taken.print && (Shape.declared command).any (Shape.declared taken.command).contains
  let mut state := ((replaced.bind (own[·]?)).map (·.before)).getD context.state
  let mut unproved : Array Name := #[]
  let mut reply : Reply := {}
  for { command, .. } in own.extract 0 (replaced.getD own.size) do
    if Shape.hasHole command || mentionsAny command unproved then unproved := unproved ++ Shape.declared command
    else reply := { reply with lead := reply.lead ++ sourceOf command ++ "\n\n" }
  let layout := Layout.first statement reading
  let mut pos := if layout.skips then layout.start else reading.start
  let mut count := 0
  repeat
    let parsed := reading.parse state pos
    if parsed.isEnd || !fenced && !reply.pieces.isEmpty && reading.isEpilogue pos parsed then break
    unless parsed.errors.isEmpty do return { reply with errors := reply.errors ++ (← toNotes parsed.errors reading.place) }
    if Parser.isTerminalCommand parsed.stx then break
    let (command, isBody) := (parsed.stx, reading.body.any fun start => pos < start && start < parsed.next)
    pos := parsed.next
    if !isBody && Layout.isRepeat context state command then continue
    let inner := (Shape.peel command).2
    let isTarget := statement.isStatedBy command && !(Shape.peel command).1.any Shape.bindsVariables
    let command' := if isBody then Shape.undecorated inner else command
    let (next, messages, holes) ← Holes.within state reading.input (if isTarget then Shape.withPrefixes statement.binders command' else command')
    -- An `end` may close what the task's header has opened.
    if command.isOfKind ``Parser.Command.end && messages.any isError then continue
    let gaps ← gapsOf state reading command count (withLemmas && !messages.any isError) holes
    let isFinished := !Shape.hasHole command && !messages.any isError && !mentionsAny command unproved
    unless isFinished do unproved := unproved ++ Shape.declared command
    let text := slice reading.text (startOf reading.input command) (command.getTailPos?.getD parsed.next)
    reply := { reply with
      pieces := reply.pieces.push { text, isFinished, gaps }
      errors := reply.errors ++ (← toNotes (messages.filter isError) reading.place) }
    (state, count) := (next, count + gaps.size)
  return reply

/-- The commands of the block that the checker would take for the answer, less those that repeat the
task's. Its lines count through all the blocks. -/
def survey (header : Context) (statement : Statement) (blocks : Array Block) (withLemmas : Bool) : IO Reply := do
  let (index, readings) ← Choice.choose statement blocks
  let linesBefore := (blocks.extract 0 index).foldl (fun count block => count + (block.text.splitOn "\n").length) 0
  let mut first := none
  for reading in readings do
    let reply ← surveyReading header statement reading blocks[index]!.fenced withLemmas
    if first.isNone || reply.errors.isEmpty then first := some reply
    if reply.errors.isEmpty then break
  let reply : Reply := first.getD {}
  return { reply with
    errors := reply.errors.map fun note => { note with line := note.line + linesBefore, endLine := note.endLine + linesBefore }
    pieces := reply.pieces.map fun piece => { piece with gaps := piece.gaps.map fun gap => { gap with line := gap.line + linesBefore } } }

end Worker.Sketch
