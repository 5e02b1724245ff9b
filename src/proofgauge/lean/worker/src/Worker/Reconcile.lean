import Worker.Encode
import Worker.Verifier

/-!
A whole file declares the task's names again, which the verifier would refuse. So what it repeats is
dropped in favour of the task's own, and the rest moves to other names. A fault here cannot make a
wrong proof pass.
-/

namespace Worker.Reconcile
open Lean

structure Result where
  /-- They can be added to the task's context. -/
  decls : Array Declaration := #[]
  /-- That context with them. -/
  env : Kernel.Environment
  moved : NameSet := {}

/-- A private name, so that messages show the one that was written. -/
def Result.nameOf (result : Result) (name : Name) : Name :=
  let isNestedRecursor := match name with
    | .str type last => last.startsWith "rec_" && result.moved.contains (type.str "rec")
    | _ => false
  if result.moved.contains name || isNestedRecursor then
    (Name.num `_private.theAnswer 0).appendCore (privateToUserName name)
  else name

private partial def within (move : Name → Name) (e : Expr) : Expr :=
  e.replace fun
    | .const name levels => some (.const (move name) levels)
    | .proj name index value => some (.proj (move name) index (within move value))
    | _ => none

private def renamed (move : Name → Name) : Declaration → Declaration
  | .axiomDecl v => .axiomDecl { v with name := move v.name, type := within move v.type }
  | .defnDecl v => .defnDecl { v with name := move v.name, type := within move v.type, value := within move v.value }
  | .thmDecl v => .thmDecl { v with name := move v.name, type := within move v.type, value := within move v.value }
  | .opaqueDecl v => .opaqueDecl { v with name := move v.name, type := within move v.type, value := within move v.value }
  | .inductDecl levelParams params types isUnsafe =>
    .inductDecl levelParams params (isUnsafe := isUnsafe) <| types.map fun t =>
      { name := move t.name, type := within move t.type
        ctors := t.ctors.map fun c => { name := move c.name, type := within move c.type } }
  | other => other

private def agree (env : Kernel.Environment) (unfolds : Bool) (old : ConstantVal) (levelParams : List Name) (ours theirs : Expr) : Bool :=
  let theirs := theirs.instantiateLevelParams levelParams (old.levelParams.map .param)
  levelParams.length == old.levelParams.length
    && (ours == theirs || unfolds && areDefEq env ours theirs)

private def sameType (env : Kernel.Environment) (name : Name) (levelParams : List Name) (type : Expr) : Bool :=
  (env.find? name).any fun old => agree env true old.toConstantVal levelParams old.type type

private def hasTheTasksType (env : Kernel.Environment) : Declaration → Bool
  | .defnDecl v | .thmDecl v | .opaqueDecl v => sameType env v.name v.levelParams v.type
  | _ => false

/-- Unless `unfolds`, values must be the very same: the task's may hold a `sorry` that the answer fills. -/
private def repeats (env : Kernel.Environment) (unfolds : Bool) (decl : Declaration) : Bool :=
  let sameType := sameType env
  let same (new : ConstantVal) (value : Expr) (old : ConstantVal) (oldValue : Expr) (unfolds := unfolds) :=
    sameType new.name new.levelParams new.type && agree env unfolds old new.levelParams oldValue value
  match decl, decl.getNames.head?.bind env.find? with
  | .axiomDecl v, some (.axiomInfo _) => sameType v.name v.levelParams v.type
  | .defnDecl v, some (.defnInfo old) => same v.toConstantVal v.value old.toConstantVal old.value
  | .opaqueDecl v, some (.opaqueInfo old) => same v.toConstantVal v.value old.toConstantVal old.value
  | .thmDecl v, some (.thmInfo old) => same v.toConstantVal v.value old.toConstantVal old.value false
  | .inductDecl levelParams params types _, some (.inductInfo old) =>
    old.numParams == params && old.all == types.map (·.name) && types.all fun t =>
      (match env.find? t.name with | some (.inductInfo old) => old.ctors == t.ctors.map (·.name) | _ => false)
        && sameType t.name levelParams t.type && t.ctors.all fun c => sameType c.name levelParams c.type
  | _, _ => false

/-- The definitions that statements rest on, among those that `isOwn`. -/
def foundations (task : Kernel.Environment) (isOwn : Name → Bool) (statements : Array Expr) : NameSet :=
  let find (name : Name) := (task.find? name).filter fun info => isOwn name && !(info matches .thmInfo _)
  (declarationsBehind find (statements.flatMap (·.getUsedConstants))).foldl (init := {}) fun found decl =>
    decl.getNames.foldl (·.insert ·) found

/-- Fails with the name of one of the `foundations`, if the answer has changed it. What fills one of the
`holes` keeps its name. The `unfinished` auxiliaries of those are never taken for the answer's. -/
def run (task : Kernel.Environment) (foundations : NameSet) (decls : Array Declaration) (holes unfinished : NameSet := {}) :
    Except Name Result := do
  let mut result : Result := { env := task }
  for decl in decls do
    let names := decl.getNames
    if let some name := names.find? (task.find? · |>.isSome) then
      let renamed := renamed result.nameOf decl
      if holes.contains name && hasTheTasksType result.env renamed then
        result := { result with decls := result.decls.push renamed }
        continue
      if !unfinished.contains name && repeats result.env (names.any foundations.contains) renamed then continue
      -- Auxiliaries are numbered as they come. What uses one is compared through it.
      if foundations.contains name && !unfinished.contains name && !(privateToUserName name).isInternalDetail && !(decl matches .thmDecl _) then
        throw (privateToUserName name)
      result := { result with moved := names.foldl (·.insert ·) result.moved }
    let decl := if result.moved.isEmpty then decl else renamed result.nameOf decl
    result := { result with decls := result.decls.push decl, env := (addTrusted result.env decl).toOption.getD result.env }
  return result

def complaint (name : Name) : String := s!"the answer changes `{name}`, on which the task's statement rests"

end Worker.Reconcile
