"""Learned provers, and synthetic theorems for them to learn from."""
