"""Lean 4: toolchains, the forking checker, extraction and automation."""
