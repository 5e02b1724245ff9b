import Worker.Encode
import Worker.Frontend
import Worker.Shape

/-! What one command of a snippet declares, for a server that checks more than that it compiles. -/

namespace Worker.Declared
open Lean Elab

/-- The declarations with a body that are written in the command, however it wraps them. -/
private partial def written (stx : Syntax) : Array Syntax :=
  if stx.isQuot then #[] else if (Shape.body? stx).isSome then #[stx] else stx.getArgs.flatMap written

private def isOwn (info : ConstantInfo) : Bool :=
  let name := privateToUserName info.name
  !name.isInternalDetail || name matches .str _ "_example"

def names (before after : Command.State) (command : Syntax) : Array Name :=
  let added := (newConstants before.env.toKernelEnv after.env.toKernelEnv).filter isOwn
  added.map (privateToUserName ·.name)
    ++ (written command).filterMap fun decl => (Shape.name? decl).map (Shape.fullName before.scopes.head!.currNamespace)

/-- An `example` is gone by the end of its command, but the info tree has its environment. -/
private def forgotten (after : Environment) (tree : InfoTree) : List (Name × Environment) :=
  tree.foldInfo (init := []) fun context info found =>
    match info with
    | .ofTermInfo { isBinder := true, expr := .const name _, .. } =>
      if !after.contains name && context.env.contains name then (name, context.env) :: found else found
    | _ => found

/-- Under names of their own, since each `example` has the same. -/
private def setApart (isForgotten : Name → Bool) (tag : Name) (decl : Declaration) : Declaration :=
  let move (name : Name) := if isForgotten name then tag.appendCore name else name
  let within (e : Expr) := e.replace fun | .const name levels => some (.const (move name) levels) | _ => none
  match decl with
  | .axiomDecl v => .axiomDecl { v with name := move v.name, type := within v.type }
  | .defnDecl v => .defnDecl { v with name := move v.name, type := within v.type, value := within v.value }
  | .thmDecl v => .thmDecl { v with name := move v.name, type := within v.type, value := within v.value }
  | .opaqueDecl v => .opaqueDecl { v with name := move v.name, type := within v.type, value := within v.value }
  | other => other

/-- Also gives a reason why a replay of these would not cover the command, if there is one. -/
def forReplay (before after : Command.State) (command : Syntax) (trees : Array InfoTree) (index : Nat) :
    IO (Array Declaration × Option String) := do
  let (old, new) := (before.env.toKernelEnv, after.env.toKernelEnv)
  let added := newConstants old new
  let mut decls := declarationsSince old new (added.map (·.name))
  let mut declared := added.map (·, after.env)
  for (name, env) in trees.toList.flatMap (forgotten after.env) do
    let tag := Name.num (.num `theExample index) declared.size
    decls := decls ++ (declarationsSince new env.toKernelEnv #[name]).map (setApart (new.find? · |>.isNone) tag)
    declared := declared ++ (env.find? name).toArray.map (·, env)
  for (info, env) in declared do
    if (info.isUnsafe || info.isPartial) && isOwn info then
      if ← Frontend.runCore { after with env } (Meta.isProp info.type).run' then
        return (decls, s!"`{privateToUserName info.name}` is unsafe, and so proves nothing")
  -- `#guard_msgs` can hide that a declaration failed.
  let lastPart (name : Name) := name.eraseMacroScopes.updatePrefix .anonymous
  let missing := (written command).find? fun decl =>
    (Shape.name? decl).elim declared.isEmpty fun name => !declared.any (lastPart ·.1.name == lastPart name)
  return (decls, missing.map fun decl => s!"`{(Shape.name? decl).getD `example}` was not declared")

end Worker.Declared
