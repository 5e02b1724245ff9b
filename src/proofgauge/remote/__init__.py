"""Checkers on other machines: a proofgauge server, a Kimina server, or a Ray cluster."""
