"""`prove`: fills the `sorry`s of files."""
