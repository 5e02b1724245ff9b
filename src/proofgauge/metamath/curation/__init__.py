"""Measures a library, and changes it: new lemmas, and shorter proofs."""
