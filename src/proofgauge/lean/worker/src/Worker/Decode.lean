import Lean.Util.FoldConsts
import Worker.Backports

/-!
Declarations as plain data, and the only code that reads what an answer's process wrote.

The bytes are a sequence of records, each a tag and its fields, all as LEB128 numbers. A record
refers to earlier names, levels and terms by index, and each is built with Lean's own constructors,
so any input gives well-formed values or an error. There is no way to spell a free variable, a
metavariable, or an unsafe or partial declaration.
-/

namespace Worker
open Lean

/-- What a hole asks for. -/
inductive Demand
  | proof
  /-- The task's own definition, with the proofs in it completed. -/
  | given
  /-- Any term of its type. -/
  | term
  /-- One that does not restate its question. -/
  | answer
  | program
  /-- A program that may call the task's own definitions, computable or not. -/
  | programOverTask
  /-- A proof that the hole whose name it extends is the official answer. -/
  | agreement
  /-- A proof of the negation of the hole whose name it extends. -/
  | negation
  deriving DecidableEq, Inhabited

structure Bundle where
  /-- In dependency order. -/
  decls : Array Declaration := #[]
  /-- Those that `axiom` commands of the task declared. Never read from an answer. -/
  ownAxioms : List Name := []
  /-- The statement's universes. Never read from an answer. -/
  levelParams : List Name := []
  /-- A task's statement, or an answer's proof of it. -/
  term : Expr := .sort .zero
  /-- The same, with their universes, for each earlier declaration that the statement leaves open. -/
  earlier : List (List Name × Expr) := []
  /-- A task's declarations from its first hole on, and the holes among them. Never read from an answer. -/
  template : Array Declaration := #[]
  holes : Array (Name × Demand) := #[]

inductive Tag
  | nameStr | nameNum
  | succ | max | imax | param
  | bvar | sort | const | app | lam | forallE | letE | natLit | strLit | proj
  | axiomDecl | defnDecl | thmDecl | opaqueDecl | quotDecl | inductDecl
  | finish | template | hole
  deriving DecidableEq

namespace Decode

structure State where
  position : Nat := 0
  names : Array Name := #[.anonymous]
  levels : Array Level := #[.zero]
  exprs : Array Expr := #[]
  decls : Array Declaration := #[]
  template : Array Declaration := #[]
  holes : Array (Name × Demand) := #[]

abbrev M := ReaderT ByteArray (EStateM String State)

partial def number (shift := 0) (sum := 0) : M Nat := do
  let position ← modifyGet fun s => (s.position, { s with position := s.position + 1 })
  let some byte := (← read)[position]? | throw "the data ends early"
  let sum := sum + ((byte &&& 127).toNat <<< shift)
  if byte < 128 then return sum else number (shift + 7) sum

/-- The kernel holds indices in machine words, and must not be left to truncate them. -/
def small : M Nat := do
  let n ← number
  if n < 1000000 then return n else throw "a number is out of range"

def string : M String := do
  let size ← number
  let start := (← get).position
  if start + size > (← read).size then throw "the data ends early"
  modify ({ · with position := start + size })
  let some text := String.fromUTF8? ((← read).extract start (start + size))
    | throw "a string is not UTF-8"
  return text

@[inline] def earlier (table : State → Array α) : M α := do
  let index ← number
  let some value := (table (← get))[index]? | throw "an index points ahead"
  return value

def name : M Name := earlier (·.names)
def level : M Level := earlier (·.levels)
def expr : M Expr := earlier (·.exprs)

def list (item : M α) : M (List α) := do
  let mut items := #[]
  for _ in [0:← small] do items := items.push (← item)
  return items.toList

def signature : M ConstantVal :=
  return { name := ← name, levelParams := ← list name, type := ← expr }

def hints : M ReducibilityHints := do
  match ← small with
  | 0 => return .opaque
  | 1 => return .abbrev
  | height + 2 => return .regular height.toUInt32

def inductiveType : M InductiveType := do
  let constructor : M Constructor := return { name := ← name, type := ← expr }
  return { name := ← name, type := ← expr, ctors := ← list constructor }

def addName (n : Name) : M Unit := modify fun s => { s with names := s.names.push n }
def addLevel (l : Level) : M Unit := modify fun s => { s with levels := s.levels.push l }
def addExpr (e : Expr) : M Unit := modify fun s => { s with exprs := s.exprs.push e }
def addDecl (d : Declaration) : M Unit := modify fun s => { s with decls := s.decls.push d }

def record : Tag → M Unit
  | .nameStr => do addName (.str (← name) (← string))
  | .nameNum => do addName (.num (← name) (← number))
  | .succ => do addLevel (.succ (← level))
  | .max => do addLevel (.max (← level) (← level))
  | .imax => do addLevel (.imax (← level) (← level))
  | .param => do addLevel (.param (← name))
  | .bvar => do addExpr (.bvar (← small))
  | .sort => do addExpr (.sort (← level))
  | .const => do addExpr (.const (← name) (← list level))
  | .app => do addExpr (.app (← expr) (← expr))
  | .lam => do addExpr (.lam `x (← expr) (← expr) .default)
  | .forallE => do addExpr (.forallE `x (← expr) (← expr) .default)
  | .letE => do addExpr (.letE `x (← expr) (← expr) (← expr) false)
  | .natLit => do addExpr (.lit (.natVal (← number)))
  | .strLit => do addExpr (.lit (.strVal (← string)))
  | .proj => do addExpr (.proj (← name) (← small) (← expr))
  | .axiomDecl => do addDecl (.axiomDecl { toConstantVal := ← signature, isUnsafe := false })
  | .defnDecl => do
    addDecl (.defnDecl { toConstantVal := ← signature, value := ← expr, hints := ← hints, safety := .safe })
  | .thmDecl => do addDecl (.thmDecl { toConstantVal := ← signature, value := ← expr })
  | .opaqueDecl => do
    addDecl (.opaqueDecl { toConstantVal := ← signature, value := ← expr, isUnsafe := false })
  | .quotDecl => addDecl .quotDecl
  | .inductDecl => do addDecl (.inductDecl (← list name) (← small) (← list inductiveType) false)
  | .finish => pure ()
  | .template => modify fun s => { s with template := s.decls, decls := #[] }
  | .hole => do
    let hole := (← name, Demand.ofNat (← small))
    modify fun s => { s with holes := s.holes.push hole }

def bundle : M Bundle := do
  repeat
    let tag := Tag.ofNat (← small)
    if tag = .finish then break
    record tag
  return { decls := (← get).decls, ownAxioms := ← list name, levelParams := ← list name, term := ← expr
           earlier := ← list (return (← list name, ← expr)), template := (← get).template, holes := (← get).holes }

end Decode

def Bundle.terms (bundle : Bundle) : List Expr := bundle.term :: bundle.earlier.map (·.2)

def Bundle.decode (bytes : ByteArray) : Except String Bundle :=
  match (Decode.bundle.run bytes).run {} with
  | .ok bundle _ => .ok bundle
  | .error why _ => .error why

/-- Every constant that the declaration mentions. -/
def usedConstants (decl : Declaration) : Array Name :=
  Id.run <| decl.foldExprM (fun found e => pure (found ++ e.getUsedConstants)) #[]

end Worker
