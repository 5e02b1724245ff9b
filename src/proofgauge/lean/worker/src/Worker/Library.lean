import Worker.Premises

/-! The theorems and definitions that a proof can name, for retrieval. -/

namespace Worker.Library
open Lean Elab Meta

/-- The constants of a term that a reader would see. -/
def symbolsOf (e : Expr) : MetaM (Array String) := do
  let env ← getEnv
  e.getUsedConstants.filterMapM fun name => do
    if Premises.isAuxiliary name || isClass env name || (← isInstance name) || [``Eq, ``Iff].contains name then return none
    return some (toString (privateToUserName name))

structure Entry where
  name : String
  module : String
  /-- `equation` (also for `↔`), `fact` or `definition`. -/
  kind : String
  isSimp : Bool
  hash : Nat
  /-- The symbols of an equation's two sides. All else has its conclusion on the left. -/
  left : Array String
  right : Array String
  hypotheses : Array String
  deriving ToJson

def isWritten (env : Environment) (name : Name) : Bool :=
  !(Premises.isAuxiliary name || name.getRoot == `Lean || isAuxRecursor env name || isNoConfusion env name
    || Linter.isDeprecated env name
    || name matches .str _ "injEq" | .str _ "sizeOf_spec" | .str _ "noConfusionType" | .str _ "ctorIdx"
      | .str _ "ctorElim" | .str _ "ctorElimType" | .str _ "congr_simp")

private def takenApart (type : Expr) (hypotheses : Array Expr := #[]) : Array Expr × Expr :=
  match type with
  | .forallE _ domain body kind => takenApart body (if kind.isInstImplicit then hypotheses else hypotheses.push domain)
  | .mdata _ inner => takenApart inner hypotheses
  | conclusion => (hypotheses, conclusion)

private def entryOf (simps : SimpTheorems) (module : String) (info : ConstantInfo) : MetaM (Option Entry) := do
  if info matches .recInfo _ || !isWritten (← getEnv) info.name || (← isInstance info.name) then return none
  let (hypotheses, conclusion) := takenApart info.type
  let sides := conclusion.eq?.map (·.2) <|> conclusion.iff?
  let isTheorem ← isProp info.type
  return some {
    name := toString (privateToUserName info.name), module, hash := info.type.hash.toNat
    kind := if sides.isSome then "equation" else if isTheorem then "fact" else "definition"
    isSimp := simps.isLemma (.decl info.name) || simps.isDeclToUnfold info.name
    left := ← symbolsOf (sides.elim conclusion (·.1)), right := ← sides.elim (pure #[]) (symbolsOf ·.2)
    hypotheses := ← symbolsOf (mkAppN (.bvar 0) hypotheses) }

private def unlimited (state : Command.State) (action : MetaM α) : IO α :=
  Frontend.runCore state <| withTheReader Core.Context ({ · with maxHeartbeats := 0 }) <| withoutExporting action.run'

private def entries (state : Command.State) (constants : Array (String × ConstantInfo)) : IO (Array Entry) :=
  unlimited state do
    let simps ← getSimpTheorems
    constants.filterMapM fun (module, info) => tryCatchRuntimeEx (entryOf simps module info) fun _ => pure none

def imported (imports : Command.State) : IO (Array Entry) :=
  let header := imports.env.header
  let constants := (header.modules.zip header.moduleData).flatMap fun (one, data) =>
    let module := toString one.module
    (data.constants.filter (!isPrivateName ·.name)).map (module, ·)
  entries imports constants

/-- Those of the file so far. -/
def own (imports state : Command.State) : IO (Array Entry) :=
  let constants := newConstants imports.env.toKernelEnv state.env.toKernelEnv
  entries state ((constants.filter (!isReservedName state.env ·.name)).map ("", ·))

/-- Each imported constant with its type, on one line. -/
def signatures (imports : Command.State) (names : Array String) : IO (Array String) :=
  unlimited imports <| names.mapM fun name => do
    System.reportProgress
    tryCatchRuntimeEx (return (← PrettyPrinter.ppSignature name.toName).fmt.pretty 1000000) fun _ => pure name

end Worker.Library
