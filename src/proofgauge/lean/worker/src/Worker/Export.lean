import Lean.Data.Json
import Lean.Util.FoldConsts
import Worker.Backports

/-! Writes constants, and all that they rest on, in version 3.1.0 of lean4export's format. -/

namespace Worker.Export
open Lean

private structure State where
  text : String := ""
  names : Std.HashMap Name Nat := Std.HashMap.insert {} .anonymous 0
  levels : Std.HashMap Level Nat := Std.HashMap.insert {} .zero 0
  exprs : Std.HashMap Expr Nat := {}
  /-- Terms that differ only in what is left out must be written once. -/
  written : Std.HashMap (String × String) Nat := {}
  constants : NameSet := {}

private abbrev M := ReaderT Kernel.Environment (EStateM String State)

private def object (fields : List (String × String)) : String :=
  "{" ++ ",".intercalate (fields.map fun (key, value) => s!"\"{key}\":{value}") ++ "}"

private def array (items : List String) : String := s!"[{",".intercalate items}]"
private def quoted (text : String) : String := (Json.str text).compress

private def line (fields : List (String × String)) : M Unit :=
  modify fun s => { s with text := (s.text ++ object fields).push '\n' }

private def name (n : Name) : M String := do
  if let some index := (← get).names.get? n then return toString index
  let entry ← match n with
    | .str parent text => pure ("str", object [("pre", ← name parent), ("str", quoted text)])
    | .num parent number => pure ("num", object [("i", toString number), ("pre", ← name parent)])
    | .anonymous => throw "a name is missing"
  let index ← modifyGet fun s => (toString s.names.size, { s with names := s.names.insert n s.names.size })
  line [("in", index), entry]
  return index

private def level (l : Level) : M String := do
  if let some index := (← get).levels.get? l then return toString index
  let entry ← match l with
    | .succ a => pure ("succ", ← level a)
    | .max a b => pure ("max", array [← level a, ← level b])
    | .imax a b => pure ("imax", array [← level a, ← level b])
    | .param n => pure ("param", ← name n)
    | _ => throw "a universe is not known"
  let index ← modifyGet fun s => (toString s.levels.size, { s with levels := s.levels.insert l s.levels.size })
  line [("il", index), entry]
  return index

private def names (all : List Name) : M String := array <$> all.mapM name

private def binderInfo : BinderInfo → String
  | .default => "default" | .implicit => "implicit" | .strictImplicit => "strictImplicit" | .instImplicit => "instImplicit"

private def find (n : Name) : M ConstantInfo := do ((← read).find? n).getDM (throw s!"`{n}` is not declared")

mutual

/-- The constants that a term mentions are written before it. -/
private partial def expr (e : Expr) : M String := do
  if let some index := (← get).exprs.get? e then return toString index
  let binder (n : Name) (type body : Expr) (info : BinderInfo) : M String :=
    return object [("binderInfo", quoted (binderInfo info)), ("body", ← expr body), ("name", ← name n), ("type", ← expr type)]
  let needs (all : List Name) : M Unit := all.forM fun n => do if ((← read).find? n).isSome then constant n
  let entry ← match e with
    | .mdata _ inner => return ← expr inner
    | .bvar index => pure ("bvar", toString index)
    | .sort l => pure ("sort", ← level l)
    | .const n levels => constant n; pure ("const", object [("name", ← name n), ("us", array (← levels.mapM level))])
    | .app f a => pure ("app", object [("fn", ← expr f), ("arg", ← expr a)])
    | .lam n type body info => pure ("lam", ← binder n type body info)
    | .forallE n type body info => pure ("forallE", ← binder n type body info)
    | .letE n type value body _ =>
      pure ("letE", object [("body", ← expr body), ("name", ← name n), ("nondep", "false"), ("type", ← expr type), ("value", ← expr value)])
    | .proj n index value => pure ("proj", object [("idx", toString index), ("struct", ← expr value), ("typeName", ← name n)])
    | .lit (.natVal n) => needs [`Nat]; pure ("natVal", quoted (toString n))
    | .lit (.strVal text) => needs [`Char.ofNat, `String.ofList, `String.mk]; pure ("strVal", quoted text)
    | .fvar _ | .mvar _ => throw "a term is not closed"
  let known := (← get).written.get? entry
  let index := known.getD (← get).written.size
  modify fun s => { s with exprs := s.exprs.insert e index, written := s.written.insert entry index }
  if known.isNone then line [("ie", toString index), entry]
  return toString index

private partial def signature (v : ConstantVal) : M (List (String × String)) := do
  v.levelParams.forM fun n => discard (level (.param n))
  return [("name", ← name v.name), ("levelParams", ← names v.levelParams), ("type", ← expr v.type)]

private partial def inductiveBlock (all : List Name) : M Unit := do
  let types ← all.mapM fun n => do
    let .inductInfo v ← find n | throw s!"`{n}` is no type"
    pure v
  let env ← read
  let nested := (types.take 1).flatMap fun v => (List.range (nestedIn env v.name)).map fun index => v.name.str s!"rec_{index + 1}"
  let (ctors, recursors) := (types.flatMap (·.ctors), all.map (·.str "rec") ++ nested)
  modify fun s => { s with constants := (all ++ ctors ++ recursors).foldl (·.insert ·) s.constants }
  let counts (fields : List (String × Nat)) := fields.map fun (key, count) => (key, toString count)
  let member (n : Name) : M String := do
    let info ← find n
    let own ← match info with
      | .inductInfo v => pure <| counts [("numParams", v.numParams), ("numIndices", v.numIndices), ("numNested", nestedIn env v.name)]
          ++ [("all", ← names v.all), ("ctors", ← names v.ctors), ("isRec", toString v.isRec), ("isReflexive", toString v.isReflexive)]
      | .ctorInfo v => pure <| ("induct", ← name v.induct) :: counts [("cidx", v.cidx), ("numParams", v.numParams), ("numFields", v.numFields)]
      | .recInfo v =>
        let rules ← v.rules.mapM fun rule =>
          return object [("ctor", ← name rule.ctor), ("nfields", toString rule.nfields), ("rhs", ← expr rule.rhs)]
        pure <| [("all", ← names v.all), ("rules", array rules), ("k", toString v.k)] ++ counts
          [("numParams", v.numParams), ("numIndices", v.numIndices), ("numMotives", v.numMotives), ("numMinors", v.numMinors)]
      | _ => throw s!"`{n}` is no part of a type"
    return object ((← signature info.toConstantVal) ++ own ++ [("isUnsafe", toString info.isUnsafe)])
  line [("inductive", object [("types", array (← all.mapM member)), ("ctors", array (← ctors.mapM member)),
    ("recs", array (← recursors.mapM member))])]

private partial def constant (n : Name) : M Unit := do
  if (← get).constants.contains n then return
  let info ← find n
  let declare (kind : String) (fields : M (List (String × String))) (info := info) : M Unit := do
    modify fun s => { s with constants := s.constants.insert info.name }
    line [(kind, object ((← signature info.toConstantVal) ++ (← fields)))]
  let valued (value : Expr) : M (List (String × String)) := return [("value", ← expr value), ("all", ← names [n])]
  match info with
  | .axiomInfo v => declare "axiom" (pure [("isUnsafe", toString v.isUnsafe)])
  | .thmInfo v => declare "thm" (valued v.value)
  | .opaqueInfo v => declare "opaque" (return ("isUnsafe", toString v.isUnsafe) :: (← valued v.value))
  | .defnInfo v =>
    let hints := match v.hints with
      | .opaque => quoted "opaque" | .abbrev => quoted "abbrev" | .regular height => object [("regular", toString height)]
    let safety := match v.safety with | .safe => "safe" | .unsafe => "unsafe" | .partial => "partial"
    declare "def" (return ("hints", hints) :: ("safety", quoted safety) :: (← valued v.value))
  | .quotInfo _ =>
    constant `Eq
    for (part, kind) in [(`Quot, "type"), (`Quot.mk, "ctor"), (`Quot.lift, "lift"), (`Quot.ind, "ind")] do
      declare "quot" (pure [("kind", quoted kind)]) (← find part)
  | .inductInfo v => inductiveBlock v.all
  | .ctorInfo v => constant v.induct
  | .recInfo v => v.all.forM constant

end

def closure (env : Kernel.Environment) (roots : List Name) : Except String ByteArray :=
  let all : M Unit := do
    line [("meta", object [
      ("exporter", object [("name", quoted "proofgauge"), ("version", quoted "3.1.0")]),
      ("format", object [("version", quoted "3.1.0")]),
      ("lean", object [("githash", quoted githash), ("version", quoted versionString)])])]
    roots.forM constant
  match (all.run env).run {} with
  | .ok _ state => .ok state.text.toUTF8
  | .error why _ => .error why

end Worker.Export
