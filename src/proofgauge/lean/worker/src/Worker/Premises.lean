import Worker.Context

/-! The constants that a declaration uses, without Lean's auxiliaries. -/

namespace Worker.Premises
open Lean

structure Premise where
  name : String
  /-- Empty for the file itself. -/
  module : String
  /-- Whether it stands where a person could have written it, and not in an implicit argument. -/
  explicit : Bool
  /-- Whether the declaration names it itself, and not through an auxiliary such as `simp` makes. -/
  direct : Bool
  deriving ToJson

def isAuxiliary (name : Name) : Bool := (privateToUserName name).isInternalDetail || name.hasMacroScopes

/-- `foo` for `foo._simp_1` and `foo.eq_2`. -/
def writtenName : Name → Name
  | .anonymous => .anonymous
  | name@(.str parent _) | name@(.num parent _) => if isAuxiliary name then writtenName parent else name

private def owner (env : Environment) (name : Name) : Option Name :=
  [writtenName name, privateToUserName (writtenName name)].find? env.contains

private def partsOf (info : ConstantInfo) : Array Expr :=
  match info with
  | .thmInfo v => #[v.type, v.value]
  | .defnInfo v => #[v.type, v.value]
  | .opaqueInfo v => #[v.type, v.value]
  | _ => #[info.type]

private partial def visitExplicit (env : Environment) (e : Expr) : StateM (ExprSet × NameSet) Unit := do
  if (← get).1.contains e then return
  modify fun (seen, found) => (seen.insert e, found)
  match e with
  | .const name _ => modify fun (seen, found) => (seen, found.insert name)
  | .app .. =>
    visitExplicit env e.getAppFn
    let mut type := ((e.getAppFn.constName?.bind env.find?).map (·.type)).getD (.sort .zero)
    for argument in e.getAppArgs do
      if !type.isForall || type.bindingInfo!.isExplicit then visitExplicit env argument
      if type.isForall then type := type.bindingBody!
  | .lam _ type body _ | .forallE _ type body _ => visitExplicit env type; visitExplicit env body
  | .letE _ type value body _ => [type, value, body].forM (visitExplicit env)
  | .mdata _ inner | .proj _ _ inner => visitExplicit env inner
  | _ => pure ()

/-- The declaration with those of its auxiliaries that are its own, such as `foo._proof_1`. -/
private partial def withAuxiliaries (env : Environment) (self : Name) (info : ConstantInfo) :
    StateM (NameSet × Array Expr) Unit := do
  for part in partsOf info do
    modify fun (seen, parts) => (seen, parts.push part)
    for used in part.getUsedConstants do
      if isAuxiliary used && !(← get).1.contains used && (privateToUserName self).isPrefixOf (privateToUserName used) then
        modify fun (seen, parts) => (seen.insert used, parts)
        if let some inner := env.find? used then withAuxiliaries env self inner

def of (env : Environment) (info : ConstantInfo) (withExplicit : Bool) : Array Premise := Id.run do
  let parts := (withAuxiliaries env info.name info |>.run ({}, #[])).2.2
  let direct := (partsOf info).flatMap (·.getUsedConstants)
  let explicit := if withExplicit then (parts.forM (visitExplicit env) |>.run ({}, {})).2.2 else {}
  let mut found : NameMap Bool := {}
  for used in parts.flatMap (·.getUsedConstants) do
    if let some name := (owner env used).filter (· != info.name) then
      found := found.insert name (explicit.contains used || (found.find? name).getD false)
  return found.foldl (init := #[]) fun premises name explicit => premises.push {
    name := toString (privateToUserName name), explicit, direct := direct.contains name
    module := ((env.getModuleIdxFor? name).map (toString env.header.modules[·.toNat]!.module)).getD "" }

end Worker.Premises
