"""The tools for Lean theorems, and the provers that are made of them."""
