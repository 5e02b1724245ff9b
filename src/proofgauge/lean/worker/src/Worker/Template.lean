import Worker.Completion
import Worker.Fit
import Worker.Protocol

/-!
A task with holes, as the verifier is told it before any answer is seen: its declarations from the first
hole on, and what each hole asks for.
-/

namespace Worker
open Lean Elab Meta

structure Template.Hole where
  /-- The name of its constant. -/
  name : Name
  demand : Demand
  /-- With the type and universes of that constant. -/
  target : Target
  /-- The task's own, of which only a `given` one matters. -/
  value : Expr

structure Template where
  /-- The state before the first hole. -/
  base : Command.State
  /-- With every hole declared, and left as `sorry`. -/
  whole : Environment
  holes : Array Template.Hole
  /-- The auxiliaries of holes that have a `sorry`. -/
  unfinished : NameSet
  /-- The definitions that the holes' types rest on. -/
  foundations : NameSet
  ownAxioms : List Name

namespace Template

def Hole.info (hole : Hole) (value := hole.value) : ConstantInfo :=
  let signature : ConstantVal := { name := hole.name, levelParams := hole.target.levelParams, type := hole.target.type }
  if hole.demand.isProof then .thmInfo { toConstantVal := signature, value }
  else .defnInfo { toConstantVal := signature, value, hints := .abbrev, safety := .safe }

def shown (template : Template) : Array Hole := template.holes.filter (·.demand.isShown)

private def broken (text : String) : TaskM α := throw #[{ text }]

private def inMeta (state : Command.State) (action : MetaM α) : IO α := Frontend.runCore state action.run'

/-- Whether the value says nothing: it is `sorry`, be it in each case of a `match` or each field of a structure. -/
private partial def isBlank (env : Environment) : Expr → Bool
  | .lam _ _ body _ | .letE _ _ _ body _ | .mdata _ body => isBlank env body
  | value => value.isSorry || Id.run do
    let (some head, arguments) := (value.getAppFn.constName?, value.getAppArgs) | return false
    let parts := match getMatcherInfoCore? env head, env.find? head with
      | some matcher, _ => arguments.extract matcher.getFirstAltPos (matcher.getFirstAltPos + matcher.numAlts)
      | _, some (.ctorInfo v) => if isStructure env v.induct then arguments.extract v.numParams else #[]
      | _, _ => #[]
    return !parts.isEmpty && parts.all (isBlank env)

private def hasSorryInData (value : Expr) : MetaM Bool := do
  let found ← IO.mkRef false
  forEachExpr' value fun e => do
    if !e.hasSorry || (← isProof e) then return false
    if e.isSorry then found.set true
    return true
  found.get

/-- The target's constant in the task's context, where later declarations may use it. -/
private def constantOf? (target : Target) : Option ConstantInfo :=
  if target.writtenName.isSome then target.declared.find? (privateToUserName ·.name == target.name)
  else target.declared.find? fun info => !target.declared.any fun other => other.name != info.name && other.name.isPrefixOf info.name

private def holeOf (state : Command.State) (target : Target) (index : Nat) : TaskM Hole := do
  let demand := if target.isProof then Demand.proof else .term
  let some info := constantOf? target
    | let name := if target.writtenName.isSome && !state.env.contains target.name then target.name else .num `theHole index
      return { name, demand, target, value := ← (inMeta state (mkSorry target.type false) : IO Expr) }
  if info.isUnsafe then broken s!"`{target.name}` is `unsafe`, so nothing can be proved of it"
  let auxiliary (name : Name) := target.declared.find? fun other =>
    other.name == name && !other.isUnsafe && !other.isPartial && !info.type.getUsedConstants.contains name
  let target := { target with levelParams := info.levelParams, type := info.type, takesAllVariables := false }
  return { name := info.name, demand, target, value := inlineConstants auxiliary ((info.value? true).getD default) }

private def isMarked (target : Target) (word : String) : Bool := Shape.hasToken (Shape.peel target.command).2[0] (· == word)

/-- A definition that is partly written stays the task's own. Were it free, an answer could rewrite the specification. -/
private def demandOf (state : Command.State) (rules : Rules) (foundations : NameSet) (hole : Hole) : TaskM Demand := do
  let isUsed := foundations.contains hole.name
  if hole.demand.isProof || rules.definitions.isNone && !isUsed then return hole.demand
  unless ((state.env.find? hole.name).bind (·.value? true)).all (isBlank state.env) do
    if hole.value.hasSorry && !(← (inMeta state (hasSorryInData hole.value) : IO Bool)) then return .given
    if isUsed then
      broken s!"a statement rests on `{hole.target.name}`, which is partly written: leave its whole body as `sorry`, or only proofs in it"
  let isNoncomputable := hole.target.writtenName.isSome && isMarked hole.target "noncomputable"
  return match rules.definitions.getD .program with
    | .program => if isNoncomputable then .programOverTask else .program
    | .answer => .answer
    | .any => .term

/-- A proof that is asked for besides the hole's own fill. -/
private def Hole.companion (hole : Hole) (demand : Demand) (levelParams : List Name) (type : Expr) : Hole :=
  let name := hole.name.num demand.ctorIdx
  { name, demand, value := mkConst ``True.intro
    target := { hole.target with name, writtenName := none, levelParams, type, isProof := true, takesAllVariables := false } }

/-- The official answer is read as the body of the hole's own command. No answer's environment has it. -/
private def agreementOf (statement : Statement) (hole : Hole) (text : String) : TaskM Hole := do
  let refused {α} (why : String) : TaskM α := broken s!"the official answer to `{hole.target.name}` is not a term of its type: {why}"
  let before := hole.target.before
  let term ← match Parser.runParserCategory before.env `term text with
    | .ok term => pure term
    | .error why => refused why
  let (prefixes, command) := Shape.peel hole.target.command
  let body := Unhygienic.run `(Parser.Command.declValSimple| := $(⟨term⟩))
  let scopes := before.scopes.modifyHead ({ · with isNoncomputable := true })
  let (state, messages) ← Frontend.elaborate { before with scopes } statement.input (Shape.withPrefixes prefixes (Shape.withBody command body))
  if let some error := messages.find? isError then refused (← error.data.toString)
  let added := newConstants before.env.toKernelEnv state.env.toKernelEnv
  let some info := added.find? (privateToUserName ·.name == hole.target.name) | refused "it declares nothing"
  let levels := hole.target.levelParams.map Level.param
  let official := inlineConstants (fun name => added.find? (·.name == name)) (mkConst info.name levels)
  let level ← (inMeta statement.context.state (getLevel hole.target.type) : IO Level)
  return hole.companion .agreement hole.target.levelParams (mkApp3 (mkConst ``Eq [level]) hole.target.type (mkConst hole.name levels) official)

/-- One universe in which it fails is enough. -/
private def negationOf (hole : Hole) : Hole :=
  hole.companion .negation [] (mkNot (hole.target.type.instantiateLevelParams hole.target.levelParams (hole.target.levelParams.map fun _ => .zero)))

/-- None for one declaration with no rule of its own, which is an ordinary statement. -/
def of? (statement : Statement) (rules : Rules) (imports : Imports) (policy : Verifier.Policy) : TaskM (Option Template) := do
  if statement.earlier.isEmpty && rules.definitions.isNone && rules.official.isEmpty && !rules.disproof then return none
  let state := statement.context.state
  let holes ← (statement.earlier.push statement.toTarget).mapIdxM fun index target => holeOf state target index
  let whole := holes.foldl (init := state.env) fun env hole =>
    (declarationsBehind (fun name => if name == hole.name then hole.info else none) #[hole.name]).foldl addUnchecked env
  let own := whole.toKernelEnv.constants.map₂
  let foundationsOf (types : Array Expr) := Reconcile.foundations whole.toKernelEnv own.contains types
  let foundations := foundationsOf (holes.map (·.target.type))
  let mut holes ← holes.mapM fun hole => return { hole with demand := ← demandOf state rules foundations hole }
  let free := holes.filter fun hole => !hole.demand.isProof && hole.demand != .given
  let restsOnFree (type : Expr) := free.any (foundationsOf #[type] |>.contains ·.name)
  for (name, text) in rules.official do
    let some hole := holes.find? fun hole => hole.demand == .answer && name.toName.isSuffixOf hole.target.name
      | broken s!"there is an official answer to `{name}`, which is no hole for an answer"
    holes := holes.push (← agreementOf statement hole text)
  if rules.disproof then
    holes := holes ++ (holes.filter fun hole => hole.demand == .proof && !restsOnFree hole.target.type).map negationOf
  -- By its choice of a definition, an answer could make an axiom about it false.
  let ownAxioms := statement.context.ownAxioms.filter fun name => !(own.find? name).any (restsOnFree ·.type)
  let withoutProofs (value : Expr) := value.replace fun e => if e.isConstOf ``sorryAx then mkConst ``True.intro else none
  let find (name : Name) := (holes.find? (·.name == name)).map (fun hole => hole.info (withoutProofs hole.value)) <|> own.find? name
  Statement.requireAllowed find (holes.map (·.target.type)) ownAxioms imports policy
  let auxiliaries := holes.flatMap (·.target.declared) |>.filter fun info => !holes.any (·.name == info.name)
  let unfinished ← auxiliaries.filterM fun info =>
    return (← (Frontend.runCore state (collectAxioms info.name) : IO (Array Name))).contains ``sorryAx
  return some {
    base := (statement.earlier[0]?.map (·.before)).getD state, whole, holes, ownAxioms, foundations
    unfinished := .ofArray (unfinished.map (·.name)) }

/-- The constants from the first hole on. -/
def find? (template : Template) (name : Name) : Option ConstantInfo :=
  if (template.base.env.toKernelEnv.find? name).isSome then none
  else (template.holes.find? (·.name == name)).map (·.info) <|> template.whole.toKernelEnv.find? name

/-- What the verifier is told. -/
def publish (template : Template) (statement : Statement) : Bundle :=
  let names := (newConstants template.base.env.toKernelEnv template.whole.toKernelEnv).map (·.name)
  { { statement.context with state := template.base }.publish.2 with
    ownAxioms := template.ownAxioms, holes := template.holes.map fun hole => (hole.name, hole.demand)
    template := declarationsBehind template.find? (names ++ template.holes.map (·.name)) }

structure Listed where
  name : String
  /-- `proof`, or the rule that a definition is held to. -/
  kind : String
  deriving ToJson

def listed (template : Template) : Array Listed :=
  template.shown.mapIdx fun index hole =>
    { name := if hole.target.writtenName.isSome then toString hole.target.name else s!"#{index + 1}"
      kind := match hole.demand with
        | .program | .programOverTask => "program" | .answer => "answer" | .term => "any" | _ => "proof" }

end Template
end Worker
