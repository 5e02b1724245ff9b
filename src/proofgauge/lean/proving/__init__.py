"""Prompts, automation, proof states and the policies of searches."""
