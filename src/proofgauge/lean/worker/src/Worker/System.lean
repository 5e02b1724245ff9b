import Lean.Data.Json

/-! The channel to the harness, and the calls that `system.c` provides. -/

namespace Worker.System
open Lean

@[extern "proofgauge_receive"] private opaque receiveFrame : IO (ByteArray × ByteArray)
@[extern "proofgauge_send"]
private opaque sendFrame (kind : UInt32) (text : @& String) (data : @& ByteArray) : IO Unit

/-- True in the new process, which from then on has a channel of its own. -/
@[extern "proofgauge_fork"] opaque fork : IO Bool

/-- The kernel counts its heartbeats from the start of the thread, and Lean starts one for each command. -/
@[extern "proofgauge_reset_kernel_heartbeats"] opaque resetKernelHeartbeats : IO Unit

@[extern "proofgauge_cpu_seconds"] opaque cpuSeconds : IO Float

@[extern "proofgauge_confine_thread"] private opaque confineThread : IO Unit
@[extern "proofgauge_end_threads"] private opaque endThreads : IO Unit

/-- Gives up files and forking for good. A thread that is already running would stay outside. -/
def lockDown : IO Unit := endThreads *> confineThread

/-- Runs `action` with no more rights than a locked process has, though this one may still fork. -/
def confined (action : IO α) : IO α := do
  endThreads
  let outcome ← IO.wait (← IO.asTask (confineThread *> action) .dedicated)
  endThreads
  IO.ofExcept outcome

def receive : IO (Json × ByteArray) := do
  let (text, data) ← receiveFrame
  let some text := String.fromUTF8? text | throw (.userError "the request is not UTF-8")
  return (← IO.ofExcept (Json.parse text), data)

def reply [ToJson α] (value : α) (data : ByteArray := .empty) : IO Unit := sendFrame 0 (toJson value).compress data

/-- The reply to a request that gives nothing, or data alone. -/
def done (data : ByteArray := .empty) : IO Unit := reply Json.null data

/-- In place of a reply: the request has thrown an error. -/
def reportFailure (error : String) : IO Unit := sendFrame 6 error .empty

/-- In place of a reply: the task itself does not elaborate. -/
def reportBrokenTask (notes : Json) : IO Unit := sendFrame 7 notes.compress .empty

/-- One more command of a context is done, so its time limit starts again. -/
def reportProgress : IO Unit := sendFrame 1 "" .empty

/-- This process must serve no further answer. Sent before an answer's own code can run, so that
the code cannot hold it back. -/
def reportTainted : IO Unit := sendFrame 2 "" .empty

/-- The answer has code that could build terms by itself. Sent, like the last, before that can run. -/
def reportMetaprogram (what : String) : IO Unit := sendFrame 3 what .empty

/-- This Lean does not tell when it compiles, so the harness must go by the answer's words. -/
def reportUnwatched : IO Unit := sendFrame 5 "" .empty

/-- Has the harness run the SAT solver, which no process of ours may start. -/
def solve (options : Json) (problem : ByteArray) : IO (Json × ByteArray) :=
  sendFrame 4 options.compress problem *> receive

end Worker.System
