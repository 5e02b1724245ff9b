"""`prove`: fills the `sorry`s of a file."""
