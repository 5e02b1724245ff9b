import Lean

/-! What the community REPL reports of a command's info tree, in its JSON. -/

namespace Worker.InfoTrees
open Lean Elab

def position (p : Position) : Json := Json.mkObj [("line", p.line), ("column", p.column)]

private def span (context : ContextInfo) (stx : Syntax) : Json × Json :=
  let start := stx.getPos?.getD 0
  (position (context.fileMap.toPosition start),
    position (context.fileMap.toPosition (stx.getTailPos?.getD start)))

private def isSorryTactic (stx : Syntax) : Bool := stx.isOfKind `Lean.Parser.Tactic.tacticSorry

private structure Holes where
  tactics : Array Json := #[]
  terms : Array Json := #[]

/-- The REPL prints a goal with the imports alone in view, and so without the snippet's notation. -/
private def hole (imports : Environment) (context : ContextInfo) (stx : Syntax) (lctx : LocalContext)
    (goal : MetaM MVarId) : IO Json := do
  let shown ← context.runMetaM lctx do
    let goal ← goal
    setEnv imports
    Meta.ppGoal goal
  let (start, stop) := span context stx
  return Json.mkObj [("pos", start), ("endPos", stop), ("goal", shown.pretty)]

private partial def findHoles (imports : Environment) (context? : Option ContextInfo) (inTactic : Bool) :
    InfoTree → StateRefT Holes IO Unit
  | .hole _ => pure ()
  | .context inner tree => findHoles imports (inner.mergeIntoOuter? context?) inTactic tree
  | .node info children => do
    let mut inTactic := inTactic
    match context?, info with
    | some context, .ofTacticInfo step =>
      if isSorryTactic step.stx then
        inTactic := true
        if let goal :: _ := step.goalsBefore then
          let found ← hole imports { context with mctx := step.mctxBefore } step.stx {} (pure goal)
          modify fun holes => { holes with tactics := holes.tactics.push found }
    | some context, .ofTermInfo term =>
      if !inTactic && term.stx.isOfKind `Lean.Parser.Term.sorry then
        if let some type := term.expectedType? then
          let found ← hole imports context term.stx term.lctx ((·.mvarId!) <$> Meta.mkFreshExprMVar type)
          modify fun holes => { holes with terms := holes.terms.push found }
    | _, _ => pure ()
    children.forM (findHoles imports context? inTactic)

/-- Each `sorry` with its goal: the tactics, then the terms. -/
def sorries (imports : Environment) (tree : InfoTree) : IO (Array Json) := do
  let (_, holes) ← (findHoles imports none false tree).run {}
  return holes.tactics ++ holes.terms

/-- `TacticInfo` for `Info.ofTacticInfo`, and so on. The constructors differ from Lean to Lean. -/
private def kinds : Array String := by_elab
  return toExpr ((← getConstInfoInduct ``Info).ctors.toArray.map fun name => (name.getString!.drop 2).copy)

private def isOriginal (stx : Syntax) : Bool := stx.getHeadInfo matches .original ..

private def syntaxJson (context : ContextInfo) (stx : Syntax) (shown : Option String) : Json :=
  let (start, finish) := span context stx
  Json.mkObj [("pp", toJson shown), ("kind", toString stx.getKind),
    ("argKinds", toJson (stx.getArgs.map (toString ·.getKind))),
    ("range", Json.mkObj [("start", start), ("finish", finish), ("synthetic", !isOriginal stx)])]

private def elaborated (context : ContextInfo) (lctx : LocalContext) (info : ElabInfo) :
    IO (List (String × Json)) := do
  let shown := (← context.ppSyntax lctx info.stx).pretty
  let shown := if shown.startsWith "failed to pretty print term" then none else some shown
  return [("elaborator", if info.elaborator.isAnonymous then .null else toJson info.elaborator),
    ("stx", syntaxJson context info.stx shown)]

private def describe (context : ContextInfo) : Info → IO Json
  | .ofCommandInfo command => Json.mkObj <$> elaborated context {} command.toElabInfo
  | .ofTermInfo term => do
    let shown (e : Expr) : IO Json := context.runMetaM term.lctx do
      return (← Meta.ppExpr (← instantiateMVars e)).pretty
    let expected ← term.expectedType?.toList.mapM fun type => return ("expectedType", ← shown type)
    return Json.mkObj <| (← elaborated context term.lctx term.toElabInfo) ++ expected
      ++ [("expr", ← shown term.expr), ("isBinder", toJson term.isBinder)]
  | .ofTacticInfo step => do
    let goals (mctx : MetavarContext) (goals : List MVarId) : IO Json :=
      { context with mctx }.runMetaM {} do
        return toJson (← goals.mapM fun goal => return (← Meta.ppGoal goal).pretty)
    let shown ← context.runMetaM {} do
      try PrettyPrinter.ppTactic ⟨step.stx⟩ catch _ => pure "<failed to pretty print>"
    return Json.mkObj [("name", if step.stx matches .node .. then toJson step.stx.getKind else .null),
      ("stx", syntaxJson context step.stx shown.pretty),
      ("goalsBefore", ← goals step.mctxBefore step.goalsBefore),
      ("goalsAfter", ← goals step.mctxAfter step.goalsAfter)]
  | _ => pure .null

private def combinators : List Name :=
  [nullKind, `Lean.cdot, `Lean.cdotTk, `Lean.Parser.Term.byTactic, `Lean.Parser.Tactic.tacticSeq,
    `Lean.Parser.Tactic.tacticSeq1Indented, `Lean.Parser.Tactic.«tactic_<;>_», `Lean.Parser.Tactic.paren]

private def isShown (detail : String) : Info → Bool
  | .ofTacticInfo { stx, .. } => match detail with
    | "original" => isOriginal stx
    | "substantive" => stx matches .node .. && !combinators.contains stx.getKind
    | _ => true
  | _ => detail == "full"

/-- `detail` is `full`, `tactics`, `original` or `substantive`. The children of a node that is not
shown take its place. -/
partial def render (detail : String) (context? : Option ContextInfo := none) : InfoTree → IO (Array Json)
  | .context inner tree => render detail (inner.mergeIntoOuter? context?) tree
  | .hole goal => do
    let some context := context?.filter fun _ => detail == "full" | return #[]
    return #[Json.mkObj [("goalState", (← context.runMetaM {} (Meta.ppGoal goal)).pretty)]]
  | .node info children => do
    let below ← children.toArray.flatMapM (render detail context?)
    let some context := context?.filter fun _ => isShown detail info | return below
    return #[Json.mkObj [("kind", kinds[info.ctorIdx]!), ("node", ← describe context info), ("children", .arr below)]]

end Worker.InfoTrees
