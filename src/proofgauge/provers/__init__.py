"""Provers that know no language."""

from proofgauge.provers.reference import ReferenceProver

__all__ = ["ReferenceProver"]
