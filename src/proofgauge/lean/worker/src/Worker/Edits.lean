import Worker.Encode
import Worker.Verifier

/-!
The verifier's part in checking an edit. A rebuilt module arrives as plain data, is replayed over the
imports that the edit cannot have changed, and is summarised for the diff of declarations.
-/

namespace Worker.Edits
open Lean

/-- Lean makes these whenever some proof first needs them, so they come and go with the proofs. -/
def isAuxiliary (name : Name) : Bool :=
  let name := privateToUserName name
  name.isInternalDetail || name.hasMacroScopes || name.getRoot == `theExample || match name with
    | .str _ last => ["hcongr_", "congr_eq_"].any (fun word => last.startsWith word) || ["eq_def", "eq_unfold",
        "congr_simp", "splitter", "induct", "induct_unfolding", "mutual_induct", "mutual_induct_unfolding",
        "fun_cases", "fun_cases_unfolding", "fixpoint_induct", "partial_correctness"].contains last
    | _ => true

/-- Without what changes when other declarations move: the names of auxiliaries, and line numbers. -/
private partial def normalised (env : Kernel.Environment) (e : Expr) : Expr :=
  e.replace fun
    | .mdata _ inner => normalised env inner
    | .const name levels => do
      guard (isAuxiliary name)
      match ← env.find? name with
      | .defnInfo v => normalised env (v.value.instantiateLevelParams v.levelParams levels)
      | .thmInfo _ => some (.sort .zero)
      | _ => none
    | e =>
      if e.isAppOfArity ``panicWithPosWithDecl 7 || e.isAppOfArity ``panicWithPos 6 then
        some (mkAppN e.getAppFn (#[e.getArg! 0, e.getArg! 1, e.appArg!].map (normalised env)))
      else if e.isAppOf ``sorryAx then some (mkConst ``sorryAx) else none

private def identity (env : Kernel.Environment) (info : ConstantInfo) (e : Expr) : Except String ByteArray :=
  let numbered := (List.range info.levelParams.length).map fun index => Level.param (.num .anonymous index)
  Bundle.encode { term := (normalised env e).instantiateLevelParams info.levelParams numbered }

private def proofHash (env : Kernel.Environment) (proof : Expr) : Nat :=
  let own := proof.getUsedConstants.filter (!isAuxiliary ·)
  (own.foldl (fun seed name => mixHash seed (hash name)) (hash (normalised env proof))).toNat % 2 ^ 32

structure Summary where
  name : String
  kind : String
  isPrivate : Bool
  isAuxiliary : Bool
  axioms : Array String
  /-- How many bytes of the reply's data stand for its statement, and then for its definition. -/
  sizes : Nat × Nat
  proof : Nat
  deriving ToJson

structure Reply where
  /-- Why the module's declarations cannot be added. -/
  refusal : Option String := none
  declarations : Array Summary := #[]
  doubt : Option String := none
  deriving ToJson

/-- `written` has the names that the source spells out, which are no auxiliaries whatever they look like. -/
def summarise (scope : Verifier.Scope) (imports : Imports) (written : Array String) (infos : Array ConstantInfo) :
    IO (Array Summary × ByteArray) := do
  let mut summaries := #[]
  let mut data := ByteArray.empty
  for info in infos do
    if info.isUnsafe || info.isPartial || info matches .recInfo _ then continue
    let (kind, value?) : String × Option Expr := match info with
      | .thmInfo _ => ("theorem", none) | .axiomInfo _ => ("axiom", none) | .ctorInfo _ => ("constructor", none)
      | .defnInfo v => ("definition", v.value) | .opaqueInfo v => ("opaque", v.value)
      | .inductInfo v => ("inductive", mkAppN (.bvar 0) (v.ctors.toArray.filterMap fun name => (scope.env.find? name).map (·.type)))
      | _ => ("other", none)
    let name := toString (privateToUserName info.name)
    let isAuxiliary := isAuxiliary info.name && !(info.name matches .str _ "_default") && !written.contains name
    let bytes (e : Option Expr) : IO ByteArray :=
      IO.ofExcept ((e.filter fun _ => !isAuxiliary || kind == "axiom").elim (pure .empty) (identity scope.env info))
    let (statement, definition) := (← bytes info.type, ← bytes value?)
    let axioms := (← scope.axiomsOf imports #[info.name]).toArray.filter (!(Verifier.allowedWith []).contains ·)
    data := data ++ statement ++ definition
    summaries := summaries.push {
      name, kind, isPrivate := isPrivateName info.name, isAuxiliary
      axioms := axioms.map (toString <| privateToUserName ·)
      sizes := (statement.size, definition.size)
      proof := if let .thmInfo v := info then proofHash scope.env v.value else 0 }
  return (summaries, data)

/-- Two modules may each make the same equation lemma. -/
private def repeats (env : Kernel.Environment) : Declaration → Bool
  | .thmDecl v => match env.find? v.name with
    | some (.thmInfo old) => old.levelParams == v.levelParams && normalised env old.type == normalised env v.type
    | _ => false
  | _ => false

/-- Adds a module's declarations, and gives them. Only what this verifier has passed may come unchecked. -/
def admit (scope : Verifier.Scope) (imports : Imports) (module : Bundle) (checks : Bool) :
    ExceptT String IO (Verifier.Scope × Array ConstantInfo) := do
  let mut scope := scope
  let mut names := #[]
  for decl in module.decls do
    if repeats scope.env decl then continue
    if let some name := decl.getNames.find? fun name => (scope.env.find? name).isSome || checks && Verifier.isBuiltIn name then
      throw s!"`{name}` is declared twice, or is built into the kernel"
    -- The kernel must not run compiled code for an edit. The harness refuses any new use of these.
    let axioms ← scope.axiomsOf imports (usedConstants decl)
    let isNative := [`Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.trustCompiler].any axioms.contains
    let axioms := if let .axiomDecl v := decl then axioms.insert v.name else axioms
    match if checks && !isNative then addUntrusted scope.env decl else addTrusted scope.env decl with
    | .error error => throw (← Verifier.describe error)
    | .ok env => scope := { scope with env, axioms := decl.getNames.foldl (·.insert · axioms) scope.axioms }
    names := names ++ decl.getNames
  return (scope, names.filterMap scope.env.find?)

/-- A compiled module is not plain data, so the process that reads one decides nothing. -/
def translate (constants : Array ConstantInfo) : IO ByteArray :=
  let table : NameMap ConstantInfo := constants.foldl (fun table info => table.insert info.name info) {}
  IO.ofExcept (Bundle.encode { decls := declarationsBehind table.find? (constants.map (·.name)) })

end Worker.Edits
