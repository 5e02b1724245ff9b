"""Training in any language: its flags, its loop and its checkpoints."""
