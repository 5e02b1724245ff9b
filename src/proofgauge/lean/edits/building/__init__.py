"""Builds a commit once, and an edit over it."""
