"""The forking Lean worker: its source in `src`, its protocol, and its processes."""
