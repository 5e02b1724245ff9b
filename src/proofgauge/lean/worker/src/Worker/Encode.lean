import Worker.Decode

/-! Writes new declarations in the form that `Decode` reads. A fault here cannot make a wrong
proof pass. -/

namespace Worker
open Lean

namespace Encode

structure State where
  bytes : ByteArray := .empty
  names : Std.HashMap Name Nat := Std.HashMap.insert {} .anonymous 0
  levels : Std.HashMap Level Nat := Std.HashMap.insert {} .zero 0
  exprs : Std.HashMap Expr Nat := {}

abbrev M := EStateM String State

partial def pushNumber (bytes : ByteArray) (n : Nat) : ByteArray :=
  if n < 128 then bytes.push n.toUInt8 else pushNumber (bytes.push (n.toUInt8 ||| 128)) (n >>> 7)

def indexOfTag (tag : Tag) : Nat := by first | exact tag.ctorIdx | exact tag.toCtorIdx
def indexOfDemand (demand : Demand) : Nat := by first | exact demand.ctorIdx | exact demand.toCtorIdx

def record (tag : Tag) (fields : List Nat) : M Unit :=
  modify fun s => { s with bytes := fields.foldl pushNumber (s.bytes.push (indexOfTag tag).toUInt8) }

def string (text : String) : M Unit :=
  modify fun s => { s with bytes := pushNumber s.bytes text.utf8ByteSize ++ text.toUTF8 }

def list (item : α → M Nat) (items : List α) : M (List Nat) :=
  return items.length :: (← items.mapM item)

def name (n : Name) : M Nat := do
  if let some index := (← get).names.get? n then return index
  match n with
  | .anonymous => pure ()
  | .str parent text => record .nameStr [← name parent]; string text
  | .num parent k => record .nameNum [← name parent, k]
  modifyGet fun s => (s.names.size, { s with names := s.names.insert n s.names.size })

def level (l : Level) : M Nat := do
  if let some index := (← get).levels.get? l then return index
  match l with
  | .zero => pure ()
  | .succ a => record .succ [← level a]
  | .max a b => record .max [← level a, ← level b]
  | .imax a b => record .imax [← level a, ← level b]
  | .param n => record .param [← name n]
  | .mvar _ => throw "a declaration has universe metavariables"
  modifyGet fun s => (s.levels.size, { s with levels := s.levels.insert l s.levels.size })

def expr (e : Expr) : M Nat := do
  if let some index := (← get).exprs.get? e then return index
  match e with
  | .mdata _ inner => return ← expr inner
  | .bvar i => record .bvar [i]
  | .sort l => record .sort [← level l]
  | .const n ls => record .const ((← name n) :: (← list level ls))
  | .app f a => record .app [← expr f, ← expr a]
  | .lam _ t b _ => record .lam [← expr t, ← expr b]
  | .forallE _ t b _ => record .forallE [← expr t, ← expr b]
  | .letE _ t v b _ => record .letE [← expr t, ← expr v, ← expr b]
  | .lit (.natVal n) => record .natLit [n]
  | .lit (.strVal text) => record .strLit []; string text
  | .proj n i s => record .proj [← name n, i, ← expr s]
  | .fvar _ | .mvar _ => throw "a declaration has free variables or metavariables"
  modifyGet fun s => (s.exprs.size, { s with exprs := s.exprs.insert e s.exprs.size })

def signature (v : ConstantVal) : M (List Nat) :=
  return (← name v.name) :: (← list name v.levelParams) ++ [← expr v.type]

def hints : ReducibilityHints → Nat
  | .opaque => 0
  | .abbrev => 1
  | .regular height => height.toNat + 2

def inductiveType (t : InductiveType) : M (List Nat) := do
  let ctors ← t.ctors.flatMapM fun c => return [← name c.name, ← expr c.type]
  return [← name t.name, ← expr t.type, t.ctors.length] ++ ctors

def decl : Declaration → M Unit
  | .axiomDecl v => do record .axiomDecl (← signature v.toConstantVal)
  | .defnDecl v => do record .defnDecl ((← signature v.toConstantVal) ++ [← expr v.value, hints v.hints])
  | .thmDecl v => do record .thmDecl ((← signature v.toConstantVal) ++ [← expr v.value])
  | .opaqueDecl v => do record .opaqueDecl ((← signature v.toConstantVal) ++ [← expr v.value])
  | .quotDecl => record .quotDecl []
  | .inductDecl levelParams params types _ => do
    record .inductDecl
      ((← list name levelParams) ++ [params, types.length] ++ (← types.flatMapM inductiveType))
  | .mutualDefnDecl _ => pure ()

def bundle (b : Bundle) : M Unit := do
  unless b.template.isEmpty do b.template.forM decl; record .template []
  for (hole, demand) in b.holes do record .hole [← name hole, indexOfDemand demand]
  b.decls.forM decl
  let earlier ← b.earlier.flatMapM fun (levelParams, term) => return (← list name levelParams) ++ [← expr term]
  record .finish ((← list name b.ownAxioms) ++ (← list name b.levelParams) ++ [← expr b.term, b.earlier.length] ++ earlier)

end Encode

def Bundle.encode (bundle : Bundle) : Except String ByteArray :=
  match (Encode.bundle bundle).run {} with
  | .ok _ state => .ok state.bytes
  | .error why _ => .error why

def newConstants (before after : Kernel.Environment) : Array ConstantInfo :=
  after.constants.foldStage2 (s := #[]) fun found name info =>
    if before.constants.map₂.contains name then found else found.push info

private partial def declarationOf (find : Name → Option ConstantInfo) (name : Name) : Option Declaration := do
  let info ← find name
  guard !(info.isUnsafe || info.isPartial)
  match info with
  | .axiomInfo v => return .axiomDecl v
  | .defnInfo v => return .defnDecl v
  | .thmInfo v => return .thmDecl v
  | .opaqueInfo v => return .opaqueDecl v
  | .quotInfo _ => return .quotDecl
  | .ctorInfo v => declarationOf find v.induct
  | .recInfo v => declarationOf find (← v.all.head?)
  | .inductInfo v =>
    let types ← v.all.mapM fun name => do
      let .inductInfo t ← find name | none
      let ctors ← t.ctors.mapM fun name => return { name, type := (← find name).type }
      return { name, type := t.type, ctors }
    return .inductDecl v.levelParams v.numParams types false

/-- The safe declarations that `find` knows and `roots` need, dependencies first. -/
partial def declarationsBehind (find : Name → Option ConstantInfo) (roots : Array Name) : Array Declaration :=
  (roots.forM visit |>.run ({}, #[])).2.2
where
  visit (name : Name) : StateM (NameSet × Array Declaration) Unit := do
    let some decl := declarationOf find name | return
    let key := decl.getNames.headD name
    if (← get).1.contains key then return
    modify fun (seen, decls) => (seen.insert key, decls)
    (if decl matches .quotDecl then #[``Eq] else usedConstants decl).forM visit
    modify fun (seen, decls) => (seen, decls.push decl)

def declarationsSince (before after : Kernel.Environment) : Array Name → Array Declaration :=
  declarationsBehind fun name => if (before.find? name).isSome then none else after.find? name

/-- Replaces the definitions and theorems that `lookup` knows by their values. -/
partial def inlineConstants (lookup : Name → Option ConstantInfo) (e : Expr) : Expr :=
  e.replace fun
    | .const name levels => do
      let info ← lookup name
      let value ← match info with
        | .defnInfo v => some v.value
        | .thmInfo v => some v.value
        | _ => none
      return inlineConstants lookup (value.instantiateLevelParams info.levelParams levels)
    | _ => none

end Worker
