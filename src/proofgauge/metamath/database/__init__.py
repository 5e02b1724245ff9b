"""Reading, verifying, splitting and writing a database."""
