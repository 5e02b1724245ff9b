import Worker.Frontend

/-!
Work that a command is spared costs it no heartbeats and no depth of recursion. So the most that it
may have saved is counted here, and a command that passed with less than that to spare is to be
elaborated again in full.
-/

namespace Worker
open Lean

structure Savings where
  heartbeats : Nat := 0
  /-- The command's own limit on those. With none, they are not counted. -/
  limit : Nat := 0
  /-- Whether it may have been spared something at over half the allowed depth. -/
  wentDeep : Bool := false
  /-- Whether it may have been given what holds only under other options. It may then have failed by that, too. -/
  changedOptions : Bool := false
  deriving Nonempty

namespace Savings

/-- Those of the command under way. -/
private initialize saved : IO.Ref Savings ← IO.mkRef {}
private initialize needsPlainPass : IO.Ref Bool ← IO.mkRef false

/-- Call it before any import. -/
def install : IO Unit := do
  let started ← IO.mkRef 0
  Frontend.beforeElaborating fun _ => do saved.set {}; started.set (← IO.getNumHeartbeats)
  Frontend.afterElaborating fun messages => do
    let { heartbeats, limit, wentDeep, changedOptions } ← saved.get
    let used := (← IO.getNumHeartbeats) - (← started.get)
    let wasNearLimit := wentDeep || heartbeats > 0 && used + heartbeats > limit
    if changedOptions || wasNearLimit && !messages.any isError then needsPlainPass.set true

def current : IO Savings := saved.get

def add (heartbeats : Nat) : CoreM Unit := do
  let limit := (← read).maxHeartbeats
  unless limit == 0 do saved.modify fun own => { own with heartbeats := own.heartbeats + heartbeats, limit }

/-- Whether so many more keep them under half the limit. Then only a command that takes the other half is close. -/
def haveRoomFor (heartbeats : Nat) : CoreM Bool := do
  let limit := (← read).maxHeartbeats
  return limit == 0 || (← saved.get).heartbeats + heartbeats ≤ limit / 2

/-- For a place below which the command may be spared something. -/
def noteDepth : CoreM Unit := do
  let { currRecDepth, maxRecDepth, .. } ← read
  if currRecDepth > maxRecDepth / 2 then saved.modify ({ · with wentDeep := true })

def noteOtherOptions : IO Unit := saved.modify ({ · with changedOptions := true })

/-- For a command that takes over the state of another. -/
def inherit (theirs : Savings) : IO Unit := saved.modify fun own =>
  { heartbeats := max own.heartbeats theirs.heartbeats, limit := max own.limit theirs.limit
    wentDeep := own.wentDeep || theirs.wentDeep, changedOptions := own.changedOptions || theirs.changedOptions }

/-- Also tells whether what a command in it was spared may have decided how that ended. -/
def watching (action : IO α) : IO (α × Bool) := do
  needsPlainPass.set false
  return (← action, ← needsPlainPass.get)

end Savings
end Worker
