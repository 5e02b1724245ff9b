"""Applies a model's edit to files, however it is damaged, or refuses it."""
