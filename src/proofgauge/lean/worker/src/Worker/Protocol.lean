import Lean.Data.Json
import Worker.Verifier

/-!
What the harness may ask of a worker process. `protocol.py` has the same requests with the same
fields, and says what each does. A reply that one module makes is declared in that module.
-/

namespace Worker
open Lean

/-- A project's, as Lake lists them. The form of a plugin depends on Lean's version. -/
structure NativeLibraries where
  dynlibs : Array System.FilePath
  plugins : Json
  /-- Compiled tactics, which the imports work without. -/
  tactics : Array System.FilePath
  deriving FromJson

/-- A piece of a model's reply that may be Lean. -/
structure Block where
  text : String
  /-- `lean` or `bare` for a fence, by its tag, and `loose` for text outside any. -/
  kind : String
  /-- Whether it stands between answer tags. -/
  tagged : Bool
  /-- Whether the words before it announce a correction. -/
  revises : Bool
  deriving FromJson, Inhabited

structure SnippetOptions where
  replay : Bool
  names : Bool
  infotree : Option String
  deriving FromJson

structure SnippetText where
  text : String
  /-- The snippet's imports. -/
  opening : String
  module : Option String
  options : SnippetOptions
  deriving FromJson

/-- What a task asks of the definitions that fill its holes. -/
inductive Rule | program | answer | any
  deriving FromJson

structure Rules where
  definitions : Option Rule
  /-- The names of holes, each with its official answer. -/
  official : Array (String × String)
  disproof : Bool
  deriving FromJson

/-- A file's imports, and its name. -/
structure Opening where
  text : String
  module : String
  deriving FromJson

structure TaskText where
  /-- With none, the header goes on from what the process has elaborated. -/
  opening : Option Opening
  header : String
  statement : String
  deriving FromJson

/-- What a bundle leaves out of a binder, since the kernel does not go by it. -/
structure Binder where
  name : String
  isInaccessible : Bool
  kind : Nat
  deriving ToJson, FromJson

/-- What goes with a type that is all that comes of elaborating a theorem's signature. -/
structure Verbatim where
  binders : Array Binder
  /-- The most that the signature can have taken. -/
  heartbeats : Nat
  deriving ToJson, FromJson

inductive Topic | imported | own | signatures | earlierSteps
  deriving FromJson

inductive LookupBy | name | words | pattern | goal
  deriving FromJson

inductive Exported | proof | snippet | module
  deriving FromJson

inductive Request
  | fork
  | readImports (text : String)
  | tabulateAxioms (sets : Array String) (tables : Array (String × Array Nat × Nat)) (text : String)
  | loadImports (text : String) (options : Array (String × String)) (native : NativeLibraries)
  | setAxioms (sets : Array String) (tables : Array (String × Array Nat × Nat))
  | buildIndex (index : String)
  | beginFile (text module : String) (records tolerant : Bool)
  | append (text : String)
  | sharePrefix (snippet : SnippetText)
  | extract (text : String) (detailed : Bool)
  | findSorries (text : String)
  | surveyHoles (text : String)
  | translateModule (file : String)
  | elaborateStatement (text : String) (policy : Verifier.Policy) (rules : Rules)
  | readTask (task : TaskText) (policy : Verifier.Policy) (rules : Rules)
  | takeTask (task : TaskText) (fingerprint : UInt64) (verbatim : Option Verbatim)
  | elaborateHole (text : String) (index : Nat)
  | elaborateAnswer (blocks : Array Block) (equate isPlain firstError : Bool)
  | learnInstances
  | fillHole (text : String)
  | finishSnippet (snippet : SnippetText) (isPlain : Bool)
  | evaluateClaims (claims : Array String)
  | outlineStatement (audit : Bool)
  | listContext (topic : Topic) (names : Array String)
  | startSearch
  | applyTactic (state : Nat) (text : String) (split native : Bool)
  | listFacts (state : Nat)
  | findDeclarations (state : Nat) (kind : LookupBy) (text : String) (count : Nat)
  | findCounterexample (state : Nat)
  | surveySketch (blocks : Array Block) (lemmas : Bool)
  | enter (depth : Nat)
  | enterModule (depth : Nat)
  | verify (depth : Nat) (policy : Verifier.Policy) (limits : Nat × Nat)
  | verifyHoles (depth : Nat) (policy : Verifier.Policy)
  | verifyFill (depth : Nat) (policy : Verifier.Policy)
  | replaySnippet (depth : Nat) (policy : Verifier.Policy)
  | replayModule (depth : Nat) (checks : Bool) (written : Array String)
  | summariseModule (depth : Nat) (module : String) (written : Array String)
  | exportProof (depth : Nat) (kind : Exported) (policy : Verifier.Policy)
  deriving FromJson

/-- The harness sends `{"op": name, …}`. The derived instance reads `{name: {…}}`, or the name alone
if there are no fields. -/
def Request.decode (json : Json) : Except String Request := do
  let op ← json.getObjValAs? String "op"
  let tagged := if json == Json.mkObj [("op", op)] then .str op else Json.mkObj [(op, json)]
  (fromJson? tagged).mapError (s!"the request `{op}` is unknown or ill-typed: {·}")

structure ImportList where
  /-- Equal for headers that import the same in the same way. -/
  key : String
  isModule : Bool
  modules : Array String
  deriving ToJson

structure HeaderReply where
  imports : ImportList
  stop : Nat
  deriving ToJson

structure AppendReply where
  continues : Bool
  deriving ToJson

structure ReadReply where
  fingerprint : UInt64
  verbatim : Option Verbatim
  headerSeconds : Float
  deriving ToJson

structure ClaimsReply where
  refuted : Option String
  deriving ToJson

end Worker
