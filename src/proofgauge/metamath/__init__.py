"""Metamath: databases, the verifier, the proof environment, and data made from them."""
