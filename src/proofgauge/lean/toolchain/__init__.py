"""Finding a Lean, a Lake project and their builds."""
