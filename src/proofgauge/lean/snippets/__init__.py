"""Whole files that are held to no statement, for Kimina's routes."""
