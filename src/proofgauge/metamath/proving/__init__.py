"""Prompts, the proof environment and the policies of searches."""
