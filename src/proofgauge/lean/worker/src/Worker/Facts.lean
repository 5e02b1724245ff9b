import Worker.Premises

/-! What training data needs to know of a command: its tactic steps and its declarations. -/

namespace Worker.Facts
open Lean Elab Meta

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
  steps : Array Steps.Step
  declared : Array Declared
  deriving ToJson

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
  let steps ← Steps.of after command
  let declared ← Frontend.runCore after <| MetaM.run' do
    (newConstants before.env.toKernelEnv after.env.toKernelEnv).filterMapM fun info =>
      tryCatchRuntimeEx (describe info) fun _ => pure none
  if declared.isEmpty && steps.isEmpty then return none
  let inner := (Shape.peel command).2
  let scope := before.scopes.head!
  return some {
    start := (command.getPos?.getD 0).byteIdx, stop := (command.getTailPos?.getD 0).byteIdx
    signatureEnd := (Shape.signatureEnd? inner).map (·.byteIdx), scope := scopeOf scope, steps
    name := (Shape.name? inner).map (toString <| Shape.fullName scope.currNamespace ·)
    declared := declared.qsort fun a b => a.line < b.line || a.line == b.line && a.name < b.name }

end Worker.Facts
