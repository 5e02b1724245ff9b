"""Tasks and training data from a library."""
